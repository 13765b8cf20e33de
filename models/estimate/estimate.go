// Package estimate fits any model: it runs the starts, folds, ridge search and
// standard errors around a loss that the model supplies.
//
// Results depend on a group's data, the options and the seed, and not on the
// number of threads or on which other groups are fitted, unless a parameter is
// shared with them.
package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"catdb/models"
	"catdb/models/optimize"
	"catdb/models/parallel"
	"catdb/models/param"
)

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

// Problem is one group's estimation problem. Layout and Objective are required.
type Problem struct {
	Layout *param.Layout
	// Objective returns the loss on counts, items × outcomes, in which held-out
	// items are zero. It may be called from several goroutines.
	Objective func(counts []float64) (Objective, error)
	// Rough, if set, is a cheap likeness of Objective. The starts run on it, and
	// the best Keep (at least 1) distinct optima go on to Objective, if they are
	// within Margin of the best. RoughTolerance is Tolerance for Rough.
	Rough                  func(counts []float64) (Objective, error)
	Keep                   int
	Margin, RoughTolerance float64
	// Starts is the default number of starting points. Up to MostStarts are
	// tried if those end at different optima.
	Starts, MostStarts int
	// LastResort, if set, has the values to start from once more after a search that fails or ends worse than guessing.
	LastResort []float64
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
	// MostObserved is the number of coordinates up to which robust intervals use the Hessian, found by
	// differences. It is 0 where the information equals the Hessian, or the gradient is too rough.
	MostObserved int
	Warnings     []string
}

// Prepare builds a group's problem. It may be called from several goroutines.
type Prepare func(group *models.Group, settings param.Settings) (*Problem, error)

// Fit implements [models.Model.Fit].
func Fit(ctx context.Context, groups []*models.Group, options models.Options, prepare Prepare) ([]models.Result, error) {
	if err := checkOptions(options); err != nil {
		return nil, err
	}
	settings, err := param.Parse(options.Params)
	if err != nil {
		return nil, err
	}
	results := make([]models.Result, len(groups))
	report := newReporter(options, len(groups), settings.Share())
	members := make([]*member, len(groups))
	err = parallel.For(ctx, len(groups), func(i int) error {
		m, err := newMember(groups[i], &results[i], options, settings, prepare)
		switch {
		case err != nil:
			results[i] = failure(err)
		case report.pooled:
			members[i] = m
		default:
			defer report.finishGroup()
			return (&pool{[]*member{m}, options, report, prepare}).run(ctx)
		}
		return nil
	})
	if members = slices.DeleteFunc(members, func(m *member) bool { return m == nil }); err == nil && len(members) > 0 {
		err = (&pool{members, options, report, prepare}).run(ctx)
	}
	if err != nil {
		return nil, err
	}
	return results, commonFault(results)
}

// Streams of random numbers under one seed.
const (
	startStream   = 1
	profileStream = 3
)

const mostStarts = 100_000

func checkOptions(o models.Options) error {
	switch {
	case o.Folds < 0 || o.Folds == 1:
		return fmt.Errorf("folds must be at least 2, not %d", o.Folds)
	case o.Starts < 0 || o.Starts > mostStarts:
		return fmt.Errorf("starts must be between 1 and %d, not %d", mostStarts, o.Starts)
	case !(o.Ridge >= 0) || math.IsInf(o.Ridge, 0):
		return fmt.Errorf("ridge must be 'cv' or a finite number of at least 0, not %g", o.Ridge)
	}
	return nil
}

// commonFault returns the error in the settings if no group could use them.
func commonFault(results []models.Result) error {
	var fault error
	for _, r := range results {
		if r.Err == nil {
			return nil
		}
		if fault == nil && (errors.Is(r.Err, param.ErrSettings) || errors.Is(r.Err, errNothingToShrink)) {
			fault = r.Err
		}
	}
	return fault
}

func failure(err error) models.Result {
	nan := math.NaN()
	return models.Result{Err: err, NLL: nan, NLLError: nan, HeldoutNLL: nan, AIC: nan, BIC: nan, RMSD: nan, Ridge: nan}
}

// member is a group being fitted.
type member struct {
	*Problem
	group  *models.Group
	result *models.Result
	ridged []int // the values that a ridge shrinks
}

func newMember(g *models.Group, result *models.Result, o models.Options, s param.Settings, prepare Prepare) (*member, error) {
	if !slices.ContainsFunc(g.Counts, func(n float64) bool { return n > 0 }) {
		return nil, errors.New("there are no answers to fit")
	}
	problem, err := prepare(g, s)
	if err != nil {
		return nil, err
	}
	problem.Warnings = append(problem.Warnings, doubtPeriods(g, o.Periods)...)
	m := &member{Problem: problem, group: g, result: result}
	if o.Ridge > 0 || o.RidgeByCV {
		if m.ridged = ridgedValues(m.Layout); m.ridged == nil {
			return nil, errNothingToShrink
		}
	}
	if _, shared := m.Layout.Count(); shared > 0 && m.Search != nil {
		return nil, fmt.Errorf(`%w: "shared" needs the default optimizer`, param.ErrSettings)
	}
	return m, nil
}
