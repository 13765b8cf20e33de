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

// squaresFromCentre gives the squared distance of each item's probe. It reads no answers.
func squaresFromCentre(g *models.Group) []float64 {
	f, n := g.Features, len(g.Items)
	centre, gaps, squares := make([]float64, len(f.Dimensions)), make([]float64, len(f.Dimensions)), make([]float64, n)
	for _, item := range g.Items {
		kernel.Combine(centre, 1, centre, 1/float64(n), f.RowIn(&gaps, item.Probe))
	}
	for i, item := range g.Items {
		models.CentredRow(gaps, f, item.Probe, centre)
		squares[i] = kernel.Dot(gaps, gaps)
	}
	return squares
}

// farItems lists the answered items whose probe is far out. A fold does nothing for those that it holds out,
// since its score must be that of a fit which has never met them.
func (m *member) farItems() []int {
	k := len(m.group.Outcomes)
	answered := slices.DeleteFunc(models.Indexes(len(m.squares)), func(i int) bool { return floats.Sum(m.group.Counts[i*k:][:k]) == 0 })
	squares := models.Pick(m.squares, answered)
	slices.Sort(squares)
	limit := farRatio * farRatio * squares[len(squares)*9/10]
	return slices.DeleteFunc(answered, func(i int) bool { return !(m.squares[i] > limit) })
}

func farWarning(g *models.Group, far []int) string {
	names := make([]string, len(far))
	for i, item := range far {
		names[i] = g.Features.Stimuli[g.Items[item].Probe]
	}
	slices.Sort(names)
	return FarOut + phrase.First(slices.Compact(names), 8)
}

// setFarOutAside takes the far-out items from the steps and from the watched answers, unless that leaves no steps.
func (t *stopper) setFarOutAside() {
	isFar := func(item int) bool {
		_, far := slices.BinarySearch(t.far, item)
		return far
	}
	near := slices.DeleteFunc(slices.Clone(t.items), isFar)
	if len(near) == 0 {
		t.far = nil
		return
	}
	k := len(t.member.group.Outcomes)
	for row, item := range t.watched.Items {
		if isFar(item) {
			clear(t.watched.Counts[row*k:][:k])
		}
	}
	if t.items = near; slices.ContainsFunc(t.watched.Items, isFar) {
		t.units = unitsByRow(t.watched, k)
	}
}

// takeInFarOut moves the best point to suit the far-out items, which the steps left out.
func (t *stopper) takeInFarOut(ctx context.Context) error {
	k := len(t.member.group.Outcomes)
	answers, err := t.standIns(ctx)
	if err != nil {
		return err
	}
	for _, item := range t.far {
		answers.Items, answers.Counts = append(answers.Items, item), append(answers.Counts, t.counts[item*k:][:k]...)
	}
	if err := t.moveLeast(ctx, answers); err != nil {
		return err
	}
	return t.soften(ctx, models.Rows{Items: models.Indexes(len(t.member.group.Items)), Counts: t.counts})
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
