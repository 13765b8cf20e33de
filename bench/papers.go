package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"catdb/testenv"
)

func init() {
	suites["papers"] = papersSuite
	suites["analyses"] = analysesSuite
}

func papersSuite(b *bench) {
	if work := "the 2020 script on one ResNet, against one `exemplar_attention` fit"; b.wants(work) {
		folder := b.scratch()
		took := timeOf(func() {
			b.command("env", "-C", folder, "CATDB="+must(filepath.Abs(b.binary)), "CATDB_DB=catdb.duckdb",
				filepath.Join(testenv.Root(), "examples", "battleday2020.sh"), b.data("cifar10h"), "resnet56", "resnet56_logits")
		})
		b.faster(work, took, b.cifarPeer("exemplar_attention", "resnet56").time(), 1, "loading, 6 fits with 5 folds, the simulation and the report")
	}
	if work := "1,000 bootstrap refits of a laboratory GCM"; b.wants(work) {
		s := b.serve()
		s.catdb("load", "class", b.data("class_simulated"))
		s.exec(`SELECT * FROM fit('first', model => 'gcm', dataset => 'class', judgments => $$SELECT * FROM judgments WHERE participant = 'p000'$$)`)
		took := medianTime(5, func() { s.exec("SELECT * FROM bootstrap('first', samples => 1000)") })
		b.faster(work, took, b.peer("participants.py", b.data("class_simulated")).time(), 30, "")
	}
	for _, model := range []string{"classic_prototype", "linear_prototype", "quadratic_prototype", "exemplar", "exemplar_attention"} {
		if work := fmt.Sprintf("`%s` on pixels", model); b.wants(work) {
			b.fitPixels(work, model)
		}
	}
}

// fitPixels has a server of its own, so that the peak is that of one load and one fit.
func (b *bench) fitPixels(work, model string) {
	defer b.cleanUp()
	s := b.serveCIFAR()
	s.catdb("load", "cifar10h", "images", b.data("cifar10h", "images.npz"))
	took, nll := s.timeFit(1, "model => '"+model+"', dataset => 'cifar10h', features => 'pixels'")
	b.record(work, took, fmt.Sprintf("nll %.1f", nll))
	b.memory(work+": the server's peak memory", s.peakMemory(), 2000)
}

// analysis is work on simulated inputs, which the peer writes.
type analysis struct {
	name   string
	size   string // a format for the two numbers of a shape
	shapes [][2]int
	// prepare loads the inputs as dataset d, and returns a query for the figure that the peer gives.
	prepare func(s *served, folder string, shape [2]int) string
	// tolerance is how far the two figures may differ.
	tolerance float64
}

var analyses = []analysis{
	{"evaluate", "%d stimuli × %d categories", [][2]int{{16, 2}, {10000, 10}},
		onFit("SELECT spearman FROM evaluate('f') WHERE band = 'all'"), 1e-6},
	{"simulate", "20 participants × %d stimuli × %d categories", [][2]int{{16, 2}, {10000, 10}},
		onFit("SELECT sum(n) FROM simulate('f', participants => 20)"), 0},
	{"pca", "%d stimuli × %d dimensions", [][2]int{{500, 64}, {10000, 2048}},
		onFeatures("SELECT max(explained) FROM pca('d.features', 9)"), 1e-6},
	{"lda", "%d stimuli × %d dimensions", [][2]int{{500, 64}, {10000, 2048}},
		onFeatures("SELECT var_samp(features[1]) FROM lda(dataset => 'd')"), 1e-4},
	{"mds", "ratings of %d stimuli, in %d dimensions", [][2]int{{16, 2}, {1000, 3}}, onPairs, 1e-4},
	{"dimensionality_simulation", "complex categories, %d draws, sizes to %d", [][2]int{{30, 16}, {300, 256}}, simulationQuery, 0.02},
}

func analysesSuite(b *bench) {
	s := b.serve()
	for _, a := range analyses {
		for _, shape := range a.shapes {
			work := fmt.Sprintf("`%s`, "+a.size, a.name, shape[0], shape[1])
			if !b.wants(work) {
				continue
			}
			folder := b.scratch()
			peerIn := func(mode string) peerResult {
				return b.ownPeer("analyses.py", mode, a.name, folder, strconv.Itoa(shape[0]), strconv.Itoa(shape[1]))
			}
			peerIn("inputs")
			s.exec("DROP SCHEMA IF EXISTS d CASCADE")
			query, figure := a.prepare(s, folder, shape), 0.0
			took := medianTime(21, func() { figure = s.number(query) })
			peer := peerIn("time")
			b.faster(work, took, peer.time(), 2, "")
			if !(math.Abs(figure-peer.Figure) <= a.tolerance) {
				b.row(work+": result", fmt.Sprint(figure), fmt.Sprint(peer.Figure), "", "the same", false, "")
			}
		}
	}
}

func onFit(query string) func(*served, string, [2]int) string {
	return func(s *served, folder string, shape [2]int) string {
		categories := strings.Join(strings.Split("abcdefghij", "")[:shape[1]], ",")
		s.catdb("load", "d", "features", filepath.Join(folder, "logits.npy"), "--columns", categories)
		s.catdb("load", "d", "judgments", filepath.Join(folder, "counts.npy"), "--columns", categories)
		s.exec(`SELECT * FROM fit('f', model => 'baseline_logits', dataset => 'd', params => '{"gamma": 1}', replace => true)`)
		return query
	}
}

func onFeatures(query string) func(*served, string, [2]int) string {
	return func(s *served, folder string, _ [2]int) string {
		s.catdb("load", "d", folder)
		return query
	}
}

func onPairs(s *served, folder string, shape [2]int) string {
	s.catdb("load", "d", "table", filepath.Join(folder, "pairs.npy"), "--columns", "a,b,value")
	return fmt.Sprintf("SELECT max(stress) FROM mds('d.pairs', %d, 'similarity')", shape[1])
}

func simulationQuery(_ *served, _ string, shape [2]int) string {
	sizes := "4"
	for size := 8; size <= shape[1]; size *= 2 {
		sizes += fmt.Sprint(", ", size)
	}
	return fmt.Sprintf("SELECT avg(exemplar_accuracy) FROM dimensionality_simulation(ARRAY['complex'], sizes => ARRAY[%s], draws => %d)", sizes, shape[0])
}
