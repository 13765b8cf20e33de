package param

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
)

// single is one coordinate that gives its value, or its exponential, to one
// element or to several tied ones.
type single struct {
	members, slots []int
	at             int
	log            bool
	offset         float64 // added to the value before its logarithm
	bounds         Range
}

func (s *single) values(x, values []float64) {
	value := x[s.at]
	if s.log {
		value = s.bounds.Clamp(math.Exp(value) - s.offset)
	}
	for _, i := range s.members {
		values[i] = value
	}
}

func (s *single) locate(values, x []float64) {
	if x[s.at] = values[s.members[0]]; s.log {
		x[s.at] = math.Log(x[s.at] + s.offset)
	}
}

func (s *single) pull(values, bySlot, byCoordinate []float64) {
	sum := 0.0
	for _, slot := range s.slots {
		sum += bySlot[slot]
	}
	if s.log {
		sum *= values[s.members[0]] + s.offset
	}
	byCoordinate[s.at] = sum
}

// block maps coordinates to a run of shares. Blocks act after the singles.
type block interface {
	values(x, values []float64)
	locate(values, x []float64)
	pull(x, values, bySlot, byCoordinate []float64)
}

// isLong reports whether the run has no gaps, and is long enough for vector arithmetic.
func (r *run) isLong() bool {
	n := len(r.members)
	return n >= 128 && r.members[n-1]-r.members[0] == n-1
}

// sum adds up the run's values.
func (r *run) sum(values []float64) float64 {
	sum := 0.0
	for _, i := range r.members {
		sum += values[i]
	}
	return max(sum, 1e-300)
}

// mean averages the derivatives with the shares as weights.
func (r *run) mean(values, bySlot []float64) float64 {
	if r.isLong() {
		return kernel.Dot(values[r.members[0]:][:len(r.members)], bySlot[r.slots[0]:]) / r.total
	}
	sum := 0.0
	for k, i := range r.members {
		sum += values[i] * bySlot[r.slots[k]]
	}
	return sum / r.total
}

// weights are non-negative coordinates divided by their sum, so that any share
// can reach 0.
type weights struct {
	run
	floor float64 // stands in for a sum of 0
}

func (w *weights) size(x []float64) float64 {
	if w.isLong() {
		return floats.Sum(x[w.at:][:len(w.members)])
	}
	sum := 0.0
	for _, weight := range x[w.at : w.at+len(w.members)] {
		sum += weight
	}
	return sum
}

func (w *weights) values(x, values []float64) {
	sum := w.size(x)
	if w.isLong() && sum > 1e-300 {
		kernel.Combine(values[w.members[0]:][:len(w.members)], w.total/sum, x[w.at:], 0, x[w.at:])
		return
	}
	for k, i := range w.members {
		if sum > 0 {
			values[i] = w.total * (x[w.at+k] / sum)
		} else {
			values[i] = w.total / float64(len(w.members))
		}
	}
}

func (w *weights) locate(values, x []float64) { w.spread(values, x, 1) }

func (w *weights) spread(values, x []float64, size float64) {
	size /= w.sum(values)
	for k, i := range w.members {
		x[w.at+k] = values[i] * size
	}
}

func (w *weights) pull(x, values, bySlot, byCoordinate []float64) {
	w.pullWith(max(w.size(x), w.floor), 0, values, bySlot, byCoordinate)
}

// pullWith adds bySize, the derivative by the weights' sum, to each coordinate's.
func (w *weights) pullWith(size, bySize float64, values, bySlot, byCoordinate []float64) {
	mean, factor := w.mean(values, bySlot), w.total/size
	out := byCoordinate[w.at : w.at+len(w.slots)]
	if w.isLong() {
		copy(out, bySlot[w.slots[0]:])
		floats.AddConst(-mean, out)
		floats.Scale(factor, out)
		floats.AddConst(bySize, out)
		return
	}
	for k, slot := range w.slots {
		out[k] = (bySlot[slot]-mean)*factor + bySize
	}
}

// products are weights whose sum is the scale, times the gain if there is one.
type products struct {
	weights
	scaleSlot    int
	gain, gainAt int // the gain's value, or -1, and its coordinate, a logarithm
}

