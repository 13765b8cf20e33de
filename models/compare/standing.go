package compare

import (
	"cmp"
	"context"
	"math"
	"slices"

	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
)

// Standing is one fit's place, in a group or in total. A figure that does not apply is NaN.
type Standing struct {
	Fit  int // its index
	Rank int // ties share the higher
	// Delta is the score less the best one.
	Score, Delta, DeltaError float64

	N, K, NLL, AIC, BIC                      float64
	DeltaAIC, DeltaBIC, AICWeight, BICWeight float64
	HeldoutNLL, DeltaHeldout, HeldoutError   float64

	// Frequency and Exceedance are those of [Prevalence], in the totals of fits by person.
	Frequency, Exceedance float64

	// Against names the fit that the likelihood ratio is with. DF is 0 if there is none.
	Against  string
	DF       int
	Ratio, P float64

	// Cautions bear on the ranking. Notes say why a figure is missing.
	Cautions, Notes []string

	entry  *entry
	groups []int
}

func (s *Standing) form() estimate.Form { return s.entry.Forms[s.groups[0]] }

func (s *Standing) note(text string) {
	if text != "" {
		s.Notes = append(s.Notes, text)
	}
}

// Standings ranks the fits in total, and aligned fits in some of the kept groups.
func (c *Comparison) Standings(ctx context.Context, groups []int) (total []Standing, byGroup [][]Standing, err error) {
	byGroup = make([][]Standing, len(groups))
	err = parallel.For(ctx, 1+len(groups), func(i int) error {
		if i == 0 {
			total = c.InTotal()
		} else {
			byGroup[i-1] = c.rank(func(*entry) []int { return groups[i-1 : i] })
		}
		return nil
	})
	return total, byGroup, err
}

// InTotal ranks the fits over all the kept groups.
func (c *Comparison) InTotal() []Standing {
	all := c.rank(c.totalGroups)
	c.findPrevalence(all)
	return all
}

func (c *Comparison) rank(of scope) []Standing {
	all, nan := make([]Standing, len(c.fits)), math.NaN()
	for at, f := range c.fits {
		s := Standing{Fit: at, entry: f, groups: of(f), DeltaHeldout: nan, HeldoutError: nan, Ratio: nan, P: nan, Frequency: nan, Exceedance: nan}
		for _, i := range s.groups {
			r, own := f.Results[i], f.criteria[i]
			s.Score, s.N, s.NLL, s.HeldoutNLL = s.Score+c.score(f, i), s.N+r.N, s.NLL+r.NLL, s.HeldoutNLL+r.HeldoutNLL
			s.K, s.AIC, s.BIC = s.K+own.k, s.AIC+own.aic, s.BIC+own.bic
		}
		if len(s.groups) > 1 {
			s.K = math.Round(s.K) // the parts of shared parameters add up to a whole
		}
		all[at] = s
	}
	slices.SortStableFunc(all, func(a, b Standing) int { return cmp.Compare(a.Score, b.Score) })
	d := c.dispersion(of)
	for i := range all {
		s := &all[i]
		if s.Rank = i + 1; i > 0 && s.Score <= all[i-1].Score+tie {
			s.Rank = all[i-1].Rank
		}
		if s.Delta = s.Score - all[0].Score; i > 0 {
			s.DeltaError = c.deltaError(s.entry, all[0].entry, of, d.borne())
		}
		if i > 0 && c.anonymous != "" {
			s.DeltaError = nan
		}
		if c.Criterion == QAIC {
			s.DeltaError *= 2 / c.inflation
		}
		c.caution(s, all)
		c.testRatio(s, all)
	}
	c.weigh(all, d)
	c.compareHeldout(all, of)
	return all
}

const (
	gammaCaution = "gamma is fixed here, while a prototype model's sensitivity acts as a free gamma; " +
		`free it with params => '{"gamma": "free"}' for a fair comparison`
	outdatedCaution = "an earlier catdb made this fit, so its stored held-out scores are not used; call fit again"
)

func cautionOfGamma(s *Standing, all []Standing) {
	if s.form().FixedGamma && slices.ContainsFunc(all, func(other Standing) bool { return other.form().Prototypes }) {
		s.Cautions = append(s.Cautions, gammaCaution)
	}
}

