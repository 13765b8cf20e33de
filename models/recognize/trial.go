package recognize

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/parallel"
	"catdb/models/recognize/simulator"
)

// Trial is a list with NEMO's parameters for it. The list has passed
// [CheckSize], and is no longer than the parameters' Recency.
type Trial struct {
	*simulator.Parameters
	List             simulator.List
	Criterion, Lapse float64
}

// MaxDraws is the most draws that a trial can be given.
const MaxDraws = batchDraws * maxBatches

// PYes returns each trial's probability of "yes", from at least that many draws.
// With [DefaultDraws] they are the draws of a prediction under seed 0.
func PYes(ctx context.Context, trials []Trial, draws int) ([]float64, error) {
	pYes, err := average(ctx, trials, draws, func(t *Trial, evidence simulator.Sample) float64 { return evidence.Above(t.Criterion) })
	for i, above := range pYes {
		pYes[i] = withLapse(above, trials[i].Lapse, 2)
	}
	return pYes, err
}

// MeanEvidence returns each trial's mean evidence, from at least that many draws.
func MeanEvidence(ctx context.Context, trials []Trial, draws int) ([]float64, error) {
	return average(ctx, trials, draws, func(_ *Trial, evidence simulator.Sample) float64 { return evidence.Mean() })
}

// statistic sums up a trial's evidence on a batch of draws.
type statistic func(*Trial, simulator.Sample) float64

func average(ctx context.Context, trials []Trial, draws int, of statistic) ([]float64, error) {
	means, batches := make([]float64, len(trials)), (draws+batchDraws-1)/batchDraws
	for batch := range batches {
		err := drawBatch(ctx, trials, min(draws, batchDraws), 0, batch, func(i int, evidence simulator.Sample) { means[i] += of(&trials[i], evidence) })
		if err != nil {
			return nil, err
		}
	}
	floats.Scale(1/float64(batches), means)
	return means, nil
}

// drawBatch visits each trial's evidence on one batch of fresh draws. A
// trial's draws do not depend on the other trials.
func drawBatch(ctx context.Context, trials []Trial, count int, seed int64, batch int, visit func(trial int, evidence simulator.Sample)) error {
	longest := map[int]int{} // by number of dimensions
	for _, t := range trials {
		longest[len(t.Noise)] = max(longest[len(t.Noise)], len(t.List)/len(t.Noise))
	}
	for dimensions, length := range longest {
		draws := simulator.NewDraws(length, dimensions, count, streamSeed(seed, firstScoreStream+batch))
		err := parallel.Ranges(ctx, len(trials), run, func(first, end int) {
			for i := first; i < end; i++ {
				if t := &trials[i]; len(t.Noise) == dimensions {
					s := simulator.Borrow(t.Parameters, free{})
					visit(i, s.Evidence(t.List, draws))
					s.Release()
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
