package battery

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"catdb/models"
	"catdb/models/compare"
)

// contest fits a model under two settings, and returns the standing of the second and larger.
func contest(t *testing.T, model models.Model, g *models.Group, smaller, larger string) (rival, other compare.Standing, criterion compare.Criterion) {
	return contestOf(t, g, entrant{model, smaller}, entrant{model, larger})
}

type entrant struct {
	model  models.Model
	params string
}

func contestOf(t *testing.T, g *models.Group, smaller, larger entrant) (rival, other compare.Standing, criterion compare.Criterion) {
	var fits []*compare.Fit
	for _, e := range []entrant{smaller, larger} {
		f := &compare.Fit{Name: e.model.Info().Name + e.params, Model: e.model, Options: models.Options{Params: e.params, PointEstimates: true}, Groups: []*models.Group{g}}
		if f.Results = []models.Result{fitOne(t, e.model, g, f.Options)}; f.Describe() != nil || t.Failed() {
			return rival, other, ""
		}
		fits = append(fits, f)
	}
	return standings(t, compare.New(fits, true))
}

func isAhead(rival, other compare.Standing) bool {
	return other.Delta > 2*other.DeltaError || rival.P < 0.05
}

func standings(t *testing.T, c *compare.Comparison) (second, first compare.Standing, criterion compare.Criterion) {
	if err := c.Score(t.Context(), nil); err != nil {
		t.Error(err)
		return second, first, ""
	}
	all := c.InTotal()
	slices.SortFunc(all, func(a, b compare.Standing) int { return a.Fit - b.Fit })
	return all[1], all[0], c.Criterion
}

func checkWins(t *testing.T, what string, model models.Model, quick int, least, most float64, draw func(*rand.Rand) *models.Group, smaller, larger string) {
	samples := quick
	if *long {
		samples = 200
		if least == 0 && quick > 0 && !isSimulated(model) {
			samples = 500 // in so many designs, a true rate of 5% would pass 8% of 200 by chance
		}
	}
	samples = max(samples, 4)
	t.Run(what, func(t *testing.T) {
		criteria := make([]compare.Criterion, samples)
		wins := eachSample(t, samples, func(sample int) bool {
			rival, other, criterion := contest(t, model, draw(stream(sample, what)), smaller, larger)
			criteria[sample] = criterion
			return isAhead(rival, other)
		})
		count := len(slices.DeleteFunc(wins, func(won bool) bool { return !won }))
		checkRate(t, fmt.Sprintf("by %s, the rival is ahead", criteria[0]), count, samples, least, most)
	})
}
