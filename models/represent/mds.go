package represent

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
)

// MaxScaled is the most stimuli that [MDS] places.
const MaxScaled = 3000

// ScalingOptions are the settings of [MDS].
type ScalingOptions struct {
	Kind       PairKind
	Dimensions int
	// Metric fits distances to the values themselves, up to a linear change for ratings. Otherwise only their order counts.
	Metric bool
	Seed   int64
}

func (o ScalingOptions) shape() shape {
	switch {
	case !o.Metric:
		return smooth
	case o.Kind == Similarity:
		return linear
	}
	return proportional
}

// Scaling is a configuration of stimuli, centred and on its principal axes.
type Scaling struct {
	Coordinates []float64 // stimuli × dimensions
	Stress      float64   // Kruskal's formula 1
	Converged   bool
}

// MDS places stimuli so that a rising curve of their Euclidean distances predicts the dissimilarities.
//
// The squared error is taken in the judgments, where the noise is. Minimizing stress takes it in
// the distances, and so answers noise by making them all alike, which bends the space into a shell.
func MDS(ctx context.Context, stimuli []string, pairs []Pair, options ScalingOptions) (*Scaling, error) {
	p, err := wholeProblem(stimuli, pairs, options)
	if err != nil {
		return nil, err
	}
	best, err := p.solve(ctx)
	if err != nil {
		return nil, err
	}
	scaling := &Scaling{Stress: stress(best.x, p.raw, p.shape()), Converged: best.converged}
	axes, err := PCA(ctx, best.x.Data, p.Dimensions, p.Dimensions)
	if err != nil {
		return nil, err
	}
	scaling.Coordinates, err = axes.Apply(ctx, best.x.Data)
	if p.shape() == proportional {
		floats.Scale(best.predict(1), scaling.Coordinates)
	}
	return scaling, err
}

// scalingProblem is shared by all the starts.
type scalingProblem struct {
	ScalingOptions
	n int
	// raw has the dissimilarities, and links has what is fitted: their scores, less origin, over unit.
	raw, links   []link
	score        func(dissimilarity float64) float64
	origin, unit float64
	// weight is that of all the links, and total their sum of squares.
	weight, total float64
}

func wholeProblem(stimuli []string, pairs []Pair, options ScalingOptions) (*scalingProblem, error) {
	n, k := len(stimuli), options.Dimensions
	switch {
	case n < 3 || n > MaxScaled:
		return nil, fmt.Errorf("mds places from 3 to %d stimuli, and the pairs name %d", MaxScaled, n)
	case k < 1 || k >= n:
		return nil, fmt.Errorf("dimensions must be from 1 to %d for %d stimuli, not %d", n-1, n, k)
	}
	if err := checkPairs(stimuli, pairs, options.Kind); err != nil {
		return nil, err
	}
	return newProblem(stimuli, dissimilarities(pairs, n, options.Kind, minPositive(pairs)), options)
}

// freeCoordinates leaves out those that only move or turn the whole.
func freeCoordinates(n, k int) int { return n*k - k*(k+1)/2 }

// newProblem overwrites the judgments.
func newProblem(stimuli []string, judgments []Pair, options ScalingOptions) (*scalingProblem, error) {
	if err := checkConnected(stimuli, judgments); err != nil {
		return nil, err
	}
	p := &scalingProblem{ScalingOptions: options, n: len(stimuli), raw: links(judgments), score: func(value float64) float64 { return value }}
	if needed := freeCoordinates(p.n, p.Dimensions); len(p.raw) < needed {
		return nil, fmt.Errorf("%d stimuli in %d dimensions need at least %d different pairs, and there are %d", p.n, p.Dimensions, needed, len(p.raw))
	}
	if !p.Metric {
		p.score = normalScores(judgments)
	}
	p.links = links(judgments)
	if p.shape() != proportional {
		p.origin = meanValue(p.links)
	}
	for _, l := range p.links {
		p.weight += l.weight
		p.unit += l.weight * (l.value - p.origin) * (l.value - p.origin)
	}
	p.unit, p.total = math.Sqrt(p.unit/p.weight), p.weight
	if p.unit <= 1e-10*math.Abs(p.origin) {
		return nil, errors.New("all the pairs have the same value")
	}
	for i := range p.links {
		p.links[i].value = (p.links[i].value - p.origin) / p.unit
	}
	return p, nil
}

// solution has standardized points, and the curve that turns their distances into scores.
type solution struct {
	x         matrix
	predict   func(distance float64) float64
	loss      float64
	converged bool
}

// Losses are shares of the variance, or of the sum of squares if the curve has no intercept.
const (
	tolerance      = 1e-9
	roughTolerance = 1e-5
	nearlyExact    = 0.02
)

// slopeChange is how much the slope is expected to change between knots, before the data are seen.
const slopeChange = 0.5

// solve finds the best solution with a straight curve. In ordinal scaling, it then lets the curve bend.
func (p *scalingProblem) solve(ctx context.Context) (best *solution, err error) {
	// Local minima trouble small problems, where starts are cheap.
	starts := min(max(20000/len(p.links), 1), 16)
	err = parallel.Ordered(ctx, starts, func(start int) (func(), error) {
		found, err := p.fromStart(ctx, start)
		return func() {
			if best == nil || found.loss < best.loss-tolerance {
				best = found
			}
		}, err
	})
	if err != nil || p.Metric {
		return best, err
	}
	bent := newCurve(smooth)
	errorVariance := max(best.loss, 1e-6) * p.total / float64(max(len(p.links)-freeCoordinates(p.n, p.Dimensions), 1))
	bent.stiffness = errorVariance / (slopeChange * slopeChange)
	if best, err = newMisfit(p).descend(ctx, best.x, bent, tolerance); err != nil || best.loss > nearlyExact {
		return best, err
	}
	return p.matchOrder(ctx, best)
}

