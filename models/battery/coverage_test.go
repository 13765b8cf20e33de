package battery

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"catdb/models"
)

// checkCoverage compares each sample's intervals with the fit to unlimited data. A missing limit rules nothing out.
func checkCoverage(t *testing.T, model models.Model, quick int, unlimited *models.Group, draw func(sample int) *models.Group) {
	checkCoverageUnder(t, model, "", quick, unlimited, draw)
}

func checkCoverageUnder(t *testing.T, model models.Model, params string, quick int, unlimited *models.Group, draw func(sample int) *models.Group) {
	samples := quick
	switch {
	case (isSimulated(model) || model.Info().Task == models.Learning) && *long:
		samples = 200
	case isSimulated(model):
		t.Skip("needs -long")
	case *long:
		samples = 500
	}
	truth := fitOne(t, model, unlimited, models.Options{Params: params, PointEstimates: true}).Parameters
	fits := eachSample(t, samples, func(sample int) []models.Parameter {
		return fitOne(t, model, draw(sample), models.Options{Params: params}).Parameters
	})
	if slices.ContainsFunc(fits, func(fit []models.Parameter) bool { return len(fit) != len(truth) }) {
		return // a fit failed
	}
	for i, want := range truth {
		if !want.Free {
			continue
		}
		covered, given := 0, 0
		var estimates, widths []float64
		for _, fit := range fits {
			if p := fit[i]; p.Interval != "" {
				if given++; !(want.Value < p.Lower) && !(want.Value > p.Upper) {
					covered++
				}
				estimates, widths = append(estimates, p.Value), append(widths, p.Upper-p.Lower)
			}
		}
		most := 0.99
		if given < samples/2 {
			t.Logf("%s %s has an interval in %d of %d", want.Name, want.Element, given, samples)
			continue
		}
		// An interval that ends at a bound cannot miss a truth that lies there, from that side. Nor can a lower limit miss one that diverges.
		diverges := want.Value > 1e6
		if diverges || slices.ContainsFunc(fits, func(fit []models.Parameter) bool { return fit[i].Lower == want.Value || fit[i].Upper == want.Value }) {
			most = 1
		}
		checkRate(t, want.Name+" "+want.Element+" is covered", covered, given, 0.90, most)
		slices.Sort(estimates)
		widths = slices.DeleteFunc(widths, math.IsNaN)
		if slices.Sort(widths); len(widths) > 0 {
			needed := stat.Quantile(0.975, stat.Empirical, estimates, nil) - stat.Quantile(0.025, stat.Empirical, estimates, nil)
			t.Logf("    truth %.3g; the median interval is %.2f times the range of 95%% of the estimates", want.Value, widths[len(widths)/2]/needed)
		}
	}
}
