package learn

import (
	"context"

	"catdb/models/estimate"
	"catdb/models/param"
)

// Plan implements [estimate.Planner].
func (l *likelihood) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	problem := estimate.DefaultProblem(layout)
	problem.Objective = func(counts []float64) (estimate.Objective, error) {
		return newObjective(l.exact(), layout, counts), nil
	}
	return problem, nil
}
