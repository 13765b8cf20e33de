package estimate

import (
	"context"
	"math"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models"
)

// variant is a loss in one of a model's discrete forms. The form is the values that the layout leaves NaN.
type variant struct {
	Objective
	form []float64 // a vector of values
}

func (v variant) fill(values []float64) []float64 {
	for i, value := range values {
		if math.IsNaN(value) {
			values[i] = v.form[i]
		}
	}
	return values
}

func (v variant) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	return v.Objective.Evaluate(ctx, v.fill(values), need, out)
}

func (v variant) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	return v.Objective.Score(ctx, v.fill(values), items, logP)
}

func (v variant) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	return v.Objective.Gradients(ctx, v.fill(values), units, rows)
}

// tryVariants descends from each of [Problem.Variants], and keeps the form and the point of the best.
func (s *search) tryVariants(ctx context.Context) error {
	starts, err := s.member.Variants(ctx, s.counts)
	if err != nil {
		return err
	}
	plain := s.objective
	if chosen, ok := plain.(variant); ok {
		plain = chosen.Objective
	}
	best, form := optimum{loss: math.Inf(1)}, []float64(nil)
	for i, start := range starts {
		s.objective = variant{plain, start}
		s.member.Layout.Locate(start, s.x)
		if err := s.descend(ctx, optimize.Settings{}); err != nil {
			return err
		}
		if s.point.Value < best.loss-s.tolerance() {
			if i == len(starts)-1 {
				return nil
			}
			best, form = optimum{slices.Clone(s.x), s.point.Value}, start
		}
	}
	if form == nil {
		return errImpossible
	}
	s.objective = variant{plain, form}
	copy(s.x, best.x)
	return s.descend(ctx, optimize.Settings{})
}
