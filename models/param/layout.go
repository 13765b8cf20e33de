package param

import (
	"maps"
	"math"
	"slices"

	"catdb/internal/phrase"
)

// Layout is a model's parameters after the user's settings. It never changes,
// so goroutines may share it.
type Layout struct {
	Entries     []Entry // one for each value
	Coordinates []Coordinate
	specs       []Spec
	offsets     []int // where each spec's values begin, then their number
	slots       []int
	slotCount   int
	fixed       []float64
	singles     []single
	blocks      []block
}

// Coordinate is one axis of the search.
type Coordinate struct {
	Range
	// Unit is the size of a large move. Log is true when the axis is a logarithm.
	Unit float64
	Log  bool
	// Entry is the value that it mainly moves.
	Entry *Entry
	// redundant marks one of a set of weights that matter only by their ratios.
	redundant bool
}

// NewLayout applies settings to specs. Its errors wrap [ErrSettings].
func NewLayout(specs []Spec, settings Settings) (*Layout, error) {
	l := &Layout{specs: specs, offsets: make([]int, len(specs)+1)}
	names := make([]string, len(specs))
	for i := range specs {
		names[i], l.offsets[i+1] = specs[i].Name, l.offsets[i]+len(specs[i].Elements)
	}
	l.Entries = make([]Entry, 0, l.offsets[len(specs)])
	for i := range specs {
		for _, e := range specs[i].Elements {
			if e.Bounds == (Range{}) {
				e.Bounds = specs[i].Domain
			}
			l.Entries = append(l.Entries, Entry{Element: e, Spec: &specs[i]})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, invalid("%w", phrase.Unknown("parameter", name, names))
		}
		if err := applyAll(l.Entries[l.offsets[i]:l.offsets[i+1]], &specs[i], settings[name]); err != nil {
			return nil, err
		}
	}
	return l, l.build()
}

// Span returns where a parameter's elements lie among the values. It is empty
// for a name that the model lacks.
func (l *Layout) Span(name string) (from, to int) {
	for i := range l.specs {
		if l.specs[i].Name == name {
			return l.offsets[i], l.offsets[i+1]
		}
	}
	return 0, 0
}

// Slot returns the index of a value's derivative, or -1 if the value is fixed.
// Slots rise with the values' indexes.
func (l *Layout) Slot(value int) int { return l.slots[value] }

// Slots returns the number of free values.
func (l *Layout) Slots() int { return l.slotCount }

// Frees reports whether any element of a parameter is free.
func (l *Layout) Frees(name string) bool {
	from, to := l.Span(name)
	return slices.ContainsFunc(l.slots[from:to], func(slot int) bool { return slot >= 0 })
}

// Count returns the number of free parameters: a group's own, and the shared.
func (l *Layout) Count() (own, shared int) {
	for _, c := range l.Coordinates {
		switch {
		case c.redundant:
		case c.Entry.Shared:
			shared++
		default:
			own++
		}
	}
	return own, shared
}

// SharedEntries has one for each of the shared parameters that [Layout.Count] counts.
func (l *Layout) SharedEntries() (shared []*Entry) {
	for _, c := range l.Coordinates {
		if c.Entry.Shared && !c.redundant {
			shared = append(shared, c.Entry)
		}
	}
	return shared
}

// Initial returns a new vector of the fixed values and the first starts.
func (l *Layout) Initial() []float64 { return slices.Clone(l.fixed) }

// Values sets all the values from coordinates.
func (l *Layout) Values(x, values []float64) {
	copy(values, l.fixed)
	for i := range l.singles {
		l.singles[i].values(x, values)
	}
	for _, b := range l.blocks {
		b.values(x, values)
	}
}

// Locate sets x to the coordinates of values, moved inside the bounds.
func (l *Layout) Locate(values, x []float64) {
	for i := range l.singles {
		l.singles[i].locate(values, x)
	}
	for _, b := range l.blocks {
		b.locate(values, x)
	}
	for i := range l.Coordinates {
		x[i] = l.Coordinates[i].Clamp(x[i])
	}
}

// Pull turns derivatives by slot into derivatives by coordinate, at the point
// given by x and its values.
func (l *Layout) Pull(x, values, bySlot, byCoordinate []float64) {
	for i := range l.singles {
		l.singles[i].pull(values, bySlot, byCoordinate)
	}
	for _, b := range l.blocks {
		b.pull(x, values, bySlot, byCoordinate)
	}
}

// Draw sets values to a starting point. u has a number in (0, 1) for each slot.
func (l *Layout) Draw(u, values []float64) {
	copy(values, l.fixed)
	for i := range l.Entries {
		e, slot := &l.Entries[i], l.slots[i]
		switch {
		case slot < 0:
		case e.Spec.Shares > 0 && e.Spec.Log:
			values[i] = 1 + u[slot]
		case e.Spec.Shares > 0:
			// Squared exponentials reach the simplex's corners, where optima often lie.
			values[i] = e.Typical * math.Log(u[slot]) * math.Log(u[slot])
		case e.Spec.Log && e.Starts.Min > 0:
			values[i] = e.Starts.Min * math.Pow(e.Starts.Max/e.Starts.Min, u[slot])
		default:
			values[i] = e.Starts.Min + u[slot]*(e.Starts.Max-e.Starts.Min)
		}
	}
}

// Favour changes drawn values so that one share has most of its run: the nth of
// the free ones that can reach 0. The rest are even, and their scale is high, which
// is where a likelihood has its separate optima.
func (l *Layout) Favour(n int, values []float64) {
	for i := range l.Entries {
		if e := &l.Entries[i]; e.Free && e.Spec.Shares > 0 && !e.Spec.Log {
			if values[i] = e.Typical; n == 0 {
				values[i] *= 8 * float64(e.Spec.Shares-1)
			}
			n--
			for scale, end := l.Span(e.Spec.ScaledBy); n == -1 && scale < end; scale++ {
				values[scale] = 2 * l.fixed[scale]
			}
		}
	}
}
