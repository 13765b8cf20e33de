package scalar

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/engine"
	"catdb/internal/num/kernel"
	"catdb/models/param"
)

// numberColumn reads an argument that is a number.
type numberColumn struct {
	values   []float64
	fallback float64
}

func (c *call) number(a *argument) numberColumn {
	if v := c.vector(a); v != nil {
		return numberColumn{values: engine.Values[float64](v)}
	}
	return numberColumn{fallback: a.fallback}
}

func (n *numberColumn) at(row int) float64 {
	if n.values == nil {
		return n.fallback
	}
	return n.values[row]
}

// arrayColumn reads an argument that is an array of numbers.
type arrayColumn struct {
	name   string
	vector *engine.Vector
	values []float64
}

func newArrayColumn(name string, v *engine.Vector) arrayColumn {
	if v == nil {
		return arrayColumn{name: name}
	}
	return arrayColumn{name, v, engine.Values[float64](v.Child())}
}

func (c *call) array(a *argument) arrayColumn { return newArrayColumn(a.name, c.vector(a)) }

func (a *arrayColumn) at(row int) []float64 {
	if a.vector == nil {
		return nil
	}
	offset, length := a.vector.List(row)
	return a.values[offset : offset+length]
}

// filled returns an array that must not be empty.
func (a *arrayColumn) filled(row int) ([]float64, error) {
	x := a.at(row)
	if len(x) == 0 {
		return nil, a.empty()
	}
	return x, nil
}

// sized returns an array that must have one value for each of n things.
func (a *arrayColumn) sized(row, n int, thing string) ([]float64, error) {
	x := a.at(row)
	if len(x) != n {
		return nil, a.wrongSize(len(x), n, thing)
	}
	return x, nil
}

// optional is sized, but allows an empty array.
func (a *arrayColumn) optional(row, n int, thing string) ([]float64, error) {
	x := a.at(row)
	if len(x) != n && len(x) != 0 {
		return nil, a.wrongSize(len(x), n, thing)
	}
	return x, nil
}

func (a *arrayColumn) empty() error { return fmt.Errorf("%s is empty", a.name) }

func (a *arrayColumn) wrongSize(got, want int, thing string) error {
	return fmt.Errorf("%s needs one value for each %s (%d), and has %d", a.name, thing, want, got)
}

// pointsColumn reads an argument that is an array of coordinate arrays.
type pointsColumn struct {
	vector *engine.Vector
	points arrayColumn
}

func (c *call) points(a *argument) pointsColumn {
	v := c.vector(a)
	return pointsColumn{v, newArrayColumn("each array in "+a.name, v.Child())}
}

// sharesColumn reads an argument whose elements sum to 1, and are even if it is empty.
type sharesColumn struct {
	arrayColumn
	given, shares []float64 // of the last row
}

func (c *call) shares(a *argument) sharesColumn { return sharesColumn{arrayColumn: c.array(a)} }

func (s *sharesColumn) sized(row, n int, thing string) ([]float64, error) {
	given, err := s.optional(row, n, thing)
	if err != nil || len(s.shares) == n && slices.Equal(given, s.given) {
		return s.shares, err
	}
	s.given, s.shares = given, kernel.Resize(s.shares, n)
	if len(given) == 0 {
		for i := range s.shares {
			s.shares[i] = 1 / float64(n)
		}
		return s.shares, nil
	}
	sum := floats.Sum(given)
	if math.Abs(sum-1) > param.RoundingOfShares {
		return nil, fmt.Errorf("%s must sum to 1, not %.4g; an empty array makes it uniform", s.name, sum)
	}
	return floats.ScaleTo(s.shares, 1/sum, given), nil
}
