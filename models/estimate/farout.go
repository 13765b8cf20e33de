package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/internal/phrase"
	"catdb/models"
)

// farRatio is how many times as far from the centre as nine in ten of the probes one must lie to be far out.
// Its evidence grows as the square of that, so a rough step that suits the rest makes the model sure of a wrong answer.
const farRatio = 4

// FarOut begins the warning of a fit that stopped early with such stimuli.
const FarOut = "some stimuli are over 4 times as far out as the rest, so check their features or give normalize => 'unit': "

// farItems lists the items whose probe is far out. It reads no answers.
func farItems(g *models.Group) []int {
	f, n := g.Features, len(g.Items)
	centre, gaps, squares := make([]float64, len(f.Dimensions)), make([]float64, len(f.Dimensions)), make([]float64, n)
	for _, item := range g.Items {
		kernel.Combine(centre, 1, centre, 1/float64(n), f.RowIn(&gaps, item.Probe))
	}
	for i, item := range g.Items {
		models.CentredRow(gaps, f, item.Probe, centre)
		squares[i] = kernel.Dot(gaps, gaps)
	}
	limit := farRatio * farRatio * slices.Sorted(slices.Values(squares))[n*9/10]
	return slices.DeleteFunc(models.Indexes(n), func(i int) bool { return !(squares[i] > limit) })
}

func farWarning(g *models.Group, far []int) string {
	names := make([]string, len(far))
	for i, item := range far {
		names[i] = g.Features.Stimuli[g.Items[item].Probe]
	}
	slices.Sort(names)
	return FarOut + phrase.First(slices.Compact(names), 8)
}

// takeInFarOut moves the best point to suit the far-out items, which the steps left out.
// One that has no answers, as in the fold that holds them out, is given one spread evenly, so that the model is unsure of it.
func (t *stopper) takeInFarOut(ctx context.Context) error {
	k, all := len(t.member.group.Outcomes), models.Rows{Items: models.Indexes(len(t.member.group.Items)), Counts: slices.Clone(t.counts)}
	answers, err := t.standIns(ctx)
	if err != nil {
		return err
	}
	for _, item := range t.member.far {
		own := all.Counts[item*k:][:k]
		if slices.Max(own) == 0 {
			floats.AddConst(1/float64(k), own)
		}
		answers.Items, answers.Counts = append(answers.Items, item), append(answers.Counts, own...)
	}
	if err := t.moveLeast(ctx, answers); err != nil {
		return err
	}
	return t.soften(ctx, all)
}

// standIns is a batch that stands for all the answers. It has the best point's own predictions, which leave no noise to follow.
func (t *stopper) standIns(ctx context.Context) (models.Rows, error) {
	batch := t.deal(min(len(t.items), usualBatch))
	if err := t.measure(ctx, batch, nil, t.best, optimize.Value); err != nil {
		return batch, err
	}
	kernel.Exp(batch.Counts, t.batches.LogP())
	floats.Scale(floats.Sum(t.counts)/float64(len(batch.Items)), batch.Counts)
	return batch, nil
}

// moveLeast fits some answers, with a cost for changing the ratios of the weights.
func (t *stopper) moveLeast(ctx context.Context, answers models.Rows) error {
	const stiffness, tolerance = 10, 1e-5 // nats for a squared logarithm, and for an answer
	from, weights, axes := slices.Clone(t.best), t.weights(), make([]optimize.Axis, 0, len(t.best))
	for _, s := range t.spans {
		axes = append(axes, slices.Repeat([]optimize.Axis{{Min: s.Min, Max: s.Max, Unit: s.unit, Log: true}}, s.to-s.from)...)
	}
	loss := func(ctx context.Context, at []float64, need optimize.Need, out *optimize.Point) error {
		if err := t.measure(ctx, answers, nil, at, need); err != nil {
			return err
		}
		out.Value = t.bySlot.Value
		t.pull(out.Gradient)
		together := 0.0
		for _, i := range weights {
			together += (at[i] - from[i]) / float64(len(weights))
		}
		for _, i := range weights {
			move := at[i] - from[i] - together
			out.Value += stiffness * move * move / 2
			out.Gradient[i] += stiffness * move
		}
		return nil
	}
	t.batches.HoldAttention(false)
	_, err := t.minimizer.Minimize(ctx, loss, axes, t.best, optimize.Settings{MatrixFree: true, Tolerance: tolerance * floats.Sum(answers.Counts)})
	return err
}

// soften lowers the weights together while that helps. Weights of 0 are guessing, so the fit ends no worse than that.
func (t *stopper) soften(ctx context.Context, answers models.Rows) error {
	const minGain = 0.01
	trial, weights := slices.Clone(t.best), t.weights()
	for least := math.Inf(1); ; least = t.bySlot.Value {
		if err := t.measure(ctx, answers, nil, trial, optimize.Value); err != nil || !(t.bySlot.Value < least-minGain) {
			return err
		}
		copy(t.best, trial)
		for _, i := range weights {
			trial[i]--
		}
	}
}

// weights lists the coordinates that are shrunk, but for those held at 0.
func (a *adam) weights() (weights []int) {
	for _, s := range a.spans {
		for i := s.from; i < s.to && s.shrinks && s.Min < s.Max; i++ {
			weights = append(weights, i)
		}
	}
	return weights
}
