package report

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"

	"github.com/jackc/pgx/v5"
	"golang.org/x/image/draw"
)

const (
	pictureSide = 128     // pixels
	maxPixels   = 1 << 26 // in a picture that is decoded
)

// pictures returns those that the dataset has of some stimuli, as PNG files. The part tells of any that cannot be read.
func (s *study) pictures(ctx context.Context, p *Part, stimuli []string) map[string][]byte {
	type picture struct {
		Stimulus string
		Image    []byte
	}
	var rows []picture
	found, failure := s.hasTable(ctx, "images")
	if found {
		rows, failure = query[picture](ctx, s.conn, "SELECT DISTINCT ON (1) stimulus::text, image FROM "+pgx.Identifier{s.Dataset, "images"}.Sanitize()+
			" WHERE stimulus::text = ANY ($1::text[]) AND image IS NOT NULL", stimuli)
	}
	pictures := map[string][]byte{}
	for _, row := range rows {
		var err error
		if pictures[row.Stimulus], err = thumbnail(row.Image); err != nil {
			failure = fmt.Errorf("stimulus %q: %w", row.Stimulus, err)
		}
	}
	if failure != nil {
		p.lacks("pictures", failure)
	}
	return pictures
}

func thumbnail(file []byte) ([]byte, error) {
	size, err := png.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if size.Width*size.Height > maxPixels {
		return nil, fmt.Errorf("%d × %d pixels are too many", size.Width, size.Height)
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if longer := max(size.Width, size.Height); longer > pictureSide {
		small := image.NewNRGBA(image.Rect(0, 0, max(1, size.Width*pictureSide/longer), max(1, size.Height*pictureSide/longer)))
		draw.BiLinear.Scale(small, small.Bounds(), picture, picture.Bounds(), draw.Src, nil)
		picture = small
	}
	var encoded bytes.Buffer
	err = png.Encode(&encoded, picture)
	return encoded.Bytes(), err
}
