package sqlfuncs

import (
	"hash/maphash"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/engine"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
	"catdb/pgerr"
	"catdb/sqlfuncs/dataset"
	"catdb/sqlfuncs/store"
)

const gammaNote = "gamma is fixed here, while a prototype model's sensitivity acts as a free gamma; " +
	`free it with params => '{"gamma": "free"}' for a fair comparison`

// standing is one row of compare.
type standing struct {
	*contender
	groups []int
	name   string
	// heldout has the held-out nll of each question. It is nil for a fit without folds.
	heldout []float64
	// digest is equal for the same answers to the same questions, however they are grouped, since it is linear in the counts.
	digest uint64

	df, dropped                               int
	n, k, nll, aic, bic, heldoutNLL           float64
	deltaAIC, deltaBIC, aicWeight, bicWeight  float64
	deltaHeldout, heldoutError, ratio, pValue float64
	won                                       float64
	against, note                             string
	isTotal                                   bool
}

// rank compares the contenders, each over some of its groups.
func rank(contenders []*contender, name string, groupsOf func(*contender) []int, aligned bool) ([]standing, error) {
	standings, seed := make([]standing, len(contenders)), maphash.MakeSeed()
	var questions dataset.Questions
	for i, c := range contenders {
		standings[i] = c.standing(name, groupsOf(c))
		for _, group := range standings[i].groups {
			scope := 0
			if aligned {
				scope = group
			}
			numbers := questions.Number(c.Data.Groups[group], scope)
			standings[i].tally(group, numbers, questions.Len(), seed)
		}
		if standings[i].digest != standings[0].digest {
			return nil, pgerr.Invalid("fits %q and %q were made on different %s (%.0f and %.0f answers in %s), so their likelihoods cannot be compared",
				contenders[0].Name, c.Name, c.Data.ResponseRole(), standings[0].n, standings[i].n, name).
				WithHint("Fit both to the same rows, or score both on them with evaluate.")
		}
	}
	deltaAIC, aicWeights := measure.Weights(figures(standings, func(s standing) float64 { return s.aic }))
	deltaBIC, bicWeights := measure.Weights(figures(standings, func(s standing) float64 { return s.bic }))
	for i := range standings {
		s := &standings[i]
		s.deltaAIC, s.aicWeight, s.deltaBIC, s.bicWeight = deltaAIC[i], aicWeights[i], deltaBIC[i], bicWeights[i]
		s.compareHeldout(standings)
		s.testRatio(standings)
		if s.form().FixedGamma && slices.ContainsFunc(standings, func(other standing) bool { return other.form().Prototypes }) {
			s.note = gammaNote
		}
	}
	return standings, nil
}

func figures(standings []standing, of func(standing) float64) []float64 {
	values := make([]float64, len(standings))
	for i, s := range standings {
		values[i] = of(s)
	}
	return values
}

func (s *standing) form() estimate.Form { return s.forms[s.groups[0]] }

func (c *contender) standing(name string, groups []int) standing {
	nan := math.NaN()
	s := standing{contender: c, groups: groups, name: name, deltaHeldout: nan, heldoutError: nan, ratio: nan, pValue: nan, won: nan}
	for _, i := range groups {
		result, criteria := c.Results[i], c.criteria[i]
		s.k, s.aic, s.bic = s.k+criteria.K, s.aic+criteria.AIC, s.bic+criteria.BIC
		s.n, s.nll, s.heldoutNLL = s.n+result.N, s.nll+result.NLL, s.heldoutNLL+result.HeldoutNLL
	}
	if len(groups) > 1 {
		s.k = math.Round(s.k) // the parts of shared parameters add up to a whole
	}
	return s
}

// tally adds a group to the digest and the held-out nlls, given the numbers of its questions.
func (s *standing) tally(i int, numbers []int32, questions int, seed maphash.Seed) {
	group := s.Data.Groups[i]
	outcomes := make([]uint64, len(group.Outcomes))
	for k, name := range group.Outcomes {
		outcomes[k] = maphash.String(seed, name)
	}
	for item, number := range numbers {
		var answers uint64
		for k, n := range group.Counts[item*len(outcomes):][:len(outcomes)] {
			answers += uint64(int64(n)) * outcomes[k]
		}
		s.digest += answers * maphash.Comparable(seed, number)
	}
	if math.IsNaN(s.heldoutNLL) {
		return
	}
	s.heldout = append(s.heldout, make([]float64, questions-len(s.heldout))...)
	for item, nll := range tableOf(group, s.Results[i].HeldoutLogP).ItemNLLs() {
		s.heldout[numbers[item]] += nll
	}
}

