package loaders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/network"
	"catdb/loaders/source"
	"catdb/schema"
)

// embedder is one pass of pictures through a network.
type embedder struct {
	*embedPlan
	session *network.Session
	found   *pictures
	resized atomic.Int64
	// choices holds each picture's highest output.
	choices []int32
}

// Store runs the network, and puts all its tables in a dataset, or none of them.
func (e Embedding) Store(ctx context.Context, conn *pgx.Conn, dataset string, mode Mode) (summaries []Summary, err error) {
	d, plan, err := e.plan(ctx, conn, dataset, mode)
	if err != nil {
		return nil, err
	}
	r := &embedder{embedPlan: plan}
	if r.session, err = plan.network.Start(plan.crop.Size, plan.layerNames()); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	if err := r.run(ctx); err != nil {
		return nil, err
	}
	if err := pgx.BeginFunc(ctx, conn, func(pgx.Tx) error { return r.store(ctx, d, mode) }); err != nil {
		return nil, err
	}
	return each(r.tables, func(t *layerTable) Summary { return t.summary }), nil
}

func (e Embedding) plan(ctx context.Context, conn *pgx.Conn, name string, mode Mode) (d *dataset, p *embedPlan, err error) {
	if err := schema.CheckDatasetName(name); err != nil {
		return nil, nil, err
	}
	if p, err = e.open(); err != nil {
		return nil, nil, err
	}
	if d, err = survey(ctx, conn, name); err != nil {
		return nil, nil, err
	}
	if err := p.planTables(d); err != nil {
		return nil, nil, err
	}
	for _, table := range p.tables {
		if taken, ok := errors.AsType[*pgerr.Error](d.checkFree(table.tableName(), mode)); ok {
			return nil, nil, taken.WithHint("Give --replace, or another name with --as.")
		}
	}
	return d, p, nil
}

// position is that of a layer among the session's.
func (r *embedder) position(layer string) int {
	return slices.IndexFunc(r.session.Layers, func(l network.Layer) bool { return l.Name == layer })
}

func (r *embedder) prepare(ctx context.Context) error {
	found, err := findPictures(ctx, Request{Files: r.Files, IDs: r.IDs, Options: source.Options{Array: r.Array}})
	if err != nil {
		return err
	}
	r.found, r.choices = found, make([]int32, found.Len)
	for _, table := range r.tables {
		if err := table.settle(r.session.Layers[r.position(table.layer.Name)].Shape, r.Pool, found.Len); err != nil {
			return err
		}
		if table.rows, err = os.CreateTemp("", "catdb-embed-"); err != nil {
			return err
		}
	}
	if first := r.tables[0].layer; r.Pool > 0 && !slices.ContainsFunc(r.tables, func(t *layerTable) bool { return t.pool > 0 }) {
		return pgerr.Invalid("--pool needs a map of channels, rows and columns, and the layer %q has shape %s", first.Name, first.Shape).
			WithHint("Choose a map with --layer. --list-layers shows the shapes.")
	}
	return nil
}

func (r *embedder) run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	batch, all := r.session.Batch, r.found.Len
	err := parallel.Ordered(ctx, (all+batch-1)/batch, func(i int) (merge func(), err error) {
		end := min((i+1)*batch, all)
		rows, err := r.batch(i*batch, end)
		return func() {
			for at, table := range r.tables {
				if _, err := table.rows.Write(rows[at]); err != nil {
					fail(err)
				}
			}
			r.Progress(end, all)
		}, err
	})
	return cmp.Or(context.Cause(ctx), err)
}

// batch returns each table's rows for some pictures.
func (r *embedder) batch(first, end int) (rows [][]byte, err error) {
	inputs := make([][]float32, end-first)
	for i := range inputs {
		if inputs[i], err = r.input(first + i); err != nil {
			return nil, err
		}
	}
	values, err := r.session.Run(inputs)
	if err != nil {
		return nil, err
	}
	rows = make([][]byte, len(r.tables))
	for at, table := range r.tables {
		if rows[at], err = table.encode(r.found.ids[first:end], values[r.position(table.layer.Name)]); err != nil {
			return nil, err
		}
	}
	if at := r.position(r.logits); at >= 0 {
		for i, scores := range slices.Collect(slices.Chunk(values[at], len(values[at])/len(inputs))) {
			r.choices[first+i] = int32(slices.Index(scores, slices.Max(scores)))
		}
	}
	return rows, nil
}

func (r *embedder) input(picture int) ([]float32, error) {
	channels := r.network.Channels
	pixels, untouched, err := r.found.Cropped(picture, r.crop, channels)
	if err != nil {
		return nil, err
	}
	if !untouched {
		r.resized.Add(1)
	}
	for c := range channels {
		mean, std := float32(r.Mean[c]), float32(r.Std[c])
		for i := c; i < len(pixels); i += channels {
			pixels[i] = (pixels[i] - mean) / std
		}
	}
	return pixels, nil
}

// method says what was done to the pictures.
func (r *embedder) method() []string {
	sizes := fmt.Sprintf("left the pictures at %s", r.crop.Size)
	if resized := int(r.resized.Load()); resized > 0 {
		sizes = fmt.Sprintf("resized %s %s", counted(resized, "picture"), r.cropping())
	}
	method := []string{sizes, r.preparation()}
	if r.found.Channels > r.network.Channels {
		method = append(method, "made the pictures grey, as the network takes one channel")
	}
	return method
}

func (r *embedder) store(ctx context.Context, d *dataset, mode Mode) error {
	first := r.tables[0]
	first.input = &input{numbered: r.found.numbered}
	first.summary.Notes = slices.Concat(r.found.Notes, r.found.respelt, r.method())
	if r.logits == "" && len(r.Layers) == 0 {
		first.note("the network ends in no classifier, so these are its outputs; if they score classes, name those with --columns")
	} else if r.logits != "" {
		accuracy, err := r.accuracy(ctx, d)
		if err != nil {
			return err
		}
		first.summary.Notes = append(first.summary.Notes, accuracy...)
	}
	if err := d.create(ctx); err != nil {
		return err
	}
	for _, table := range r.tables {
		comment := slices.Concat([]string{"from " + filepath.Base(r.Network)}, table.summary.Facts, r.method())
		if err := table.store(ctx, mode, strings.Join(comment, "; ")); err != nil {
			return err
		}
	}
	return first.compareRows(ctx)
}

func (r *embedder) close() error {
	err := r.session.Close()
	for _, table := range r.tables {
		err = errors.Join(err, table.removeRows())
	}
	if r.found != nil {
		err = errors.Join(err, r.found.close())
	}
	return err
}
