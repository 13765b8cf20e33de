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
	maxMisfits  = 12
	pictureSide = 128     // pixels
	maxPixels   = 1 << 26 // in a picture that is decoded
)

type misfit struct {
	Group, Study, Stimulus, Response      string
	N                                     int
	Observed, Predicted, Deviance, PValue number
	Rejected, All                         int
}

func (s *study) misfits(ctx context.Context, p *Part) error {
	f := s.best()
	rows, err := query[misfit](ctx, s.conn, `
		SELECT concat_ws(', ', CASE WHEN $2 THEN grp END, nullif(matched, grp)), coalesce(array_to_string(study, ' '), ''), stimulus, response, n,
			observed, predicted, deviance, p_value, count(*) FILTER (WHERE p_value <= 0.05) OVER (), count(*) OVER ()
		FROM misfits($1, level => 1) ORDER BY deviance DESC, 1, 2, 3 LIMIT $3`, f.Name, f.GroupBy != "", maxMisfits)
	if err != nil || len(rows) == 0 {
		return err
	}
	item, items := "Stimulus", "stimuli"
	if f.recognition {
		item, items = "Probe", "lists"
	}
	p.say("The %d %s with the greatest deviance under %s, each with the response that deviates most.", len(rows), items, f.Name)
	p.say("Of all %s, %s reject the model at a corrected p of 0.05.", whole(rows[0].All), whole(rows[0].Rejected))
	p.say("The predictions are fitted to these same answers.")
	table := Table{Columns: columns(4, "Group", "Studied", item, "Response", "Answers", "Observed", "Predicted", "Deviance", "p")}
	for _, m := range rows {
		table.add(m.Group, clip(m.Study, 120), m.Stimulus, m.Response, whole(m.N), m.Observed.decimals(3), m.Predicted.decimals(3), m.Deviance.decimals(1), pValue(m.PValue))
	}
	if err := s.addPictures(ctx, table.Rows, rows); err != nil {
		p.lacks("pictures", err)
	}
	p.Tables = []Table{table.withoutBlanks()}
	return nil
}

// addPictures adds those that it can, and returns the last failure.
func (s *study) addPictures(ctx context.Context, rows []Row, misfits []misfit) error {
	if found, err := s.hasTable(ctx, "images"); !found {
		return err
	}
	stimuli := make([]string, len(misfits))
	for i, m := range misfits {
		stimuli[i] = m.Stimulus
	}
	pictures, failure := query[struct {
		Stimulus string
		Image    []byte
	}](ctx, s.conn, "SELECT DISTINCT ON (1) stimulus::text, image FROM "+pgx.Identifier{s.Dataset, "images"}.Sanitize()+
		" WHERE stimulus::text = ANY ($1::text[]) AND image IS NOT NULL", stimuli)
	for _, picture := range pictures {
		small, err := thumbnail(picture.Image)
		if err != nil {
			failure = fmt.Errorf("stimulus %q: %w", picture.Stimulus, err)
		}
		for i, stimulus := range stimuli {
			if stimulus == picture.Stimulus {
				rows[i].Picture = small
			}
		}
	}
	return failure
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
