package represent

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/parallel"
)

// DimensionFit says how well a space of some dimensions accounts for the pairs.
// With no dimensions, every pair is predicted by the mean.
type DimensionFit struct {
	Dimensions int
	Stress     float64 // NaN with no dimensions
	// Explained is a share of the variance between pairs, and Heldout that for pairs that the fit has not seen.
	Explained, Heldout float64
	// Delta is how far Heldout is below the best, with its standard error over pairs.
	Delta, DeltaSE float64
	// Chosen marks the best, or the fewest dimensions that tie with it.
	Chosen    bool
	Converged bool
}

// usualDimensions is the most that [CompareDimensions] tries unasked.
const usualDimensions = 10

// CompareDimensions cross-validates [MDS] in each number of dimensions from 0 to that of the options.
// If that is 0, it goes as far as the folds have three pairs for every two coordinates.
func CompareDimensions(ctx context.Context, stimuli []string, pairs []Pair, options ScalingOptions, folds int) ([]DimensionFit, error) {
	most := options.Dimensions
	options.Dimensions = max(most, 1)
	whole, err := wholeProblem(stimuli, pairs, options)
	if err != nil {
		return nil, err
	}
	if folds < 2 || folds > len(whole.links) {
		return nil, fmt.Errorf("folds must be from 2 to %d for these pairs, not %d", len(whole.links), folds)
	}
	if most == 0 {
		most = 1
		for most < min(usualDimensions, whole.n-1) && 3*freeCoordinates(whole.n, most+1) <= 2*len(whole.links)*(folds-1)/folds {
			most++
		}
	}
	options.Dimensions = most
	predictions, err := crossValidate(ctx, stimuli, pairs, options, deal(whole.raw, folds, options.Seed))
	if err != nil {
		return nil, err
	}
	fits := predictions.summarize(whole.raw)
	return fits, parallel.For(ctx, most, func(i int) error {
		fit, p := &fits[i+1], whole.in(i+1)
		best, err := p.solve(ctx)
		if err == nil {
			values, weights := split(p.links)
			floats.Scale(p.unit, values)
			floats.AddConst(p.origin, values)
			mean := slices.Repeat([]float64{stat.Mean(values, weights)}, len(values))
			fit.Explained = 1 - share(squaredGap(values, best.predictions(p.links), weights), squaredGap(values, mean, weights))
			fit.Stress, fit.Converged = stress(best.x, p.raw, p.shape()), best.converged && fit.Converged
		}
		return err
	})
}

// share is NaN where there is no variance to explain.
func share(part, whole float64) float64 {
	if whole == 0 {
		return math.NaN()
	}
	return part / whole
}

// in returns the problem in another number of dimensions.
func (p *scalingProblem) in(dimensions int) *scalingProblem {
	other := *p
	other.Dimensions = dimensions
	return &other
}

func (s *solution) predictions(links []link) []float64 {
	predicted := linkDistances(s.x, links)
	for i, distance := range predicted {
		predicted[i] = s.predict(distance)
	}
	return predicted
}

// dealing puts all the judgments of two stimuli, in either order, in one fold.
type dealing struct {
	links []link
	folds [][]int // of links, in rising order
}

func deal(links []link, folds int, seed int64) dealing {
	d := dealing{links, make([][]int, folds)}
	for i, place := range rand.New(rand.NewPCG(uint64(seed), math.MaxUint64)).Perm(len(links)) {
		d.folds[place%folds] = append(d.folds[place%folds], i)
	}
	return d
}

// heldout has a column for each link, on the scale of the fold that lacked it.
type heldout struct {
	observed  []float64
	predicted matrix // a row for each number of dimensions, from 0
	converged []bool
}

// crossValidate makes each fold's scores, starts and curve from its remaining pairs alone.
func crossValidate(ctx context.Context, stimuli []string, pairs []Pair, options ScalingOptions, d dealing) (*heldout, error) {
	n, count := len(stimuli), options.Dimensions+1
	h := &heldout{make([]float64, len(d.links)), newMatrix(count, len(d.links)), slices.Repeat([]bool{true}, count)}
	for _, fold := range d.folds {
		hidden, asked := make([]bool, n*n), make([]link, len(fold))
		for i, at := range fold {
			l := d.links[at]
			asked[i], hidden[int(l.a)*n+int(l.b)], hidden[int(l.b)*n+int(l.a)] = l, true, true
		}
		isHidden := func(p Pair) bool { return hidden[p.A*n+p.B] }
		var training, testing []Pair
		for _, p := range dissimilarities(pairs, n, options.Kind, minPositive(slices.DeleteFunc(slices.Clone(pairs), isHidden))) {
			if isHidden(p) {
				testing = append(testing, p)
			} else {
				training = append(training, p)
			}
		}
		p, err := newProblem(stimuli, training, options)
		if err != nil {
			return nil, fmt.Errorf("with one of %d folds held out, %w", len(d.folds), err)
		}
		for i := range testing {
			testing[i].Value = p.score(testing[i].Value)
		}
		mean := p.origin + p.unit*meanValue(p.links)
		for i, l := range links(testing) {
			h.observed[fold[i]], row(h.predicted, 0)[fold[i]] = l.value, mean
		}
		err = parallel.For(ctx, options.Dimensions, func(i int) error {
			k := options.Dimensions - i // the slowest first
			best, err := p.in(k).solve(ctx)
			if err != nil {
				return err
			}
			for j, value := range best.predictions(asked) {
				row(h.predicted, k)[fold[j]] = value
			}
			h.converged[k] = h.converged[k] && best.converged
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (h *heldout) summarize(links []link) []DimensionFit {
	losses, totals := newMatrix(h.predicted.Rows, len(links)), make([]float64, h.predicted.Rows)
	for k := range totals {
		for i, predicted := range row(h.predicted, k) {
			row(losses, k)[i] = links[i].weight * (predicted - h.observed[i]) * (predicted - h.observed[i])
		}
		totals[k] = floats.Sum(row(losses, k))
	}
	best, fits, gaps, found := floats.MinIdx(totals), make([]DimensionFit, len(totals)), make([]float64, len(links)), false
	for k, total := range totals {
		floats.SubTo(gaps, row(losses, k), row(losses, best))
		gap, se := total-totals[best], stat.StdDev(gaps, nil)*math.Sqrt(float64(len(links)))
		fits[k] = DimensionFit{
			Dimensions: k, Stress: math.NaN(), Heldout: 1 - share(total, totals[0]), Delta: share(gap, totals[0]), DeltaSE: share(se, totals[0]),
			// Exact data leave only what the search's tolerance does, which is no reason for another dimension.
			Chosen: !found && gap <= roughTolerance*totals[0], Converged: h.converged[k],
		}
		found = found || fits[k].Chosen
	}
	return fits
}
