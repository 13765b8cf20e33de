package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"

	"catdb/models/measure"
	"catdb/models/optimize"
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

// chooseRidge cross-validates within counts, weakening the ridge until the
// held-out nll has clearly turned upward.
func (p *pool) chooseRidge(ctx context.Context, stage string, counts [][]float64) (float64, error) {
	folds, logP := make([][]int, len(counts)), make([][]float64, len(counts))
	for i, m := range p.members {
		var err error
		if folds[i], err = assignFolds(m.group, counts[i], innerFolds, p.options.Seed+1); err != nil {
			return 0, fmt.Errorf("choosing the ridge: %w", err)
		}
		logP[i] = make([]float64, len(counts[i]))
	}
	var previous [innerFolds][]*search
	best, bestNLL := ridges[0], math.Inf(1)
	for _, ridge := range ridges {
		label := fmt.Sprintf("%s, trying ridge %g", stage, ridge)
		err := p.eachFold(ctx, innerFolds, func(fold int) error {
			trained, err := p.solve(ctx, label, withoutFold(counts, folds, fold), ridge, previous[fold])
			if err != nil {
				return err
			}
			previous[fold] = mementos(trained)
			return scoreFold(ctx, trained, folds, fold, logP)
		})
		if err != nil {
			return 0, err
		}
		nll := 0.0
		for i := range counts {
			nll += measure.Table{Counts: counts[i], LogP: logP[i]}.NLL()
		}
		if nll > bestNLL+2 {
			break
		}
		if nll < bestNLL {
			best, bestNLL = ridge, nll
		}
	}
	return best, nil
}
