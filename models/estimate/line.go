package estimate

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models"
)

// zoom is [search.evolve] along one axis, where a grid that grows finer around its dips does better than a population.
func (s *search) zoom(ctx context.Context, axis int, options models.Options) (best optimize.Candidate, err error) {
	const dips, finer, depth = 8, 8, 5 // each dip gets up to depth grids of finer points
	m := s.member
	count := min(cmp.Or(options.Starts, m.Starts), 1000)
	points := s.scatter(rand.New(rand.NewPCG(uint64(options.Seed), startStream)), max(m.Screen*count/m.Starts, finer))
	points[0][axis], points[1][axis] = s.axes[axis].Min, s.axes[axis].Max
	ranked, err := rank(ctx, s.trail.losses, points)
	if err != nil {
		return best, err
	}
	byPlace := func(a, b optimize.Candidate) int { return cmp.Compare(a.X[axis], b.X[axis]) }
	grid := slices.SortedStableFunc(slices.Values(ranked), byPlace)
	grid = slices.CompactFunc(grid, func(a, b optimize.Candidate) bool { return byPlace(a, b) == 0 })
	best = ranked[0]
	for _, c := range ranked[:min(len(ranked), dips*count)] {
		// A rival must come nearer to the best as its grid grows finer.
		for margin, round := 2.0, 0; round < depth && c.Value < best.Value+margin; margin, round = margin/2, round+1 {
			at, _ := slices.BinarySearchFunc(grid, c, byPlace)
			left, right := grid[max(at-1, 0)], grid[min(at+1, len(grid)-1)]
			if min(left.Value, right.Value) < grid[at].Value || max(left.Value, right.Value) < c.Value+10*s.tolerance() {
				break
			}
			points := slices.Collect(slices.Chunk(slices.Repeat(c.X, finer), len(c.X)))
			for i, x := range points {
				x[axis] = left.X[axis] + (right.X[axis]-left.X[axis])*float64(i+1)/(finer+1)
			}
			found, err := rank(ctx, s.trail.losses, points)
			if err != nil {
				return best, err
			}
			grid = append(grid, found...)
			if slices.SortStableFunc(grid, byPlace); found[0].Value < c.Value {
				c = found[0]
			}
			if c.Value < best.Value {
				best = c
			}
		}
	}
	return best, nil
}
