package estimate

import (
	"fmt"
	"math"

	"catdb/internal/phrase"
	"catdb/models"
)

// doubtPeriods warns of circular dimensions that wrap so often that the period is likely in other units.
func doubtPeriods(g *models.Group, named map[string]float64) []string {
	const maxTurns = 2
	periods, _ := g.Features.Periods(named) // which the model has checked
	var names []string
	for k, period := range periods {
		least, most := math.Inf(1), math.Inf(-1)
		for row := 0; row < len(g.Features.Stimuli) && period > 0; row++ {
			least, most = min(least, g.Features.At(row, k)), max(most, g.Features.At(row, k))
		}
		if most-least > maxTurns*period {
			names = append(names, fmt.Sprintf("%s spans %.0f", g.Features.Dimensions[k], (most-least)/period))
		}
	}
	if names == nil {
		return nil
	}
	return []string{"a dimension spans many periods, so check that they are in its units: " + phrase.First(names, 8)}
}
