package param

import (
	"math"
	"slices"
)

// sphere is coordinates divided by their length.
type sphere struct{ run }

// addSphere gives coordinates to the free elements of a parameter of length 1.
func (l *Layout) addSphere(from, to int) error {
	s, entries := &sphere{run{at: len(l.Coordinates)}}, l.Entries[from:to]
	first := slices.IndexFunc(entries, func(e Entry) bool { return e.Free })
	if first < 0 {
		return nil
	}
	for i := range entries {
		e := &entries[i]
		if e.Free && (e.equal || e.Bounds != e.Spec.Domain || e.Sharing != entries[first].Sharing) || !e.Free && e.Value != 0 {
			return invalid("%s has length 1, so give all of it, or fix some of it at 0, or share all of it", e.Spec.Name)
		}
		if e.Free {
			s.members, s.slots = append(s.members, from+i), append(s.slots, l.slots[from+i])
			l.Coordinates = append(l.Coordinates, Coordinate{Range: Real, Unit: e.Starts.Max, Entry: e, redundant: i == first})
		}
	}
	l.blocks = append(l.blocks, s)
	return nil
}

func (s *sphere) length(x []float64) float64 {
	squares := 0.0
	for _, coordinate := range x[s.at:][:len(s.members)] {
		squares += coordinate * coordinate
	}
	return math.Sqrt(squares)
}

func (s *sphere) values(x, values []float64) {
	length := s.length(x)
	for k, i := range s.members {
		values[i] = x[s.at+k] / length
	}
}

func (s *sphere) locate(values, x []float64) {
	for k, i := range s.members {
		x[s.at+k] = values[i]
	}
}

func (s *sphere) pull(x, values, bySlot, byCoordinate []float64) {
	length, outward := s.length(x), 0.0
	for k, i := range s.members {
		outward += values[i] * bySlot[s.slots[k]]
	}
	for k, i := range s.members {
		byCoordinate[s.at+k] = (bySlot[s.slots[k]] - outward*values[i]) / length
	}
}
