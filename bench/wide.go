package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"
)

func init() { suites["wide"] = wideSuite }

// wideStudy is the files of a study with wide features.
type wideStudy struct {
	study
	name                                string
	features, labels, judgments, counts string
	goals                               map[string]float64 // by model; 1 if absent
}

var wideModels = []string{"linear_prototype", "quadratic_prototype", "exemplar_attention"}

// wideSuite times five folds and a final fit, with default settings, beside the 2020 paper's method.
func wideSuite(b *bench) {
	cifar := func(name string) string { return b.data("cifar10h", name) }
	b.timeWide(wideStudy{
		study{10000, 1024, 10}, "CIFAR-10H, layer 3",
		cifar("resnet20_layer3.npy"), cifar("labels.csv"), cifar("judgments.csv"), cifar("cifar10h-counts.npy"),
		map[string]float64{"linear_prototype": 2, "quadratic_prototype": 2, "exemplar_attention": 10},
	})
	for _, size := range []study{{10000, 4096, 10}, {3000, 4096, 10}, {10000, 768, 10}, {3000, 768, 10}, {500, 1024, 10}, {5000, 512, 1000}} {
		w := wideStudy{study: size, name: fmt.Sprintf("simulated, %d × %d × %d", size.stimuli, size.dimensions, size.categories)}
		if len(b.wideWork(w)) == 0 {
			continue
		}
		folder := b.scratch()
		b.command(b.python, "-B", ownScript("simulate.py"), folder, strconv.Itoa(size.stimuli), strconv.Itoa(size.dimensions), strconv.Itoa(size.categories))
		in := func(name string) string { return filepath.Join(folder, name) }
		w.features, w.labels, w.judgments, w.counts = in("features.npy"), in("labels.csv"), in("judgments.csv"), in("counts.npy")
		b.timeWide(w)
	}
}

func (w wideStudy) work(model string) string { return fmt.Sprintf("`%s`, %s", model, w.name) }

// wideWork lists the models that -only lets be timed.
func (b *bench) wideWork(w wideStudy) (models []string) {
	for _, model := range wideModels {
		// On simulated features its cost, stimuli² × dimensions for each of some twenty epochs, would be most of an hour for both sides.
		tooLong := model == "exemplar_attention" && w.goals == nil && w.stimuli > 5000
		if !tooLong && b.wants(w.work(model)) {
			models = append(models, model)
		}
	}
	return models
}

func (b *bench) timeWide(w wideStudy) {
	models := b.wideWork(w)
	if models == nil {
		return
	}
	defer b.cleanUp()
	// Loaded before the server starts, whose peak is then that of the fits.
	file := filepath.Join(b.scratch(), "catdb.duckdb")
	for _, table := range [][2]string{{"labels", w.labels}, {"judgments", w.judgments}, {"features", w.features}} {
		b.command(b.binary, "load", "wide", table[0], table[1], "--db", file)
	}
	s := b.serveFile(file)
	for _, model := range models {
		var heldout float64
		took := median(3, func() time.Duration {
			defer s.exec("SELECT * FROM drop_fit('timed')")
			return timeOf(func() {
				heldout = s.number(fmt.Sprintf("SELECT heldout_nll FROM fit('timed', model => '%s', dataset => 'wide', folds => 5)", model))
			})
		})
		b.againstWidePeer(w, model, took, heldout)
	}
	b.memory("peak memory, "+w.name, s.peakMemory(), float64(300+3*4*w.stimuli*w.dimensions/1e6))
}

func (b *bench) againstWidePeer(w wideStudy, model string, took time.Duration, heldout float64) {
	const otherFolds = 1.003
	args, goal := []string{model, w.features, w.labels, w.counts}, max(w.goals[model], 1)
	peer := medianPeer(func() peerResult { return b.peer("wide.py", args...) })
	b.faster(w.work(model), took, peer.time(), goal, fmt.Sprintf("held-out nll %.0f against %.0f", heldout, peer.HeldoutNLL))
	if heldout > otherFolds*peer.HeldoutNLL {
		b.row(w.work(model)+": held-out nll", fmt.Sprintf("%.0f", heldout), fmt.Sprintf("%.0f", peer.HeldoutNLL), "", "at most 0.3% higher", false, "")
	}
}
