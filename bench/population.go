package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func init() { suites["population"] = populationSuite }

func populationSuite(b *bench) {
	s := b.serve()
	if work := "population of `kruschke`"; b.wants(work) {
		took := s.timePopulation(11, "kruschke", `{"metric": 1, "bias": "equal"}`)
		b.faster(work, took, b.stan("kruschke", "--metric", "1", "--fixed-bias"), 30, "Stan runs 4 chains of 1,000 + 1,000, without compiling")
	}
	if work := "population of 200"; b.wants(work) {
		peer := 2 * b.stan("class200_simulated", "--chains", "2", "--warmup", "150", "--draws", "100")
		b.faster(work, s.timePopulation(3, "class200_simulated", "{}"), peer, 100, "less than Stan's full time: twice that of 2 chains of 150 + 100")
	}
	if work := "population of 1,000"; b.wants(work) {
		s = b.serve() // for its own peak of memory
		few := s.timePopulation(3, "class200_simulated", "{}")
		b.atMost(work, s.timePopulation(3, "class_simulated", "{}"), few, 6, "against catdb on the first 200")
		b.memory(work, s.peakMemory(), 1000)
	}
}

// timePopulation loads a dataset, and times the whole statement that fits the GCM to its participants.
func (s *served) timePopulation(runs int, dataset, params string) time.Duration {
	s.catdb("load", dataset, s.b.data(dataset))
	const call = "SELECT count(*) FROM fit('h', model => 'gcm', dataset => '%s', population => 'participant', params => '%s', replace => true) WHERE NOT converged"
	return medianTime(runs, func() {
		if s.number(fmt.Sprintf(call, dataset, params)) > 0 {
			check(fmt.Errorf("the population of %s did not converge", dataset))
		}
	})
}

// stan runs the peer in the conda environment that $STAN names, since it needs that environment's compilers.
func (b *bench) stan(dataset string, flags ...string) time.Duration {
	environment := os.Getenv("STAN")
	if environment == "" {
		check(errors.New("set STAN to a conda environment that has cmdstan, cmdstanpy and arviz"))
	}
	args := []string{"run", "-p", environment, "python", "-B", filepath.Join(b.shared, "peers", "population.py"), b.data(dataset)}
	var result peerResult
	check(json.Unmarshal(b.command("micromamba", append(args, flags...)...), &result))
	return result.time()
}
