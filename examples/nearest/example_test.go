package nearest_test

import (
	"context"
	"fmt"

	"catdb/examples/nearest"
	"catdb/models"
	"catdb/models/estimate"
)

// The probes lie nearer to a's exemplar than to b's by 2 and by 1, in one dimension. Odds
// of 9 and 3 are then met exactly by a sensitivity of ln 3.
func Example() {
	group := &models.Group{
		Features:  &models.Features{Dimensions: []string{"size"}, Stimuli: []string{"small", "large", "between"}, Values: []float64{0, 2, 0.5}},
		Outcomes:  []string{"a", "b"},
		Memories:  [][]models.Trace{{{Stimulus: 0, Category: 0, Strength: 1}, {Stimulus: 1, Category: 1, Strength: 1}}},
		SelfMatch: true,
		Items:     []models.Item{{Probe: 0}, {Probe: 2}},
		Counts:    []float64{90, 10, 75, 25},
	}
	results, err := estimate.Fit(context.Background(), nearest.Model{}, []*models.Group{group}, models.Options{})
	if err != nil {
		panic(err)
	}
	p := results[0].Parameters[0]
	fmt.Printf("%s %.3f, standard error %.3f\n", p.Name, p.Value, p.StdError)
	// Output: sensitivity 1.099, standard error 0.135
}
