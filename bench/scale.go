package main

import (
	"fmt"
	"time"
)

func init() { suites["scale"] = scaleSuite }

// scaleSuite fits simulated raw trials of CIFAR-10H's size, and of ten times that.
func scaleSuite(b *bench) {
	s := b.serve()
	fit := func(stimuli int) time.Duration {
		s.exec(fmt.Sprintf(`CREATE SCHEMA s%[1]d;
			CREATE TABLE s%[1]d.labels AS SELECT i::text AS stimulus, (i %% 10)::text AS category FROM generate_series(1, %[1]d) AS i;
			CREATE TABLE s%[1]d.features AS SELECT i::text AS stimulus, array_agg((random() + (k %% 10 = i %% 10)::int)::real ORDER BY k) AS features
				FROM generate_series(1, %[1]d) AS i, generate_series(1, 64) AS k GROUP BY i;
			CREATE TABLE s%[1]d.judgments AS SELECT i::text AS stimulus, ((i + (random() < 0.1)::int * trial) %% 10)::text AS response
				FROM (SELECT trial, 1 + floor(random() * %[1]d)::int AS i FROM generate_series(1, 50 * %[1]d) AS trial) AS drawn`, stimuli))
		took, _ := s.timeFit(3, fmt.Sprintf("model => 'linear_prototype', dataset => 's%d'", stimuli))
		return took
	}
	small, large := fit(10_000), fit(100_000)
	b.atMost("`linear_prototype` on 5 million trials of 100,000 stimuli, against a tenth of each", large, small, 15, "")
	b.memory("the server's peak memory", s.peakMemory(), 2000)
}
