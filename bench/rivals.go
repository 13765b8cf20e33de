package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"
)

func init() { suites["rivals"] = rivalsSuite }

// rivalsSuite times the random walk and the decision bounds on real studies.
func rivalsSuite(b *bench) {
	s := b.serve()
	for _, c := range []struct {
		work, dataset, groupBy string
		models                 []string
		goal                   float64
	}{
		{"24 random walks", "garner", "participant", []string{`'random_walk'`}, 5},
		{"6 × 485 bounds, in six statements", "ellipses", "participant,structure,block", []string{
			`'guessing'`, `'guessing', params => '{"bias": "free"}'`, `'rule'`, `'conjunctive_rule'`, `'linear_bound'`, `'quadratic_bound'`,
		}, 2},
	} {
		if !b.wants(c.work) {
			continue
		}
		s.catdb("load", c.dataset, b.data(c.dataset))
		peer := medianPeer(func() peerResult { return b.rivalsPeer(c.dataset) })
		timeAll := func(intervals bool) (took time.Duration, nll float64) {
			for _, model := range c.models {
				own, ownNLL := s.timeFit(7, fmt.Sprintf("model => %s, dataset => '%s', group_by => '%s', intervals => %t", model, c.dataset, c.groupBy, intervals))
				took, nll = took+own, nll+ownNLL
			}
			return took, nll
		}
		took, nll := timeAll(false)
		b.againstPeer(c.work, took, nll, peer, c.goal)
		took, _ = timeAll(true)
		b.atMost(c.work+", with intervals", took, peer.time(), 1, "the peer has none")
	}
}

// rivalsPeer sums the nll, which the peer gives by model.
func (b *bench) rivalsPeer(dataset string) peerResult {
	var printed struct {
		Seconds float64
		NLL     map[string]float64
	}
	check(json.Unmarshal(b.command(b.python, "-B", filepath.Join(b.shared, "peers", "rivals.py"), b.data(dataset), "--jobs", "2"), &printed))
	result := peerResult{Seconds: printed.Seconds}
	for _, nll := range printed.NLL {
		result.NLL += nll
	}
	return result
}
