package chart

import (
	"cmp"
	"slices"
)

const (
	gap          = 11  // between panels
	edge         = 3   // around the chart
	defaultWidth = 110 // the least that a panel gets, with its axis
	largestSide  = 200 // of a square panel
	widestTurned = 90  // of the names that stand upright under an axis
	pictureSide  = 48
	maxLettered  = 12
)

// frame is a panel in its place.
type frame struct {
	Panel
	x, y   ruler
	corner spot // the top left of the data
	// bare is true where the panel to the left has the labels of the vertical axis.
	bare   bool
	letter string
	title  []string
}

// SVG returns the chart at a width, as an svg element that is also a whole file.
func (c Chart) SVG(title string, width float64) string {
	frames, columns := c.frames(width)
	out := &canvas{}
	y := c.drawLegend(out, width)
	for row := range slices.Chunk(frames, columns) {
		var above, below float64
		for _, f := range row {
			above, below = max(above, f.headroom()), max(below, f.y.length+f.x.room(true))
		}
		for i := range row {
			row[i].corner.y = y + above
		}
		y += above + below + gap/2
	}
	for _, f := range frames {
		f.drawAxes(out)
		f.drawSeries(out, c.Scale)
		f.drawHeading(out)
	}
	return out.document(title, width, y-gap/2+edge)
}

func (c Chart) columnsAt(width float64) int {
	least := c.MinWidth
	if least == 0 {
		least = defaultWidth
	}
	most := max(1, min(c.Columns, len(c.Panels), int(width/least)))
	rows := (len(c.Panels) + most - 1) / most
	return (len(c.Panels) + rows - 1) / rows
}

// frames shares the width among the columns. The axes take what their labels need, which depends on the size of the data in turn.
func (c Chart) frames(width float64) (frames []frame, columns int) {
	columns = c.columnsAt(width)
	xs, ys := make([][]float64, len(c.Panels)), make([][]float64, len(c.Panels))
	for i, panel := range c.Panels {
		xs[i], ys[i] = panel.Values(true), panel.Values(false)
	}
	widestName := min(130, 0.42*width/float64(columns))
	if c.SharedY {
		ys = slices.Repeat([][]float64{slices.Concat(ys...)}, len(ys))
		widestName = min(130, 0.42*width)
	}
	frames, lefts := make([]frame, len(c.Panels)), make([]float64, columns)
	side := 0.8 * width / float64(columns)
	for range 3 {
		height := c.Height
		if height == 0 {
			height = side
		}
		for i, panel := range c.Panels {
			f := frame{Panel: panel, y: newRuler(panel.Y, ys[i], height, widestName, false), bare: c.SharedY && i%columns > 0}
			if !f.bare {
				lefts[i%columns] = max(lefts[i%columns], f.y.room(false))
			}
			frames[i] = f
		}
		side = width - 2*edge
		for _, left := range lefts {
			side -= left + gap
		}
		side /= float64(columns)
		if c.Height == 0 {
			side = min(side, cmp.Or(c.Side, largestSide))
		}
	}
	x := 0.0
	for i := range frames {
		if i%columns == 0 {
			x = edge
		}
		f := &frames[i]
		f.x = newRuler(f.X, xs[i], side, widestTurned, true)
		f.corner.x = x + lefts[i%columns]
		if below := i + columns; below < len(frames) && frames[below].X.Label == f.X.Label {
			f.x.lines = nil
		}
		if len(frames) > 1 && len(frames) <= maxLettered {
			f.letter = string(rune('a' + i))
		}
		f.title = wrap(f.Title, titleSize, side+gap/2-f.letterRoom())
		x = f.corner.x + side + gap
	}
	return frames, columns
}

func (f frame) letterRoom() float64 {
	if f.letter != "" {
		return 9
	}
	return 0
}

func (f frame) headroom() float64 {
	room := 4 + (titleSize+2)*float64(len(f.title))
	if f.letter != "" {
		room = max(room, 4+titleSize+2)
	}
	if f.Picture != nil {
		room += pictureSide + 3
	}
	return room
}

