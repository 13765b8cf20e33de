package main

import (
	"fmt"
	"time"
)

func init() { suites["nemo"] = nemoSuite }

// timeRMSD times a whole fit statement, and returns its mean rmsd.
func (c *client) timeRMSD(runs int, arguments string) (took time.Duration, rmsd float64) {
	took = median(runs, func() time.Duration {
		defer c.exec("SELECT * FROM drop_fit('timed')")
		return timeOf(func() { rmsd = c.number("SELECT avg(rmsd) FROM fit('timed', model => 'nemo', " + arguments + ")") })
	})
	return took, rmsd
}

func nemoSuite(b *bench) {
	s := b.serve()
	const fast, genetic = "NEMO, default optimizer", "NEMO, `optimizer => 'genetic'`"
	if b.wants(fast) || b.wants(genetic) {
		s.catdb("load", "gratings", "features", b.data("gratings_simulated", "features.csv"))
		s.catdb("load", "gratings", "trials", b.data("gratings_simulated", "trials.csv"))
		peer := b.peer("nemo.py", b.data("gratings_simulated"))
		against := func(rmsd float64) string { return fmt.Sprintf("rmsd %.4f against %.4f", rmsd, peer.RMSD) }

		const arguments = "dataset => 'gratings', objective => 'rmsd'"
		if b.wants(fast) {
			took, rmsd := s.timeRMSD(5, arguments)
			b.faster(fast, took, peer.time(), 30, against(rmsd))
			if rmsd >= peer.RMSD {
				b.row(fast+": rmsd", fmt.Sprintf("%.4f", rmsd), fmt.Sprintf("%.4f", peer.RMSD), "", "lower", false, "")
			}
		}
		if b.wants(genetic) {
			took, rmsd := s.timeRMSD(3, arguments+", optimizer => 'genetic'")
			b.faster(genetic, took, peer.time(), 5, against(rmsd))
		}
	}
	if work := "`colors`, NEMO for each of 20 people"; b.wants(work) {
		s.catdb("load", "colors", b.data("colors"))
		took, nll := s.timeFit(1, `model => 'nemo', dataset => 'colors', group_by => 'participant', params => '{"recency": 1, "shape": 2}'`)
		b.record(work, took, fmt.Sprintf("summed nll %.1f", nll))
	}
}
