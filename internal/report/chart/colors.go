package chart

import (
	"fmt"
	"math"
)

// Style numbers a colour and a shape, so that series differ in print too.
type Style int

// Observed is the style of people's data.
const Observed Style = -1

// Styles is the number of different colours.
const Styles = len(palette)

// The first six are Okabe and Ito's colours for colour-blind readers, and the rest Paul Tol's.
var palette = [...]string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255", "#777777"}

const (
	ink   = "#222222"
	grey  = "#777777"
	faint = "#e6e6e6"
	white = "#ffffff"
)

func (s Style) color() string {
	if s == Observed {
		return ink
	}
	return palette[int(s)%len(palette)]
}

// Scale maps values to shades, and is drawn as a colour bar.
type Scale struct {
	Label    string
	Min, Max float64
	Kind     Ramp
}

// Ramp is the way that shades run from a scale's least value to its greatest.
type Ramp int

// The ramps.
const (
	Root        Ramp = iota // darker with the square root, which keeps small shares in sight
	Logarithmic             // darker with the logarithm
	Diverging               // from orange through white, in the middle, to blue
)

// position runs from 0 to 1.
func (s Scale) position(value float64) float64 {
	position := (value - s.Min) / (s.Max - s.Min)
	switch s.Kind {
	case Root:
		position = math.Sqrt(max(position, 0))
	case Logarithmic:
		position = math.Log(value/s.Min) / math.Log(s.Max/s.Min)
	}
	if math.IsNaN(position) {
		return 0
	}
	return min(max(position, 0), 1)
}

// shade returns the colour at a position, and that of text which can be read on it.
func (s Scale) shade(position float64) (fill, text string) {
	stops := [][3]float64{{247, 251, 255}, {107, 174, 214}, {8, 48, 107}}
	switch s.Kind {
	case Logarithmic: // its least value must stand out from an empty cell
		stops[0] = [3]float64{214, 230, 244}
	case Diverging:
		stops = [][3]float64{{204, 112, 0}, {245, 196, 120}, {250, 250, 250}, {140, 190, 222}, {0, 96, 160}}
	}
	at := position * float64(len(stops)-1)
	from := min(int(at), len(stops)-2)
	var rgb [3]float64
	for i := range rgb {
		rgb[i] = stops[from][i] + (at-float64(from))*(stops[from+1][i]-stops[from][i])
	}
	text = ink
	if 0.3*rgb[0]+0.59*rgb[1]+0.11*rgb[2] < 130 {
		text = white
	}
	return fmt.Sprintf("#%02x%02x%02x", int(rgb[0]), int(rgb[1]), int(rgb[2])), text
}

func (s Scale) ticks(length float64) []tick {
	switch s.Kind {
	case Logarithmic:
		return logTicks(s.Min, s.Max, int(length/26))
	case Root:
		return labelled(s.Min, s.Min+0.05*(s.Max-s.Min), s.Min+0.2*(s.Max-s.Min), (s.Min+s.Max)/2, s.Max)
	}
	return roundTicks(s.Min, s.Max, length, true, false)
}
