package sqlfuncs

import (
	"context"
	"math"

	"catdb/models"
	"catdb/models/measure"
)

// scorer gives evaluate's rows for one table, with the measures that suit a task.
type scorer interface {
	scores(ctx context.Context, how scoring, t scored, entropies measure.Entropies) ([]score, error)
}

// commonScore has the measures of every task.
func commonScore(group, band string, t measure.Table) score {
	nan := math.NaN()
	none := measure.YesRate{Observed: nan, Predicted: nan}
	return score{group, band, t.N(), t.NLL(), t.RMSD(), t.R(), t.Accuracy(), nan, nan, nan, nan, t.Items(), 0, 0, none, none}
}

// byBand scores all the items, and then those of each band of entropy. items is nil for all.
func (how scoring) byBand(t scored, entropies measure.Entropies, add func(s *score, t measure.Table, items []int)) []score {
	cuts := entropies.DefaultCuts()
	copy(cuts[:], how.cuts)
	scores := []score{commonScore(t.name, "all", t.Table)}
	add(&scores[0], t.Table, nil)
	for band, items := range entropies.Bands(cuts) {
		part := t.Select(items)
		scores = append(scores, commonScore(t.name, measure.BandNames[band], part))
		add(&scores[len(scores)-1], part, items)
	}
	return scores
}

type categoryScorer struct{}

func (categoryScorer) scores(ctx context.Context, how scoring, t scored, entropies measure.Entropies) ([]score, error) {
	reliabilities, err := t.Reliabilities(ctx, how.seed)
	if err != nil {
		return nil, err
	}
	return how.byBand(t, entropies, func(s *score, t measure.Table, items []int) {
		own := reliabilities
		if s.band != "all" {
			own = models.Pick(reliabilities, items[:min(len(items), len(reliabilities))])
		}
		s.spearman, s.spearmanError, s.spearmanLeftOut = t.Spearman(how.threshold)
		s.secondBest, s.withSecondResponse = t.SecondBestAccuracy()
		s.ceiling = t.NoiseCeiling(own)
	}), nil
}

type listScorer struct{}

func (listScorer) scores(_ context.Context, how scoring, t scored, entropies measure.Entropies) ([]score, error) {
	return how.byBand(t, entropies, func(s *score, t measure.Table, _ []int) {
		s.r, s.hits, s.falseAlarms = t.OutcomeR(models.Yes), t.YesRate(models.Yes, true), t.YesRate(models.Yes, false)
	}), nil
}

// trialScorer has no bands, since one answer has no entropy.
type trialScorer struct{}

func (trialScorer) scores(_ context.Context, _ scoring, t scored, _ measure.Entropies) ([]score, error) {
	var answered []int
	for item, n := range t.Totals() {
		if n > 0 {
			answered = append(answered, item)
		}
	}
	return []score{commonScore(t.name, "all", t.Select(answered))}, nil
}
