package sqlfuncs

import (
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models/compare"
	"catdb/models/registry"
)

func (s *Set) compareFunction() session.Function {
	return session.Function{
		Name:    "compare",
		Summary: "Ranks fits of the same responses by a criterion that suits them, with AIC, BIC and likelihood ratios",
		Params:  []session.Param{fitsParam},
		Columns: engine.NewFrame(0, new(ranking).columns(nil)...).Columns(),
		Run:     s.compare,
	}
}

// comparisonRow is one row of compare.
type comparisonRow struct {
	compare.Standing
	group   string
	isTotal bool
	won     float64
	dropped int
}

const totalName = "total"

func (s *Set) compare(ctx context.Context, call *session.Call) (engine.Source, error) {
	fits, err := s.loadSeveral(ctx, call, 2)
	if err != nil {
		return nil, err
	}
	r, err := s.rank(ctx, call, fits)
	if err != nil {
		return nil, err
	}
	return engine.NewFrame(len(r.rows), r.columns(fits)...), nil
}

// ranking is the result of compare.
type ranking struct {
	rows      []comparisonRow
	criterion compare.Criterion
}

func (s *Set) rank(ctx context.Context, call *session.Call, fits []*store.Fit) (*ranking, error) {
	if err := needCounts("compare", fits...); err != nil {
		return nil, err
	}
	switch populations, err := arePopulations(fits); {
	case err != nil:
		return nil, err
	case populations:
		return comparePopulations(ctx, call, fits)
	}
	groups := fits[0].Data.Groups
	aligned := !slices.ContainsFunc(fits, func(fit *store.Fit) bool {
		return !slices.EqualFunc(groups, fit.Data.Groups, func(a, b *dataset.Group) bool { return a.Name() == b.Name() })
	})
	compared, err := enter(ctx, fits, aligned)
	if err != nil {
		return nil, err
	}
	job := s.running.start(call, "compare", "", "comparing")
	defer job.finish()
	c := compare.New(compared, aligned)
	if err := c.Score(ctx, job.report); err != nil {
		return nil, err
	}
	var listed []int
	name, won, dropped := totalName, slices.Repeat([]float64{math.NaN()}, len(fits)), 0
	if aligned {
		clear(won)
		listed, dropped = c.Kept, len(groups)-len(c.Kept)
		for _, group := range c.Kept {
			floats.Add(won, compare.Shares(c.Scores(group)))
		}
		if len(fits[0].Data.GroupBy) == 0 { // data that are not grouped are their own total
			listed, name = nil, dataset.Ungrouped
		}
	}
	totals, byGroup, err := c.Standings(ctx, listed)
	if err != nil {
		return nil, err
	}
	rows := make([]comparisonRow, 0, (len(listed)+1)*len(fits))
	for at, group := range listed {
		for _, own := range byGroup[at] {
			rows = append(rows, comparisonRow{Standing: own, group: strings.Join(compared[0].Groups[group].Values, "/"), won: math.NaN()})
		}
	}
	for _, total := range totals {
		for _, caution := range total.Cautions {
			call.Notice("%s: %s", fits[total.Fit].Name, caution)
		}
		if c.Note != "" {
			total.Cautions = append(total.Cautions, c.Note)
		}
		rows = append(rows, comparisonRow{total, name, true, won[total.Fit], dropped})
	}
	if c.Note != "" {
		call.Notice("%s", c.Note)
	}
	return &ranking{rows, c.Criterion}, ctx.Err()
}

// enter returns the fits with the groups that they are compared in, which must hold the same answers.
func enter(ctx context.Context, fits []*store.Fit, aligned bool) ([]*compare.Fit, error) {
	compared := make([]*compare.Fit, len(fits))
	err := parallel.For(ctx, len(fits), func(i int) (err error) {
		fit := fits[i]
		if err := checkSameResponse(fits[0], fit); err != nil {
			return err
		}
		kept := fittedGroups(fit)
		if aligned {
			kept = fittedGroups(fits...)
		} else if len(kept) < len(slices.DeleteFunc(slices.Clone(fit.Data.Groups), (*dataset.Group).IsUnanswered)) {
			return pgerr.Invalid("the fits have different groups, and %q did not complete all of its own", fit.Name)
		}
		if len(kept) == 0 {
			return errNoCommonGroup
		}
		compared[i], err = newComparedFit(fit, kept)
		return err
	})
	if err != nil {
		return nil, err
	}
	return compared, parallel.For(ctx, len(fits)-1, func(i int) error {
		return checkSameAnswers(compared[0], compared[i+1], aligned, fits[i+1].Data.ResponseRole())
	})
}

