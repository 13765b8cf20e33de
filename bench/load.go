package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"catdb/engine"
)

func init() { suites["load"] = loadSuite }

// loadCase is simulated data, as a query, with the kind to load it as.
type loadCase struct{ name, kind, query string }

func loadCases() []loadCase {
	dimensions := make([]string, 64)
	for k := range dimensions {
		dimensions[k] = fmt.Sprintf("round(random(), 6) AS x%d", k)
	}
	return []loadCase{
		{"5 million judgments", "judgments", `SELECT i // 2000 AS participant, i % 2000 AS trial, 'image' || hash(i) % 100000 AS stimulus,
			'category' || hash(i, 1) % 10 AS response, round(0.3 + random(), 4) AS rt FROM range(5000000) rows(i)`},
		{"200,000 stimuli × 64 dimensions", "features", "SELECT 'image' || i AS stimulus, " + strings.Join(dimensions, ", ") + " FROM range(200000) rows(i)"},
	}
}

// loadSuite times the whole command, beside DuckDB making a table of the same file in a new database.
func loadSuite(b *bench) {
	s := b.serve()
	for _, c := range loadCases() {
		for _, format := range []string{"csv", "parquet"} {
			work := fmt.Sprintf("load %s, %s", c.name, format)
			if !b.wants(work) {
				continue
			}
			file := filepath.Join(b.scratch(), "data."+format)
			b.inDuckDB("", "COPY ("+c.query+") TO "+engine.Literal(file))
			newFile := func() string { return filepath.Join(b.scratch(), "new.duckdb") }
			alone := medianTime(3, func() { b.inDuckDB(newFile(), "CREATE TABLE t AS FROM "+engine.Literal(file)) })
			b.atMost(work+", no server", medianTime(3, func() { b.command(b.binary, "load", "d", c.kind, file, "--db", newFile()) }), alone, 2, "")
			b.atMost(work+", to a server", median(3, func() time.Duration {
				defer s.exec("DROP SCHEMA d CASCADE")
				return timeOf(func() { s.catdb("load", "d", c.kind, file) })
			}), alone, 2, "")
		}
	}
}

func (b *bench) inDuckDB(path, sql string) {
	db := must(engine.Open(engine.Config{Path: path}))
	conn := must(db.Connect())
	check(conn.Script(b.ctx, sql))
	conn.Close()
	check(db.Close())
}
