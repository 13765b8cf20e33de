package recognize

import (
	"testing"

	"catdb/models"
	"catdb/models/estimate"
)

func BenchmarkFit(b *testing.B) {
	g := simulated([]int{1, 2, 3, 4}, 90, 50, 1)
	for _, optimizer := range []string{"default", "genetic"} {
		b.Run(optimizer, func(b *testing.B) {
			for b.Loop() {
				results, err := estimate.Fit(b.Context(), NEMO{}, []*models.Group{g}, models.Options{Optimizer: optimizer})
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(results[0].NLL, "nll")
			}
		})
	}
}
