package represent

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"catdb/models/kernel"
	"catdb/models/parallel"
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

// Scaling is a configuration of stimuli, centred and on its principal axes.
type Scaling struct {
	Coordinates []float64 // stimuli × dimensions
	Stress      float64   // Kruskal's formula 1
	Converged   bool
}

// scalingProblem is shared by all the starts.
type scalingProblem struct {
	ScalingOptions
	n     int
	links []link
	// laplacian is the Cholesky factor that an update solves with. It is nil when all pairs weigh the same.
	laplacian []float64
}

// MDS places stimuli so that their Euclidean distances match the pairs, by
// stress majorization from a classical solution and from random starts.
func MDS(ctx context.Context, stimuli []string, pairs []Pair, options ScalingOptions) (*Scaling, error) {
	n, k := len(stimuli), options.Dimensions
	switch {
	case n < 3 || n > MaxScaled:
		return nil, fmt.Errorf("mds places from 3 to %d stimuli, and the pairs name %d", MaxScaled, n)
	case k < 1 || k >= n:
		return nil, fmt.Errorf("dimensions must be from 1 to %d for %d stimuli, not %d", n-1, n, k)
	}
	found, err := links(stimuli, pairs, options.Kind)
	if err != nil {
		return nil, err
	}
	if needed := n*k - k*(k+1)/2; len(found) < needed {
		return nil, fmt.Errorf("%d stimuli in %d dimensions need at least %d different pairs, and there are %d", n, k, needed, len(found))
	}
	p := &scalingProblem{ScalingOptions: options, n: n, links: found}
	if err := p.factorLaplacian(ctx); err != nil {
		return nil, err
	}
	best, err := p.bestOfStarts(ctx)
	if err != nil {
		return nil, err
	}
	axes, err := PCA(ctx, best.Coordinates, k, k)
	if err != nil {
		return nil, err
	}
	best.Coordinates, err = axes.Apply(ctx, best.Coordinates)
	return best, err
}

func (p *scalingProblem) bestOfStarts(ctx context.Context) (best *Scaling, err error) {
	// Local minima trouble small problems, where starts are cheap.
	starts := min(max(20000/len(p.links), 1), 16)
	err = parallel.Ordered(ctx, starts, func(start int) (func(), error) {
		x, err := p.start(ctx, start)
		if err != nil {
			return nil, err
		}
		scaling, err := p.majorize(ctx, x)
		return func() {
			if best == nil || scaling.Stress < best.Stress-1e-9 {
				best = scaling
			}
		}, err
	})
	return best, err
}

func (p *scalingProblem) factorLaplacian(ctx context.Context) error {
	n, even := p.n, len(p.links) == p.n*(p.n-1)/2
	for _, l := range p.links {
		even = even && l.weight == p.links[0].weight
	}
	if even {
		return nil
	}
	p.laplacian = make([]float64, n*n)
	floats.AddConst(1, p.laplacian) // pins the centre, which distances leave free
	for _, l := range p.links {
		a, b := int(l.a), int(l.b)
		p.laplacian[a*n+a] += l.weight
		p.laplacian[b*n+b] += l.weight
		p.laplacian[a*n+b] -= l.weight
		p.laplacian[b*n+a] -= l.weight
	}
	_, err := kernel.Cholesky(ctx, p.laplacian, n) // positive definite, since the pairs connect
	return err
}

func (p *scalingProblem) start(ctx context.Context, index int) (matrix, error) {
	random := rand.New(rand.NewPCG(uint64(p.Seed), uint64(index)))
	x := newMatrix(p.n, p.Dimensions)
	for i := range x.Data {
		x.Data[i] = random.NormFloat64()
	}
	if index > 0 {
		return x, nil
	}
	values, vectors, err := leading(ctx, p.innerProducts(), p.Dimensions)
	if err != nil {
		return x, err
	}
	for j, value := range values {
		for i := range p.n {
			// Majorization never leaves a subspace, so no axis may start flat.
			row(x, i)[j] = math.Sqrt(max(value, 1e-8*values[0])) * (row(vectors, j)[i] + 1e-6*row(x, i)[j])
		}
	}
	return x, nil
}

