package loaders

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"catdb/engine"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/loaders/images"
	"catdb/schema"
)

// Images is the kind for pictures, which become three tables, and labels if they lie in a folder for each category.
const Images = "images"

// A batch of images is decoded and then sent, which bounds the memory of a load.
const batchImages, batchValues = 2048, 8_000_000

// imageTable is one of the tables that pictures become.
type imageTable struct {
	*staged
	// cell returns an image's value in the binary form of COPY.
	cell func(images.Image) []byte
}

func (d *dataset) stimulusTable(prefix, name, kind string, column engine.Column) *staged {
	if prefix != "" {
		name = prefix + "_" + name
	}
	table := d.newTable(&workspace{Request: Request{Kind: kind, As: name}})
	table.columns = []engine.Column{{Name: schema.Stimulus, Type: engine.Varchar.Type()}, column}
	return table
}

func (d *dataset) imageTables(prefix string) []imageTable {
	table := func(name, kind string, column engine.Column, cell func(images.Image) []byte) imageTable {
		return imageTable{d.stimulusTable(prefix, name, kind, column), cell}
	}
	features := engine.Column{Name: schema.FeatureArray, Type: engine.ListOf(engine.Real.Type())}
	return []imageTable{
		table(Images, Table, engine.Column{Name: "image", Type: engine.Blob.Type()}, func(i images.Image) []byte { return i.PNG }),
		table("pixels", schema.Features, features, func(i images.Image) []byte { return binaryReals(i.Pixels) }),
		table("hog", schema.Features, features, func(i images.Image) []byte { return binaryReals(i.HOG) }),
	}
}

func picturesToLoad(ctx context.Context, request Request) (*pictures, error) {
	others := request
	others.Kind, others.Files, others.As, others.IDs, others.Size, others.Array = "", nil, "", "", "", ""
	if !reflect.DeepEqual(others, Request{}) {
		return nil, pgerr.Invalid("images take only --as, --size, --ids, --array, --replace and --append")
	}
	size, err := images.ParseSize(request.Size)
	if err != nil {
		return nil, err
	}
	found, err := findPictures(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := found.Settle(size); err != nil {
		return nil, errors.Join(err, found.close())
	}
	return found, nil
}

func (d *dataset) loadImages(ctx context.Context, request Request, mode Mode) (summaries []Summary, err error) {
	tables := d.imageTables(request.As)
	for _, table := range tables {
		if err := d.checkFree(table.tableName(), mode); err != nil {
			return nil, err
		}
	}
	found, err := picturesToLoad(ctx, request)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, found.close()) }()
	labels := d.stimulusTable(request.As, schema.Labels, schema.Labels, engine.Column{Name: schema.Category, Type: engine.Varchar.Type()})
	if err := d.checkFree(labels.tableName(), mode); err != nil && found.categories != nil {
		return nil, err
	}
	thumbnails, pixels, hog := tables[0], tables[1], tables[2]
	thumbnails.input, thumbnails.summary.Notes = &input{numbered: found.numbered}, append(found.Notes, found.respelt...)
	pixels.state(fmt.Sprintf("%s (%s)", counted(found.PixelLength(), "dimension"), found.Shape()))
	hog.state(counted(found.HOGLength(), "dimension"))
	err = pgx.BeginFunc(ctx, d.conn, func(pgx.Tx) error {
		if err := d.create(ctx); err != nil {
			return err
		}
		for _, table := range tables {
			table.summary.Rows, table.summary.Stimuli = found.Len, found.Len
			if err := d.defineImages(ctx, table, found, mode); err != nil {
				return err
			}
		}
		if err := d.copyImages(ctx, tables, found); err != nil {
			return err
		}
		if found.categories != nil {
			return d.storeLabels(ctx, labels, found, mode)
		}
		return thumbnails.compareRows(ctx)
	})
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		summaries = append(summaries, table.summary)
	}
	if found.categories != nil {
		summaries = append(summaries, labels.summary)
	}
	return summaries, nil
}

func (d *dataset) storeLabels(ctx context.Context, labels *staged, found *pictures, mode Mode) error {
	labels.summary.Rows, labels.summary.Stimuli = found.Len, found.Len
	labels.stateCategories(slices.Compact(slices.Clone(found.categories)))
	if err := d.define(ctx, labels, mode); err != nil {
		return err
	}
	_, err := d.conn.Exec(ctx, "INSERT INTO "+d.ident(labels.tableName())+" (stimulus, category) SELECT unnest($1::text[]), unnest($2::text[])", found.ids, found.categories)
	return err
}

// defineImages keeps the images' shape as the table's comment, so that an append can be held to it.
func (d *dataset) defineImages(ctx context.Context, table imageTable, found *pictures, mode Mode) error {
	ident, comment := d.ident(table.tableName()), "from "+found.Shape()+" images"
	if mode != Append || d.tables[table.tableName()] == nil {
		if err := d.define(ctx, table.staged, mode); err != nil {
			return err
		}
		_, err := d.conn.Exec(ctx, "COMMENT ON TABLE "+ident+" IS "+engine.Literal(comment))
		return err
	}
	var earlier string
	var repeated []string
	query := "SELECT coalesce(obj_description($1::text::regclass, 'pg_class'), ''), ARRAY(SELECT stimulus::text FROM " + ident + " WHERE stimulus::text = ANY($2::text[]))"
	if err := d.conn.QueryRow(ctx, query, ident, found.ids).Scan(&earlier, &repeated); err != nil {
		return err
	}
	if earlier != comment {
		return pgerr.Invalid("cannot append %s images to %s, whose comment is %q", found.Shape(), table.summary.Table, earlier).
			WithHint("Give the same --size, or load all the images again with --replace.")
	}
	if len(repeated) > 0 {
		return pgerr.Invalid("cannot append: %s already has the stimuli %s", table.summary.Table, phrase.First(repeated, maxNamed))
	}
	return d.define(ctx, table.staged, mode)
}

func (d *dataset) copyImages(ctx context.Context, tables []imageTable, found *pictures) error {
	batch := make([]images.Image, min(batchImages, batchValues/found.PixelLength()))
	for first := 0; first < found.Len; first += len(batch) {
		batch = batch[:min(len(batch), found.Len-first)]
		err := parallel.For(ctx, len(batch), func(i int) (err error) {
			batch[i], err = found.Image(first + i)
			return err
		})
		if err != nil {
			return err
		}
		for _, table := range tables {
			statement := fmt.Sprintf("COPY %s (stimulus, %s) FROM STDIN (FORMAT binary)", d.ident(table.tableName()), table.columns[1].Name)
			if _, err := d.conn.PgConn().CopyFrom(ctx, table.binaryRows(found.ids[first:], batch), statement); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t imageTable) binaryRows(ids []string, batch []images.Image) io.Reader {
	rows := []byte(copyHeader)
	for i, image := range batch {
		rows = appendRow(rows, []byte(ids[i]), t.cell(image))
		if i == 0 {
			rows = slices.Grow(rows, len(rows)*len(batch))
		}
	}
	return bytes.NewReader(append(rows, copyTrailer...))
}
