package chart

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const (
	dotRadius   = 2.0
	smallRadius = 1.5
	tinyRadius  = 0.7
)

// glyph draws the shape of the series' style. All cover about the area of the circle.
func (s Series) glyph(out *canvas, style string, at spot, r float64) {
	x, y := at.x, at.y
	switch max(s.Style, 0) % 4 {
	case 0:
		out.circle(style, at, r)
	case 1:
		out.box(style, spot{x - 0.9*r, y - 0.9*r}, spot{x + 0.9*r, y + 0.9*r})
	case 2:
		out.polygon(style, spot{x, y - 1.4*r}, spot{x + 1.25*r, y + 0.8*r}, spot{x - 1.25*r, y + 0.8*r})
	default:
		out.polygon(style, spot{x, y - 1.3*r}, spot{x + 1.3*r, y}, spot{x, y + 1.3*r}, spot{x - 1.3*r, y})
	}
}

func (s Series) lineStyle() string {
	switch s.Mark {
	case Dashed:
		return stroke(grey, 0.6) + ` stroke-dasharray="3 2"`
	case Zero:
		return stroke(grey, 0.5)
	case Dotted:
		return stroke(ink, 0.8) + ` stroke-dasharray="0.8 1.6"`
	}
	return stroke(s.Style.color(), 1)
}

// barColor leaves people's error bars in sight.
func (s Series) barColor() string {
	if s.Style == Observed {
		return "#aaaaaa"
	}
	return s.Style.color()
}

// painter draws one series in a frame.
type painter struct {
	*canvas
	frame
	series Series
	scale  *Scale
}

func (f frame) drawSeries(out *canvas, scale *Scale) {
	// Bands lie under everything, so that none tints a line.
	for _, s := range f.Series {
		if s.Mark == Line {
			painter{out, f, s, scale}.band()
		}
	}
	layout := f.layOutDiscs()
	for _, s := range f.Series {
		p := painter{out, f, s, scale}
		if s.Mark == Line || s.Mark.guide() {
			p.curve()
			continue
		}
		if s.Mark == Trace {
			p.curve()
		}
		p.series.Points = slices.DeleteFunc(slices.Clone(s.Points), func(point Point) bool { return !s.shows(point) })
		switch s.Mark {
		case Dots, Cloud:
			p.join()
			p.errorBars()
			p.dots()
		case Trace:
			p.dots()
		case Spread:
			p.spreads()
		case Bars, Columns:
			p.bars()
		case Cells:
			p.cells()
		case Discs, Rings:
			p.discs(layout)
		case Beyond:
			p.arrows()
		}
	}
	f.drawSwarms(out)
}

// slotWidth is the room of one series at a name.
func (p painter) slotWidth() float64 {
	return min(0.8*cmp.Or(p.y.step(), p.x.step())/float64(max(p.series.Slots, 1)), 5.5)
}

// place moves a spot into the series' slot.
func (p painter) place(x, y float64) spot {
	at := p.at(x, y)
	shift := p.slotWidth() * (float64(p.series.Slot) - float64(max(p.series.Slots, 1)-1)/2)
	if p.Y.Names != nil {
		at.y += shift
	} else {
		at.x += shift
	}
	return at
}

func (p painter) join() {
	var spots []spot
	for _, point := range p.series.Points {
		if p.series.Joined > 0 && point.X < float64(p.series.Joined) {
			spots = append(spots, p.place(point.X, point.Y))
		}
	}
	p.line(stroke(p.series.Style.color(), 0.8), spots...)
}

func (p painter) errorBars() {
	style := stroke(p.series.Style.color(), 0.7)
	if p.series.Mark == Cloud {
		style = translucent(stroke(p.series.Style.color(), 0.5), 0.45)
	}
	for _, point := range p.series.Points {
		if point.XRange.given() {
			p.line(style, p.place(point.XRange.Low, point.Y), p.place(point.XRange.High, point.Y))
		}
		if point.YRange.given() {
			p.line(style, p.place(point.X, point.YRange.Low), p.place(point.X, point.YRange.High))
		}
	}
}

func (p painter) dots() {
	style, radius := outlined(p.series.Style.color(), white, 0.3), dotRadius
	switch {
	case p.series.Mark == Cloud:
		radius = min(dotRadius, max(1.1, 0.1*p.x.length/math.Sqrt(float64(p.count()))))
		style = translucent(stroke(p.series.Style.color(), 0.38*radius), 0.85)
	case p.series.Mark == Trace:
		radius = 1.3
	case p.series.Slots > 1:
		radius = min(radius, max(1.1, 0.65*p.slotWidth()))
	}
	for _, point := range p.series.Points {
		p.series.glyph(p.canvas, style, p.place(point.X, point.Y), radius)
	}
}

// count is the number of points in the panel, cells aside.
func (f frame) count() (points int) {
	for _, s := range f.Series {
		if s.Mark != Cells && s.Mark != Line {
			points += len(s.Points)
		}
	}
	return points
}

func (p painter) band() {
	var upper, lower []spot
	for _, point := range p.series.Points {
		if p.series.shows(point) && point.YRange.given() {
			upper, lower = append(upper, p.place(point.X, point.YRange.High)), append(lower, p.place(point.X, point.YRange.Low))
		}
	}
	if slices.Reverse(lower); len(lower) > 1 {
		p.polygon(translucent(fill(p.series.Style.color()), 0.16), append(upper, lower...)...)
	}
}