func (p *products) gainOf(values []float64) float64 {
	if p.gain < 0 {
		return 1
	}
	return values[p.gain]
}

func (p *products) values(x, values []float64) {
	p.weights.values(x, values)
	values[p.scale] = max(p.size(x), p.floor) / p.gainOf(values)
}

func (p *products) locate(values, x []float64) {
	p.spread(values, x, values[p.scale]*p.gainOf(values))
}

func (p *products) pull(_, values, bySlot, byCoordinate []float64) {
	gain := p.gainOf(values)
	p.pullWith(values[p.scale]*gain, bySlot[p.scaleSlot]/gain, values, bySlot, byCoordinate)
	if p.gain >= 0 {
		byCoordinate[p.gainAt] -= bySlot[p.scaleSlot] * values[p.scale]
	}
}

// logRatios are the logarithms of each share over the first.
type logRatios struct{ run }

func (r *logRatios) values(x, values []float64) {
	values[r.members[0]] = 1
	for k, i := range r.members[1:] {
		values[i] = math.Exp(x[r.at+k])
	}
	factor := r.total / r.sum(values)
	for _, i := range r.members {
		values[i] *= factor
	}
}

func (r *logRatios) locate(values, x []float64) {
	const least = 1e-13
	for k, i := range r.members[1:] {
		x[r.at+k] = math.Log(max(values[i], least) / max(values[r.members[0]], least))
	}
}

func (r *logRatios) pull(_, values, bySlot, byCoordinate []float64) {
	mean := r.mean(values, bySlot)
	for k, i := range r.members[1:] {
		byCoordinate[r.at+k] = values[i] * (bySlot[r.slots[k+1]] - mean)
	}
}

// sticks serve shares with bounds of their own. Each coordinate, from 0 to 1,
// places a share within what its bounds and the later shares' bounds allow.
type sticks struct {
	run
	own, later []Range
}

func newSticks(r run, entries []Entry) *sticks {
	n := len(r.members)
	s := &sticks{run: r, own: make([]Range, n), later: make([]Range, n)}
	var later Range
	for k := n - 1; k >= 0; k-- {
		s.own[k], s.later[k] = entries[r.members[k]].Bounds, later
		later = Range{later.Min + s.own[k].Min, later.Max + s.own[k].Max}
	}
	return s
}

func (s *sticks) room(k int, rest float64) Range {
	return Range{s.own[k].Clamp(rest - s.later[k].Max), s.own[k].Clamp(rest - s.later[k].Min)}
}

func (s *sticks) values(x, values []float64) {
	rest, last := s.total, len(s.members)-1
	for k, i := range s.members[:last] {
		room := s.room(k, rest)
		values[i] = room.Min + x[s.at+k]*(room.Max-room.Min)
		rest -= values[i]
	}
	values[s.members[last]] = s.own[last].Clamp(rest)
}

func (s *sticks) locate(values, x []float64) {
	rest, factor := s.total, s.total/s.sum(values)
	for k, i := range s.members[:len(s.members)-1] {
		room := s.room(k, rest)
		share := room.Clamp(values[i] * factor)
		x[s.at+k] = (share - room.Min) / max(room.Max-room.Min, 1e-300)
		rest -= share
	}
}

func (s *sticks) pull(x, values, bySlot, byCoordinate []float64) {
	last := len(s.members) - 1
	rest, byRest := values[s.members[last]], bySlot[s.slots[last]]
	for k := last - 1; k >= 0; k-- {
		rest += values[s.members[k]]
		room, byShare := s.room(k, rest), bySlot[s.slots[k]]-byRest
		byCoordinate[s.at+k] = byShare * (room.Max - room.Min)
		if room.Min > s.own[k].Min {
			byRest += byShare * (1 - x[s.at+k])
		}
		if room.Max < s.own[k].Max {
			byRest += byShare * x[s.at+k]
		}
	}
}

// Inflate scales up any weights that have shrunk toward 0, which leaves their shares as they are.
// Near there the least step changes the shares wholly, and a search sticks.
func (l *Layout) Inflate(x []float64) {
	for _, b := range l.blocks {
		if w, ok := b.(*weights); ok && w.size(x) < 0.01 {
			values := l.Initial()
			w.values(x, values)
			w.locate(values, x)
		}
	}
}
