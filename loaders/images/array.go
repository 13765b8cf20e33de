package images

import (
	"fmt"
	"image"
	"image/color"

	"catdb/internal/pg/pgerr"
	"catdb/loaders/source"
)

// FromArray takes an array of N×H×W or N×H×W×C. With 2 or 4 channels, the last is alpha.
func FromArray(a *source.Stack) (*Set, error) {
	shape := a.Shape
	if len(shape) == 3 {
		a.Shape = append(a.Shape, 1)
	}
	switch {
	case a.IsText():
		return nil, pgerr.Invalid("the array holds text, not images")
	case len(a.Shape) != 4 || a.Shape[2] <= 4 || a.Shape[3] > 4:
		return nil, pgerr.Invalid("the array has shape %v, and images need N×H×W, or N×H×W×C with up to 4 channels", shape).
			WithHint("If the channels come second, save it after .transpose(0, 2, 3, 1). A single image needs array[None].")
	}
	s := &Set{Len: a.Shape[0], Size: Size{Width: a.Shape[2], Height: a.Shape[1]}, Channels: 1}
	if a.Shape[3] >= 3 {
		s.Channels = 3
	}
	if err := s.checkPixels("each image"); err != nil {
		return nil, err
	}
	white, err := whiteOf(a)
	if a.ItemSize > 1 {
		s.Notes = append(s.Notes, fmt.Sprintf("took the values to run from 0 for black to %g for white", white))
	}
	s.open = func(i int) (image.Image, error) {
		holder, at, err := a.Row(i)
		if err != nil {
			return nil, err
		}
		return pictureOf(holder, at, white), nil
	}
	return s, err
}

// whiteOf returns the value of full intensity: the type's greatest for uint8 and uint16, and else 1 or 255.
func whiteOf(a *source.Stack) (float64, error) {
	if a.Kind == 'u' && a.ItemSize <= 2 {
		return float64(int(1)<<(8*a.ItemSize) - 1), nil
	}
	least, greatest, err := a.Range()
	if err != nil {
		return 0, err
	}
	// Resampled images overshoot by a rounding error, and one of 0 to 255 is hardly ever this dark.
	const slack = 1e-3
	switch {
	case least >= -slack && greatest <= 1+slack:
		return 1, nil
	case least >= -slack && greatest <= 255+slack && greatest >= 8:
		return 255, nil
	}
	return 0, pgerr.Invalid("the array's values run from %g to %g, and images need 0 to 1 or 0 to 255", least, greatest).
		WithHint("Undo any normalization, clip the values, and replace NaN.")
}

func pictureOf(a *source.Array, i int, white float64) image.Image {
	height, width, channels := a.Shape[1], a.Shape[2], a.Shape[3]
	first, down, across, deep := a.Index(i, 0, 0, 0), a.Index(0, 1, 0, 0), a.Index(0, 0, 1, 0), a.Index(0, 0, 0, 1)
	picture, scale := image.NewNRGBA64(image.Rect(0, 0, width, height)), 0xffff/white
	for y := range height {
		for x := range width {
			level := [4]uint16{3: 0xffff}
			for c := range channels {
				level[c] = uint16(min(max(int(a.Float(first+y*down+x*across+c*deep)*scale+0.5), 0), 0xffff))
			}
			if channels == 2 {
				level[3] = level[1]
			}
			if channels <= 2 {
				level[1], level[2] = level[0], level[0]
			}
			picture.SetNRGBA64(x, y, color.NRGBA64{R: level[0], G: level[1], B: level[2], A: level[3]})
		}
	}
	return picture
}