// innerProducts double-centres the squared dissimilarities. A missing pair takes their mean.
func (p *scalingProblem) innerProducts() matrix {
	shift := 0.0
	if least, greatest := p.links[0].dissimilarity, p.links[len(p.links)-1].dissimilarity; p.Kind == Similarity {
		shift = (greatest-least)/10 - least
	}
	square := func(l link) float64 { return (l.dissimilarity + shift) * (l.dissimilarity + shift) }
	b, mean := newMatrix(p.n, p.n), 0.0
	for _, l := range p.links {
		mean += square(l) / float64(len(p.links))
	}
	floats.AddConst(mean, b.Data)
	for i := range p.n {
		row(b, i)[i] = 0
	}
	for _, l := range p.links {
		row(b, int(l.a))[l.b], row(b, int(l.b))[l.a] = square(l), square(l)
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

const (
	maxMajorizations = 5000
	stressTolerance  = 1e-8 // of squared stress, relative
	// A step this many times as long still lowers the stress, as any under 2 does.
	stride = 1.7
	// linksEach is one core's share of the links at a time.
	linksEach = 1 << 16
)

func (p *scalingProblem) majorize(ctx context.Context, x matrix) (*Scaling, error) {
	fit := newDisparities(p)
	next, previous := newMatrix(x.Rows, x.Cols), math.Inf(1)
	pulls := newMatrix(len(fit.shares), len(x.Data))
	for step := 0; ; step++ {
		if err := parallel.Ranges(ctx, len(p.links), linksEach, func(first, end int) { p.measure(x, fit, first, end) }); err != nil {
			return nil, err
		}
		squaredStress, scale, err := fit.update(ctx)
		if err != nil {
			return nil, err
		}
		floats.Scale(scale, x.Data)
		// The first step only brings the start to the scale of the targets.
		converged := step > 1 && previous-squaredStress <= stressTolerance*squaredStress+1e-15
		if converged || step == maxMajorizations {
			return &Scaling{Coordinates: x.Data, Stress: math.Sqrt(squaredStress), Converged: converged}, nil
		}
		err = parallel.Ranges(ctx, len(p.links), linksEach, func(first, end int) { p.pull(row(pulls, first/linksEach), x, fit, first, end) })
		if err != nil {
			return nil, err
		}
		p.guttman(next, pulls)
		kernel.Combine(x.Data, 1-stride, x.Data, stride/scale, next.Data) // x has grown by scale since it was measured
		previous = squaredStress
	}
}

func (p *scalingProblem) measure(x matrix, fit *disparities, first, end int) {
	k, points, distances := x.Cols, x.Data, fit.distances[first:end]
	for i, l := range p.links[first:end] {
		a, b, sum := points[int(l.a)*k:][:k], points[int(l.b)*k:][:k], 0.0
		for j := range a {
			sum += (a[j] - b[j]) * (a[j] - b[j])
		}
		distances[i] = math.Sqrt(sum)
	}
}

// pull sets sums to where some links would draw each stimulus.
func (p *scalingProblem) pull(sums []float64, x matrix, fit *disparities, first, end int) {
	clear(sums)
	k, points, distances, targets := x.Cols, x.Data, fit.distances[first:end], fit.targets[first:end]
	for i, l := range p.links[first:end] {
		if distances[i] == 0 {
			continue
		}
		ratio, atA, atB := l.weight*targets[i]/distances[i], int(l.a)*k, int(l.b)*k
		a, b, toA, toB := points[atA:][:k], points[atB:][:k], sums[atA:][:k], sums[atB:][:k]
		for j := range a {
			force := ratio * (a[j] - b[j])
			toA[j] += force
			toB[j] -= force
		}
	}
}

// guttman sets next to the minimum of the quadratic that touches the stress where the pulls were taken.
func (p *scalingProblem) guttman(next, pulls matrix) {
	clear(next.Data)
	for i := range pulls.Rows {
		floats.Add(next.Data, row(pulls, i))
	}
	if p.laplacian == nil {
		floats.Scale(1/(float64(p.n)*p.links[0].weight), next.Data)
		return
	}
	axes := packed(next.T())
	for j := range axes.Rows {
		kernel.SolveCholesky(p.laplacian, row(axes, j))
	}
	copy(next.Data, packed(axes.T()).Data)
}
