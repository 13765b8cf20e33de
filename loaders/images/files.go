package images

import (
	"context"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // for image.Decode
	"os"
	"path/filepath"
	"slices"
	"strings"

	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/source"
)

// IsFile reports whether a file is named as a PNG or JPEG image.
func IsFile(path string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg"}, strings.ToLower(filepath.Ext(path)))
}

// header is what a file says before its pixels. It is small, since a set keeps one for each file.
type header struct {
	Size        // once upright
	grey        bool
	orientation orientation
}

// FromFiles reads the headers of PNG and JPEG files. The set is grey only if they all are.
func FromFiles(ctx context.Context, paths []string) (*Set, error) {
	headers := make([]header, len(paths))
	err := parallel.For(ctx, len(paths), func(i int) (err error) {
		headers[i], err = decode(paths[i], readHeader)
		return err
	})
	if err != nil {
		return nil, err
	}
	s := &Set{Len: len(paths), Size: headers[0].Size, Channels: 1}
	s.open = func(i int) (image.Image, error) {
		picture, err := decode(paths[i], readPixels)
		if err != nil {
			return nil, err
		}
		return headers[i].orientation.apply(picture), nil
	}
	turned := 0
	for i, header := range headers {
		if err := header.checkPixels(paths[i]); err != nil {
			return nil, err
		}
		if header.Size != s.Size && s.unlike == "" {
			s.unlike = fmt.Sprintf("%s is %s and %s is %s", paths[0], s.Size, paths[i], header.Size)
		}
		if !header.grey {
			s.Channels = 3
		}
		if header.orientation != upright {
			turned++
		}
	}
	if turned > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("turned %d of the pictures upright, by their EXIF orientation", turned))
	}
	return s, nil
}

func readHeader(file *os.File) (header, error) {
	config, format, err := image.DecodeConfig(file)
	if err != nil {
		return header{}, err
	}
	h := header{Size{config.Width, config.Height}, isGrey(config.ColorModel), readOrientation(file, format)}
	h.Size = h.orientation.size(h.Size)
	return h, nil
}

func readPixels(file *os.File) (image.Image, error) {
	picture, _, err := image.Decode(file)
	return picture, err
}

func decode[T any](path string, read func(*os.File) (T, error)) (decoded T, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		if decoded, err = read(file); err != nil {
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
