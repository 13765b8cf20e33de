package estimate

import (
	"context"
	"fmt"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/param"
)

// Planner is a likelihood that has derivatives, or knows how it is best searched.
type Planner interface {
	// Plan may leave Objective nil, which takes derivatives by differences.
	Plan(ctx context.Context, layout *param.Layout) (*Problem, error)
}

// Arranger is a likelihood whose starts, or valid settings, depend on what the user fixes.
type Arranger interface {
	Layout(settings param.Settings) (*param.Layout, error)
}

func newLayout(likelihood models.Likelihood, settings param.Settings) (*param.Layout, error) {
	if arranger, ok := likelihood.(Arranger); ok {
		return arranger.Layout(settings)
	}
	return param.NewLayout(likelihood.Params(), settings)
}

// NewProblem binds a model to a group, and fills in what the model leaves unsaid.
func NewProblem(ctx context.Context, model models.Model, group *models.Group, options models.Options, settings param.Settings) (*Problem, error) {
	return newProblem(ctx, model, group, options, settings, false)
}

// newProblem, if reduced, leaves out what a [Reducer] does.
func newProblem(ctx context.Context, model models.Model, group *models.Group, options models.Options, settings param.Settings, reduced bool) (*Problem, error) {
	if info := model.Info(); !info.Fits(group.Response) {
		return nil, fmt.Errorf("%s fits %s, not %s", info.Name, info.Response(), group.Response)
	}
	likelihood, err := model.Bind(group, options)
	if err != nil {
		return nil, err
	}
	layout, err := newLayout(likelihood, settings)
	var warnings []string
	if reduced && err == nil {
		layout, warnings, err = reduce(likelihood, layout)
	}
	if err != nil {
		return nil, err
	}
	problem := DefaultProblem(layout)
	if planner, ok := likelihood.(Planner); ok {
		if problem, err = planner.Plan(ctx, layout); err != nil {
			return nil, err
		}
	}
	problem.likelihood, problem.Layout, problem.Warnings = likelihood, layout, append(problem.Warnings, warnings...)
	if problem.Objective == nil {
		problem.Objective = func(counts []float64) (Objective, error) {
			return NewDifferences(likelihood, layout, group, counts), nil
		}
	}
	if options.Objective == models.RMSD {
		problem.minimizeRMSD(group)
	}
	return problem, nil
}

// DefaultProblem suits a smooth likelihood of a few parameters, with local optima.
func DefaultProblem(layout *param.Layout) *Problem {
	return &Problem{Layout: layout, Starts: 12, MaxStarts: 40, Profile: layout.Slots() <= MaxProfiled, MaxObserved: MaxProfiled}
}

// IsSaturated reports whether there are nearly as many parameters as proportions to fit. The information is then close
// to singular and costs far more than a pass, so the search should be [Problem.MatrixFree]. Sharing cannot do without it.
func IsSaturated(layout *param.Layout, group *models.Group) bool {
	own, shared := layout.Count()
	return shared == 0 && own > 2*MaxProfiled && 2*own > len(group.Items)*(len(group.Outcomes)-1)
}

// Batcher is an [Objective] that is quicker for many points at once.
type Batcher interface {
	// Losses sets the loss at each of the points, which are vectors of values.
	Losses(ctx context.Context, points [][]float64, losses []float64) error
}

// Losses evaluates many points, together if the objective can.
func Losses(ctx context.Context, objective Objective, points [][]float64, losses []float64) error {
	if batcher, ok := objective.(Batcher); ok {
		return batcher.Losses(ctx, points, losses)
	}
	return EachLoss(ctx, objective, points, losses)
}

// EachLoss evaluates points one at a time.
func EachLoss(ctx context.Context, objective Objective, points [][]float64, losses []float64) error {
	var at optimize.Point
	for i, values := range points {
		at.Reset(0, optimize.Value)
		if err := objective.Evaluate(ctx, values, optimize.Value, &at); err != nil {
			return err
		}
		losses[i] = at.Value
	}
	return ctx.Err()
}

// Objective is a model's loss on one set of counts. One goroutine uses it.
type Objective interface {
	// Evaluate gives the loss at values, with derivatives by [param.Layout.Slot].
	Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error
	// Score writes the log probabilities to report for the given items into
	// their rows of logP, which has a row for every item of the group. It sets
	// the derived values from its own counts. It returns the Monte Carlo error
	// of those items' nll, or NaN if the probabilities are exact.
	Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error)
	// Gradients adds to rows, units × slots, the gradient of the nll of each unit's
	// answers. The units are parts of the objective's own counts.
	Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error
}

