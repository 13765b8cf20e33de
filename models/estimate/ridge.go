package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/optimize"
	"catdb/models/crossval"
	"catdb/models/measure"
	"catdb/models/param"
)

var errNothingToShrink = errors.New("ridge shrinks attention toward uniform, and this model has no free attention")

const innerFolds = 3

// ridges are tried from the strongest down.
var ridges = []float64{1e4, 1e3, 1e2, 10, 1, 0.1, 0.01, 0}

func ridgedValues(l *param.Layout) (values []int) {
	for i := range l.Entries {
		if e := &l.Entries[i]; e.Spec.Ridged && e.Free {
			values = append(values, i)
		}
	}
	return values
}

// penalize adds ridge·Σ(D·share − 1)², which is 0 for D uniform shares.
func (s *search) penalize(values []float64, need optimize.Need, out *optimize.Point) {
	l := s.member.Layout
	for _, i := range s.member.ridged {
		d, slot := float64(l.Entries[i].Spec.Shares), l.Slot(i)
		excess := d*values[i] - 1
		out.Value += s.ridge * excess * excess
		if need >= optimize.Gradient {
			out.Gradient[slot] += 2 * s.ridge * excess * d
		}
		if need >= optimize.Curvature {
			out.Curvature[slot*l.Slots()+slot] += 2 * s.ridge * d * d
		}
	}
}

// shrinkAndSolve fits all the answers, with the shrinkage that the options ask for.
func (p *pool) shrinkAndSolve(ctx context.Context) (fitted []*search, err error) {
	if p.stopsEarly() {
		// Many ids may stand for too few distinct stimuli to set a tenth aside.
		if plans, err := p.innerPlans(watchedFolds); err == nil {
			s, err := p.stopEarly(ctx, plans[0])
			return []*search{s}, err
		}
	}
	ridge, counts := p.options.Ridge, make([][]float64, len(p.members))
	for i, m := range p.members {
		counts[i] = m.group.Counts
	}
	if p.options.RidgeByCV {
		if ridge, err = p.chooseRidge(ctx); err != nil {
			return nil, err
		}
	}
	return p.solve(ctx, "fitting", counts, ridge, nil)
}

// innerPlans deals blocks where enough are left, and otherwise stimuli.
func (p *pool) innerPlans(folds int) ([]crossval.Plan, error) {
	groups := p.groups()
	plans, err := crossval.Default(groups, folds, p.options.Seed+1)
	if err == nil || groups[0].Blocks == nil {
		return plans, err
	}
	for i, g := range groups {
		groups[i] = g.WithCounts(g.Counts)
	}
	return crossval.Default(groups, folds, p.options.Seed+1)
}

// chooseRidge cross-validates, weakening the ridge until the held-out nll has clearly turned upward.
func (p *pool) chooseRidge(ctx context.Context) (float64, error) {
	plans, err := p.innerPlans(innerFolds)
	if err != nil {
		return ridges[0], nil //nolint:nilerr // two stimuli cannot show that a weaker one is better
	}
	var previous [innerFolds][][]float64
	best, bestNLL := ridges[0], math.Inf(1)
	for _, ridge := range ridges {
		var nlls [innerFolds]float64
		err := crossval.Each(ctx, innerFolds, len(p.members[0].Layout.Coordinates), func(fold int) error {
			counts := make([][]float64, len(plans))
			for i, m := range p.members {
				counts[i] = plans[i].Without(m.group, fold).Counts
			}
			trained, err := p.solve(ctx, fmt.Sprintf("trying ridge %g", ridge), counts, ridge, previous[fold])
			if err != nil {
				return err
			}
			previous[fold] = nil
			for _, s := range trained {
				previous[fold] = append(previous[fold], s.x)
			}
			nlls[fold], err = scoreFold(ctx, trained, plans, fold)
			return err
		})
		if err != nil {
			return 0, err
		}
		nll := floats.Sum(nlls[:])
		if nll > bestNLL+2 {
			break
		}
		if nll < bestNLL {
			best, bestNLL = ridge, nll
		}
	}
	return best, nil
}

// scoreFold returns the nll of one fold under fits that did not see it.
func scoreFold(ctx context.Context, trained []*search, plans []crossval.Plan, fold int) (nll float64, err error) {
	for i, s := range trained {
		k, logP := len(s.member.group.Outcomes), make([]float64, len(s.counts))
		rows := plans[i].Rows(fold, k)
		if _, err := s.objective.Score(ctx, s.values(), rows.Items, logP); err != nil {
			return 0, err
		}
		for row, item := range rows.Items {
			nll += measure.ItemNLL(rows.Counts[row*k:][:k], logP[item*k:])
		}
	}
	return nll, nil
}
