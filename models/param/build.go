package param

import (
	"math"
	"slices"
)

// widestLog keeps a logarithm with no bound of its own within float64's
// comfort: 1e13 either way from its starts.
const widestLog = 30

// run is the free part of a set of shares.
type run struct {
	members []int   // indexes of values
	slots   []int   // their slots
	total   float64 // what they sum to
	scale   int     // index of the value that scales them, or -1
	at      int     // their first coordinate
}

// build gives coordinates to the free entries.
func (l *Layout) build() error {
	runs, err := l.settle()
	if err != nil {
		return err
	}
	for _, run := range l.orderedRuns() {
		if err := settleOrder(run); err != nil {
			return err
		}
	}
	l.slots, l.fixed = make([]int, len(l.Entries)), make([]float64, len(l.Entries))
	for i := range l.Entries {
		e := &l.Entries[i]
		if l.slots[i] = -1; e.Free {
			l.slots[i] = l.slotCount
			l.slotCount++
			e.prepareStarts()
		}
		l.fixed[i] = e.Value
	}
	l.Coordinates = make([]Coordinate, 0, l.slotCount)
	var absorbed []int
	for _, r := range runs {
		if l.joins(r) {
			absorbed = append(absorbed, r.scale)
		}
	}
	for s := range l.specs {
		if !l.specs[s].UnitLength {
			l.addSingles(l.offsets[s], l.offsets[s+1], absorbed)
		} else if err := l.addSphere(l.offsets[s], l.offsets[s+1]); err != nil {
			return err
		}
	}
	for _, r := range runs {
		l.addRun(r)
	}
	l.addChains()
	return nil
}

// settle finds the runs of shares that have some freedom.
func (l *Layout) settle() (runs []run, err error) {
	for s := range l.specs {
		spec := &l.specs[s]
		scale, _ := l.Span(spec.ScaledBy)
		for from := l.offsets[s]; spec.Shares > 0 && from < l.offsets[s+1]; from += spec.Shares {
			r := run{scale: -1}
			if spec.ScaledBy != "" {
				r.scale = scale + (from-l.offsets[s])/spec.Shares
			}
			if r.total, err = settleShares(l.Entries[from : from+spec.Shares]); err != nil {
				return nil, err
			}
			r.members = make([]int, 0, spec.Shares)
			for i := from; i < from+spec.Shares; i++ {
				if l.Entries[i].Free {
					r.members = append(r.members, i)
				}
			}
			if len(r.members) > 0 {
				runs = append(runs, r)
			}
		}
	}
	return runs, nil
}

// prepareStarts moves the starts inside the bounds. Bounds that the user closed
// on both sides are searched from end to end.
func (e *Entry) prepareStarts() {
	if e.Starts == (Range{}) {
		e.Starts = Range{e.Value, e.Value}
	}
	if math.IsNaN(e.Value) {
		e.Value = (e.Starts.Min + e.Starts.Max) / 2
	}
	e.Value = e.Bounds.Clamp(e.Value)
	e.Starts = Range{e.Bounds.Clamp(e.Starts.Min), e.Bounds.Clamp(e.Starts.Max)}
	if e.Starts.Min == e.Starts.Max && !math.IsInf(e.Bounds.Max-e.Bounds.Min, 0) {
		e.Starts = e.Bounds
	}
}

func (l *Layout) bounded(r run) bool {
	return slices.ContainsFunc(r.members, func(i int) bool { return l.Entries[i].Bounds != l.Entries[i].Spec.Domain })
}

// joins reports whether a run and its scale can be searched as products.
func (l *Layout) joins(r run) bool {
	if r.scale < 0 || l.bounded(r) {
		return false
	}
	scale := &l.Entries[r.scale]
	return scale.Free && !scale.equal && scale.Bounds == scale.Spec.Domain && scale.Sharing == l.Entries[r.members[0]].Sharing
}