func (p painter) curve() {
	style := p.series.lineStyle()
	var run []spot
	for _, point := range p.series.Points {
		switch at := p.place(point.X, point.Y); {
		case finite(point.X) && finite(point.Y):
			run = append(run, at)
		case p.series.Mark.guide() && finite(point.X):
			p.line(style, spot{at.x, p.corner.y}, spot{at.x, p.corner.y + p.y.length})
		case p.series.Mark.guide() && finite(point.Y):
			p.line(style, spot{p.corner.x, at.y}, spot{p.corner.x + p.x.length, at.y})
		default:
			p.line(style, run...)
			run = nil
		}
	}
	p.line(style, run...)
}

func (p painter) bars() {
	style, half := fill(p.series.barColor()), p.slotWidth()/2
	if p.series.Slots <= 1 {
		half = min(0.35*p.y.step(), 6)
	}
	for _, point := range p.series.Points {
		if p.series.Mark == Columns {
			from, to := p.at(point.XRange.Low, point.Y), p.at(point.XRange.High, point.Y)
			p.box(style, spot{from.x + 0.3, from.y}, spot{to.x - 0.3, p.corner.y + p.y.length})
		} else {
			from, to := p.place(0, point.Y), p.place(point.X, point.Y)
			p.box(style, spot{from.x, from.y - half}, spot{to.x, to.y + half})
		}
	}
	if p.series.Mark == Bars {
		p.series.Style = Observed
		p.errorBars()
	}
}

func (p painter) spreads() {
	for _, point := range p.series.Points {
		p.box(translucent(fill(p.series.Style.color()), 0.2), p.at(point.XRange.Low, point.Y-0.44), p.at(point.XRange.High, point.Y+0.44))
		p.line(p.series.lineStyle(), p.at(point.X, point.Y-0.44), p.at(point.X, point.Y+0.44))
	}
}

func (p painter) cells() {
	// Cells of like shade follow each other, and so share their style.
	const shades = 64
	slices.SortStableFunc(p.series.Points, func(a, b Point) int { return cmp.Compare(a.Value, b.Value) })
	for _, point := range p.series.Points {
		color, _ := p.scale.shade(math.Round(shades*p.scale.position(point.Value)) / shades)
		across, up := cmp.Or(point.XRange, Range{point.X - 0.5, point.X + 0.5}), cmp.Or(point.YRange, Range{point.Y - 0.5, point.Y + 0.5})
		p.box(fill(color)+` shape-rendering="crispEdges"`, p.at(across.Low, up.Low), p.at(across.High, up.High))
	}
	size := min(fontSize, 0.42*p.x.step(), 0.9*p.y.step())
	for _, point := range p.series.Points {
		if label := p.cellLabel(point.Value); size >= smallestSize {
			_, color := p.scale.shade(p.scale.position(point.Value))
			p.text(pen{size: size, color: color, anchor: middle}, p.at(point.X, point.Y), label)
		}
	}
}

// cellLabel is empty for a value that rounds to 0.
func (p painter) cellLabel(value float64) string {
	if p.scale.Max > 1 {
		return strings.TrimPrefix(format(math.Round(value), 0), "0")
	}
	return strings.TrimPrefix(format(math.Round(100*value)/100, 2), "0")
}

func (p painter) arrows() {
	for _, point := range p.series.Points {
		tip := spot{p.corner.x + p.x.length, p.at(0, point.Y).y}
		p.polygon(fill(grey), tip, spot{tip.x - 4, tip.y - 2}, spot{tip.x - 4, tip.y + 2})
		p.text(pen{size: fontSize - 1, color: grey, anchor: end}, spot{tip.x - 6, tip.y}, format(math.Round(point.X), 0))
	}
}

// drawSwarms moves each dot up or down to the nearest free place in its row. If a row is too full the dots shrink, and at last are squeezed.
func (f frame) drawSwarms(out *canvas) {
	type dot struct {
		series  *Series
		at      spot
		upwards float64
	}
	rows := make([][]dot, len(f.Y.Names))
	for i, s := range f.Series {
		for _, point := range s.Points {
			if s.Mark == Swarm && s.shows(point) {
				rows[int(point.Y)] = append(rows[int(point.Y)], dot{series: &f.Series[i], at: f.at(point.X, point.Y)})
			}
		}
	}
	stack := func(row []dot, radius float64) (squeeze float64) {
		apart, reach := 2.2*radius, 0.0
		lastInLane := []float64{} // lanes 0, 1, 2, … lie 0, 1, −1, 2, … steps from the middle
		for i, d := range row {
			lane := slices.IndexFunc(lastInLane, func(x float64) bool { return d.at.x-x >= apart })
			if lane < 0 {
				lane, lastInLane = len(lastInLane), append(lastInLane, 0)
			}
			lastInLane[lane] = d.at.x
			row[i].upwards = apart * float64((lane+1)/2*(lane%2*2-1))
			reach = max(reach, math.Abs(row[i].upwards))
		}
		return min(1, (f.y.step()/2-apart)/max(reach, apart))
	}
	radius := smallRadius // of all the rows, since a difference in size would seem to mean something
	for _, row := range rows {
		slices.SortStableFunc(row, func(a, b dot) int { return cmp.Compare(a.at.x, b.at.x) })
		radius = max(tinyRadius, min(radius, 16/math.Sqrt(float64(len(row)))))
		for radius > tinyRadius && stack(row, radius) < 1 {
			radius = max(tinyRadius, radius-0.1)
		}
	}
	for _, row := range rows {
		squeeze := stack(row, radius)
		for _, d := range row {
			d.series.glyph(out, translucent(fill(d.series.Style.color()), 0.85), spot{d.at.x, d.at.y - squeeze*d.upwards}, radius)
		}
	}
}
