package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const widestName = 150

func (panel Panel) plot(size vg.Point) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	xs, ys := slices.Clone(panel.X.Span), slices.Clone(panel.Y.Span)
	for _, s := range panel.Series {
		for _, point := range s.drawable() {
			xs, ys = append(xs, point.X), append(ys, point.Y)
			if s.Mark == Intervals || s.Mark == Columns {
				xs = append(xs, point.Low, point.High)
			}
		}
	}
	panel.X.set(&p.X, xs, size.X, true)
	panel.Y.set(&p.Y, ys, size.Y, false)
	if panel.Y.Names != nil && panel.X.Names != nil {
		p.X.Width, p.Y.Width = 0, 0
	} else if panel.Y.Names != nil {
		p.Add(&plotter.Grid{Vertical: draw.LineStyle{Color: faint, Width: 0.5}})
	}
	for _, s := range panel.Series {
		p.Add(s)
	}
	return p
}

func (a Axis) set(axis *plot.Axis, values []float64, length vg.Length, horizontal bool) {
	axis.Label.Text, axis.Label.TextStyle, axis.Label.Padding = shorten(a.Label, textStyle(fontSize), length+gap), textStyle(fontSize), 3
	axis.Label.TextStyle.XAlign = draw.XCenter
	axis.Tick.Label.Font, axis.Tick.Label.Color = textStyle(fontSize-1).Font, ink
	axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = grey, grey, 3, 0
	if a.Names == nil {
		setNumbers(axis, values, length, horizontal)
		return
	}
	axis.Min, axis.Max, axis.Tick.Width, axis.Tick.Length = -0.5, float64(len(a.Names))-0.5, 0, 0
	if !horizontal {
		axis.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	}
	var ticks plot.ConstantTicks
	if !a.Bare {
		ticks = a.nameTicks(&axis.Tick.Label, length/vg.Length(len(a.Names)), horizontal)
	}
	axis.Tick.Marker = ticks
}

// nameTicks turns names that are wider than their room, and skips some if they would still touch.
func (a Axis) nameTicks(style *text.Style, room vg.Length, horizontal bool) (ticks []plot.Tick) {
	step := 1
	if !horizontal || slices.ContainsFunc(a.Names, func(name string) bool { return style.Width(name)+2 > room }) {
		if step = int(math.Ceil(float64(style.Font.Size / room))); horizontal {
			style.Rotation, style.XAlign, style.YAlign = math.Pi/2, draw.XRight, draw.YCenter
		}
	}
	for i := (len(a.Names) - 1) % step; i < len(a.Names); i += step {
		name := shorten(a.Names[i], *style, widestName)
		if !horizontal || style.Rotation != 0 {
			name += " "
		}
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: name})
	}
	return ticks
}

// setNumbers widens the range to round numbers, with as many ticks as have room.
func setNumbers(axis *plot.Axis, values []float64, length vg.Length, horizontal bool) {
	if values = slices.DeleteFunc(values, func(v float64) bool { return !finite(v) }); len(values) == 0 {
		values = []float64{0, 1}
	}
	least, most := slices.Min(values), slices.Max(values)
	if scale := max(math.Abs(least), math.Abs(most)); most-least <= 1e-9*scale {
		least, most = least-max(scale/100, 0.5), most+max(scale/100, 0.5)
	}
	var ticks plot.ConstantTicks
	magnitude := math.Pow(10, math.Floor(math.Log10((most-least)/10)))
	for _, factor := range []float64{1, 2, 5, 10, 20, 50, 100} {
		ticks = roundTicks(least, most, factor*magnitude)
		needed := vg.Length(22)
		if horizontal {
			needed = max(needed, axis.Tick.Label.Width(ticks[0].Label)+12, axis.Tick.Label.Width(ticks[len(ticks)-1].Label)+12)
		}
		if len(ticks) <= 8 && needed*vg.Length(len(ticks)-1) <= length {
			break
		}
	}
	for i := 0; !horizontal && i < len(ticks); i++ {
		ticks[i].Label += " "
	}
	axis.Min, axis.Max, axis.Tick.Marker = ticks[0].Value, ticks[len(ticks)-1].Value, ticks
}

func roundTicks(least, most, step float64) (ticks []plot.Tick) {
	const rounding = 1e-6
	decimals := max(0, -int(math.Floor(math.Log10(step)+rounding)))
	for i := math.Floor(least/step + rounding); i <= math.Ceil(most/step-rounding); i++ {
		label := strconv.FormatFloat(i*step, 'f', decimals, 64)
		if i == 0 {
			label = "0"
		} else if len(label) > 10 {
			label = strconv.FormatFloat(i*step, 'g', 10, 64)
		}
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strings.Replace(label, "-", "−", 1)})
	}
	return ticks
}

// overhang is how far the labels at the ends of the X axis may reach past them.
func overhang(p *plot.Plot) (reach vg.Length) {
	for _, tick := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
		if tick.Value == p.X.Min || tick.Value == p.X.Max {
			reach = max(reach, p.X.Tick.Label.Width(tick.Label)/2)
		}
	}
	return reach
}

// shorten puts text on one line, and cuts its middle to fit, since names often differ only at one end.
func shorten(label string, style text.Style, room vg.Length) string {
	const maxRunes = 120
	runes := []rune(label)
	for i, r := range runes {
		if unicode.IsControl(r) {
			runes[i] = ' '
		}
	}
	style.Rotation, label = 0, string(runes)
	for keep := min(len(runes)-1, maxRunes); keep > 0 && style.Width(label) > room; keep-- {
		label = string(runes[:(keep+1)/2]) + "…" + string(runes[len(runes)-keep/2:])
	}
	return label
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