func (f frame) drawHeading(out *canvas) {
	at := spot{f.corner.x, f.corner.y - f.headroom() + titleSize/2 + 1}
	out.text(pen{size: titleSize, color: ink, anchor: start, bold: true}, at, f.letter)
	at.x += f.letterRoom()
	for _, line := range f.title {
		out.text(pen{size: titleSize, color: ink, anchor: start}, at, line)
		at.y += titleSize + 2
	}
	if f.Picture != nil {
		out.picture(f.Picture, spot{f.corner.x, f.corner.y - pictureSide - 4}, min(pictureSide, f.x.length))
	}
}

func (f frame) at(x, y float64) spot {
	down := f.y.length - f.y.offset(y)
	if f.Y.Names != nil {
		down = f.y.offset(y)
	}
	return spot{f.corner.x + f.x.offset(x), f.corner.y + down}
}

func (f frame) drawAxes(out *canvas) {
	left, top := f.corner.x, f.corner.y
	right, foot := left+f.x.length, top+f.y.length
	rule := stroke(ink, 0.5)
	f.drawPlaces(out)
	if f.X.Names == nil || f.Y.Names == nil {
		out.line(rule, spot{left, top}, spot{left, foot}, spot{right, foot})
	}
	for _, t := range f.x.ticks {
		x := f.at(t.value, 0).x
		if f.X.Names == nil || f.Y.Names == nil {
			out.line(rule, spot{x, foot}, spot{x, foot + tickLength})
		}
		if f.x.turned {
			out.text(pen{size: f.x.size, color: ink, anchor: end, upright: true}, spot{x, foot + tickGap}, t.label)
		} else {
			out.text(pen{size: fontSize, color: ink, anchor: middle}, spot{x, foot + tickGap + fontSize/2}, t.label)
		}
	}
	for i, line := range f.x.lines {
		out.text(pen{size: fontSize, color: ink, anchor: middle}, spot{(left + right) / 2, foot + f.x.tickRoom(true) + 2 + (float64(i)+0.5)*lineHeight}, line)
	}
	for _, t := range f.y.ticks {
		y := f.at(0, t.value).y
		if f.Y.Names == nil {
			out.line(rule, spot{left - tickLength, y}, spot{left, y})
		}
		if !f.bare {
			out.text(pen{size: f.y.size, color: ink, anchor: end}, spot{left - tickGap, y}, t.label)
		}
	}
	for i, line := range f.y.lines {
		if !f.bare {
			out.text(pen{size: fontSize, color: ink, anchor: middle, upright: true}, spot{left - f.y.room(false) + (float64(i)+0.5)*lineHeight, (top + foot) / 2}, line)
		}
	}
}

// drawPlaces leads the eye along each row, or tints every other place where several series stand side by side.
func (f frame) drawPlaces(out *canvas) {
	const tint = "#f3f3f3"
	left, top := f.corner.x, f.corner.y
	right, foot := left+f.x.length, top+f.y.length
	shared := f.X.Striped || slices.ContainsFunc(f.Series, func(s Series) bool { return s.Slots > 1 })
	switch {
	case f.X.Names != nil && f.Y.Names != nil:
	case f.X.Names != nil && shared:
		for x := 1.0; x < float64(len(f.X.Names)); x += 2 {
			out.box(fill(tint), spot{f.at(x-0.5, 0).x, top}, spot{f.at(x+0.5, 0).x, foot})
		}
	case shared:
		for y := 0.0; y < float64(len(f.Y.Names)); y += 2 {
			out.box(fill(tint), spot{left, f.at(0, y-0.5).y}, spot{right, f.at(0, y+0.5).y})
		}
	default:
		for y := range f.Y.Names {
			out.line(stroke(faint, 0.5), spot{left, f.at(0, float64(y)).y}, spot{right, f.at(0, float64(y)).y})
		}
	}
}
