package learn

import (
	"context"
	"math"
	"slices"

	"catdb/models"
)

// Trace implements [models.Tracer].
func (l *likelihood) Trace(ctx context.Context, values []float64) (states []models.State, err error) {
	r, places := borrowRunner(l.exact()), map[[2]string]int{}
	defer r.release()
	r.load([][]float64{values})
	for i := range r.sequences {
		s := &r.sequences[i]
		r.watch = func(t int, name, element string, value float64) {
			at, known := places[[2]string{name, element}]
			if !known {
				at, places[[2]string{name, element}] = len(states), len(states)
				states = append(states, models.State{Name: name, Element: element, Values: make([]float64, len(l.group.Items))})
			}
			for _, first := range s.firsts {
				states[at].Values[first+t] = value
			}
		}
		evidence := make([]float64, l.categories*s.padded*r.width)
		r.gather(s, evidence, nil)
		for t := range s.trials {
			for c, category := range l.group.Outcomes {
				own := evidence[(c*s.padded+t)*r.width]
				if math.IsNaN(own - own) {
					return nil, errOverflow
				}
				r.watch(t, "evidence", category, aboveFloor(own))
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return states, nil
}

// aboveFloor gives 0 for what comes only from the floors that package step puts under strengths.
func aboveFloor(x float64) float64 {
	if math.Abs(x) < 1e-140 {
		return 0
	}
	return x
}

// report tells of a row for each element.
func (r *runner[T]) report(t int, name string, elements []string, rows []T) {
	for i, element := range elements {
		r.watch(t, name, element, float64(rows[i*r.width]))
	}
}

// reportClusters gives no winner where there is no cluster, or where the rational model's empty one is the likeliest.
func (r *runner[T]) reportClusters(t, count int, winner []T) {
	number := float64(winner[0])
	if number < 1 || number > float64(count) {
		number = math.NaN()
	}
	r.watch(t, "clusters", "", float64(count))
	r.watch(t, "winner", "", number)
}

// reportPrototypes gives none for a category that has had no feedback.
func (r *runner[T]) reportPrototypes(s *sequence[T], t int, memory []T) {
	for c, category := range r.group.Outcomes {
		known := slices.ContainsFunc(s.trials[:t], func(earlier trial) bool { return earlier.feedback == c })
		for k, dimension := range r.group.Features.Dimensions {
			mean := math.NaN()
			if known {
				mean = float64(memory[(c*(1+r.dims)+1+k)*r.width]) + r.least[k]
			}
			r.watch(t, "prototype", category+"/"+dimension, mean)
		}
	}
}
