package represent

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/models/parallel"
)

// disparities are the distances that the data ask for, given the present ones.
// Every slice follows the problem's links.
type disparities struct {
	*scalingProblem
	distances, targets []float64
	values, weights    []float64
	order              []int32 // by dissimilarity, and within a tie by distance
	ties               [][]int32
	pools              []pool
	shares             []share
}

// share has the pools of some of the links, now and at the step before.
type share struct{ pools, earlier []pool }

// pool is a run of links that share one target.
type pool struct {
	sum, weight float64
	end         int
}

func newDisparities(p *scalingProblem) *disparities {
	count := len(p.links)
	d := &disparities{scalingProblem: p, distances: make([]float64, count), targets: make([]float64, count), order: make([]int32, count)}
	d.values, d.weights = make([]float64, count), make([]float64, count)
	d.shares = make([]share, (count+linksEach-1)/linksEach)
	tieStart := 0
	for i, l := range p.links {
		d.values[i], d.weights[i], d.order[i] = l.dissimilarity, l.weight, int32(i)
		if i+1 == count || p.links[i+1].dissimilarity != l.dissimilarity {
			if i > tieStart {
				d.ties = append(d.ties, d.order[tieStart:i+1])
			}
			tieStart = i + 1
		}
	}
	return d
}

// update refits the targets to the distances, and returns the squared stress
// and the factor that would bring the distances closest to the targets.
func (d *disparities) update(ctx context.Context) (squaredStress, scale float64, err error) {
	fixed := d.Metric && d.Kind != Similarity
	switch {
	case fixed:
		copy(d.targets, d.values)
	case d.Metric:
		intercept, slope := stat.LinearRegression(d.values, d.distances, d.weights, false)
		for i, value := range d.values {
			// A random start can slope the wrong way, and would then fit the ratings reversed.
			d.targets[i] = max(0, intercept+slope*value)
			if slope <= 0 {
				d.targets[i] = value - d.values[0]
			}
		}
	default:
		err = d.fitMonotone(ctx)
	}
	var cross, ofDistances, ofTargets float64
	for i, weight := range d.weights {
		cross += weight * d.targets[i] * d.distances[i]
		ofDistances += weight * d.distances[i] * d.distances[i]
		ofTargets += weight * d.targets[i] * d.targets[i]
	}
	unit := 1.0
	if !fixed { // otherwise everything shrinks to a point
		unit = math.Sqrt(floats.Sum(d.weights) / ofTargets)
		floats.Scale(unit, d.targets)
	}
	return max(0, 1-cross*cross/(ofDistances*ofTargets)), unit * cross / ofDistances, err
}

// fitMonotone pools adjacent violators, within each share of the links and then across the shares.
// Tied ratings may get different targets, since rating scales are coarse.
func (d *disparities) fitMonotone(ctx context.Context) error {
	err := parallel.Ranges(ctx, len(d.ties), 1+len(d.ties)*linksEach/len(d.order), func(first, end int) {
		for _, tie := range d.ties[first:end] {
			slices.SortFunc(tie, func(i, j int32) int { return cmp.Compare(d.distances[i], d.distances[j]) })
		}
	})
	err = cmp.Or(err, parallel.Ranges(ctx, len(d.order), linksEach, func(first, end int) {
		s := &d.shares[first/linksEach]
		s.pools, s.earlier = s.earlier[:0], s.pools
		// The pools change little from step to step, so the earlier ones are tried whole.
		const longest = 1024
		for earlier := s.earlier; first < end; {
			until := min(end, first+longest)
			if len(earlier) > 0 && earlier[0].end <= until {
				until, earlier = earlier[0].end, earlier[1:]
			}
			s.pools, first = d.addRun(s.pools, first, until), until
		}
	}))
	if err != nil {
		return err
	}
	d.pools = d.pools[:0]
	for _, share := range d.shares {
		for _, p := range share.pools {
			d.pools = addPool(d.pools, p)
		}
	}
	start := 0
	for _, p := range d.pools {
		target := p.sum / p.weight
		for _, i := range d.order[start:p.end] {
			d.targets[i] = target
		}
		start = p.end
	}
	return nil
}

// addRun adds a run of links as one pool, if no first part of it has a lower mean. Otherwise it splits the run.
func (d *disparities) addRun(pools []pool, first, end int) []pool {
	whole := pool{end: end}
	for _, i := range d.order[first:end] {
		whole.sum += d.weights[i] * d.distances[i]
		whole.weight += d.weights[i]
	}
	mean, excess, least, cut := whole.sum/whole.weight, 0.0, 0.0, 0
	for at, i := range d.order[first : end-1] {
		if excess += d.weights[i] * (d.distances[i] - mean); excess < least {
			least, cut = excess, first+at+1
		}
	}
	if cut == 0 {
		return addPool(pools, whole)
	}
	return d.addRun(d.addRun(pools, first, cut), cut, end)
}

// addPool appends p, merged with those before it whose means are greater.
func addPool(pools []pool, p pool) []pool {
	n := len(pools)
	for ; n > 0 && pools[n-1].sum*p.weight > p.sum*pools[n-1].weight; n-- {
		p.sum, p.weight = p.sum+pools[n-1].sum, p.weight+pools[n-1].weight
	}
	return append(pools[:n], p)
}
