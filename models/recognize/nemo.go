package recognize

import (
	"context"
	"sync"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// NEMO is the noisy exemplar model.
type NEMO struct{}

// Info implements [models.Model].
func (NEMO) Info() models.Info {
	return models.Info{Name: "nemo", Task: models.Recognition, Responses: responses, Optimizers: []string{"genetic"}}
}

// Bind implements [models.Model].
func (NEMO) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	d, err := newDesign(group, options.Periods)
	return &noisyExemplars{d, options}, err
}

// noisyExemplars is NEMO's likelihood.
type noisyExemplars struct {
	*design
	options models.Options
}

// Params implements [models.Likelihood].
func (n *noisyExemplars) Params() []param.Spec {
	specs := n.specs()
	if n.options.Optimizer == "genetic" {
		n.usePaperRanges(specs)
	}
	return specs
}

// Predict implements [models.Likelihood].
func (n *noisyExemplars) Predict(ctx context.Context, values, logP []float64) error {
	_, err := n.score(ctx, n.view(values), n.order, nil, n.options.Seed, logP)
	return err
}

// Layout implements [estimate.Arranger].
func (n *noisyExemplars) Layout(settings param.Settings) (*param.Layout, error) {
	return newLayout(n.Params(), settings, n.typicalDistance)
}

// Plan implements [estimate.Planner].
func (n *noisyExemplars) Plan(ctx context.Context, layout *param.Layout) (*estimate.Problem, error) {
	f := n.newFitting(layout)
	return f.problem(), f.checkResolved(ctx, n.group.Counts, layout.Initial())
}

// fitting is one group's estimation.
type fitting struct {
	*noisyExemplars
	layout *param.Layout
	free   free
	pool   func() drawPool
}

func (n *noisyExemplars) newFitting(layout *param.Layout) *fitting {
	f := &fitting{noisyExemplars: n, layout: layout}
	f.free = free{Homogeneity: layout.Frees("homogeneity"), Shape: layout.Frees("shape"), Metric: layout.Frees("metric")}
	f.pool = sync.OnceValue(f.newPool)
	return f
}

func (f *fitting) problem() *estimate.Problem {
	p := &estimate.Problem{
		Layout: f.layout,
		Objective: func(counts []float64) (estimate.Objective, error) {
			return f.newObjective(counts, f.fine())
		},
		Rough: func(counts []float64) (estimate.Objective, error) {
			return f.newObjective(counts, f.coarse())
		},
		Tilted: func(counts []float64) (estimate.Objective, error) {
			const enoughDraws = 4096 // since their errors cancel in the differences between refits
			return f.newObjective(counts, fidelityOf(min(f.fine().draws, enoughDraws)))
		},
		Sampled: f.newSampled,
		Starts:  f.starts(), MaxStarts: 5 * f.starts(), ConcurrentStarts: true, RoughTolerance: 0.1, OwnSquares: true,
		Keep: 3, Margin: f.margin(), Tolerance: 0.005, Profile: f.needsProfile(), Bartlett: f.bartlett(),
	}
	switch {
	case f.layout.Slots() == 0:
	case f.options.Optimizer == "genetic":
		p.Search = f.evolve
		p.NoErrors, p.Warnings = true, []string{"the genetic search stops short of the optimum, so there are no intervals"}
	case f.layout.Frees("criterion") && !f.layout.Begun("criterion"):
		p.Calibrate = f.calibrate
	}
	if f.group.Response == models.Rating {
		f.planRatings(p)
	}
	return p
}

// needsProfile reports whether there are too few answers for Wald's intervals. Noise, weights, sensitivity
// and shape then trade off along curved ridges, which often end on a bound.
func (f *fitting) needsProfile() bool {
	const maxValues, enoughAnswersEach = 32, 500
	return f.layout.Slots() <= maxValues && floats.Sum(f.group.Counts) < float64(enoughAnswersEach*f.layout.Slots())
}

// bartlett allows for how readily a few answers are fitted by taking the noise out of one dimension.
// The constant is from simulation: with 8 free values the statistic's mean was 1.67 at 360 answers, and 1.09 at 900.
// With ratings the other values need a factor too: without one, intervals covered 83–90% at 15 answers a value.
func (f *fitting) bartlett() map[string]float64 {
	scarcity, factors := float64(f.layout.Slots())/floats.Sum(f.group.Counts), map[string]float64{}
	for _, e := range f.layout.Entries {
		switch name := e.Spec.Name; {
		case name == "noise" || name == "weight":
			factors[name] = 1 + 30*scarcity
		case f.group.Response == models.Rating:
			factors[name] = 1 + 12*scarcity
		}
	}
	return factors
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