// compareHeldout pairs s with the best held-out fit, question by question.
func (s *standing) compareHeldout(all []standing) {
	if s.heldout == nil {
		return
	}
	best := *s
	for _, other := range all {
		if other.heldoutNLL < best.heldoutNLL {
			best = other
		}
	}
	differences := floats.SubTo(make([]float64, len(s.heldout)), s.heldout, best.heldout)
	s.deltaHeldout, s.heldoutError = s.heldoutNLL-best.heldoutNLL, measure.SumError(differences)
}

// testRatio tests s against the largest of the other fits that is a special case of it.
func (s *standing) testRatio(all []standing) {
	for _, inner := range all {
		if df := int(s.k - inner.k); df > 0 && (s.df == 0 || df < s.df) && s.nests(inner) {
			s.against, s.df = inner.Name, df
			s.ratio, s.pValue = measure.LikelihoodRatio(inner.nll, s.nll, df)
		}
	}
}

func (s *standing) nests(inner standing) bool {
	if s.DataHash() != inner.DataHash() || !maps.Equal(s.Options.Periods, inner.Options.Periods) || !byMaximumLikelihood(s.Options) || !byMaximumLikelihood(inner.Options) {
		return false
	}
	for _, i := range s.groups {
		// A shared parameter is at its optimum only over all the groups.
		_, shared := s.forms[i].Layout.Count()
		_, innerShared := inner.forms[i].Layout.Count()
		if shared+innerShared > 0 && len(s.groups) < len(s.Results) || !s.forms[i].Nests(inner.forms[i]) {
			return false
		}
	}
	return true
}

func byMaximumLikelihood(o models.Options) bool {
	return o.Objective != "rmsd" && o.Optimizer != "genetic" && o.Ridge == 0 && !o.RidgeByCV
}

func standingRows(rows []standing) *engine.Frame {
	untested := func(i int) bool { return rows[i].df == 0 }
	return engine.NewFrame(len(rows),
		engine.Texts("fit", func(i int) string { return rows[i].Name }),
		engine.Texts("model", func(i int) string { return rows[i].Model }),
		engine.Texts("grp", func(i int) string { return rows[i].name }),
		engine.Ints("n", func(i int) int64 { return int64(rows[i].n) }),
		engine.Floats("k", func(i int) float64 { return rows[i].k }),
		engine.Floats("nll", func(i int) float64 { return rows[i].nll }),
		engine.Floats("aic", func(i int) float64 { return rows[i].aic }),
		engine.Floats("delta_aic", func(i int) float64 { return rows[i].deltaAIC }),
		engine.Floats("aic_weight", func(i int) float64 { return rows[i].aicWeight }),
		engine.Floats("bic", func(i int) float64 { return rows[i].bic }),
		engine.Floats("delta_bic", func(i int) float64 { return rows[i].deltaBIC }),
		engine.Floats("bic_weight", func(i int) float64 { return rows[i].bicWeight }),
		engine.Floats("heldout_nll", func(i int) float64 { return rows[i].heldoutNLL }),
		engine.Floats("delta_heldout", func(i int) float64 { return rows[i].deltaHeldout }),
		engine.Floats("delta_heldout_se", func(i int) float64 { return rows[i].heldoutError }),
		store.OptionalTexts("lr_against", func(i int) string { return rows[i].against }),
		engine.Floats("lr_statistic", func(i int) float64 { return rows[i].ratio }),
		engine.Ints("lr_df", func(i int) int64 { return int64(rows[i].df) }).NullWhere(untested),
		engine.Floats("lr_p", func(i int) float64 { return rows[i].pValue }),
		engine.Bools("is_total", func(i int) bool { return rows[i].isTotal }),
		engine.Floats("groups_won", func(i int) float64 { return rows[i].won }),
		engine.Ints("groups_dropped", func(i int) int64 { return int64(rows[i].dropped) }).NullWhere(func(i int) bool { return !rows[i].isTotal }),
		store.OptionalTexts("note", func(i int) string { return rows[i].note }))
}
