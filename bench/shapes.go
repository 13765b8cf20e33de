package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func init() { suites["shapes"] = shapesSuite }

// study is the size of a simulated categorization study.
type study struct{ stimuli, dimensions, categories int }

// minkowski, followed by a metric, names a GCM with that metric and shape.
const minkowski = "gcm, metric "

// maxForPeer is the number of stimuli past which the peer's exemplar fit is too long to wait for.
const maxForPeer = 50000

// shapesSuite times whole fits on simulated studies of other shapes than CIFAR-10H's.
func shapesSuite(b *bench) {
	s, paperModels := b.serve(), []string{"linear_prototype", "quadratic_prototype", "exemplar", "exemplar_attention"}
	for _, c := range []struct {
		study
		models []string
	}{
		{study{16, 2, 2}, []string{"linear_prototype", "exemplar_attention"}},
		{study{400, 20, 4}, paperModels},
		{study{3000, 500, 40}, paperModels},
		{study{2000, 3072, 10}, []string{"linear_prototype", "exemplar"}},
		{study{5000, 64, 1000}, []string{"linear_prototype", "exemplar", "exemplar_attention"}},
		{study{100000, 16, 10}, paperModels},
		{study{20000, 2, 2}, []string{"exemplar_attention"}},
		{study{5000, 32, 5}, []string{minkowski + "1", minkowski + "1.5"}},
	} {
		folder, dataset := "", fmt.Sprintf("s%d_%d_%d", c.stimuli, c.dimensions, c.categories)
		for _, model := range c.models {
			work := fmt.Sprintf("`%s`, %d × %d × %d", model, c.stimuli, c.dimensions, c.categories)
			if !b.wants(work) {
				continue
			}
			if folder == "" {
				folder = b.simulateStudy(s, dataset, c.study)
			}
			b.timeShape(s, work, model, dataset, folder, c.study)
		}
	}
}

// simulateStudy loads a new study, and returns the folder of its files.
func (b *bench) simulateStudy(s *served, dataset string, size study) string {
	folder := b.scratch()
	b.command(b.python, "-B", ownScript("simulate.py"), folder, strconv.Itoa(size.stimuli), strconv.Itoa(size.dimensions), strconv.Itoa(size.categories))
	for _, file := range [][2]string{{"labels", ".csv"}, {"judgments", ".csv"}, {"features", ".npy"}} {
		s.catdb("load", dataset, file[0], filepath.Join(folder, file[0]+file[1]))
	}
	return folder
}

func (b *bench) timeShape(s *served, work, model, dataset, folder string, size study) {
	files := []string{filepath.Join(folder, "features.npy"), filepath.Join(folder, "labels.csv"), filepath.Join(folder, "counts.npy")}
	arguments := fmt.Sprintf("model => '%s', dataset => '%s', ridge => 0", model, dataset)
	peer := func() peerResult { return b.peer("categorization.py", append([]string{model}, files...)...) }
	if metric, found := strings.CutPrefix(model, minkowski); found {
		const gcm = `model => 'gcm', dataset => '%s', params => '{"metric": %s, "shape": %[2]s, "bias": 0.2}'`
		arguments = fmt.Sprintf(gcm, dataset, metric)
		peer = func() peerResult { return b.ownPeer("minkowski.py", append(files, metric)...) }
	}
	took, nll := s.timeFit(5, arguments)
	if strings.HasPrefix(model, "exemplar") && size.stimuli > maxForPeer && b.peerOutlasts(3*took, "categorization.py", append([]string{model}, files...)...) {
		b.row(work, spell(took), "over "+spell(3*took), "over 3× as fast", "2×", true, fmt.Sprintf("nll %.1f; the peer was stopped", nll))
		return
	}
	result := medianPeer(peer)
	b.againstPeer(work, took, nll, result, 2)
	if 2*took > result.time() && took > 100*time.Millisecond {
		bare, _ := s.timeFit(5, arguments+", intervals => false")
		b.row("the same with `intervals => false`", spell(bare), spell(result.time()), speedUp(bare, result.time()), "", true, "")
	}
}
