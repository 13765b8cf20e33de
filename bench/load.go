package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
			b.timeLoads(s, work, c.kind, file)
		}
	}
}

// timeLoads takes turns between the three ways, so that a busy moment slows them alike.
func (b *bench) timeLoads(s *served, work, kind, file string) {
	const rounds = 3
	var alone, unserved, served []time.Duration
	for range rounds {
		folder := b.scratch()
		alone = append(alone, timeOf(func() {
			b.inDuckDB(filepath.Join(folder, "alone.duckdb"), "CREATE TABLE t AS FROM "+engine.Literal(file))
		}))
		unserved = append(unserved, timeOf(func() { b.command(b.binary, "load", "d", kind, file, "--db", filepath.Join(folder, "new.duckdb")) }))
		served = append(served, timeOf(func() { s.catdb("load", "d", kind, file) }))
		s.exec("DROP SCHEMA d CASCADE")
		check(os.RemoveAll(folder))
	}
	middle := func(times []time.Duration) time.Duration { return slices.Sorted(slices.Values(times))[rounds/2] }
	b.atMost(work+", no server", middle(unserved), middle(alone), 2, "")
	b.atMost(work+", to a server", middle(served), middle(alone), 2, "")
}

func (b *bench) inDuckDB(path, sql string) {
	db := must(engine.Open(engine.Config{Path: path}))
	conn := must(db.Connect())
	check(conn.Script(b.ctx, sql))
	conn.Close()
	check(db.Close())
}
