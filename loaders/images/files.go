package images

import (
	"context"
	"image"
	"image/color"
	_ "image/jpeg" // for image.Decode
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/source"
)

// maxFilePixels bounds the memory that decoding one file takes.
const maxFilePixels = 50_000_000

// IsFile reports whether a file is named as a PNG or JPEG image.
func IsFile(path string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg"}, strings.ToLower(filepath.Ext(path)))
}

// FromFiles reads the headers of PNG and JPEG files. The set is grey only if they all are.
func FromFiles(ctx context.Context, paths []string, size Size) (*Set, error) {
	headers := make([]image.Config, len(paths))
	err := parallel.For(ctx, len(paths), func(i int) (err error) {
		headers[i], err = decode(paths[i], image.DecodeConfig)
		return err
	})
	if err != nil {
		return nil, err
	}
	s := &Set{Len: len(paths), Size: Size{headers[0].Width, headers[0].Height}, Channels: 1}
	s.open = func(i int) (image.Image, error) { return decode(paths[i], image.Decode) }
	for i, header := range headers {
		switch own := (Size{header.Width, header.Height}); {
		case own.Width*own.Height > maxFilePixels || own.Width*own.Height < 1:
			return nil, pgerr.Invalid("%s is %s, and a file may have from 1 to %d million pixels", paths[i], own, maxFilePixels/1_000_000)
		case own != s.Size && size == Size{}:
			return nil, pgerr.Invalid("the images differ in size: %s is %s and %s is %s", paths[0], s.Size, paths[i], own).
				WithHint("Resize them all with --size, as in --size 64 or --size 64x48.")
		case !isGrey(header.ColorModel):
			s.Channels = 3
		}
	}
	return s, s.settle(size)
}

func decode[T any](path string, read func(io.Reader) (T, string, error)) (decoded T, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		if decoded, _, err = read(file); err != nil {
			err = pgerr.Invalid("this is not a whole PNG or JPEG image (%v)", err)
		}
	}
	return decoded, source.Explain(path, err)
}

func isGrey(model color.Model) bool {
	if palette, ok := model.(color.Palette); ok {
		return !slices.ContainsFunc(palette, func(c color.Color) bool {
			r, g, b, _ := c.RGBA()
			return r != g || g != b
		})
	}
	return model == color.GrayModel || model == color.Gray16Model
}
