package loaders

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/network"
	"catdb/schema"
)

// maxLayerValues bounds one layer's table, at four bytes each.
const maxLayerValues = 500_000_000

// layerSpec says what to store of a layer.
type layerSpec struct {
	table string
	layer network.Layer
	// classes names a column for each value. With none, the values are one array.
	classes []string
	pool    int // 0 unless the layer is a map to average
}

func (s layerSpec) dimensions() int {
	if s.pool > 0 {
		return s.layer.Pooled(s.pool).Len()
	}
	return s.layer.Shape.Len()
}

// String is such as "64 dimensions (layer flat)".
func (s layerSpec) String() string {
	origin := "layer " + s.layer.Name
	if len(s.layer.Shape) > 1 {
		origin += ", " + s.layer.Shape.String()
	}
	if s.pool > 0 {
		origin += " averaged to " + s.layer.Pooled(s.pool).String()
	}
	return fmt.Sprintf("%s (%s)", counted(s.dimensions(), "dimension"), origin)
}

// layerTable is the table of one layer. Its rows wait in a file, so that the transaction is short.
type layerTable struct {
	*staged
	layerSpec
	rows *os.File
}

func (d *dataset) layerTable(spec layerSpec, pictures int) (t *layerTable, err error) {
	if pictures*spec.dimensions() > maxLayerValues {
		return nil, pgerr.Invalid("%s with %s have more than the limit of %d million values", counted(pictures, "picture"), spec, maxLayerValues/1_000_000).
			WithHint("Average a map down with --pool.")
	}
	features := engine.Column{Name: schema.FeatureArray, Type: engine.ListOf(engine.Real.Type())}
	t = &layerTable{staged: d.stimulusTable("", spec.table, schema.Features, features), layerSpec: spec}
	if len(spec.classes) > 0 {
		t.columns = append(t.columns[:1], each(spec.classes, func(class string) engine.Column { return engine.Column{Name: class, Type: engine.Real.Type()} })...)
	}
	t.summary.Rows, t.summary.Stimuli = pictures, pictures
	t.state(spec.String())
	t.rows, err = os.CreateTemp("", "catdb-embed-")
	return t, err
}

// encode returns some pictures' rows, for COPY.
func (t *layerTable) encode(ids []string, values []float32) (rows []byte, err error) {
	length := t.layer.Shape.Len()
	for i, id := range ids {
		own := values[i*length:][:length]
		if at := slices.IndexFunc(own, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }); at >= 0 {
			return nil, pgerr.Invalid("the layer %q gives %g for the stimulus %q", t.layer.Name, own[at], id).WithHint("Check --mean and --std, and the network's weights.")
		}
		if t.pool > 0 {
			own = t.layer.Pool(own, t.pool)
		}
		if len(t.classes) > 0 {
			rows = appendRow(rows, append([][]byte{[]byte(id)}, each(own, binaryReal)...)...)
		} else {
			rows = appendRow(rows, []byte(id), binaryReals(own))
		}
	}
	return rows, nil
}

func (t *layerTable) store(ctx context.Context, mode Mode, comment string) error {
	d := t.target
	if err := d.define(ctx, t.staged, mode); err != nil {
		return err
	}
	if _, err := t.rows.Seek(0, io.SeekStart); err != nil {
		return err
	}
	ident := d.ident(t.tableName())
	rows := io.MultiReader(strings.NewReader(copyHeader), t.rows, strings.NewReader(copyTrailer))
	if _, err := d.conn.PgConn().CopyFrom(ctx, rows, "COPY "+ident+" FROM STDIN (FORMAT binary)"); err != nil {
		return err
	}
	_, err := d.conn.Exec(ctx, "COMMENT ON TABLE "+ident+" IS "+engine.Literal(comment))
	return err
}

func (t *layerTable) removeRows() error {
	return errors.Join(t.rows.Close(), os.Remove(t.rows.Name()))
}
