package chart

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Mark is a way to draw points.
type Mark int

// The marks.
const (
	Dots      Mark = iota
	Cloud          // small, translucent dots
	Intervals      // dots on a line from Low to High
	Line
	Guide   // a dashed line
	Limits  // short upright strokes
	Bars    // from X = 0
	Columns // from Y = 0, between Low and High
	Cells   // shaded squares of side 1, which show their Value if it fits
	Bins    // shaded squares of side High − Low
)

// Style numbers a colour and a shape, so that series differ in print too.
type Style int

// Observed is the style of people's data.
const Observed Style = -1

// Styles is the number of different colours.
const Styles = len(palette)

// The first six are Okabe and Ito's colours for colour-blind readers, and the rest Paul Tol's.
var palette = [...]color.NRGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0x56, 0xb4, 0xe9, 0xff},
	{0xd5, 0x5e, 0x00, 0xff}, {0x33, 0x22, 0x88, 0xff}, {0x99, 0x99, 0x33, 0xff}, {0x88, 0x22, 0x55, 0xff}, {0x77, 0x77, 0x77, 0xff},
}

var shapes = [...]draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}}

func (s Style) color() color.NRGBA {
	if s == Observed {
		return ink
	}
	return palette[int(s)%len(palette)]
}

func (s Series) glyph() draw.GlyphStyle {
	fill, radius := s.Style.color(), vg.Length(2.7)
	if s.Mark == Cloud {
		fill.A, radius = 0xa0, 2.2
		if len(s.Points) > 100 {
			radius = 1.5
		}
	}
	return draw.GlyphStyle{Color: fill, Radius: radius, Shape: shapes[int(max(s.Style, 0))%len(shapes)]}
}

func (s Series) stroke() draw.LineStyle {
	if s.Mark == Guide {
		return draw.LineStyle{Color: grey, Width: 0.7, Dashes: []vg.Length{3, 2}}
	}
	return draw.LineStyle{Color: s.Style.color(), Width: 1.3}
}

func (s Series) drawable() []Point {
	return slices.DeleteFunc(slices.Clone(s.Points), func(p Point) bool { return !finite(p.X) || !finite(p.Y) })
}

// Plot implements [plot.Plotter].
func (s Series) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	at := func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} }
	var line []vg.Point
	for _, point := range s.drawable() {
		switch x, y := point.X, point.Y; s.Mark {
		case Line, Guide:
			line = append(line, at(x, y))
		case Intervals:
			if finite(point.Low) && finite(point.High) {
				c.StrokeLines(s.stroke(), []vg.Point{at(point.Low, y), at(point.High, y)})
			}
			c.DrawGlyphNoClip(s.glyph(), at(x, y))
		case Dots, Cloud:
			c.DrawGlyphNoClip(s.glyph(), at(x, y))
		case Limits:
			c.StrokeLines(s.stroke(), []vg.Point{at(x, y-0.5), at(x, y+0.5)})
		case Bars:
			fillBox(c, s.Style.color(), at(0, y-0.36), at(x, y+0.36))
			labelBar(c, s.Style.color(), x, at(0, y), at(x, y))
		case Columns:
			fillBox(c, s.Style.color(), at(point.Low, 0).Add(vg.Point{X: 0.4}), at(point.High, y).Sub(vg.Point{X: 0.4}))
		case Cells:
			drawCell(c, point.Value, at(x-0.5, y-0.5), at(x+0.5, y+0.5))
		case Bins:
			half := (point.High - point.Low) / 2
			fillBox(c, shade(point.Value), at(x-half, y-half), at(x+half, y+half))
		}
	}
	c.StrokeLines(s.stroke(), line)
}

func (s Series) drawSample(c draw.Canvas, left vg.Point, width vg.Length) {
	middle := left.Add(vg.Point{X: width / 2})
	switch s.Mark {
	case Line, Guide:
		c.StrokeLine2(s.stroke(), left.X, left.Y, left.X+width, left.Y)
	case Limits:
		c.StrokeLine2(s.stroke(), middle.X, middle.Y-5, middle.X, middle.Y+5)
	case Bars, Columns:
		fillBox(c, s.Style.color(), left.Add(vg.Point{X: 3, Y: -4}), left.Add(vg.Point{X: width, Y: 4}))
	default:
		s.Mark = Dots
		c.DrawGlyphNoClip(s.glyph(), middle)
	}
}

func fillBox(c draw.Canvas, fill color.Color, from, to vg.Point) {
	c.SetColor(fill)
	c.Fill(vg.Rectangle{Min: from, Max: to}.Path())
}

// labelBar writes a bar's value inside its base, or beside a bar that is too short.
func labelBar(c draw.Canvas, fill color.Color, value float64, base, end vg.Point) {
	style, label := textStyle(fontSize-2), strings.Replace(fmt.Sprintf("%.3f", value), "-", "−", 1)
	if style.YAlign = draw.YCenter; end.X-base.X < style.Width(label)+6 {
		base.X = max(base.X, end.X)
	} else if color.GrayModel.Convert(fill).(color.Gray).Y < 0x80 {
		style.Color = color.White
	}
	c.FillText(style, base.Add(vg.Point{X: 3}), label)
}

func drawCell(c draw.Canvas, value float64, from, to vg.Point) {
	// The square root keeps rare confusions in sight beside a full diagonal.
	fillBox(c, shade(math.Sqrt(value)), from, to)
	style := textStyle(min(fontSize, (to.X-from.X)*0.42))
	if style.Font.Size < 5.5 || value < 0.005 {
		return
	}
	if style.XAlign, style.YAlign = draw.XCenter, draw.YCenter; value > 0.5 {
		style.Color = color.White
	}
	c.FillText(style, from.Add(to).Scale(0.5), strings.TrimPrefix(fmt.Sprintf("%.2f", value), "0"))
}

// shade runs from near white to dark blue.
func shade(value float64) color.Color {
	mix := func(from, to float64) uint8 { return uint8(from + (to-from)*value) }
	return color.NRGBA{mix(0xf4, 0x04), mix(0xf8, 0x4a), mix(0xfc, 0x8c), 0xff}
}