// Drawn is a [Problem.Sampled] objective whose losses are simulated.
type Drawn interface {
	// Times returns it with that many times the draws, or as many as there are. The two share their memory.
	Times(factor int) Objective
	// Work is the number of similarities that one loss simulates.
	Work() float64
}

// Problem is one group's estimation problem.
type Problem struct {
	Layout *param.Layout
	// Objective returns the loss on counts, items × outcomes, in which held-out
	// items are zero. It may be called from several goroutines.
	Objective func(counts []float64) (Objective, error)
	// Sampled, if set, is the Objective for a sampler, which averages many scores.
	// A simulated likelihood needs fewer draws for each.
	Sampled func(counts []float64) (Objective, error)
	// Rough, if set, is a cheap likeness of Objective. The starts run on it, and
	// the best Keep (at least 1) distinct optima go on to Objective, if they are
	// within Margin of the best. RoughTolerance is Tolerance for Rough.
	// Up to Keep other optima may also widen Wald's intervals.
	Rough                  func(counts []float64) (Objective, error)
	Keep                   int
	Margin, RoughTolerance float64
	// Branched says that a flat profile often has other branches, and that Objective is cheap enough to search for them, even with Rough.
	Branched bool
	// Starts is the default number of starting points. Up to MaxStarts are
	// tried if those end at different optima.
	Starts, MaxStarts int
	// Screen, for a [Batcher], is the number of points that are drawn, of which the best are the starts.
	Screen int
	// Gain, for a [Concentrator], names the parameter that it can set.
	Gain string
	// Single, if set, is Objective in float32, which is enough to screen and to compare starts.
	Single func(counts []float64) (Objective, error)
	// Kinks, with Screen, says that the slope is not continuous.
	Kinks bool
	// Jumps says that the loss is not continuous. It is then searched and profiled without derivatives.
	// Each of the Starts is a population, and they divide Screen.
	Jumps bool
	// Infeasible, if set, is the error for a search that finds no point with a finite loss.
	Infeasible error
	// LastResort, if set, has the values to start from once more after a search that fails or ends worse than guessing.
	LastResort []float64
	// Mend, if set, changes the values of each drawn start so that they suit one another.
	Mend func(values []float64)
	// Variants, if set, replaces the starts for a model of discrete form. It returns vectors of values, each
	// with a form in the places that the layout leaves NaN. A search stays in the form that it starts in.
	Variants func(ctx context.Context, counts []float64) ([][]float64, error)
	// Calibrate, if set, changes a start's criteria to suit its other values and the counts. Several goroutines may call it.
	Calibrate func(counts, values []float64)
	// OwnSquares says that in a fit by rmsd the objectives already give [Squares].
	OwnSquares bool
	// Corners is how many of the starts each put most of a run of shares on one element.
	Corners int
	// ConcurrentStarts gives each start a goroutine and an objective of its own.
	ConcurrentStarts bool
	// Tolerance is the least change in the loss that matters. The default is 1e-7.
	Tolerance float64
	// Frugal, CheapSteps and MatrixFree are those of [optimize.Settings].
	Frugal     float64
	CheapSteps int
	MatrixFree bool
	// Minibatcher, if set, lets a wide problem be shrunk by early stopping.
	Minibatcher func() Minibatcher
	// Search, if set, replaces the optimizer and returns the best values.
	Search func(ctx context.Context, counts []float64) ([]float64, error)
	// NoErrors says that the loss is no negative log likelihood, or that Search
	// stops short of its optimum, so that its curvature gives no standard errors.
	NoErrors bool
	// Profile gives likelihood-ratio intervals in place of Wald's, at the cost of
	// a few evaluations for each value. It needs a smooth loss.
	Profile bool
	// Bartlett has, by parameter, the mean of its likelihood-ratio statistic where that is known to exceed 1.
	// A profile's allowance grows by that factor.
	Bartlett map[string]float64
	// MaxObserved is the number of coordinates up to which robust intervals use the Hessian, found by
	// differences. It is 0 where the information equals the Hessian, or the gradient is too rough.
	MaxObserved int
	// Tilted, if set, is a likeness of Objective whose refits check robust Wald intervals, for a loss that has no Hessian.
	Tilted   func(counts []float64) (Objective, error)
	Warnings []string

	likelihood models.Likelihood
}
