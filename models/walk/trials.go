package walk

import (
	"context"
	"math"

	"catdb/internal/num/kernel"
	"catdb/internal/num/normal"
	"catdb/models/param"
)

// oddsAt is the column of [trials.scores] for the log odds, after those for the walk's own values.
const oddsAt = lapseAt + 1

// trials is the cells of some counts that are not 0. It takes their exponentials and logarithms all at once.
type trials struct {
	evidence
	runs []run
	// By trial.
	cells           []int
	times, n, roots []float64 // roots are those of n
	logs            []float64 // the log density
	shifts          []float64 // what was factored out of it
	exponentials    []float64 // three for each
	// scores are the slopes of logs, times roots.
	scores [oddsAt + 1][]float64
	// slopes are those of the log odds, runs × values.
	slopes []float64
}

// run is the trials of one question: first those that ended at the upper barrier.
type run struct {
	item int
	ends [3]int
	diffusion
}

func (w *walk) newTrials(counts []float64) *trials {
	s, size := &trials{evidence: evidence{walk: w}}, 0
	for _, n := range counts {
		if n > 0 {
			size++
		}
	}
	room := make([]float64, size*(8+len(s.scores)))
	take := func(columns int) (part []float64) {
		part, room = room[:columns*size], room[columns*size:]
		return part
	}
	s.times, s.n, s.roots, s.logs, s.shifts, s.exponentials = take(1), take(1), take(1), take(1), take(1), take(3)
	for c := range s.scores {
		s.scores[c] = take(1)
	}
	s.cells = make([]int, 0, size)
	for q, first := range w.questions[:len(w.questions)-1] {
		r := run{item: first, ends: [3]int{len(s.cells)}}
		for side, outcome := range [2]int{w.first, 1 - w.first} {
			for item := first; item < w.questions[q+1]; item++ {
				if at, n := len(s.cells), counts[2*item+outcome]; n > 0 {
					s.cells = append(s.cells, 2*item+outcome)
					s.times[at], s.n[at], s.roots[at] = w.group.Items[item].Time, n, math.Sqrt(n)
				}
			}
			r.ends[side+1] = len(s.cells)
		}
		if r.ends[2] > r.ends[0] {
			s.runs = append(s.runs, r)
		}
	}
	return s
}

// compute sets logs, and given a layout, the scores and slopes.
func (s *trials) compute(ctx context.Context, values []float64, layout *param.Layout) error {
	width := 0
	if layout != nil {
		width = len(values)
		s.slopes = kernel.Resize(s.slopes, len(s.runs)*width)
	}
	for at := range s.runs {
		if at%64 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		r := &s.runs[at]
		r.diffusion = newDiffusion(s.logOdds(r.item, values, layout, s.slopes[at*width:][:width]), values)
		for side := range 2 {
			s.setExponents(r.toward(side == 0), r.ends[side], r.ends[side+1], values)
		}
	}
	kernel.Exp(s.exponentials, s.exponentials)
	sine, cosine := math.Sincos(math.Pi * values[startAt])
	for at := range s.runs {
		s.setDensities(&s.runs[at], 0, newSines(sine, -cosine), values)
		s.setDensities(&s.runs[at], 1, newSines(sine, cosine), values)
	}
	kernel.Log(s.logs, s.logs)
	if values[lapseAt] == 0 {
		kernel.Combine(s.logs, 1, s.logs, 1, s.shifts)
	}
	return nil
}

// setExponents writes, for each trial, the exponent of its series' largest term, and those of two ratios between terms.
func (s *trials) setExponents(p passage, from, to int, values []float64) {
	const least = -230 // whose cube is not yet a slow, denormal number
	nondecision, noLapse := values[nondecisionAt], values[lapseAt] == 0
	z, a2 := p.a*p.w, p.a*p.a
	decay := halfPi2 / a2
	for i := from; i < to; i++ {
		var largest, near, far float64
		switch t := s.times[i] - nondecision; {
		case t >= longTime*a2:
			largest, near = -p.v*z-(p.v*p.v/2+decay)*t, -decay*t
		case t > 0:
			gap, inverse := z+p.v*t, 1/t
			largest, near, far = -gap*gap*inverse/2, -2*(1-p.w)*a2*inverse, -2*(1+p.w)*a2*inverse
		default:
			largest = math.Inf(-1)
		}
		if noLapse { // so nothing else keeps the density from underflowing
			s.shifts[i], largest = largest, 0
		}
		e := s.exponentials[3*i:][:3]
		e[0], e[1], e[2] = atLeast(largest, least), atLeast(near, least/5), atLeast(far, least/5)
	}
}

