package papers

import (
	"image"
	"math"
)

// The amplitudes sum to the paper's contrast of 0.4, shared equally between the two orientations.
const (
	fundamental = 0.4 / 3
	harmonic    = fundamental / 2
	horizontal  = 0.2
	degreesWide = 5
	windowSD    = 1 // degree
)

// Image draws the grating on mid grey. Grey levels are proportional to luminance, with no gamma.
func (g Grating) Image(side int) *image.Gray {
	picture := image.NewGray(image.Rect(0, 0, side, side))
	window, across, down := make([]float64, side), make([]float64, side), make([]float64, side)
	for i := range side {
		degrees := ((float64(i)+0.5)/float64(side) - 0.5) * degreesWide
		window[i] = math.Exp(-degrees * degrees / (2 * windowSD * windowSD))
		across[i] = fundamental*math.Cos(math.Pi*g.Vertical*degrees) + harmonic*math.Cos(2*math.Pi*g.Vertical*degrees+g.Phase)
		down[i] = horizontal * math.Cos(math.Pi*g.Horizontal*degrees)
	}
	for y := range side {
		for x := range side {
			picture.Pix[y*side+x] = uint8(math.Round(128 * (1 + window[x]*window[y]*(across[x]+down[y]))))
		}
	}
	return picture
}
