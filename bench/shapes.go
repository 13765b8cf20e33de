package main

import (
	"fmt"
	"path/filepath"
	"strconv"

	"catdb/testenv"
)

func init() { suites["shapes"] = shapesSuite }

// study is the size of a simulated categorization study.
type study struct{ stimuli, dimensions, categories int }

const cityBlock = "gcm"

// shapesSuite times whole fits on simulated studies of other shapes than CIFAR-10H's.
func shapesSuite(b *bench) {
	s := b.serve()
	for _, c := range []struct {
		study
		models []string
	}{
		{study{3000, 500, 40}, []string{"linear_prototype", "quadratic_prototype", "exemplar", "exemplar_attention"}},
		{study{5000, 64, 1000}, []string{"linear_prototype", "exemplar_attention"}},
		{study{100000, 16, 10}, []string{"linear_prototype"}},
		{study{20000, 2, 2}, []string{"exemplar_attention"}},
		{study{5000, 32, 5}, []string{cityBlock}},
	} {
		folder, dataset := "", fmt.Sprintf("s%d_%d_%d", c.stimuli, c.dimensions, c.categories)
		for _, model := range c.models {
			work := fmt.Sprintf("`%s`, %d stimuli × %d dimensions × %d categories", model, c.stimuli, c.dimensions, c.categories)
			if !b.wants(work) {
				continue
			}
			if folder == "" {
				folder = b.simulateStudy(s, dataset, c.study)
			}
			b.timeShape(s, work, model, dataset, folder)
		}
	}
}

// simulateStudy loads a new study, and returns the folder of its files.
func (b *bench) simulateStudy(s *served, dataset string, size study) string {
	folder, script := b.scratch(), filepath.Join(testenv.Root(), "bench", "peers", "simulate.py")
	b.command(b.python, "-B", script, folder, strconv.Itoa(size.stimuli), strconv.Itoa(size.dimensions), strconv.Itoa(size.categories))
	for _, file := range [][2]string{{"labels", ".csv"}, {"judgments", ".csv"}, {"features", ".npy"}} {
		s.catdb("load", dataset, file[0], filepath.Join(folder, file[0]+file[1]))
	}
	return folder
}

func (b *bench) timeShape(s *served, work, model, dataset, folder string) {
	files := []string{filepath.Join(folder, "features.npy"), filepath.Join(folder, "labels.csv"), filepath.Join(folder, "counts.npy")}
	arguments := fmt.Sprintf("model => '%s', dataset => '%s'", model, dataset)
	peer := func() peerResult { return b.peer("categorization.py", append([]string{model}, files...)...) }
	if model == cityBlock {
		work, arguments = work+", city-block", arguments+`, params => '{"metric": 1, "bias": 0.2}'`
		peer = func() peerResult { return b.ownPeer("cityblock.py", files...) }
	}
	took, nll := s.timeFit(3, arguments)
	b.againstPeer(work, took, nll, medianPeer(peer), 2)
}
