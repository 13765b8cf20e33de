package store

import (
	"context"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/schema"
)

// runCells bounds the predictions in one row of the table of items. DuckDB's cost is mostly by the row, but with
// the new rows a commit logs the lists of up to 2,048 earlier ones, so longer runs are slower again.
const runCells = 32

// items numbers the items of the groups that were fitted.
func (f *Fit) items() *dataset.Items {
	return dataset.NumberItems(f.Data.Groups, func(group int) bool { return !f.failed(group) })
}

func (f *Fit) itemRows() *engine.Frame {
	items := f.items()
	var firsts []int
	for i, group := range f.Data.Groups {
		for item := 0; item < len(group.Items) && !f.failed(i); item += max(1, runCells/len(group.Outcomes)) {
			firsts = append(firsts, items.Number(i, item))
		}
	}
	firsts = append(firsts, items.Len())
	cells := func(name string, of func(group int) []float64) engine.Series {
		return engine.FixedLists(name, engine.Double, func(run int) []float64 {
			group, item := items.Locate(firsts[run])
			width, values := len(f.Data.Groups[group].Outcomes), of(group)
			if values == nil {
				return nil
			}
			return values[item*width:][:(firsts[run+1]-firsts[run])*width]
		})
	}
	series := []engine.Series{
		text("fit", f.Name),
		engine.Texts("grp", func(run int) string { return items.GroupName(firsts[run]) }),
		engine.Fixed("ordinal", engine.Integer, func(run int) int32 { return int32(firsts[run]) }),
		cells("counts", func(group int) []float64 { return f.Data.Groups[group].Counts }),
		cells("log_p", func(group int) []float64 { return f.Results[group].LogP }),
		cells("heldout_log_p", func(group int) []float64 { return f.Results[group].HeldoutLogP }),
	}
	byItem := append(f.Data.ItemColumns(items), engine.Texts("stimulus", items.Probe))
	if len(f.Data.MatchOn) > 0 {
		byItem = append(byItem, engine.Texts("matched", items.MatchName))
	}
	for _, s := range byItem {
		series = append(series, s.Runs(firsts))
	}
	return engine.NewFrame(len(firsts)-1, series...)
}

// loadPredictions fills in LogP and HeldoutLogP of each result.
func (f *Fit) loadPredictions(ctx context.Context, conn *engine.Conn) error {
	if f.IsTimed() {
		return nil
	}
	items, loaded := f.items(), 0
	err := conn.EachRow(ctx, "SELECT ordinal, len(stimulus), log_p, heldout_log_p FROM "+schema.ItemsTable+current, func(row engine.Row) error {
		c := &cursor{Row: row}
		group, item := items.Locate(int(c.int()))
		loaded += int(c.int())
		for _, all := range []*[]float64{&f.Results[group].LogP, &f.Results[group].HeldoutLogP} {
			if values := list[float64](c); values != nil {
				if *all == nil {
					*all = make([]float64, len(f.Data.Groups[group].Counts))
				}
				copy((*all)[item*len(f.Data.Groups[group].Outcomes):], values)
			}
		}
		return nil
	}, engine.TextValue(f.Name), engine.TextValue(f.fingerprint))
	if err == nil && loaded != items.Len() {
		err = changedMeanwhile(f.Name)
	}
	return err
}
