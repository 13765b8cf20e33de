package estimate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models"
)

// screen evaluates x and some drawn points, and returns them, best first.
func (s *search) screen(ctx context.Context, random *rand.Rand, count int) ([]optimize.Candidate, error) {
	return rank(ctx, s.concentrated(0.3), append(s.scatter(random, count-1), slices.Clone(s.x)))
}

// rank evaluates points, and returns them, best first.
func rank(ctx context.Context, f optimize.BatchFunc, points [][]float64) ([]optimize.Candidate, error) {
	losses, candidates := make([]float64, len(points)), make([]optimize.Candidate, len(points))
	err := f(ctx, points, losses)
	for i, x := range points {
		candidates[i] = optimize.Candidate{X: x, Value: losses[i]}
	}
	optimize.SortCandidates(candidates)
	return candidates, err
}

// distance is the greatest along any axis, in large moves.
func (s *search) distance(x, y []float64) (most float64) {
	for i := range s.axes {
		a := &s.axes[i]
		size := a.Unit
		if !a.Log {
			size = (math.Abs(x[i])+math.Abs(y[i]))/2 + 0.1*a.Unit
		}
		most = max(most, math.Abs(x[i]-y[i])/size)
	}
	return most
}

// spreadOut fills chosen up to count with the best of some ranked candidates that are not close to one that it has.
func (s *search) spreadOut(chosen []optimum, ranked []optimize.Candidate, count int, apart float64) []optimum {
	for _, c := range ranked {
		if len(chosen) == count || math.IsInf(c.Value, 1) {
			break
		}
		if !slices.ContainsFunc(chosen, func(o optimum) bool { return s.distance(c.X, o.x) < apart }) {
			chosen = append(chosen, optimum{c.X, c.Value})
		}
	}
	return chosen
}

// Distances, in large moves: starts lie apart, and two searches that come near will end at one optimum.
const (
	farApart    = 3
	startsApart = 1.2
	sameOptimum = 0.3
)

// single returns the search in float32, if the model has that.
func (s *search) single() (*search, error) {
	if s.member.Single == nil {
		return s, nil
	}
	single, err := newSearch(s.member, s.member.Single, s.counts, s.ridge)
	if err == nil {
		copy(single.x, s.x)
		single.axes = s.axes
	}
	return single, err
}

// race is [search.scout] for an objective that is quick at many points. It screens many starts, and descends from the best side by side.
func (s *search) race(ctx context.Context, options models.Options) (optima []optimum, err error) {
	m := s.member
	scouter, err := s.single()
	if err != nil {
		return nil, err
	}
	count, random := cmp.Or(options.Starts, m.Starts), rand.New(rand.NewPCG(uint64(options.Seed), startStream))
	ranked, err := scouter.screen(ctx, random, max(m.Screen, m.Screen*min(count, 1000)/m.Starts))
	if err != nil {
		return nil, err
	}
	// The best points crowd into the widest basin, so some of the starts must lie far apart.
	runners := s.spreadOut(s.spreadOut(nil, ranked, count/2, farApart), ranked, count, startsApart)
	ends, err := scouter.descendTogether(ctx, runners)
	if err == nil && m.Kinks && ends != nil {
		ends, err = scouter.shake(ctx, ends, random)
	}
	if err == nil {
		ranked, err = rank(ctx, s.losses, ends)
	}
	if optima = s.spreadOut(nil, ranked, len(ranked), sameOptimum); err == nil && optima == nil {
		err = errImpossible
	}
	return optima, err
}

// descendTogether returns where the runners end, best first. One drops out when it meets a better one, or is too slow to catch up.
func (s *search) descendTogether(ctx context.Context, runners []optimum) (ends [][]float64, err error) {
	const tolerance, steps, margin = 1e-3, 100, 0.5
	err = s.lockstep(ctx, len(runners), func(i int, evaluate optimize.Func) error {
		var minimizer optimize.Minimizer
		own := &runners[i]
		_, err := minimizer.Minimize(ctx, evaluate, s.axes, own.x, optimize.Settings{Tolerance: tolerance, Watch: func(x []float64, loss float64) bool {
			hope := loss - steps*(own.loss-loss)
			own.loss = loss
			return !slices.ContainsFunc(runners, func(o optimum) bool {
				return o.loss < loss && (o.loss+margin < hope || s.distance(x, o.x) < sameOptimum)
			})
		}})
		return err
	})
	sortByLoss(runners)
	for _, o := range runners {
		ends = append(ends, o.x)
	}
	return ends, err
}

// shake adds the best point that a short evolution finds around the first of some ends, since kinks stop a descent early.
func (s *search) shake(ctx context.Context, ends [][]float64, random *rand.Rand) ([][]float64, error) {
	const size, generations = 16, 30
	points, losses := around(ends[0], s.axes, size, random), s.concentrated(0.01)
	for i := 1; i < min(len(ends), size/4); i++ {
		copy(points[i], ends[i])
	}
	population, err := rank(ctx, losses, points)
	if err == nil {
		population, err = optimize.Evolve(ctx, losses, s.axes, population, optimize.Evolution{Generations: generations, Least: size, Tolerance: 1e-3, Random: random})
	}
	if err != nil {
		return nil, err
	}
	return append(ends, population[0].X), nil
}
