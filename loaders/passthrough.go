package loaders

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// passThrough stages the user's own Parquet file, if the plan would do no more
// to it than the casts that COPY does. Writing it again takes as long as storing it.
func (s *staged) passThrough(ctx context.Context, p *plan) (done bool, err error) {
	if p.input.parquet == "" || p.Where != "" || len(p.outputs) != len(p.input.fields) {
		return false, nil
	}
	sent := make([]string, len(p.outputs))
	selected, changes := []string{}, []string{"false"}
	for i, o := range p.outputs {
		if len(o.from) != 1 || o.from[0].added {
			return false, nil
		}
		f := o.from[0]
		cast := fmt.Sprintf("CAST(%s AS %s)", f.ident, pgtypes.Of(s.columns[i].Type).DuckDB())
		if o.sql != f.ident && o.sql != cast {
			changes = append(changes, fmt.Sprintf("(%s) IS DISTINCT FROM TRY_%s", o.sql, cast))
		}
		selected = append(selected, cast+" AS "+engine.Ident(o.name))
		sent[slices.Index(p.input.fields, f)] = o.name
	}
	if slices.Contains(sent, "") {
		return false, nil
	}
	s.cells.reset()
	changed, err := s.count(ctx, fmt.Sprintf("SELECT count(*) FILTER (%s) FROM (%s)", strings.Join(changes, " OR "), p.rows))
	if err != nil || changed > 0 || s.cells.rows[noID].Load() > 0 {
		return false, err
	}
	s.path, s.sent = p.input.parquet, sent
	s.rows = fmt.Sprintf("SELECT %s FROM (%s)", commas(selected), p.input.sql)
	s.summary.Rows, err = s.count(ctx, "SELECT count(*)"+s.from())
	return true, err
}
