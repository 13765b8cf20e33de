package chart

import "slices"

// drawLegend runs the colour bar and the entries in lines from the top, and returns where they end.
func (c Chart) drawLegend(out *canvas, width float64) float64 {
	const line, sample = 11, 12
	at, bottom := spot{edge, edge + 5}, float64(edge)
	if c.Scale != nil {
		at.x = c.Scale.draw(out, at, width) + 1.5*gap
		bottom = at.y + 20
	}
	left := at.x
	if left > width/2 {
		left, at = edge, spot{edge, bottom + 4}
	}
	var listed []string
	for _, panel := range c.Panels {
		for _, s := range panel.Series {
			if s.Name == "" || s.Unlisted || len(s.Points) == 0 || slices.Contains(listed, s.Name) {
				continue
			}
			listed = append(listed, s.Name)
			name := shorten(s.Name, fontSize, min(180, width-left-sample-gap))
			room := sample + 3 + textWidth(name, fontSize)
			if at.x+room > width-edge {
				at = spot{left, at.y + line}
			}
			s.drawSample(out, at, sample)
			out.text(pen{size: fontSize, color: ink, anchor: start}, spot{at.x + sample + 3, at.y}, name)
			at.x += room + gap
			bottom = max(bottom, at.y+line-2)
		}
	}
	return bottom
}

// draw writes the label and then the bar, and returns where they end.
func (s Scale) draw(out *canvas, at spot, width float64) float64 {
	const length, slices = 110, 55
	label := shorten(s.Label, fontSize, width-length-3*gap)
	out.text(pen{size: fontSize, color: ink, anchor: start}, at, label)
	left := at.x + textWidth(label, fontSize) + 6
	for i := range slices {
		color, _ := s.shade((float64(i) + 0.5) / slices)
		out.box(fill(color), spot{left + float64(i)*length/slices, at.y - 3.5}, spot{left + length, at.y + 3.5})
	}
	out.box(stroke(ink, 0.4), spot{left, at.y - 3.5}, spot{left + length, at.y + 3.5})
	for _, t := range s.ticks(length) {
		x := left + length*s.position(t.value)
		out.line(stroke(ink, 0.4), spot{x, at.y + 3.5}, spot{x, at.y + 3.5 + tickLength})
		out.text(pen{size: fontSize, color: ink, anchor: middle}, spot{x, at.y + 11}, t.label)
	}
	return left + length
}

func (s Series) drawSample(out *canvas, left spot, width float64) {
	centre := spot{left.x + width/2, left.y}
	switch s.Mark {
	case Line, Trace, Dashed, Dotted:
		out.line(s.lineStyle(), left, spot{left.x + width, left.y})
	case Bars, Columns:
		out.box(fill(s.barColor()), spot{left.x + 2, left.y - 3}, spot{left.x + width, left.y + 3})
	case Spread:
		out.box(translucent(fill(s.Style.color()), 0.2), spot{left.x, left.y - 3}, spot{left.x + width, left.y + 3})
		out.line(s.lineStyle(), spot{centre.x, left.y - 3}, spot{centre.x, left.y + 3})
	case Discs:
		out.circle(outlined(white, ink, 0.5), centre, 3)
	case Cloud:
		s.glyph(out, stroke(s.Style.color(), 0.7), centre, dotRadius)
	case Rings:
		s.glyph(out, stroke(ink, 0.7), centre, 3.6)
	default:
		s.glyph(out, fill(s.Style.color()), centre, dotRadius)
	}
}