// atLeast is quicker than max, which must order NaNs and zeros.
func atLeast(x, least float64) float64 {
	if x < least {
		return least
	}
	return x
}

// sines has j·sin(jπw) and its slope in w, for j from 1 to 3. Later terms are under 1e-10 of the first.
type sines struct{ terms, slopes [3]float64 }

func newSines(sine, cosine float64) sines {
	double := 2*cosine*cosine - 1
	return sines{
		[3]float64{sine, 4 * sine * cosine, 3 * sine * (2*double + 1)},
		[3]float64{math.Pi * cosine, 4 * math.Pi * double, 9 * math.Pi * cosine * (2*double - 1)},
	}
}

// setDensities sets the scores of one side of a run, and in place of its logs, the densities.
func (s *trials) setDensities(r *run, side int, sin sines, values []float64) {
	from, to := r.ends[side], r.ends[side+1]
	p, sign := r.toward(side == 0), float64(2*side-1)
	nondecision, lapse, flat := values[nondecisionAt], values[lapseAt], 0.5/values[longestAt]
	v, a, w, a2 := p.v, p.a, p.w, p.a*p.a
	overA, overRate, overBoundary := 1/a, 0.5/values[rateAt], a/values[boundaryAt]
	times, roots, densities, exponentials := s.times[from:to], s.roots[from:to], s.logs[from:to], s.exponentials[3*from:3*to]
	byRate, byBoundary, byStart := s.scores[rateAt][from:to], s.scores[boundaryAt][from:to], s.scores[startAt][from:to]
	byNondecision, byLapse, byOdds := s.scores[nondecisionAt][from:to], s.scores[lapseAt][from:to], s.scores[oddsAt][from:to]
	for i, time := range times {
		// f is the density, and byT and byW are its slopes through the series g(t/a², w) alone.
		var f, byT, byW float64
		t, e := time-nondecision, exponentials[3*i:][:3]
		switch {
		case t >= longTime*a2:
			second := e[1] * e[1] * e[1]
			third, scale := second*second*e[1]*e[1], e[0]*math.Pi*overA*overA
			f = scale * (sin.terms[0] + second*sin.terms[1] + third*sin.terms[2])
			byT = -scale * halfPi2 * overA * overA * (sin.terms[0] + 4*second*sin.terms[1] + 9*third*sin.terms[2])
			byW = scale * (sin.slopes[0] + second*sin.slopes[1] + third*sin.slopes[2])
		case t > 0:
			near, far, inverse := e[1], e[2], 1/t
			nearer, farther := near*near*near*far, near*far*far*far
			r1, r2, r3, r4 := w-2, w+2, w-4, w+4
			x1, x2, x3, x4 := r1*near, r2*far, r3*nearer, r4*farther
			squares := w*w + r1*x1 + r2*x2 + r3*x3 + r4*x4
			cubes := w*w*w + r1*r1*x1 + r2*r2*x2 + r3*r3*x3 + r4*r4*x4
			scale := e[0] * normal.Peak * a * inverse * math.Sqrt(inverse)
			f = scale * (w + x1 + x2 + x3 + x4)
			byT = (scale*cubes*a2*inverse/2 - 1.5*f) * inverse
			byW = scale * (1 + near + far + nearer + farther - squares*a2*inverse)
		}
		density := (1-lapse)*f + lapse*flat
		weight := roots[i] / density
		densities[i], byLapse[i] = density, weight*(flat-f)
		weight *= 1 - lapse
		byV, byA := -weight*f*(a*w+v*t), -weight*(f*v*w+2*(f+t*byT)*overA)
		byRate[i], byBoundary[i] = (byV*v-byA*a)*overRate, byA*overBoundary
		byStart[i], byNondecision[i] = sign*weight*(byW-f*v*a), weight*(f*v*v/2-byT)
		byOdds[i] = sign*byV*r.driftBy + byA*r.separationBy
	}
}
