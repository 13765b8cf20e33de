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

	"catdb/internal/num/parallel"
	"catdb/internal/phrase"
	"catdb/models"
	"catdb/models/param"
)

// Fit finds the maximum likelihood of each group. A group that cannot be fitted has
// Result.Err set. The error is for faults common to all, such as bad options.
func Fit(ctx context.Context, model models.Model, groups []*models.Group, options models.Options) ([]models.Result, error) {
	if err := checkOptions(model.Info(), options); err != nil {
		return nil, err
	}
	settings, err := param.Parse(options.Params)
	if err != nil {
		return nil, err
	}
	if err := settings.WithoutPopulation(); err != nil {
		return nil, err
	}
	results := make([]models.Result, len(groups))
	report := newReporter(options, len(groups), settings.Share())
	members, own := make([]*member, len(groups)), options
	if len(groups) > 1 {
		own.Progress = nil // the reporter counts whole groups
	}
	err = parallel.For(ctx, len(groups), func(i int) error {
		m, err := newMember(ctx, model, groups[i], &results[i], own, settings)
		switch {
		case err != nil:
			results[i] = failure(err)
		case report.pooled:
			members[i] = m
		default:
			defer report.finishGroup()
			return (&pool{[]*member{m}, options, report, model}).run(ctx)
		}
		return nil
	})
	if members = slices.DeleteFunc(members, func(m *member) bool { return m == nil }); err == nil && len(members) > 0 {
		err = (&pool{members, options, report, model}).run(ctx)
	}
	if err != nil {
		return nil, err
	}
	if options.Objective == models.RMSD {
		withholdLikelihoods(groups, results)
	}
	return results, commonFault(results)
}

// Streams of random numbers under one seed.
const (
	startStream   = 1
	profileStream = 3
	batchStream   = 14
)

const maxStarts = 100_000

func checkOptions(info models.Info, o models.Options) error {
	objectives, optimizers := []string{"likelihood"}, append([]string{"default"}, info.Optimizers...)
	if !info.Response().Continuous() {
		objectives = append(objectives, models.RMSD)
	}
	switch {
	case o.Objective != "" && !slices.Contains(objectives, o.Objective):
		return phrase.Unknown("objective for "+info.Name, o.Objective, objectives)
	case o.Optimizer != "" && !slices.Contains(optimizers, o.Optimizer):
		return phrase.Unknown("optimizer for "+info.Name, o.Optimizer, optimizers)
	case o.Objective == models.RMSD && o.Shrinks():
		return errors.New("a ridge is weighed against the likelihood, so it does not apply to a fit by rmsd")
	case o.Optimizer == "genetic" && o.Starts > 0:
		return errors.New("starts does not apply to the genetic search, which has its own population")
	case o.Folds < 0 || o.Folds == 1:
		return fmt.Errorf("folds must be at least 2, not %d", o.Folds)
	case o.Starts < 0 || o.Starts > maxStarts:
		return fmt.Errorf("starts must be between 1 and %d, not %d", maxStarts, o.Starts)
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
	// stopsEarly says that it is shrunk by early stopping, unless it shares parameters.
	stopsEarly bool
	squares    []float64 // each probe's squared distance from the centre, if it stops early
	// preset is the member without the parameters that the user freed, where holding them would not repeat its search.
	preset *member
}

func newMember(ctx context.Context, model models.Model, g *models.Group, result *models.Result, o models.Options, s param.Settings) (*member, error) {
	if !slices.ContainsFunc(g.Counts, func(n float64) bool { return n > 0 }) {
		return nil, errors.New("there are no answers to fit")
	}
	problem, err := newProblem(ctx, model, g, o, s, true)
	if err != nil {
		return nil, err
	}
	problem.Warnings = append(problem.Warnings, doubtPeriods(g, o.Periods)...)
	m := &member{Problem: problem, group: g, result: result}
	if o.Shrinks() {
		if m.ridged = ridgedValues(m.Layout); m.ridged == nil {
			return nil, errNothingToShrink
		}
	}
	if o.RidgeByCV {
		m.chooseShrinkage()
	}
	if rest := withoutFreed(s, m.Layout); rest != nil && (m.Screen > 0 || freesDerived(m.Layout)) && m.ridged == nil {
		inner, err := newProblem(ctx, model, g, o, rest, true)
		if err == nil && len(inner.Layout.Coordinates) > 0 {
			m.preset = &member{Problem: inner, group: g, result: result}
		}
	}
	if _, shared := m.Layout.Count(); shared > 0 && m.Search != nil {
		return nil, fmt.Errorf(`%w: "shared" needs the default optimizer`, param.ErrSettings)
	}
	return m, checkSharing(m.Layout, g)
}
