// Package chart draws panels of plots as one small SVG, with gonum/plot.
package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Chart is a grid of panels under one legend, which lists the series that have names.
type Chart struct {
	Panels  []Panel
	Columns int
	// Width and Height are those of each panel's data area, in points.
	Width, Height float64
}

// Panel is one pair of axes.
type Panel struct {
	Title  string
	X, Y   Axis
	Series []Series
}

// Axis is a scale of numbers, or with Names one place for each name, from the left or the top.
type Axis struct {
	Label string
	Names []string
	// Span has values that the scale includes, besides the data.
	Span []float64
	// Bare leaves the names out, for a panel that stands beside one with the same.
	Bare bool
}

// Series is points that are drawn alike. A point with a coordinate that is not finite is left out.
type Series struct {
	Name   string
	Mark   Mark
	Style  Style
	Points []Point
}

// Point is a place in a panel.
type Point struct {
	X, Y float64
	// Low and High bound an interval along X, or a column.
	Low, High float64
	// Value shades a cell, from 0 to 1.
	Value float64
}

const (
	fontSize  = 9
	titleSize = 10
	gap       = 14
)

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

// margins is the room that a plot takes around its data.
type margins struct{ left, right, top, bottom vg.Length }

func marginsOf(p *plot.Plot) margins {
	trial := draw.Canvas{Rectangle: vg.Rectangle{Max: vg.Point{X: 400, Y: 400}}}
	data := p.DataCanvas(trial)
	return margins{data.Min.X, trial.Max.X - data.Max.X, trial.Max.Y - data.Max.Y, data.Min.Y}
}

// SVG returns the chart as an svg element that is also a whole file.
func (c Chart) SVG(title string) string {
	columns := min(max(c.Columns, 1), len(c.Panels))
	size := vg.Point{X: vg.Length(c.Width), Y: vg.Length(c.Height)}
	plots, around := make([]*plot.Plot, len(c.Panels)), make([]margins, len(c.Panels))
	byColumn, byRow := make([]margins, columns), make([]margins, (len(plots)+columns-1)/columns)
	for i, panel := range c.Panels {
		plots[i] = panel.plot(size)
		around[i] = marginsOf(plots[i])
		column, row := &byColumn[i%columns], &byRow[i/columns]
		column.left, column.right = max(column.left, around[i].left, overhang(plots[i])), max(column.right, around[i].right, overhang(plots[i]))
		row.bottom = max(row.bottom, around[i].bottom)
		if row.top = max(row.top, around[i].top); panel.Title != "" {
			row.top = max(row.top, around[i].top+1.7*titleSize)
		}
	}
	lefts, width := make([]vg.Length, columns), vg.Length(gap/2)
	for i, m := range byColumn {
		lefts[i], width = width+m.left, width+m.left+size.X+m.right+gap
	}

	out := &canvas{}
	y := c.drawLegend(out, lefts[0], width)
	for row, m := range byRow {
		y -= m.top + size.Y
		for i := row * columns; i < min(len(plots), (row+1)*columns); i++ {
			corner, own := vg.Point{X: lefts[i%columns], Y: y}, around[i]
			area := draw.Canvas{Canvas: out, Rectangle: vg.Rectangle{Min: corner, Max: corner.Add(size)}}
			plots[i].Draw(draw.Crop(area, -own.left, own.right, -own.bottom, own.top))
			style := textStyle(titleSize)
			area.FillText(style, vg.Point{X: corner.X, Y: area.Max.Y + 6}, shorten(c.Panels[i].Title, style, size.X+gap/2))
		}
		y -= m.bottom + gap
	}
	return out.document(title, width, -y-gap/2)
}

// drawLegend runs the entries in lines from the top, and returns where it ends.
func (c Chart) drawLegend(out *canvas, left, right vg.Length) vg.Length {
	const line, sample = 13, 14
	area := draw.Canvas{Canvas: out}
	style, at := textStyle(fontSize), vg.Point{X: left, Y: -10}
	var listed []string
	for _, panel := range c.Panels {
		for _, s := range panel.Series {
			if s.Name == "" || slices.Contains(listed, s.Name) {
				continue
			}
			listed = append(listed, s.Name)
			name := shorten(s.Name, style, min(180, right-left-sample-gap))
			width := sample + 4 + style.Width(name)
			if at.X > left && at.X+width > right {
				at = vg.Point{X: left, Y: at.Y - line}
			}
			s.drawSample(area, at, sample)
			area.FillText(style, vg.Point{X: at.X + sample + 4, Y: at.Y - 4}, name)
			at.X += width + gap
		}
	}
	if listed == nil {
		return -gap / 2
	}
	return at.Y - line
}

var (
	ink   = color.NRGBA{0x22, 0x22, 0x22, 0xff}
	grey  = color.NRGBA{0x88, 0x88, 0x88, 0xff}
	faint = color.NRGBA{0xe8, 0xe8, 0xe8, 0xff}
)
