package loaders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"catdb/engine"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/network"
	"catdb/loaders/source"
	"catdb/schema"
)

// Embedder is a network that is ready to run.
type Embedder struct {
	*embedPlan
	session *network.Session
}

// Start checks the flags against the network, and loads it.
func (e Embedding) Start() (*Embedder, error) {
	plan, err := e.open()
	if err != nil {
		return nil, err
	}
	if err := plan.planTables(); err != nil {
		return nil, err
	}
	ready := &Embedder{embedPlan: plan}
	if ready.session, err = plan.network.Start(plan.crop.Size, plan.layerNames()); err != nil {
		return nil, err
	}
	if err := ready.takeShapes(); err != nil {
		return nil, errors.Join(err, ready.Close())
	}
	return ready, nil
}

// position is that of a layer among the session's.
func (e *Embedder) position(layer string) int {
	return slices.IndexFunc(e.session.Layers, func(l network.Layer) bool { return l.Name == layer })
}

func (e *Embedder) takeShapes() error {
	pooled := false
	for i := range e.wanted {
		spec := &e.wanted[i]
		spec.layer = e.session.Layers[e.position(spec.layer.Name)]
		if spec.layer.Shape.IsMap() {
			spec.pool, pooled = e.Pool, true
		}
		if len(spec.classes) > 0 && len(spec.classes) != spec.dimensions() {
			return pgerr.Invalid("--columns gives %d names for the network's %s", len(spec.classes), counted(spec.dimensions(), "output"))
		}
	}
	if first := e.wanted[0].layer; e.Pool > 0 && !pooled {
		return pgerr.Invalid("--pool needs a map of channels, rows and columns, and the layer %q has shape %s", first.Name, first.Shape).
			WithHint("Choose a map with --layer. --list-layers shows the shapes.")
	}
	return nil
}

// MemoryLimit is for a database that does nothing else meanwhile. It makes DuckDB spill the new rows, which it
// would otherwise hold until the commit. The commit takes a few chunks of rows at once, so very wide rows get the default.
func (e *Embedder) MemoryLimit() string {
	const least, chunks, widest = 100 << 20, 6, 8192
	dimensions := 0
	for _, spec := range e.wanted {
		dimensions += spec.dimensions()
	}
	if dimensions > widest {
		return ""
	}
	return fmt.Sprintf("%dB", least+chunks*engine.ChunkRows*4*dimensions)
}

// Close frees the network.
func (e *Embedder) Close() error { return e.session.Close() }

// embedPass is one pass of the pictures through the network.
type embedPass struct {
	*Embedder
	found   *pictures
	tables  []*layerTable
	resized atomic.Int64
	// choices holds each picture's highest output.
	choices []int32
}

// Store runs the network, and puts all its tables in a dataset, or none of them.
func (e *Embedder) Store(ctx context.Context, conn *pgx.Conn, dataset string, mode Mode) (summaries []Summary, err error) {
	d, err := e.survey(ctx, conn, dataset, mode)
	if err != nil {
		return nil, err
	}
	found, err := findPictures(ctx, Request{Files: e.Files, IDs: e.IDs, Options: source.Options{Array: e.Array}})
	if err != nil {
		return nil, err
	}
	r := &embedPass{Embedder: e, found: found, choices: make([]int32, found.Len)}
	defer func() { err = errors.Join(err, r.close()) }()
	for _, spec := range e.wanted {
		table, err := d.layerTable(spec, found.Len)
		if err != nil {
			return nil, err
		}
		r.tables = append(r.tables, table)
	}
	if err := r.run(ctx); err != nil {
		return nil, err
	}
	if err := pgx.BeginFunc(ctx, conn, func(pgx.Tx) error { return r.store(ctx, d, mode) }); err != nil {
		return nil, err
	}
	return each(r.tables, func(t *layerTable) Summary { return t.summary }), nil
}

func (e *Embedder) survey(ctx context.Context, conn *pgx.Conn, name string, mode Mode) (*dataset, error) {
	if err := schema.CheckDatasetName(name); err != nil {
		return nil, err
	}
	d, err := survey(ctx, conn, name)
	if err != nil {
		return nil, err
	}
	for _, spec := range e.wanted {
		if taken, ok := errors.AsType[*pgerr.Error](d.checkFree(spec.table, mode)); ok {
			return nil, taken.WithHint("Give --replace, or another name with --as.")
		}
	}
	return d, nil
}

func (r *embedPass) run(ctx context.Context) error {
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
func (r *embedPass) batch(first, end int) (rows [][]byte, err error) {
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

func (r *embedPass) input(picture int) ([]float32, error) {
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
func (r *embedPass) method() []string {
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

func (r *embedPass) store(ctx context.Context, d *dataset, mode Mode) error {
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

func (r *embedPass) close() error {
	return errors.Join(append(each(r.tables, (*layerTable).removeRows), r.found.close())...)
}
