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

// layerTable is the table of one layer. Its rows wait in a file, so that the transaction is short.
type layerTable struct {
	*staged
	layer network.Layer
	// classes names a column for each value. With none, the values are one array.
	classes []string
	pool    int // 0 unless the layer is a map to average
	rows    *os.File
}

func (d *dataset) layerTable(name, layer string, classes []string) *layerTable {
	features := engine.Column{Name: schema.FeatureArray, Type: engine.ListOf(engine.Real.Type())}
	t := &layerTable{staged: d.stimulusTable("", name, schema.Features, features), layer: network.Layer{Name: layer}, classes: classes}
	if len(classes) > 0 {
		t.columns = append(t.columns[:1], each(classes, func(class string) engine.Column { return engine.Column{Name: class, Type: engine.Real.Type()} })...)
	}
	return t
}

// settle takes the layer's shape, and says what the table will hold.
func (t *layerTable) settle(shape network.Shape, pool, pictures int) error {
	t.layer.Shape = shape
	origin := "layer " + t.layer.Name
	if len(shape) > 1 {
		origin += ", " + shape.String()
	}
	if pool > 0 && shape.IsMap() {
		t.pool, shape = pool, shape.Pooled(pool)
		origin += " averaged to " + shape.String()
	}
	if len(t.classes) > 0 && len(t.classes) != shape.Len() {
		return pgerr.Invalid("--columns gives %d names for the network's %s", len(t.classes), counted(shape.Len(), "output"))
	}
	if pictures*shape.Len() > maxLayerValues {
		return pgerr.Invalid("%s of the layer %q, with %s, have more than the limit of %d million values",
			counted(pictures, "picture"), t.layer.Name, counted(shape.Len(), "dimension"), maxLayerValues/1_000_000).WithHint("Average a map down with --pool.")
	}
	t.summary.Rows, t.summary.Stimuli = pictures, pictures
	t.state(fmt.Sprintf("%s (%s)", counted(shape.Len(), "dimension"), origin))
	return nil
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
			own = t.layer.Shape.Pool(own, t.pool)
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
	if t.rows == nil {
		return nil
	}
	return errors.Join(t.rows.Close(), os.Remove(t.rows.Name()))
}
