package main

import (
	"fmt"
	"math"
	"time"

	"catdb/engine"
	"catdb/sqlfuncs/scalar"
)

func init() { suites["scalar"] = scalarSuite }

// formula is one computation, by a scalar function and by DuckDB's list functions.
type formula struct{ work, ours, theirs string }

const (
	attention   = "[0.1, 0.2, 0.3, 0.4]::DOUBLE[]"
	twoMeans    = "[[0.2, 0.3, 0.2, 0.4], [0.7, 0.6, 0.8, 0.5]]::DOUBLE[][]"
	firstFive   = "[1, 1, 1, 0], [1, 0, 1, 0], [1, 0, 1, 1], [1, 1, 0, 1], [0, 1, 1, 1]"
	otherFour   = "[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]"
	fiveAndFour = "[" + firstFive + ", " + otherFour + "]::DOUBLE[][], [1, 1, 1, 1, 1, 2, 2, 2, 2]::DOUBLE[]"
)

// listSimilarity is DuckDB's similarity of column a to x, under attention.
func listSimilarity(x, attention string) string {
	return fmt.Sprintf("exp(-c * sqrt(list_dot_product(%s, list_transform(a, lambda v, k: (v - %s[k]) * (v - %[2]s[k])))))", attention, x)
}

// listLoglik is DuckDB's log likelihood, given each of two categories' support.
func listLoglik(first, second string) string {
	return fmt.Sprintf("SELECT sum(n[1] * ln(s / (s + t)) + n[2] * ln(t / (s + t))) FROM (SELECT n, %s AS s, %s AS t FROM narrow)", first, second)
}

func formulas() []formula {
	summed := func(members string) string {
		return fmt.Sprintf("list_sum(list_transform([%s]::DOUBLE[][], lambda x: %s))", members, listSimilarity("x", attention))
	}
	over := func(table, expression string) string { return "SELECT sum(" + expression + ") FROM " + table }
	return []formula{
		{"`similarity`, 4 dimensions", over("narrow", "similarity(a, b, c, "+attention+")"), over("narrow", listSimilarity("b", attention))},
		{"`similarity`, 32 dimensions", over("wide", "similarity(a, b, c, w)"), over("wide", listSimilarity("b", "w"))},
		{
			"`prototype_loglik`, 2 categories", over("narrow", "prototype_loglik(a, "+twoMeans+", n, c, "+attention+")"),
			listLoglik(listSimilarity("("+twoMeans+")[1]", attention), listSimilarity("("+twoMeans+")[2]", attention)),
		},
		{
			"`exemplar_loglik`, 9 exemplars", over("narrow", "exemplar_loglik(a, "+fiveAndFour+", n, c, "+attention+")"),
			listLoglik(summed(firstFive), summed(otherFour)),
		},
		{
			"`choice_probabilities`, 10 categories", over("narrow", "choice_probabilities(p, c)[1]"),
			"SELECT sum(list_transform(q, lambda v: v / total)[1]) FROM (SELECT list_transform(p, lambda v: v ^ c) AS q, list_sum(q) AS total FROM narrow)",
		},
		{
			"`choice_entropy`, 10 categories", over("narrow", "choice_entropy(p)"),
			over("narrow", "ln(list_sum(p)) - list_dot_product(p, list_transform(p, lambda v: ln(v))) / list_sum(p)"),
		},
	}
}

// scalarSuite runs both sides in one embedded DuckDB, as PostgreSQL's grammar has no lambdas.
func scalarSuite(b *bench) {
	var config engine.Config
	for _, function := range scalar.Functions() {
		config.Scalars = append(config.Scalars, function.Scalar)
	}
	db := must(engine.Open(config))
	b.atEnd(func() { _ = db.Close() })
	conn := must(db.Connect())
	b.atEnd(conn.Close)
	run := func(sql string) (took time.Duration, total float64) {
		took = medianTime(5, func() {
			check(must(conn.Query(b.ctx, sql)).Each(b.ctx, func(c *engine.Chunk) error {
				total = c.Vector(0).Float(0)
				return nil
			}))
		})
		return took, total
	}
	randoms := func(n int) string { return fmt.Sprintf("list_transform(range(%d), lambda k: random() + 0 * i)", n) }
	create := func(table, columns string, dimensions int) {
		must(conn.Exec(b.ctx, fmt.Sprintf("CREATE TABLE %s AS SELECT %s AS a, %[2]s AS b, 1 + random() AS c, %s FROM range(1000000) rows(i)",
			table, randoms(dimensions), columns)))
	}
	create("narrow", randoms(10)+" AS p, [i % 7, i % 5]::DOUBLE[] AS n", 4)
	create("wide", "repeat([1 / 32], 32) AS w", 32)
	for _, f := range formulas() {
		if work := f.work + ", a million rows"; b.wants(work) {
			ours, got := run(f.ours)
			theirs, want := run(f.theirs)
			if math.Abs(got-want) > 1e-9*math.Abs(want) {
				check(fmt.Errorf("%s: the sum is %v, and %v by list functions", f.work, got, want))
			}
			b.faster(work, ours, theirs, 2, "")
		}
	}
	if work := "`nemo_p_yes`, lists of 2 at 256 draws, a million rows"; b.wants(work) {
		took, _ := run("SELECT sum(nemo_p_yes([a, b], a, [0.1, 0.1, 0.2, 0.2], [], [1, 0.7], -0.5, c, 1.2, 0.8, 256)) FROM narrow")
		b.record(work, took, "")
	}
}
