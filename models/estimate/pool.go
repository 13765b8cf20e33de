package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"catdb/models"
	"catdb/models/measure"
	"catdb/models/optimize"
	"catdb/models/parallel"
)

// pool is the groups that must be fitted together: one alone, or all those that
// share a parameter.
type pool struct {
	members []*member
	options models.Options
	report  *reporter
}

// run fills the members' results. Only cancellation and panics are errors.
func (p *pool) run(ctx context.Context) error {
	err := p.fit(ctx)
	if _, panicked := errors.AsType[*parallel.PanicError](err); err == nil || panicked || ctx.Err() != nil {
		return err
	}
	for _, m := range p.members {
		*m.result = failure(err)
	}
	return nil
}

func (p *pool) fit(ctx context.Context) error {
	counts := make([][]float64, len(p.members))
	for i, m := range p.members {
		counts[i] = m.group.Counts
	}
	fitted, err := p.train(ctx, "fitting", counts, nil)
	if err != nil {
		return err
	}
	if err := parallel.For(ctx, len(fitted), func(i int) error { return fitted[i].describe(ctx) }); err != nil {
		return err
	}
	p.countParameters()
	if !p.options.PointEstimates {
		if err := p.addErrors(ctx, fitted); err != nil {
			return err
		}
	}
	if p.options.Folds > 0 {
		return p.crossValidate(ctx, mementos(fitted))
	}
	return nil
}

// train chooses the ridge and fits, from counts alone.
func (p *pool) train(ctx context.Context, stage string, counts [][]float64, near []*search) ([]*search, error) {
	ridge := p.options.Ridge
	if p.options.RidgeByCV {
		var err error
		if ridge, err = p.chooseRidge(ctx, stage, counts); err != nil {
			return nil, err
		}
	}
	return p.solve(ctx, stage, counts, ridge, near)
}

// solve fits every member. near, if set, has fits to similar data to start from.
func (p *pool) solve(ctx context.Context, stage string, counts [][]float64, ridge float64, near []*search) ([]*search, error) {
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
	items := make([]int, len(g.Items))
	for i := range items {
		items[i] = i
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
		Ridge: s.ridge, Converged: s.status == optimize.Converged, Warnings: slices.Clone(s.member.Warnings),
		Parameters: s.member.Layout.Parameters(values), LogP: table.LogP,
	}
	if math.IsNaN(r.NLL) || math.IsInf(r.NLL, 0) {
		return errImpossible
	}
	if !r.Converged {
		r.Warnings = append(r.Warnings, "the search did not converge; try more starts, or bounds in params")
	}
	return nil
}

var errImpossible = errors.New("the model gives probability 0 to an answer that was given; free the parameter that rules it out, or lapse")

// countParameters sets k, AIC and BIC. A shared parameter counts once, in the
// first group that has it, so that sums over groups are right.
func (p *pool) countParameters() {
	answers := 0.0
	for _, m := range p.members {
		answers += m.result.N
	}
	counted := 0
	for _, m := range p.members {
		own, shared := m.Layout.Count()
		shared = max(0, shared-counted)
		counted += shared
		r := m.result
		r.K = own + shared
		r.AIC = 2*float64(r.K) + 2*r.NLL
		r.BIC = float64(own)*math.Log(r.N) + float64(shared)*math.Log(answers) + 2*r.NLL
	}
}

func (p *pool) crossValidate(ctx context.Context, fitted []*search) error {
	folds, logP := make([][]int, len(p.members)), make([][]float64, len(p.members))
	counts := make([][]float64, len(p.members))
	for i, m := range p.members {
		folds[i], counts[i], logP[i] = m.folds, m.group.Counts, make([]float64, len(m.group.Counts))
	}
	converged := make([]bool, p.options.Folds)
	err := p.eachFold(ctx, p.options.Folds, func(fold int) error {
		stage := fmt.Sprintf("fold %d of %d", fold+1, p.options.Folds)
		trained, err := p.train(ctx, stage, withoutFold(counts, folds, fold), fitted)
		if err == nil {
			converged[fold] = !slices.ContainsFunc(trained, func(s *search) bool { return s.status != optimize.Converged })
			err = scoreFold(ctx, trained, folds, fold, logP)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", stage, err)
		}
		return nil
	})
	for i, m := range p.members {
		r := m.result
		r.HeldoutLogP, r.HeldoutNLL = logP[i], measure.Table{Counts: counts[i], LogP: logP[i]}.NLL()
		if r.Converged && slices.Contains(converged, false) {
			r.Warnings = append(r.Warnings, "the search did not converge in every fold")
		}
	}
	return err
}

// mostConcurrent is the number of coordinates past which folds take turns, as
// each holds several matrices.
const mostConcurrent = 1000

func (p *pool) eachFold(ctx context.Context, folds int, body func(fold int) error) error {
	if len(p.members[0].Layout.Coordinates) <= mostConcurrent {
		return parallel.For(ctx, folds, body)
	}
	for fold := range folds {
		if err := body(fold); err != nil {
			return err
		}
	}
	return nil
}
