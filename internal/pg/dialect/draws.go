package dialect

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// draws are the random values in the keys of a query's windows. DuckDB refuses
// them there, so they are drawn beforehand, in a last FROM item.
type draws struct {
	alias   string
	columns []string
	keys    map[string]expr // by their SQL before the draws were taken out
	active  bool            // a key is being translated
}

var drawingFunctions = wordSet("random gen_random_uuid")

// windowKey translates an expression of a window's PARTITION BY or ORDER BY.
func (t *translator) windowKey(node *pg.Node) expr {
	e := t.withoutDraws(node)
	e.sql = steady(e.sql)
	return e
}

// withoutDraws translates a key. Equal keys share their draws, as in PostgreSQL.
func (t *translator) withoutDraws(node *pg.Node) expr {
	e, d := t.value(node), &t.scope.draws
	if !mayBeVolatile(e.sql) {
		return e
	}
	if d.keys == nil {
		d.alias, d.keys = t.scope.alias("draws"), map[string]expr{}
	}
	if _, known := d.keys[e.sql]; !known {
		d.active = true
		d.keys[e.sql] = t.value(node)
		d.active = false
	}
	return d.keys[e.sql]
}

// drawn returns a column in place of a call that draws a value in a window's key.
func (s *scope) drawn(name string, call expr) expr {
	d := &s.draws
	if !d.active || !drawingFunctions[name] {
		return call
	}
	column := fmt.Sprint("draw", len(d.columns))
	d.columns = append(d.columns, call.sql+" AS "+column)
	if call.sql = d.alias + "." + column; s.grouped {
		call.sql = "any_value(" + call.sql + ")"
	}
	return call
}

// drawnItem returns the FROM item of the draws, if there are any. It is drawn anew for each row because it names a column.
func (s *scope) drawnItem() []string {
	if s.draws.columns == nil {
		return nil
	}
	list := s.draws.columns
	if len(s.columns) > 0 {
		list = append(list, s.columns[0].sql+" AS own")
	}
	if s.outerColumn != "" {
		list = append(list, s.outerColumn+" AS outside")
	}
	return []string{"LATERAL (SELECT " + commas(list) + ") AS " + s.draws.alias}
}
