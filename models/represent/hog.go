package represent

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// The descriptor of Dalal and Triggs (2005), with their sizes.
const (
	hogCell  = 8 // pixels on a side
	hogBins  = 9 // over 180 degrees
	hogBlock = 2 // cells on a side
	hogClip  = 0.2
)

// hogTie is above the rounding in a squared gradient, and below the least step between those of 8-bit images.
const hogTie = 2e-6

// HOGLength returns the number of features of an image, which is 0 under 16 pixels on a side.
func HOGLength(height, width int) int {
	return max(height/hogCell-hogBlock+1, 0) * max(width/hogCell-hogBlock+1, 0) * hogBlock * hogBlock * hogBins
}

// HOG writes the histograms of oriented gradients of an image to out. The
// pixels are rows × columns × channels, from 0 to 1.
func HOG(out, pixels []float32, height, width, channels int) {
	down, across := height/hogCell, width/hogCell
	cells := make([]float64, down*across*hogBins)
	for y := range down * hogCell {
		for x := range across * hogCell {
			dx, dy := strongestGradient(pixels, height, width, channels, y, x)
			cells[(y/hogCell*across+x/hogCell)*hogBins+orientationBin(dx, dy)] += math.Sqrt(dx*dx+dy*dy) / (hogCell * hogCell)
		}
	}
	block := make([]float64, 0, hogBlock*hogBlock*hogBins)
	for top := 0; top+hogBlock <= down; top++ {
		for left := 0; left+hogBlock <= across; left++ {
			block = block[:0]
			for y := top; y < top+hogBlock; y++ {
				block = append(block, cells[(y*across+left)*hogBins:][:hogBlock*hogBins]...)
			}
			normalize(block)
			for i := range block {
				block[i] = min(block[i], hogClip)
			}
			normalize(block)
			for i, value := range block {
				out[i] = float32(value)
			}
			out = out[len(block):]
		}
	}
}

// strongestGradient takes central differences, which are 0 across a border, in the first channel where they are greatest.
func strongestGradient(pixels []float32, height, width, channels, y, x int) (dx, dy float64) {
	first := (y*width + x) * channels
	for at := first; at < first+channels; at++ {
		var across, down float64
		if x > 0 && x < width-1 {
			across = float64(pixels[at+channels]) - float64(pixels[at-channels])
		}
		if y > 0 && y < height-1 {
			down = float64(pixels[at+width*channels]) - float64(pixels[at-width*channels])
		}
		if at == first || across*across+down*down > dx*dx+dy*dy+hogTie {
			dx, dy = across, down
		}
	}
	return dx, dy
}

// binEdges has the cotangent of each edge between bins, which spares an arctangent for every pixel.
var binEdges = func() (edges [hogBins - 1]float64) {
	for i := range edges {
		edges[i] = 1 / math.Tan(float64(i+1)*math.Pi/hogBins)
	}
	return edges
}()

func orientationBin(dx, dy float64) (bin int) {
	if dy == 0 {
		return 0
	}
	cotangent := dx / dy
	for _, edge := range binEdges {
		if cotangent <= edge {
			bin++
		}
	}
	return bin
}

func normalize(block []float64) { floats.Scale(1/math.Sqrt(floats.Dot(block, block)+1e-10), block) }
