// Package images reads stimuli's pictures from an array or from files, and
// makes of each a thumbnail, pixel features and HOG features, or a network's input.
package images

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"strconv"
	"sync"

	"golang.org/x/image/draw"

	"catdb/internal/pg/pgerr"
	"catdb/models/represent"
)

const (
	// minSide is one block of HOG.
	minSide, maxSide = 16, 256
	// maxValues bounds the pixel features of one load, at four bytes each.
	maxValues     = 500_000_000
	thumbnailSide = 96
	// maxPixels bounds the memory that reading one picture takes.
	maxPixels = 50_000_000
)

// Size is a width and a height in pixels.
type Size struct{ Width, Height int }

func (s Size) String() string { return fmt.Sprintf("%d×%d", s.Width, s.Height) }

func (s Size) within(least, most int) bool {
	return min(s.Width, s.Height) >= least && max(s.Width, s.Height) <= most
}

func (s Size) checkPixels(picture string) error {
	if pixels := s.Width * s.Height; pixels > maxPixels || pixels < 1 {
		return pgerr.Invalid("%s is %s, and a picture may have from 1 to %d million pixels", picture, s, maxPixels/1_000_000)
	}
	return nil
}

var sizeForm = regexp.MustCompile(`^(\d+)(?:[x×](\d+))?$`)

// ParseSize reads "64" or "64x48". No text gives the zero size, which keeps the images' own.
func ParseSize(text string) (Size, error) { return parseSize(text, minSide, maxSide) }

func parseSize(text string, least, most int) (size Size, err error) {
	if sides := sizeForm.FindStringSubmatch(text); sides != nil {
		size.Width, _ = strconv.Atoi(sides[1])
		if size.Height, _ = strconv.Atoi(sides[2]); sides[2] == "" {
			size.Height = size.Width
		}
	}
	if text != "" && !size.within(least, most) {
		return size, pgerr.Invalid("--size takes SIDE or WIDTHxHEIGHT, each from %d to %d, and not %q", least, most, text)
	}
	return size, nil
}

// Set is pictures. Its size is that of the first until [Set.Settle] has run.
type Set struct {
	Size
	// Channels is 1 for grey and 3 for red, green and blue.
	Channels int
	Len      int
	// Notes say what was assumed or changed.
	Notes []string
	// unlike names two pictures that differ in size, if any do.
	unlike string
	open   func(i int) (image.Image, error)
}

// Shape is such as "32×32 colour".
func (s *Set) Shape() string {
	if s.Channels == 1 {
		return fmt.Sprint(s.Size, " grey")
	}
	return fmt.Sprint(s.Size, " colour")
}

// PixelLength is the number of pixel features.
func (s *Set) PixelLength() int { return s.Width * s.Height * s.Channels }

// HOGLength is the number of HOG features.
func (s *Set) HOGLength() int { return represent.HOGLength(s.Height, s.Width) }

// Settle gives the features of [Set.Image] the size that was asked for, if any, and checks their limits.
func (s *Set) Settle(asked Size) error {
	if asked != (Size{}) {
		s.Size = asked
	} else if s.unlike != "" {
		return pgerr.Invalid("the images differ in size: %s", s.unlike).WithHint("Resize them all with --size, as in --size 64 or --size 64x48.")
	}
	if !s.within(minSide, maxSide) {
		return pgerr.Invalid("the images are %s, and features need from %d to %d pixels a side", s.Size, minSide, maxSide).
			WithHint("Resize them with --size, as in --size 64.")
	}
	if s.Len*s.PixelLength() > maxValues {
		return pgerr.Invalid("%d images of %s have more than the limit of %d million pixel values", s.Len, s.Shape(), maxValues/1_000_000).
			WithHint("Make them smaller with --size.")
	}
	return nil
}

// Image is what is stored of one picture.
type Image struct {
	PNG []byte
	// Pixels are rows × columns × channels, from 0 to 1.
	Pixels, HOG []float32
}

// Image reads one picture. Several goroutines may call it at once.
func (s *Set) Image(i int) (Image, error) {
	picture, err := s.open(i)
	if err != nil {
		return Image{}, err
	}
	made := Image{Pixels: pixelsOf(picture, s.Size, s.Channels), HOG: make([]float32, s.HOGLength())}
	represent.HOG(made.HOG, made.Pixels, s.Height, s.Width, s.Channels)
	made.PNG, err = s.thumbnail(picture)
	return made, err
}

func pixelsOf(picture image.Image, size Size, channels int) []float32 {
	canvas := image.NewRGBA64(size.bounds())
	paint(canvas, picture)
	values := make([]float32, 0, size.Width*size.Height*channels)
	for pixel := canvas.Pix; len(pixel) > 0; pixel = pixel[8:] {
		for c := range channels {
			values = append(values, float32(int(pixel[2*c])<<8|int(pixel[2*c+1]))/0xffff)
		}
	}
	return values
}

// thumbnail keeps the picture's own proportions.
func (s *Set) thumbnail(picture image.Image) ([]byte, error) {
	size := picture.Bounds().Size()
	if longest := max(size.X, size.Y); longest > thumbnailSide {
		size = image.Pt(max(1, size.X*thumbnailSide/longest), max(1, size.Y*thumbnailSide/longest))
	}
	var canvas draw.Image = image.NewRGBA(image.Rectangle{Max: size})
	if s.Channels == 1 {
		canvas = image.NewGray(canvas.Bounds())
	}
	paint(canvas, picture)
	var file bytes.Buffer
	err := encoder.Encode(&file, canvas)
	return file.Bytes(), err
}

// paint fills the canvas with the picture, on white where that is transparent.
func paint(canvas draw.Image, picture image.Image) {
	op := draw.Src
	if known, ok := picture.(interface{ Opaque() bool }); !ok || !known.Opaque() {
		op = draw.Over
		draw.Draw(canvas, canvas.Bounds(), image.White, image.Point{}, draw.Src)
	}
	if canvas.Bounds().Size() == picture.Bounds().Size() {
		draw.Draw(canvas, canvas.Bounds(), picture, picture.Bounds().Min, op)
		return
	}
	draw.BiLinear.Scale(canvas, canvas.Bounds(), picture, picture.Bounds(), op, nil)
}

var encoder = png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: &bufferPool{}}

// bufferPool spares each small image a new compressor, which costs more than compressing it.
type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() *png.EncoderBuffer {
	buffer, _ := p.pool.Get().(*png.EncoderBuffer)
	return buffer
}

func (p *bufferPool) Put(buffer *png.EncoderBuffer) { p.pool.Put(buffer) }
