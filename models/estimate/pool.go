package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/measure"
)

// pool is the groups that must be fitted together: one alone, or all those that
// share a parameter.
type pool struct {
	members []*member
	options models.Options
	report  *reporter
	model   models.Model
}

// run fills the members' results. Only cancellation and panics are errors.
func (p *pool) run(ctx context.Context) error {
	err := p.fit(ctx)
	if _, panicked := errors.AsType[*parallel.PanicError](err); err == nil || panicked || ctx.Err() != nil {
		return err
	}
	for _, m := range p.members {
		*m.result = failure(err)
		if m.Infeasible != nil && errors.Is(err, errImpossible) {
			*m.result = failure(m.Infeasible)
		}
	}
	return nil
}

func (p *pool) fit(ctx context.Context) error {
	plans, err := p.deal()
	if err != nil {
		return err
	}
	if plans == nil {
		return p.fitAll(ctx)
	}
	heldout, err := p.fitWithFolds(ctx, plans)
	if err != nil {
		return err
	}
	return p.recordFolds(heldout)
}

// fitAll fits all the answers.
func (p *pool) fitAll(ctx context.Context) error {
	fitted, err := p.shrinkAndSolve(ctx)
	if err != nil {
		return err
	}
	if err := parallel.For(ctx, len(fitted), func(i int) error { return fitted[i].describe(ctx) }); err != nil {
		return err
	}
	if p.countParameters(); p.options.PointEstimates {
		return nil
	}
	return p.addErrors(ctx, fitted)
}

// solve fits every member. near, if set, has the coordinates for each to start from.
func (p *pool) solve(ctx context.Context, stage string, counts [][]float64, ridge float64, near [][]float64) ([]*search, error) {
	searches := make([]*search, len(p.members))
	watch := p.report.watcher(stage)
	err := parallel.For(ctx, len(searches), func(i int) (err error) {
		m := p.members[i]
		if searches[i], err = newSearch(m, m.Objective, counts[i], ridge); err != nil {
			return err
		}
		searches[i].watch = watch
		if near != nil && m.Search == nil && max(p.options.Starts, m.Starts) <= 1 {
			return searches[i].resume(ctx, near[i])
		}
		searches[i].readyStart(searches[i].x)
		return searches[i].explore(ctx, p.options)
	})
	if err == nil && len(searches) > 1 {
		err = p.unite(ctx, stage, searches)
	}
	return searches, err
}

// describe fills the member's result from a fit to all its data.
func (s *search) describe(ctx context.Context) error {
	g := s.member.group
	items := models.Indexes(len(g.Items))
	if s.epochs > 0 && g.HeldOut != nil {
		items = g.HeldOut // the others would cost as much as the fit
	}
	table := measure.Table{Outcomes: len(g.Outcomes), Counts: g.Counts, LogP: make([]float64, len(g.Counts))}
	values := s.values()
	nllError, err := s.objective.Score(ctx, values, items, table.LogP)
	if err != nil {
		return err
	}
	r := s.member.result
	*r = models.Result{
		N: table.N(), NLL: table.NLL(), NLLError: nllError, HeldoutNLL: math.NaN(), RMSD: table.RMSD(),
		Ridge: s.ridge, Epochs: s.epochs, Converged: s.status == optimize.Converged, Warnings: slices.Clone(s.member.Warnings),
		Parameters: s.member.Layout.Parameters(values), LogP: table.LogP,
	}
	if g.Response.Continuous() {
		r.RMSD = math.NaN()
	}
	if _, squares := s.objective.(*leastSquares); math.IsNaN(r.NLL) || math.IsInf(r.NLL, 0) && !squares {
		return errImpossible
	}
	if !r.Converged {
		r.Warnings = append(r.Warnings, "the search did not converge; try more starts, or bounds in params")
	}
	if r.NLLError > 0.5 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("nll has a Monte Carlo error of %.2g, even at the most draws", r.NLLError))
	}
	warnOfGuessing(s.member, "nll", r.NLL, "check the features, the labels and what params fixes")
	return nil
}

var errImpossible = errors.New("the model gives probability 0 to an answer that was given; free the parameter that rules it out, or lapse")
