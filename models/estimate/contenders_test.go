package estimate

import (
	"context"
	"math"
	"testing"

	"catdb/models"
	"catdb/models/param"
)

// mirrored has log odds of a² + a·x/20, so a and −a fit almost alike.
type mirrored struct{ regression }

func (mirrored) Bind(g *models.Group, _ models.Options) (models.Likelihood, error) {
	return mirrored{regression{g}}, nil
}

func (mirrored) Params() []param.Spec {
	return []param.Spec{{Name: "a", Domain: param.Real, Elements: param.Scalar(param.Element{Value: 1, Free: true, Starts: param.Between(-2, 2)})}}
}

func (m mirrored) Predict(ctx context.Context, values, logP []float64) error {
	return m.regression.Predict(ctx, []float64{values[0] * values[0], values[0] / 20}, logP)
}

func (mirrored) Plan(context.Context, *param.Layout) (*Problem, error) {
	return &Problem{Starts: 6, Keep: 2}, nil
}

func TestWaldsIntervalTakesInAnOptimumThatIsNotRejected(t *testing.T) {
	// The optimum near −1 is worse by n/1270.
	for n, lower := range map[float64]float64{400: -1.078, 40_000: 0.992} {
		row := func(x float64) [3]float64 {
			yes := n / (1 + math.Exp(-1-0.02*x))
			return [3]float64{x, n - yes, yes}
		}
		results, err := Fit(t.Context(), mirrored{}, []*models.Group{table(row(-1), row(1))}, models.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if a := results[0].Parameters[0]; !(math.Abs(a.Value-1) < 0.005 && math.Abs(a.Lower-lower) < 0.005 && a.Upper > 1) {
			t.Errorf("with %g answers an item, a is %+v; want 1, with a lower limit of %g", n, a, lower)
		}
	}
}
