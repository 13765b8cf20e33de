package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	tickLength = 2.5
	tickGap    = 4.5 // from an axis to its ticks' labels
	lineHeight = 8.5
)

type tick struct {
	value float64
	label string
}

// ruler is an axis with its range, ticks and size settled.
type ruler struct {
	Axis
	min, max, length float64
	ticks            []tick
	// turned is true where the names of a horizontal axis stand upright.
	turned bool
	size   float64  // of the ticks' labels
	lines  []string // of the label
}

// Values lists what a panel's scale must include, along X or along Y.
func (p Panel) Values(horizontal bool) []float64 {
	values := slices.Clone(p.Y.Span)
	if horizontal {
		values = slices.Clone(p.X.Span)
	}
	for _, s := range p.Series {
		for _, point := range s.Points {
			if !s.shows(point) || s.Mark == Beyond {
				continue
			}
			value, around := point.Y, point.YRange
			if horizontal {
				value, around = point.X, point.XRange
			}
			values = append(values, value)
			if around.given() {
				values = append(values, around.Low, around.High)
			}
		}
	}
	return values
}

// newRuler lets names take up to widestName.
func newRuler(a Axis, values []float64, length, widestName float64, horizontal bool) ruler {
	r := ruler{Axis: a, size: fontSize, length: length, lines: wrap(a.Label, fontSize, length+gap)}
	if a.Names != nil {
		r.placeNames(widestName, horizontal)
		return r
	}
	values = slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !finite(v) || a.Log && v <= 0 })
	if len(values) == 0 {
		values = []float64{1}
	}
	r.min, r.max = r.warp(slices.Min(values)), r.warp(slices.Max(values))
	margin := (r.max - r.min) * 5 / length
	if size := max(math.Abs(r.min), math.Abs(r.max)); r.max-r.min <= 1e-9*size {
		margin = max(size/100, 0.5)
	} else if a.Tight {
		margin = 0
	}
	r.min -= margin
	r.max += margin
	if a.Log {
		r.ticks = logTicks(math.Exp(r.min), math.Exp(r.max), int(length/13))
	} else {
		r.ticks = roundTicks(r.min, r.max, length, horizontal, a.Whole)
	}
	return r
}

// placeNames turns names that are wider than their room, and skips some if they would still touch.
func (r *ruler) placeNames(widest float64, horizontal bool) {
	r.min, r.max = -0.5, float64(len(r.Names))-0.5
	room, step := r.length/float64(len(r.Names)), 1
	r.turned = horizontal && slices.ContainsFunc(r.Names, func(name string) bool { return textWidth(name, fontSize)+2 > room })
	if r.turned || !horizontal {
		r.size = min(fontSize, max(smallestSize, 1.05*room))
		step = int(math.Ceil(r.size / (1.06 * room)))
	} else {
		widest = room
	}
	for i := 0; i < len(r.Names); i += step {
		r.ticks = append(r.ticks, tick{float64(i), shorten(r.Names[i], r.size, widest)})
	}
}

func (r ruler) warp(value float64) float64 {
	if r.Log {
		return math.Log(max(value, math.SmallestNonzeroFloat64))
	}
	return value
}

// offset is the distance of a value from the start of the axis.
func (r ruler) offset(value float64) float64 {
	return r.length * min(max((r.warp(value)-r.min)/(r.max-r.min), 0), 1)
}

// step is the room of one name, and 0 on a scale of numbers.
func (r ruler) step() float64 {
	if r.Names == nil {
		return 0
	}
	return r.length / float64(len(r.Names))
}

func (r ruler) widestTick() (width float64) {
	for _, t := range r.ticks {
		width = max(width, textWidth(t.label, r.size))
	}
	return width
}

// tickRoom is how far the ticks' labels reach from the axis.
func (r ruler) tickRoom(horizontal bool) float64 {
	if horizontal && !r.turned {
		return tickGap + fontSize
	}
	return tickGap + r.widestTick()
}

// room is how far the axis reaches from the data, with its label.
func (r ruler) room(horizontal bool) float64 {
	return r.tickRoom(horizontal) + 3 + lineHeight*float64(len(r.lines))
}

// roundTicks has as many ticks at round numbers as have room, and two at least.
func roundTicks(least, most, length float64, horizontal, whole bool) (ticks []tick) {
	magnitude := math.Pow(10, math.Floor(math.Log10((most-least)/10)))
	if whole {
		magnitude = max(magnitude, 1)
	}
	for _, factor := range []float64{1, 2, 5, 10, 20, 50, 100} {
		step := factor * magnitude
		wider := ticksEvery(step, least, most)
		if len(wider) < 2 && ticks != nil {
			break
		}
		ticks = wider
		needed := 16.0
		if horizontal {
			needed = max(needed, ruler{ticks: ticks, size: fontSize}.widestTick()+9)
		}
		if len(ticks) <= 8 && needed <= length*step/(most-least) {
			break
		}
	}
	return ticks
}

func ticksEvery(step, least, most float64) (ticks []tick) {
	const rounding = 1e-6
	decimals := max(0, -int(math.Floor(math.Log10(step)+rounding)))
	for i := math.Ceil(least/step - rounding); i <= most/step+rounding; i++ {
		ticks = append(ticks, tick{i * step, format(i*step, decimals)})
	}
	return ticks
}

// logTicks has up to limit ticks, at the finest round numbers that allows.
func logTicks(least, most float64, limit int) (ticks []tick) {
	for _, factors := range [][]float64{{1, 1.5, 2, 3, 4, 5, 7}, {1, 2, 5}, {1, 3}, {1}} {
		var values []float64
		for power := math.Floor(math.Log10(least)); power <= math.Log10(most)+1e-9; power++ {
			for _, factor := range factors {
				if value := factor * math.Pow(10, power); value >= least*(1-1e-9) && value <= most*(1+1e-9) {
					values = append(values, value)
				}
			}
		}
		if ticks = labelled(values...); len(ticks) <= limit {
			return ticks
		}
	}
	var fewer []tick
	for i := 0; i < len(ticks); i += 1 + len(ticks)/(limit+1) {
		fewer = append(fewer, ticks[i])
	}
	return fewer
}

// labelled gives each value the decimals that its first two digits need.
func labelled(values ...float64) (ticks []tick) {
	for _, value := range values {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64) // it is a number
		ticks = append(ticks, tick{value, format(rounded, -1)})
	}
	return ticks
}

// format writes a number with commas between the thousands, and a true minus sign.
func format(value float64, decimals int) string {
	if value == 0 {
		return "0"
	}
	text := strconv.FormatFloat(math.Abs(value), 'f', decimals, 64)
	if len(text) > 10 {
		text = strconv.FormatFloat(math.Abs(value), 'g', 8, 64)
	} else if whole, _, _ := strings.Cut(text, "."); len(whole) > 3 {
		for at := len(whole) - 3; at > 0; at -= 3 {
			text = text[:at] + "," + text[at:]
		}
	}
	if value < 0 {
		return "−" + text
	}
	return text
}
