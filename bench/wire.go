package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"catdb/engine"
)

func init() { suites["wire"] = wireSuite }

const (
	wireRows    = 5_000_000
	copyWork    = "`COPY FROM STDIN` of 5 million rows"
	lookupRows  = 100_000
	trialsTable = "CREATE TABLE trials (id bigint, participant int, stimulus text, response text, rt float8, correct boolean)"
)

// simulatedTrials returns CSV for trialsTable.
func simulatedTrials(rows int) (csv []byte) {
	random := rand.New(rand.NewPCG(1, 1))
	responses := []string{"airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"}
	for id := range rows {
		csv = fmt.Appendf(csv, "%d,%d,image%d,%s,%.4f,%t\n",
			id, id/200, random.IntN(10_000), responses[random.IntN(len(responses))], 0.3+random.ExpFloat64(), random.IntN(10) > 0)
	}
	return csv
}

func wireSuite(b *bench) {
	s, peer := b.serve(), b.postgres()
	if work := "a prepared one-row lookup, against DuckDB in process"; b.wants(work) {
		b.compareLookups(work, s.client, peer)
	}
	// The rest needs the trials loaded, so the load is timed whenever any of it is wanted.
	load := sync.OnceFunc(func() {
		csv := simulatedTrials(wireRows)
		b.faster(copyWork, s.timeCopy(csv), peer.timeCopy(csv), 1, "")
		// Spares PostgreSQL the work that it would otherwise do in the background and in its first scan.
		peer.exec("VACUUM (FREEZE, ANALYZE) trials")
		peer.exec("CHECKPOINT")
	})
	if b.wants(copyWork) {
		load()
	}

	for _, c := range []struct {
		work string
		goal float64
		run  func(*client)
	}{
		{"streaming 5 million rows as text", 2, func(c *client) { c.stream(0) }},
		{"streaming 5 million rows in binary", 2, func(c *client) { c.stream(1) }},
		{"`COPY TO STDOUT` of 5 million rows", 2, func(c *client) { must(c.conn.PgConn().CopyTo(b.ctx, io.Discard, "COPY trials TO STDOUT CSV")) }},
		{"a `GROUP BY` over 5 million trials", 5, func(c *client) {
			c.exec("SELECT response, count(*), avg(rt), avg(correct::int) FROM trials GROUP BY response")
		}},
		{"the same by participant", 5, func(c *client) {
			c.exec("SELECT participant, count(*), avg(rt), avg(correct::int) FROM trials GROUP BY participant")
		}},
	} {
		if b.wants(c.work) {
			load()
			b.faster(c.work, medianTime(3, func() { c.run(s.client) }), medianTime(3, func() { c.run(peer) }), c.goal, "")
		}
	}
	if work := "growth of the server's memory while streaming"; b.wants(work) {
		load()
		s.exec("SELECT min(id), min(participant), min(stimulus), min(response), min(rt), bool_or(correct) FROM trials") // fills the cache
		check(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.pid), []byte("5"), 0))                                  // resets the peak
		before := s.peakMemory()
		s.stream(0)
		b.memory(work, s.peakMemory()-before, 30)
	}
}

func (c *client) timeCopy(csv []byte) time.Duration {
	return median(3, func() time.Duration {
		c.exec("DROP TABLE IF EXISTS trials; " + trialsTable)
		return timeOf(func() { must(c.conn.PgConn().CopyFrom(c.b.ctx, bytes.NewReader(csv), "COPY trials FROM STDIN CSV")) })
	})
}

// stream reads every trial in one of the protocol's formats.
func (c *client) stream(format int16) {
	result, rows := c.conn.PgConn().ExecParams(c.b.ctx, "SELECT * FROM trials", nil, nil, nil, []int16{format}), 0
	for result.NextRow() {
		rows++
	}
	if must(result.Close()); rows != wireRows {
		check(fmt.Errorf("streamed %d of %d rows", rows, wireRows))
	}
}

func (b *bench) compareLookups(work string, ours, peer *client) {
	const lookup = "SELECT name, score FROM stimuli WHERE id = $1"
	setup := []string{
		"CREATE TABLE stimuli (id int PRIMARY KEY, name text, score float8)",
		fmt.Sprintf("INSERT INTO stimuli SELECT i, 'image' || i, i / 7.0 FROM generate_series(0, %d) AS s(i)", lookupRows),
	}
	overWire := func(c *client) func(int) {
		for _, sql := range setup {
			c.exec(sql)
		}
		return func(id int) { // pgx prepares the statement once
			var name string
			var score float64
			check(c.conn.QueryRow(b.ctx, lookup, id).Scan(&name, &score))
		}
	}
	db := must(engine.Open(engine.Config{Path: filepath.Join(b.scratch(), "bare.duckdb")}))
	defer db.Close()
	conn := must(db.Connect())
	defer conn.Close()
	check(conn.Script(b.ctx, setup...))
	prepared := must(conn.Prepare(b.ctx, lookup))
	defer prepared.Close()
	inProcess := func(id int) {
		rows := must(prepared.Query(b.ctx, engine.CountedValue(engine.Integer, int64(id))))
		check(rows.Each(b.ctx, func(*engine.Chunk) error { return nil }))
	}
	times := timeLookups(overWire(ours), inProcess, overWire(peer))
	b.atMost(work, times[0], times[1], 1.5, "PostgreSQL takes "+spell(times[2]))
}

// timeLookups returns the median of each way. They take turns, so that a busy moment slows all alike.
func timeLookups(ways ...func(id int)) (medians []time.Duration) {
	const turns, perTurn = 15, 200
	random := rand.New(rand.NewPCG(2, 2))
	times := make([][]time.Duration, len(ways))
	for range turns {
		for i, lookup := range ways {
			times[i] = append(times[i], medianTime(perTurn, func() { lookup(random.IntN(lookupRows)) }))
		}
	}
	for _, way := range times {
		slices.Sort(way)
		medians = append(medians, way[turns/2])
	}
	return medians
}
