package param

import (
	"math"
	"slices"
)

// settleOrder makes each element of an ordered run respect the bounds and fixed values of the others.
func settleOrder(run []Entry) error {
	limits := func(e *Entry) Range {
		if e.Free {
			return e.Bounds
		}
		return Range{e.Value, e.Value}
	}
	var free *Entry
	for i := range run {
		e := &run[i]
		for j := range i {
			if limits(&run[j]).Min > limits(e).Max {
				return invalid("%s must not decrease, but %s is below %s", e.Spec.Name, e.Label(), run[j].Label())
			}
		}
		switch {
		case !e.Free:
		case e.equal:
			return invalid(`%s is in rising order, so it cannot be "equal"`, e.Spec.Name)
		case free != nil && e.Sharing != free.Sharing:
			return invalid("%s is in rising order, so its free elements must all be shared alike, or none", e.Spec.Name)
		default:
			free = e
		}
	}
	for i := 1; i < len(run); i++ {
		above, below := &run[i], &run[len(run)-1-i]
		above.Bounds.Min = max(above.Bounds.Min, limits(&run[i-1]).Min)
		below.Bounds.Max = min(below.Bounds.Max, limits(&run[len(run)-i]).Max)
		above.follows = above.Free && run[i-1].Free
	}
	return nil
}

// orderedRuns lists the runs of every ordered parameter.
func (l *Layout) orderedRuns() (runs [][]Entry) {
	for s, spec := range l.specs {
		if spec.Ordered > 0 {
			runs = slices.AppendSeq(runs, slices.Chunk(l.Entries[l.offsets[s]:l.offsets[s+1]], spec.Ordered))
		}
	}
	return runs
}

// CountGaps is the part of [Layout.Count] that spaces the elements of ordered runs, and does not move them together.
func (l *Layout) CountGaps() (own, shared int) {
	for _, e := range l.Entries {
		switch {
		case !e.Free || !e.follows || e.tied:
		case e.Shared:
			shared++
		default:
			own++
		}
	}
	return own, shared
}

// IsScaleOnALine reports whether at most one value is free beside a scale's criteria.
// A loss is convex in those, so its local optima lie along that one.
func (l *Layout) IsScaleOnALine() bool {
	gaps, _ := l.CountGaps()
	return gaps > 0 && len(l.Coordinates)-gaps <= 2
}

// chain is consecutive free elements of an ordered run. The first is a [single]. Each later one has
// its gap from the one before as a coordinate, or where it has an upper bound, that gap's share of the room.
type chain struct {
	head  single
	links []link
}

type link struct {
	value, slot int
	at          int // its coordinate, or -1 if it is tied to the element before
	bounds      Range
}

func (l *Layout) addChains() {
	for _, head := range l.singles {
		c := &chain{head: head}
		for i := head.members[0] + 1; i < len(l.Entries) && l.Entries[i].follows; i++ {
			e := &l.Entries[i]
			if e.tied {
				c.links = append(c.links, link{i, l.slots[i], -1, e.Bounds})
				continue
			}
			c.links = append(c.links, link{i, l.slots[i], len(l.Coordinates), e.Bounds})
			gap := Coordinate{Range: Unit, Unit: 0.5, Entry: e}
			if math.IsInf(e.Bounds.Max, 1) {
				gap.Range, gap.Unit = NonNegative, singleCoordinate(e).Unit/2
			}
			l.Coordinates = append(l.Coordinates, gap)
		}
		if c.links != nil {
			l.blocks = append(l.blocks, c)
		}
	}
}

func (c *chain) scale(value float64) float64 {
	if c.head.log {
		return math.Log(value)
	}
	return value
}

// room returns the least that a link can be, and the gap that its coordinate makes for each unit.
func (c *chain) room(k link, values []float64) (least, size float64) {
	least = max(values[k.value-1], k.bounds.Min)
	if math.IsInf(k.bounds.Max, 1) {
		return least, 1
	}
	return least, c.scale(k.bounds.Max) - c.scale(least)
}

func (c *chain) values(x, values []float64) {
	for _, k := range c.links {
		switch least, size := c.room(k, values); {
		case k.at < 0:
			values[k.value] = least
		case c.head.log:
			values[k.value] = min(least*math.Exp(x[k.at]*size), k.bounds.Max)
		default:
			values[k.value] = min(least+x[k.at]*size, k.bounds.Max)
		}
	}
}

func (c *chain) locate(values, x []float64) {
	for _, k := range c.links {
		if least, size := c.room(k, values); k.at >= 0 {
			x[k.at] = (c.scale(max(values[k.value], least)) - c.scale(least)) / max(size, 1e-300)
		}
	}
}

func (c *chain) pull(x, values, bySlot, byCoordinate []float64) {
	carried := 0.0 // the derivative through the later elements
	for _, k := range slices.Backward(c.links) {
		if c.head.log {
			carried += bySlot[k.slot] * values[k.value]
		} else {
			carried += bySlot[k.slot]
		}
		if k.at < 0 {
			continue
		}
		least, size := c.room(k, values)
		byCoordinate[k.at] = carried * size
		if least > values[k.value-1] {
			carried = 0
		} else if !math.IsInf(k.bounds.Max, 1) {
			carried *= 1 - x[k.at]
		}
	}
	byCoordinate[c.head.at] += carried
}

// Separate moves a starting point off the bounds at which neighbours in an ordered run coincide,
// since what lies between two criteria is impossible there.
func (l *Layout) Separate(x []float64) {
	for i, c := range l.Coordinates {
		if margin := min(c.Unit, c.Max-c.Min) / 20; c.Entry.Spec.Ordered > 0 && (x[i] <= c.Min || x[i] >= c.Max) {
			x[i] = Range{c.Min + margin, c.Max - margin}.Clamp(x[i])
		}
	}
}

// WithoutClasses drops the elements of an ordered parameter that bound only empty classes. A run of n elements
// makes n + 1 classes, and used has a row for each run. An empty class at an end has its element fixed at the end
// of the domain, and any other has its two elements tied. A run that the user fixed, bounded or shared stays whole.
func (l *Layout) WithoutClasses(name string, used [][]bool) (*Layout, error) {
	from, _ := l.Span(name)
	return l.Revise(func(entries []Entry) {
		for r, classes := range used {
			run := entries[from+r*(len(classes)-1):][:len(classes)-1]
			if slices.ContainsFunc(run, func(e Entry) bool { return !e.Free || e.Shared || e.Bounds != e.Spec.Domain }) {
				continue
			}
			for j := range run {
				switch e := &run[j]; {
				case !slices.Contains(classes[j+1:], true):
					e.Value, e.Free = e.Bounds.Max, false
				case !slices.Contains(classes[:j+1], true):
					e.Value, e.Free = closedMin(e.Bounds), false
				default:
					e.tied = !classes[j]
				}
			}
		}
	})
}

// closedMin is the lower end of a range, with an open end at 0 taken as 0.
func closedMin(r Range) float64 {
	if r.Min == Positive.Min {
		return 0
	}
	return r.Min
}

// Revise returns the layout after some changes to its entries.
func (l *Layout) Revise(change func(entries []Entry)) (*Layout, error) {
	revised := &Layout{Entries: slices.Clone(l.Entries), specs: l.specs, offsets: l.offsets}
	change(revised.Entries)
	return revised, revised.build()
}

// Begun reports whether the user chose the start of any element of a parameter.
func (l *Layout) Begun(name string) bool {
	from, to := l.Span(name)
	return slices.ContainsFunc(l.Entries[from:to], func(e Entry) bool { return e.begun })
}
