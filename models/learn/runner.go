package learn

import (
	"math"
	"slices"
	"sync"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
	"catdb/models/learn/step"
)

// runner takes a row of points through sequences. One goroutine uses it.
type runner[T simd.Float] struct {
	*course[T]
	width  int
	values []T // a row for each
	// choice and logBias are the settings of step.Choose.
	choice, logBias []T
	lapsing         bool
	outputs         []output[T]
	// vetted, unless 0, has learning that oscillates give NaN, as an overflow does, in each lane that is a multiple of it.
	vetted int
	// arena has the room of the sequence being run, of which taken is in use.
	arena []T
	taken int
	// watch, if set, is told the first lane's state on each trial.
	watch func(t int, name, element string, value float64)
}

// output is what one row gives on one sequence. The first two are categories × padded trials.
type output[T simd.Float] struct{ logP, chances, loss []T }

// spareRunners has a pool for each precision.
var spareRunners [2]sync.Pool

func borrowRunner[T simd.Float](c *course[T]) *runner[T] {
	r, ok := spareRunners[simd.Size[T]()/8].Get().(*runner[T])
	if !ok {
		r = &runner[T]{}
	}
	r.course, r.width = c, step.Width[T]()
	return r
}

func (r *runner[T]) release() {
	r.course, r.watch, r.vetted = nil, nil, 0
	spareRunners[simd.Size[T]()/8].Put(r)
}

// rows returns the rows from the ith on.
func (r *runner[T]) rows(all []T, i int) []T { return all[i*r.width:] }

func (r *runner[T]) row(all []T, i int) []T { return all[i*r.width:][:r.width] }

// take returns rows of zeros, which last until the next sequence.
func (r *runner[T]) take(rows int) []T { return r.takeNumbers(rows * r.width) }

func (r *runner[T]) takeNumbers(n int) []T {
	size := step.PadNumbers(n)
	if r.taken+size >= len(r.arena) {
		r.arena, r.taken = kernel.Aligned[T](2*(len(r.arena)+size)+1), 0
	}
	room := r.arena[r.taken:][:n]
	r.taken += size
	clear(room)
	return room
}

// load puts points in the lanes. The last fills those that are left.
func (r *runner[T]) load(points [][]float64) {
	w, k := r.width, r.categories
	r.values, r.choice, r.logBias = kernel.Resize(r.values, len(points[0])*w), kernel.Resize(r.choice, 4*w), kernel.Resize(r.logBias, k*w)
	r.lapsing = false
	for lane := range w {
		values := points[min(lane, len(points)-1)]
		for i, value := range values {
			r.values[i*w+lane] = T(value)
		}
		gain, floor, lapses := 1.0, 0.0, values[r.lapseAt]
		if r.gainAt >= 0 {
			gain = values[r.gainAt]
		}
		if r.backgroundAt >= 0 {
			floor = values[r.backgroundAt]
		}
		r.choice[lane], r.choice[w+lane], r.choice[2*w+lane], r.choice[3*w+lane] = T(gain), T(floor), T(lapses), T(lapses/float64(k))
		r.lapsing = r.lapsing || lapses > 0
		for c, share := range values[r.biasAt:][:k] {
			if r.logBias[c*w+lane] = 0; share != 1/float64(k) {
				r.logBias[c*w+lane] = T(max(math.Log(share*float64(k)), 2*never))
			}
		}
	}
}

// run follows a sequence at the points that are loaded. Its output lasts until the next run with the same number.
func (r *runner[T]) run(s *sequence[T], counts []T, number int) output[T] {
	for len(r.outputs) <= number {
		r.outputs = append(r.outputs, output[T]{})
	}
	out, size := &r.outputs[number], (r.categories*s.padded+1)*r.width // step.Moments reads a few lanes past the end
	out.logP, out.chances, out.loss = kernel.Resize(out.logP, size), kernel.Resize(out.chances, size), kernel.Resize(out.loss, r.width)
	for c := range r.categories {
		first, end := (c*s.padded+len(s.trials))*r.width, (c+1)*s.padded*r.width
		clear(out.logP[first:end])
		clear(out.chances[first:end])
	}
	r.gather(s, out.logP, out.chances)
	r.choose(s, counts, out, r.logged)
	return *out
}

func (r *runner[T]) choose(s *sequence[T], counts []T, out *output[T], logged bool) {
	step.Choose(out.logP, out.chances, out.loss, r.logBias, r.choice, counts[s.cell:],
		r.categories, len(s.trials), s.padded, s.padded*r.width, flag(logged), flag(r.lapsing))
}

// gather fills in the evidence. The lanes share their gaps, so those with different metrics take turns.
func (r *runner[T]) gather(s *sequence[T], evidence, room []T) {
	if !r.attends {
		r.follow(s, evidence, 0)
		return
	}
	metrics := r.row(r.values, r.metricAt)
	r.follow(s, evidence, metrics[0])
	for lane, own := range metrics {
		if slices.Index(metrics, own) != lane || lane == 0 {
			continue
		}
		copy(room, evidence)
		r.follow(s, room, own)
		for i := range evidence {
			if metrics[i%r.width] == own {
				evidence[i] = room[i]
			}
		}
	}
}

func (r *runner[T]) follow(s *sequence[T], evidence []T, metric T) {
	r.taken = 0
	switch r.Model {
	case ALCOVE, ALCOVERatio:
		r.followALCOVE(s, evidence, metric)
	case GCM:
		r.followExemplars(s, evidence, metric)
	case Prototype:
		r.followPrototypes(s, evidence, metric)
	case SUSTAIN:
		followSUSTAIN(any(r).(*runner[float64]), any(s).(*sequence[float64]), any(evidence).([]float64))
	case Rational:
		followRational(any(r).(*runner[float64]), any(s).(*sequence[float64]), any(evidence).([]float64))
	}
}

// lesson returns what a trial teaches, as step takes it.
func (r *runner[T]) lesson(t trial) (teacher []T, category, taught int) {
	category = max(t.feedback, 0)
	return r.teacher[category*r.categories:], category, flag(t.feedback >= 0)
}

func flag(on bool) int {
	if on {
		return 1
	}
	return 0
}
