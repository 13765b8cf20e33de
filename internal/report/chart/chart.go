// Package chart lays panels out at a journal's column widths, and writes them as SVG and as CSV.
//
// Lengths are in points, and y grows downward.
package chart

import "math"

// The widths of one column and of two, 89 and 183 mm.
const (
	SingleColumn = 252.3
	DoubleColumn = 518.7
)

// Chart is a grid of panels under one legend, which lists the series that have names.
type Chart struct {
	Panels []Panel
	// Columns is the most panels side by side. There are fewer where each would get under MinWidth, with its axis.
	Columns  int
	MinWidth float64
	// Height is that of each data area. With 0 they are square.
	Height float64
	// Side, if set, is the most that a square panel measures.
	Side float64
	// Wide gives a lone panel, or a pair of squares, two columns of the page.
	Wide bool
	// SharedY gives all the panels one vertical axis, which only the first of a row labels.
	SharedY bool
	// Scale explains the shades.
	Scale *Scale
}

// Width is the chart's width in print.
func (c Chart) Width() float64 {
	if pair := len(c.Panels) == 2 && c.Height == 0 && c.MinWidth <= defaultWidth; (pair || len(c.Panels) == 1) && !c.Wide {
		return SingleColumn
	}
	return DoubleColumn
}

// Panel is one pair of axes.
type Panel struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Picture is a PNG file that stands above the axes.
	Picture []byte
}

// Add appends series, of which the later are drawn on top.
func (p *Panel) Add(series ...Series) { p.Series = append(p.Series, series...) }

// Axis is a scale of numbers, or with Names one place for each name, from the left or the top.
type Axis struct {
	Label string
	Names []string
	// Span has values that the scale includes, besides the data.
	Span []float64
	Log  bool
	// Tight leaves no margin around the data.
	Tight bool
	// Striped tints every other name's place, as series that stand side by side do by themselves.
	Striped bool
	// Whole keeps the ticks at whole numbers.
	Whole bool
}

// Series is points that are drawn alike.
type Series struct {
	Name   string
	Mark   Mark
	Style  Style
	Points []Point
	// Series that share the places of an axis of names stand side by side, each in one Slot of Slots.
	Slot, Slots int
	// Joined draws a line through the dots whose X is under it.
	Joined int
	// Unlisted keeps the name out of the legend.
	Unlisted bool
}

// Add appends a point.
func (s *Series) Add(p Point) { s.Points = append(s.Points, p) }

// Point is a place in a panel. One whose coordinates are not finite is left out, except from a guide.
type Point struct {
	X, Y float64
	// XRange and YRange are error bars, a band, or the sides of a column or a cell.
	XRange, YRange Range
	// Value sets the shade of a cell or a disc.
	Value float64
	// Label and N say in the CSV what the point is, and how many answers it rests on.
	Label string
	N     float64
}

// Range is an interval. Its zero value is none.
type Range struct{ Low, High float64 }

func (r Range) given() bool { return r != Range{} && finite(r.Low) && finite(r.High) }

// Mark is a way to draw points.
type Mark int

// The marks.
const (
	Dots    Mark = iota // with their error bars
	Cloud               // open dots, which show through each other, with faint error bars
	Swarm               // small dots, spread within their row so that none hides another
	Line                // with its band; a point that is not finite breaks it
	Trace               // a line through small dots
	Spread              // a box along XRange, with a stroke at X
	Dashed              // a guide; a point with one finite coordinate is a line across the panel
	Dotted              // another
	Zero                // a plain one
	Bars                // from X = 0
	Columns             // from the foot of the panel
	Cells               // shaded rectangles, which on two axes of names show their values
	Discs               // shaded circles, with their labels if they are few and short
	Rings               // outlines that fit around discs
	Beyond              // an arrow at the right edge, for an X that would dwarf the rest
)

func (m Mark) guide() bool { return m == Dashed || m == Dotted || m == Zero }

func (m Mark) shaded() bool { return m == Cells || m == Discs }

// Vertical is a guide across a panel at x.
func Vertical(name string, mark Mark, x float64) Series {
	return Series{Name: name, Mark: mark, Points: []Point{{X: x, Y: math.NaN()}}}
}

// Horizontal is a guide across a panel at y.
func Horizontal(name string, mark Mark, y float64) Series {
	return Series{Name: name, Mark: mark, Points: []Point{{X: math.NaN(), Y: y}}}
}

func (s Series) shows(p Point) bool {
	if s.Mark.guide() {
		return finite(p.X) || finite(p.Y)
	}
	return finite(p.X) && finite(p.Y)
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
