package recognize

import (
	"testing"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

func TestASamplersLossIsTheNLL(t *testing.T) {
	for name, test := range map[string]struct {
		group  *models.Group
		params string
	}{
		"midpoints": {simulated([]int{1, 3}, 30, 2, 1), fixing(truth(3))},
		"ratings":   {rated(t, NEMO{}, nemoTruth, []int{1, 3}, 30, 2, seeded(1)), nemoTruth},
	} {
		test.group.Values = []string{"1"}
		options := models.Options{Params: test.params}
		settings, err := param.Parse(test.params)
		if err != nil {
			t.Fatal(err)
		}
		problem, err := estimate.NewProblem(t.Context(), NEMO{}, test.group, options, settings)
		if err != nil {
			t.Fatal(err)
		}
		few, err := problem.Sampled(test.group.Counts)
		if err != nil {
			t.Fatal(err)
		}
		many := few.(estimate.Drawn).Times(256)
		near(t, name+": work", many.(estimate.Drawn).Work(), 256*few.(estimate.Drawn).Work(), 0)
		var loss [1]float64
		if err := estimate.Losses(t.Context(), many, [][]float64{problem.Layout.Initial()}, loss[:]); err != nil {
			t.Fatal(err)
		}
		near(t, name, loss[0], fit(t, NEMO{}, test.group, options).NLL, 0.5)
	}
}
