package images

import (
	"image"
	"math"
)

// MaxInputSide bounds what a network may be shown.
const MaxInputSide = 4096

// ParseInputSize is [ParseSize] for a network's input.
func ParseInputSize(text string) (Size, error) { return parseSize(text, 1, MaxInputSide) }

// Crop brings pictures to a network's size, as torchvision's Resize and CenterCrop do.
type Crop struct {
	Size
	// Shorter is what a picture's shorter side is resized to. With 0 the picture just covers the size.
	Shorter int
	Bicubic bool
}

// Cropped returns a picture's pixels, from 0 to 1, by row, column and channel, and whether they are
// the picture's own. Several goroutines may call it at once.
func (s *Set) Cropped(i int, crop Crop, channels int) (pixels []float32, untouched bool, err error) {
	picture, err := s.open(i)
	if err != nil {
		return nil, false, err
	}
	own := sizeOf(picture)
	resized := crop.resized(own)
	if untouched = own == crop.Size && resized == own; !untouched {
		whole := image.NewRGBA(own.bounds())
		paint(whole, picture)
		across := crop.taps(own.Width, resized.Width, crop.Width)
		picture = resample(whole, across, crop.taps(own.Height, resized.Height, crop.Height))
	}
	if channels == 1 {
		grey := image.NewGray16(picture.Bounds())
		paint(grey, picture)
		picture = grey
	}
	return pixelsOf(picture, crop.Size, channels), untouched, nil
}

// resized keeps a picture's proportions. The longer side is rounded down.
func (c Crop) resized(own Size) Size {
	cover := c.Size
	if c.Shorter > 0 {
		cover = Size{c.Shorter, c.Shorter}
	}
	if own.Width*cover.Height <= own.Height*cover.Width {
		return Size{cover.Width, cover.Width * own.Height / own.Width}
	}
	return Size{cover.Height * own.Width / own.Height, cover.Height}
}

// Resampling rounds where Pillow does, which x/image/draw does not, so that a network sees
// the very pixels that it would in Python. Only the part that the crop keeps is computed.
const weightBits = 22

// tap says which pixels along one axis make up a resampled one.
type tap struct {
	first   int
	weights []int32
}

// taps are for the middle pixels, so many as are kept, of an axis that is resized from one length to another.
func (c Crop) taps(from, to, kept int) []tap {
	filter, reach := triangle, 1.0
	if c.Bicubic {
		filter, reach = cubic, 2
	}
	step := float64(from) / float64(to)
	// A filter widens when it shrinks a picture, so that every pixel counts.
	width := max(step, 1)
	skipped := math.RoundToEven(float64(to-kept) / 2)
	taps := make([]tap, kept)
	for i := range taps {
		centre := (skipped + float64(i) + 0.5) * step
		first, end := max(int(centre-reach*width+0.5), 0), min(int(centre+reach*width+0.5), from)
		weight := func(at int) float64 { return filter(math.Abs(float64(at)+0.5-centre) / width) }
		total := 0.0
		for at := first; at < end; at++ {
			total += weight(at)
		}
		taps[i] = tap{first, make([]int32, end-first)}
		for at := first; at < end; at++ {
			taps[i].weights[at-first] = int32(math.Round(weight(at) / total * (1 << weightBits)))
		}
	}
	return taps
}

func triangle(x float64) float64 { return max(1-x, 0) }

// cubic is the Catmull-Rom spline.
func cubic(x float64) float64 {
	switch {
	case x < 1:
		return (1.5*x-2.5)*x*x + 1
	case x < 2:
		return ((2.5-0.5*x)*x-4)*x + 2
	}
	return 0
}

func resample(picture *image.RGBA, across, down []tap) *image.RGBA {
	last := down[len(down)-1]
	narrow := image.NewRGBA(image.Rect(0, down[0].first, len(across), last.first+len(last.weights)))
	for y := narrow.Rect.Min.Y; y < narrow.Rect.Max.Y; y++ {
		for x, t := range across {
			t.blend(narrow.Pix[narrow.PixOffset(x, y):], picture.Pix[picture.PixOffset(t.first, y):], 4)
		}
	}
	small := image.NewRGBA(image.Rect(0, 0, len(across), len(down)))
	for y, t := range down {
		for x := range across {
			t.blend(small.Pix[small.PixOffset(x, y):], narrow.Pix[narrow.PixOffset(x, t.first):], narrow.Stride)
		}
	}
	return small
}

// blend makes one opaque pixel of those that lie a stride apart.
func (t tap) blend(to, from []uint8, stride int) {
	var red, green, blue int32
	for i, weight := range t.weights {
		pixel := from[i*stride:][:3]
		red += weight * int32(pixel[0])
		green += weight * int32(pixel[1])
		blue += weight * int32(pixel[2])
	}
	level := func(sum int32) uint8 { return uint8(min(max((sum+1<<(weightBits-1))>>weightBits, 0), 0xff)) }
	to[0], to[1], to[2], to[3] = level(red), level(green), level(blue), 0xff
}