func (c *Comparison) caution(s *Standing, all []Standing) {
	cautionOfGamma(s, all)
	if s.entry.Outdated {
		s.Cautions = append(s.Cautions, outdatedCaution)
	}
}

func figures(all []Standing, of func(*Standing) float64) []float64 {
	values := make([]float64, len(all))
	for i := range all {
		values[i] = of(&all[i])
	}
	return values
}

// weigh sets the differences in AIC and BIC, and their weights if those apply.
func (c *Comparison) weigh(all []Standing, d dispersion) {
	deltaAIC, aicWeights := measure.Weights(figures(all, func(s *Standing) float64 { return s.AIC }))
	deltaBIC, bicWeights := measure.Weights(figures(all, func(s *Standing) float64 { return s.BIC }))
	obstacle := weightObstacle(all, d)
	for i := range all {
		s := &all[i]
		if s.DeltaAIC, s.AICWeight, s.DeltaBIC, s.BICWeight = deltaAIC[i], aicWeights[i], deltaBIC[i], bicWeights[i]; c.anonymous != "" {
			s.AICWeight, s.BICWeight = math.NaN(), math.NaN()
			s.note("no delta_se, lr_p or weights, since " + c.anonymous)
		} else if obstacle != "" {
			s.AICWeight, s.BICWeight = math.NaN(), math.NaN()
			s.note("no weights, since " + obstacle)
		}
	}
}

func weightObstacle(all []Standing, d dispersion) string {
	for _, s := range all {
		switch {
		case !s.byMaximumLikelihood():
			return s.entry.Name + " does not maximize the likelihood"
		case s.entry.isTooFlexible(s.groups):
			return s.entry.Name + " has too many parameters for AIC"
		case slices.ContainsFunc(s.groups, func(i int) bool { return len(s.entry.Groups[i].People) > 1 }):
			return "the answers of one person are not independent"
		}
	}
	if d.isSignificant() {
		return "the answers vary more than the models allow"
	}
	return ""
}

// compareHeldout gives the criterion's figures if it holds out items, and otherwise pairs the fits' own.
func (c *Comparison) compareHeldout(all []Standing, of scope) {
	var best *Standing
	kinds := map[uint64]bool{}
	for i := range all {
		switch s := &all[i]; {
		case c.Criterion.holdsOutItems():
			s.HeldoutNLL, s.DeltaHeldout, s.HeldoutError = s.Score, s.Delta, s.DeltaError
		case s.entry.Outdated:
			s.HeldoutNLL = math.NaN()
		case !math.IsNaN(s.HeldoutNLL):
			if kinds[unitsDigest(models.Pick(s.entry.Groups, s.groups), blocksOf)] = true; best == nil || s.HeldoutNLL < best.HeldoutNLL {
				best = s
			}
		}
	}
	for i := range all {
		switch s := &all[i]; {
		case best == nil || math.IsNaN(s.HeldoutNLL):
		case len(kinds) > 1:
			s.note("no delta_heldout, since the fits differ in fold_by")
		default:
			g := new(gaps)
			s.entry.addStored(g, 1, of)
			best.entry.addStored(g, -1, of)
			variance, _ := g.variance()
			s.DeltaHeldout, s.HeldoutError = s.HeldoutNLL-best.HeldoutNLL, math.Sqrt(variance)
		}
	}
}

// addStored adds the fit's own held-out nll, by stimulus.
func (f *entry) addStored(g *gaps, sign float64, of scope) {
	g.add(sign, of(f), f.stimuli, func(i int) []float64 {
		r, group := f.Results[i], f.Groups[i]
		if r.HeldoutLogP != nil {
			return r.HeldoutLogP
		}
		mean, k := make([]float64, len(group.Counts)), len(group.Outcomes) // over each cell's answers
		for at, n := range r.ByFold.Counts {
			if cell := r.ByFold.Items[at/k]*k + at%k; n > 0 {
				mean[cell] += n * r.ByFold.LogP[at] / group.Counts[cell]
			}
		}
		return mean
	})
}