func (p *scalingProblem) fromStart(ctx context.Context, start int) (*solution, error) {
	random := rand.New(rand.NewPCG(uint64(p.Seed), uint64(start)))
	x := newMatrix(p.n, p.Dimensions)
	for i := range x.Data {
		x.Data[i] = random.NormFloat64()
	}
	var err error
	if start == 0 {
		err = p.classical(ctx, x)
	} else {
		// A curve with an intercept would lie flat across random points, and move none of them.
		_, err = newMisfit(p.positive()).descend(ctx, x, newCurve(proportional), roughTolerance)
	}
	switch {
	case err != nil:
		return nil, err
	case p.Metric:
		return newMisfit(p).descend(ctx, x, newCurve(p.shape()), tolerance)
	}
	return newMisfit(p).descend(ctx, x, newCurve(linear), roughTolerance)
}

// descend moves x to a local minimum.
func (m *misfit) descend(ctx context.Context, x matrix, c *curve, tolerance float64) (*solution, error) {
	m.setCurve(c)
	standardize(x)
	var minimizer optimize.Minimizer
	result, err := minimizer.Minimize(ctx, m.evaluate, m.axes(), x.Data, optimize.Settings{Tolerance: tolerance, MatrixFree: true})
	if err != nil {
		return nil, err
	}
	standardize(x)
	// The search's last evaluation may have been of a point that it refused.
	result.Point.Reset(len(x.Data), optimize.Gradient)
	err = m.evaluate(ctx, x.Data, optimize.Gradient, result.Point)
	fitted, origin, unit := m.curve.polynomials, m.origin, m.unit
	return &solution{x: x, loss: result.Point.Value, converged: result.Status == optimize.Converged, predict: func(distance float64) float64 {
		value, _ := fitted.at(distance)
		return origin + unit*value
	}}, err
}

// axes give longer steps to the stimuli that were judged less often.
func (p *scalingProblem) axes() []optimize.Axis {
	weights := make([]float64, p.n)
	for _, l := range p.links {
		weights[l.a] += l.weight
		weights[l.b] += l.weight
	}
	axes := make([]optimize.Axis, p.n*p.Dimensions)
	for i := range axes {
		axes[i] = optimize.Axis{Min: math.Inf(-1), Max: math.Inf(1), Unit: math.Sqrt(2 * p.weight / float64(p.n) / weights[i/p.Dimensions])}
	}
	return axes
}

// matchOrder is for judgments with no error, whose ranks are too uneven for a smooth curve to follow.
// Kruskal's method finds their exact order. Its result is kept only if it has all but done so.
func (p *scalingProblem) matchOrder(ctx context.Context, near *solution) (*solution, error) {
	m, x := newMisfit(p), packed(near.x)
	m.ranked = slices.Clone(p.links)
	if _, err := m.descend(ctx, x, newCurve(proportional), tolerance/10); err != nil || disorder(x, p.links) > disorder(near.x, p.links)/10 {
		return near, err
	}
	return &solution{x: x, predict: near.predict, loss: near.loss, converged: true}, nil
}

// positive returns the problem with its values shifted to pass for distances.
func (p *scalingProblem) positive() *scalingProblem {
	if p.shape() == proportional {
		return p
	}
	least, greatest := math.Inf(1), math.Inf(-1)
	for _, l := range p.links {
		least, greatest = min(least, l.value), max(greatest, l.value)
	}
	shifted, shift := *p, (greatest-least)/10-least
	shifted.links, shifted.total = slices.Clone(p.links), p.total+shift*shift*p.weight
	for i := range shifted.links {
		shifted.links[i].value += shift
	}
	return &shifted
}

// classical turns random points into Torgerson's solution.
func (p *scalingProblem) classical(ctx context.Context, x matrix) error {
	values, vectors, err := leading(ctx, p.positive().innerProducts(), p.Dimensions, roughAxes)
	for j, value := range values {
		for i := range p.n {
			// The search never leaves a subspace, so no axis may start flat.
			row(x, i)[j] = math.Sqrt(max(value, 1e-4*values[0])) * (row(vectors, j)[i] + 1e-6*row(x, i)[j])
		}
	}
	return err
}

// innerProducts double-centres the squared values. A missing pair takes their mean.
func (p *scalingProblem) innerProducts() matrix {
	b := newMatrix(p.n, p.n)
	floats.AddConst(p.total/p.weight, b.Data)
	for i := range p.n {
		row(b, i)[i] = 0
	}
	for _, l := range p.links {
		row(b, int(l.a))[l.b], row(b, int(l.b))[l.a] = l.value*l.value, l.value*l.value
	}
	means := columnMeans(b)
	grand := floats.Sum(means) / float64(p.n)
	for i := range p.n {
		for j, value := range row(b, i) {
			row(b, i)[j] = -(value - means[i] - means[j] + grand) / 2
		}
	}
	return b
}