func (l *Layout) addSingles(from, to int, absorbed []int) {
	tied := -1
	for i := from; i < to; i++ {
		e := &l.Entries[i]
		switch {
		case !e.Free || e.follows || e.Spec.Shares > 0 || slices.Contains(absorbed, i):
			continue
		case e.equal && tied >= 0:
			s := &l.singles[tied]
			s.members, s.slots = append(s.members, i), append(s.slots, l.slots[i])
			continue
		case e.equal:
			tied = len(l.singles)
		}
		l.singles = append(l.singles, single{
			members: []int{i}, slots: []int{l.slots[i]}, at: len(l.Coordinates), bounds: e.Bounds,
			log: e.Spec.Log || e.Spec.Offset > 0, offset: e.Spec.Offset,
		})
		l.Coordinates = append(l.Coordinates, singleCoordinate(e))
	}
}

func singleCoordinate(e *Entry) Coordinate {
	if offset := e.Spec.Offset; offset > 0 {
		return Coordinate{Range: Range{math.Log(offset + e.Bounds.Min), min(math.Log(offset+e.Bounds.Max), widestLog)}, Unit: 1, Log: true, Entry: e}
	}
	if !e.Spec.Log {
		unit := e.Starts.Max - e.Starts.Min
		if unit == 0 {
			unit = max(1, math.Abs(e.Value))
		}
		return Coordinate{Range: e.Bounds, Unit: unit, Entry: e}
	}
	bounds := Range{math.Log(e.Bounds.Min), math.Log(e.Bounds.Max)}
	middle := bounds.Clamp(math.Log(max(e.Value, e.Starts.Max, 1e-100)))
	least := middle - widestLog
	if e.Spec.Reciprocal { // a gain may be on a feature whose units are far smaller than another's square
		least -= widestLog
	}
	bounds = Range{max(bounds.Min, least), min(bounds.Max, middle+widestLog)}
	return Coordinate{Range: bounds, Unit: 1, Log: true, Entry: e}
}

func (l *Layout) addRun(r run) {
	r.at, r.slots = len(l.Coordinates), make([]int, 0, len(r.members))
	for _, i := range r.members {
		r.slots = append(r.slots, l.slots[i])
	}
	add := func(members []int, c Coordinate) {
		for _, i := range members {
			c.Entry = &l.Entries[i]
			l.Coordinates = append(l.Coordinates, c)
		}
	}
	switch {
	case l.joins(r):
		unit := max(l.Entries[r.scale].Value, l.Entries[r.scale].Starts.Min)
		l.blocks = append(l.blocks, l.newProducts(r, unit))
		add(r.members, Coordinate{Range: NonNegative, Unit: unit})
		sizeWeights(l.Coordinates[r.at:], true)
	case l.bounded(r):
		l.blocks = append(l.blocks, newSticks(r, l.Entries))
		add(r.members[:len(r.members)-1], Coordinate{Range: Unit, Unit: 0.5})
	case l.Entries[r.members[0]].Spec.Log:
		l.blocks = append(l.blocks, &logRatios{r})
		add(r.members[1:], Coordinate{Range: Range{-widestLog, widestLog}, Unit: 1, Log: true})
	default:
		l.blocks = append(l.blocks, &weights{run: r, floor: 1e-12})
		add(r.members, Coordinate{Range: NonNegative, Unit: 0.25})
		sizeWeights(l.Coordinates[r.at:], false)
		l.Coordinates[r.at].redundant = true
	}
}

// sizeWeights gives each weight a unit in proportion to its typical size. A
// product that is typically 0 changes nothing, and is held there.
func sizeWeights(weights []Coordinate, products bool) {
	mean := 0.0
	for _, c := range weights {
		mean += c.Entry.Typical / float64(len(weights))
	}
	for i := range weights {
		switch c := &weights[i]; {
		case c.Entry.Typical > 0:
			c.Unit *= c.Entry.Typical / mean
		case products && !c.Entry.Shared:
			c.Max = 0
		}
	}
}

func (l *Layout) newProducts(r run, unit float64) *products {
	p := &products{weights: weights{run: r, floor: 1e-12 * unit}, scaleSlot: l.slots[r.scale], gain: -1}
	first := &l.Entries[r.members[0]]
	gain, end := l.Span(first.Spec.Gain)
	for _, s := range l.singles {
		if gain < end && s.members[0] == gain && s.log && l.Entries[gain].Sharing == first.Sharing {
			p.gain, p.gainAt = gain, s.at
		}
	}
	return p
}