func newComparedFit(fit *store.Fit, kept []int) (*compare.Fit, error) {
	model, err := registry.Find(fit.Model)
	if err != nil {
		return nil, err
	}
	c := &compare.Fit{
		Name: fit.Name, Model: model, Options: fit.Options,
		Outdated: fit.Outdated, Partial: len(kept) < len(fittedGroups(fit)),
		Anonymous: fit.Outdated && dataset.ParticipantColumn(fit.Data.GroupBy) == "",
	}
	for _, i := range kept {
		c.Groups, c.Results = append(c.Groups, &fit.Data.Groups[i].Group), append(c.Results, fit.Results[i])
	}
	return c, c.Describe()
}

func checkSameResponse(a, b *store.Fit) error {
	if own, other := a.Data.Groups[0].Response, b.Data.Groups[0].Response; own != other {
		return pgerr.Invalid("fit %q explains %s, but %q explains %s, so their likelihoods cannot be compared", a.Name, own, b.Name, other).
			WithHint("Compare fits of one kind of answer.")
	}
	return nil
}

func checkSameAnswers(a, b *compare.Fit, aligned bool, role string) error {
	check := func(name string, first, end, otherEnd int) error {
		if compare.Digest(a.Groups[first:end]...) == compare.Digest(b.Groups[first:otherEnd]...) {
			return nil
		}
		answers := func(f *compare.Fit, end int) (n float64) {
			for _, r := range f.Results[first:end] {
				n += r.N
			}
			return n
		}
		return pgerr.Invalid("fits %q and %q were made on different %s (%.0f and %.0f answers in %s), so their likelihoods cannot be compared",
			a.Name, b.Name, role, answers(a, end), answers(b, otherEnd), name).WithHint("Fit both to the same rows, or score both on them with evaluate.")
	}
	if !aligned {
		return check(totalName, 0, len(a.Groups), len(b.Groups))
	}
	for i, g := range a.Groups {
		if err := check(dataset.GroupName(g.Values), i, i+1, i+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *ranking) columns(fits []*store.Fit) []engine.Series {
	rows := r.rows
	return []engine.Series{
		engine.Texts("fit", func(i int) string { return fits[rows[i].Fit].Name }),
		engine.Texts("model", func(i int) string { return fits[rows[i].Fit].Model }),
		engine.Texts("grp", func(i int) string { return rows[i].group }),
		engine.Ints("rank", func(i int) int64 { return int64(rows[i].Rank) }),
		engine.Texts("criterion", func(int) string { return string(r.criterion) }),
		engine.Floats("score", func(i int) float64 { return rows[i].Score }),
		engine.Floats("delta", func(i int) float64 { return rows[i].Delta }),
		engine.Floats("delta_se", func(i int) float64 { return rows[i].DeltaError }),
		engine.Ints("n", func(i int) int64 { return int64(rows[i].N) }),
		engine.Floats("k", func(i int) float64 { return rows[i].K }),
		engine.Floats("nll", func(i int) float64 { return rows[i].NLL }),
		engine.Floats("aic", func(i int) float64 { return rows[i].AIC }),
		engine.Floats("delta_aic", func(i int) float64 { return rows[i].DeltaAIC }),
		engine.Floats("aic_weight", func(i int) float64 { return rows[i].AICWeight }),
		engine.Floats("bic", func(i int) float64 { return rows[i].BIC }),
		engine.Floats("delta_bic", func(i int) float64 { return rows[i].DeltaBIC }),
		engine.Floats("bic_weight", func(i int) float64 { return rows[i].BICWeight }),
		engine.Floats("heldout_nll", func(i int) float64 { return rows[i].HeldoutNLL }),
		engine.Floats("delta_heldout", func(i int) float64 { return rows[i].DeltaHeldout }),
		engine.Floats("delta_heldout_se", func(i int) float64 { return rows[i].HeldoutError }),
		store.OptionalTexts("lr_against", func(i int) string { return rows[i].Against }),
		engine.Floats("lr_statistic", func(i int) float64 { return rows[i].Ratio }),
		engine.Ints("lr_df", func(i int) int64 { return int64(rows[i].DF) }).NullWhere(func(i int) bool { return rows[i].DF == 0 }),
		engine.Floats("lr_p", func(i int) float64 { return rows[i].P }),
		engine.Bools("is_total", func(i int) bool { return rows[i].isTotal }),
		engine.Floats("groups_won", func(i int) float64 { return rows[i].won }),
		engine.Ints("groups_dropped", func(i int) int64 { return int64(rows[i].dropped) }).NullWhere(func(i int) bool { return !rows[i].isTotal }),
		store.OptionalTexts("note", func(i int) string { return strings.Join(slices.Concat(rows[i].Cautions, rows[i].Notes), "; ") }),
		engine.Floats("frequency", func(i int) float64 { return rows[i].Frequency }),
		engine.Floats("exceedance", func(i int) float64 { return rows[i].Exceedance }),
	}
}
