package param

import "math"

// Limit is what the settings allow one value to be.
type Limit struct {
	// Range is a single point for a fixed value, and NaN for one that the model derives. An open end at 0 is 0.
	Range
	Free bool
	Sharing
	// Tie is equal for free values that are one estimate.
	Tie int
}

// Limits has one for each value.
func (l *Layout) Limits() []Limit {
	limits := make([]Limit, len(l.Entries))
	for i, e := range l.Entries {
		if limits[i] = (Limit{Range{e.Value, e.Value}, e.Free, e.Sharing, i}); e.Free {
			limits[i].Range = e.Bounds
		}
		limits[i].Min = closedMin(limits[i].Range)
	}
	for _, s := range l.singles {
		for _, i := range s.members {
			limits[i].Tie = s.members[0]
		}
	}
	return limits
}

// Contains reports whether every vector of values that inner allows, outer allows too.
func Contains(outer, inner []Limit) bool {
	if len(outer) != len(inner) {
		return false
	}
	tied := map[int]Limit{} // by tie of outer: what inner says of its first value
	for i, o := range outer {
		in := inner[i]
		if !o.Free {
			if in.Free || !sameNumber(o.Min, in.Min) {
				return false
			}
			continue
		}
		first, seen := tied[o.Tie]
		switch {
		case in.Min < o.Min || in.Max > o.Max, !in.Includes(o.Sharing) && (in.Free || math.IsNaN(in.Min)):
			return false
		case !seen:
			tied[o.Tie] = in
		case first.Free != in.Free, in.Free && first.Tie != in.Tie, !in.Free && first.Min != in.Min:
			return false
		}
	}
	return true
}

func sameNumber(a, b float64) bool {
	return math.Abs(a-b) <= 1e-12*math.Abs(a) || math.IsNaN(a) && math.IsNaN(b)
}
