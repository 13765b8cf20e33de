package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
)

func init() { suites["rivals"] = rivalsSuite }

// rivalsSuite times the random walk, the decision bounds and the models of ratings on real studies.
func rivalsSuite(b *bench) {
	s := b.serve()
	// compare times some work without and with intervals, given the arguments that say which.
	compare := func(work, dataset string, goal float64, runPeer func() peerResult, ours func(arguments string) (time.Duration, float64)) {
		if !b.wants(work) {
			return
		}
		s.catdb("load", dataset, b.data(dataset), "--replace")
		peer, arguments := medianPeer(runPeer), fmt.Sprintf(", dataset => '%s', intervals => ", dataset)
		took, nll := ours(arguments + "false")
		b.againstPeer(work, took, nll, peer, goal)
		took, _ = ours(arguments + "true")
		b.atMost(work+", with intervals", took, peer.time(), 1, "the peer has none")
	}
	fits := func(common string, models ...string) func(string) (time.Duration, float64) {
		return func(arguments string) (took time.Duration, nll float64) {
			for _, model := range models {
				own, ownNLL := s.timeFit(7, "model => "+model+common+arguments)
				took, nll = took+own, nll+ownNLL
			}
			return took, nll
		}
	}
	const byPerson, byBlock = ", group_by => 'participant'", ", group_by => 'participant,structure,block'"
	compare("24 random walks", "garner", 5, func() peerResult { return b.rivalsPeer("garner", "") }, fits(byPerson, "'random_walk'"))
	compare("6 × 485 bounds, in six statements", "ellipses", 2, func() peerResult { return b.rivalsPeer("ellipses", "") }, fits(byBlock,
		"'guessing'", `'guessing', params => '{"bias": "free"}'`, "'rule'", "'conjunctive_rule'", "'linear_bound'", "'quadratic_bound'"))
	compare("5 × 485 bounds and their comparison, by `fit_grid`", "ellipses", 2, func() peerResult { return b.rivalsPeer("ellipses", "biased_guessing") },
		func(arguments string) (took time.Duration, nll float64) {
			const grid = "fit_grid('timed', ARRAY['guessing', 'rule', 'conjunctive_rule', 'linear_bound', 'quadratic_bound']" + byBlock
			took = median(7, func() time.Duration {
				defer s.dropFits()
				return timeOf(func() { nll = s.number("SELECT sum(nll) FROM " + grid + arguments + ") WHERE is_total") })
			})
			return took, nll
		})
	for _, c := range []struct{ model, periods string }{{"unequal_variance", ""}, {"gcm_recognition", `, periods => '{"hue": 360}'`}} {
		compare("70 people's ratings, `"+c.model+"`", "color_ratings", 2, func() peerResult { return b.ownPeer("ratings.py", b.data("color_ratings"), c.model) },
			fits(byPerson+", rating => 'rating', trials => 'SELECT * FROM trials WHERE set_size = 6'", "'"+c.model+"'"+c.periods))
	}
}

func (c *client) dropFits() {
	rows := must(c.conn.Query(c.b.ctx, "SELECT DISTINCT fit FROM models.fits"))
	for _, name := range must(pgx.CollectRows(rows, pgx.RowTo[string])) {
		c.exec("SELECT * FROM drop_fit('" + name + "')")
	}
}

// rivalsPeer sums the nll, which the peer gives by model, without one model's.
func (b *bench) rivalsPeer(dataset, without string) peerResult {
	var printed struct {
		Seconds float64
		NLL     map[string]float64
	}
	check(json.Unmarshal(b.command(b.python, "-B", filepath.Join(b.shared, "peers", "rivals.py"), b.data(dataset), "--jobs", "2"), &printed))
	delete(printed.NLL, without)
	result := peerResult{Seconds: printed.Seconds}
	for _, nll := range printed.NLL {
		result.NLL += nll
	}
	return result
}
