package recognize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"

	"catdb/choices"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// NEMO is the noisy exemplar model.
type NEMO struct{}

// Name implements [models.Model].
func (NEMO) Name() string { return "nemo" }

// Task implements [models.Model].
func (NEMO) Task() models.Task { return models.Recognition }

// NeedsMemory implements [models.Model].
func (NEMO) NeedsMemory() bool { return false }

// Fit implements [models.Model].
func (NEMO) Fit(ctx context.Context, groups []*models.Group, options models.Options) ([]models.Result, error) {
	if err := checkChoice("objective", options.Objective, "likelihood", "rmsd"); err != nil {
		return nil, err
	}
	if err := checkChoice("optimizer", options.Optimizer, "default", "genetic"); err != nil {
		return nil, err
	}
	if options.Optimizer == "genetic" && options.Starts > 0 {
		return nil, errors.New("starts does not apply to the genetic search, which has its own population")
	}
	results, err := estimate.Fit(ctx, groups, options, func(group *models.Group, settings param.Settings) (*estimate.Problem, error) {
		f, err := newFitting(group, settings, options)
		if err != nil {
			return nil, err
		}
		return f.problem(len(groups) == 1), f.checkResolved(ctx, group.Counts, f.layout.Initial())
	})
	for i := range results {
		if r := &results[i]; r.NLLError > 0.5 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("nll has a Monte Carlo error of %.2g, even at %d draws a list", r.NLLError, MostDraws))
		}
	}
	return results, err
}

func checkChoice(kind, name string, valid ...string) error {
	if name == "" || slices.Contains(valid, name) {
		return nil
	}
	return choices.Unknown(kind, name, valid)
}

// Predict implements [models.Model].
func (NEMO) Predict(ctx context.Context, group *models.Group, parameters []models.Parameter, options models.Options) ([]float64, error) {
	if len(group.Items) == 0 {
		return nil, nil
	}
	d, err := newDesign(group, options.Periods)
	if err != nil {
		return nil, err
	}
	if err := d.checkFitted(parameters); err != nil {
		return nil, err
	}
	values, err := param.Stored(d.specs(), parameters)
	if err != nil {
		return nil, err
	}
	logP := make([]float64, 2*len(group.Items))
	_, err = d.score(ctx, d.view(values), d.order, nil, options.Seed, logP)
	return logP, err
}

func (d *design) checkFitted(parameters []models.Parameter) error {
	var fitted []string
	for _, p := range parameters {
		if p.Name == "criterion" {
			fitted = append(fitted, p.Element)
		}
	}
	for _, length := range numerals(d.lengths) {
		if !slices.Contains(fitted, length) {
			return fmt.Errorf("the fit has no criterion for lists of length %s; it saw lengths %s", length, strings.Join(fitted, ", "))
		}
	}
	return nil
}

// fitting is one group's estimation.
type fitting struct {
	*design
	layout  *param.Layout
	options models.Options
	free    free
	pool    func() drawPool
}

func newFitting(group *models.Group, settings param.Settings, options models.Options) (*fitting, error) {
	d, err := newDesign(group, options.Periods)
	if err != nil {
		return nil, err
	}
	specs := d.specs()
	if options.Optimizer == "genetic" {
		d.usePaperRanges(specs)
	}
	layout, err := newLayout(specs, settings, d.typicalDistance)
	if err != nil {
		return nil, err
	}
	f := &fitting{design: d, layout: layout, options: options}
	f.free = free{Homogeneity: layout.Frees("homogeneity"), Shape: layout.Frees("shape"), Metric: layout.Frees("metric")}
	f.pool = sync.OnceValue(f.newPool)
	return f, nil
}

func (f *fitting) problem(alone bool) *estimate.Problem {
	p := &estimate.Problem{
		Layout: f.layout,
		Objective: func(counts []float64) (estimate.Objective, error) {
			return f.newObjective(counts, f.fine())
		},
		Rough: func(counts []float64) (estimate.Objective, error) {
			return f.newObjective(counts, rough)
		},
		Starts: f.starts(), MostStarts: 5 * f.starts(), ConcurrentStarts: true, RoughTolerance: 0.1,
		Keep: 3, Margin: 5, Tolerance: 0.005, Profile: f.needsProfile(), Bartlett: f.bartlett(),
	}
	switch {
	case f.layout.Slots() == 0:
	case f.options.Optimizer == "genetic":
		p.Search = func(ctx context.Context, counts []float64) ([]float64, error) { return f.evolve(ctx, counts, alone) }
		p.NoErrors, p.Warnings = true, []string{"the genetic search stops short of the optimum, so there are no intervals"}
	case f.options.Objective == "rmsd":
		p.NoErrors, p.Warnings = true, []string{"a fit by rmsd has no intervals"}
	}
	return p
}

// needsProfile reports whether there are too few answers for Wald's intervals. Noise, weights, sensitivity
// and shape then trade off along curved ridges, which often end on a bound.
func (f *fitting) needsProfile() bool {
	const mostValues, enoughAnswersEach = 32, 500
	return f.layout.Slots() <= mostValues && floats.Sum(f.group.Counts) < float64(enoughAnswersEach*f.layout.Slots())
}

// bartlett allows for how readily a few answers are fitted by taking the noise out of one dimension.
// The constant is from simulation: with 8 free values the statistic's mean was 1.67 at 360 answers, and 1.09 at 900.
func (f *fitting) bartlett() map[string]float64 {
	factor := 1 + 30*float64(f.layout.Slots())/floats.Sum(f.group.Counts)
	return map[string]float64{"noise": factor, "weight": factor}
}

// starts is the default number of starting points: fewer where each is costly.
func (f *fitting) starts() int {
	const work, least, most = 1 << 20, 8, 32
	terms := 0
	for _, item := range f.group.Items {
		terms += len(item.Study) * (len(item.Study) + 1) / 2
	}
	return max(least, min(most, work/terms))
}
