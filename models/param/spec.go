// Package param turns a model's parameters and the user's `params` JSON into
// the coordinates that an optimizer moves.
//
// Three vectors are involved. Values has every element of every parameter, in
// the order of the specs and in the units that users read. Slots number the
// values that are free; models give derivatives by slot. Coordinates lie in a
// box, and a [Layout] maps them to values and pulls derivatives back.
package param

import (
	"math"
	"slices"
)

// Range is a closed interval.
type Range struct{ Min, Max float64 }

// Common domains.
var (
	Real        = Range{math.Inf(-1), math.Inf(1)}
	NonNegative = Range{0, math.Inf(1)}
	Positive    = Range{math.SmallestNonzeroFloat64, math.Inf(1)}
	Unit        = Range{0, 1}
)

// Between returns the range from least to most.
func Between(least, most float64) Range { return Range{least, most} }

// Clamp returns the point of r nearest to x.
func (r Range) Clamp(x float64) float64 { return max(r.Min, min(r.Max, x)) }

func (r Range) has(x float64) bool { return r.Min <= x && x <= r.Max }

// Spec describes one parameter of a model, before the user's settings.
type Spec struct {
	Name     string
	Elements []Element
	// ElementKind, if set, says what the elements' names are, for messages.
	ElementKind string
	Domain      Range // the possible values
	// Log searches in logarithms, for values that may span orders of magnitude.
	Log bool
	// Offset, when not zero, searches ln(Offset + value), for a value that may be 0 or very large.
	Offset float64
	// Reciprocal marks one over a gain, such as a noise. Its interval is the gain's, and it diverges toward 0.
	Reciprocal bool
	// UnitLength makes the squares of the free elements sum to 1.
	UnitLength bool
	// Shares, when not zero, makes each run of that many elements sum to 1.
	Shares int
	// Ordered, when not zero, keeps each run of that many elements from decreasing.
	Ordered int
	// ScaledBy names a parameter with one element for each run of shares. Where
	// both are free their products are searched, in which likelihoods are nearer
	// to quadratic. Gain names a scalar that also multiplies those products.
	ScaledBy, Gain string
	// Ridged marks the shares that a ridge penalty shrinks toward uniform.
	Ridged bool
	// NoInterval, if set, says why unlimited data would give the parameter no one value.
	NoInterval string
	// Centre is where a population fit expects the mean of the parameter's logarithm or logit, or of
	// the parameter itself if it has no bound. Shares are always centred on being equal.
	Centre float64
}

// Element is one number of a parameter.
type Element struct {
	Name string // "" for a scalar
	// Value is the fixed value, or the first start. A fixed NaN stands for a
	// value that the model derives; it does not count as a parameter.
	Value float64
	Free  bool
	// Anchor keeps the element fixed unless a setting gives it a number or names it.
	Anchor bool
	// Bounds limit the search unless the user sets others. Zero means the domain.
	Bounds Range
	// Starts is where starting points are drawn. Shares need none.
	Starts Range
	// Typical is a free share's relative size in starts. Zero marks one that has
	// no effect, unless all are zero, which means even.
	Typical float64
}

// Scalar returns the elements of a parameter that is one number.
func Scalar(e Element) []Element { return []Element{e} }

// Each returns a copy of e under each name.
func Each(names []string, e Element) []Element {
	elements := make([]Element, len(names))
	for i, name := range names {
		elements[i] = e
		elements[i].Name = name
	}
	return elements
}

// TypicalAttention returns the [Element.Typical] attention of dimensions with the given spreads. It makes up for a spread
// that is far from the median, so that a fit does not depend on the features' units.
func TypicalAttention(spreads []float64) []float64 {
	const alike = 16
	varying := slices.DeleteFunc(slices.Sorted(slices.Values(spreads)), func(spread float64) bool { return spread == 0 })
	weights := make([]float64, len(spreads))
	for k, spread := range spreads {
		if spread == 0 {
			continue
		}
		if median := varying[len(varying)/2]; spread > alike*median || spread < median/alike {
			weights[k] = median / spread
		} else {
			weights[k] = 1
		}
	}
	return weights
}
