package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
)

func init() { suites["analyses"] = analysesSuite }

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

const (
	byCategories = "%d stimuli × %d categories"
	byDimensions = "%d stimuli × %d dimensions"
)

var (
	predicted = [][2]int{{16, 2}, {20000, 64}}
	scored    = [][2]int{{16, 2}, {10000, 10}, {100000, 10}}
	projected = [][2]int{{500, 64}, {100000, 32}, {10000, 2048}}
)

var analyses = []analysis{
	{"predict", "as many new as remembered, " + byDimensions, predicted,
		onMemory("SELECT avg(probability * probability) FROM predict('f', 'fresh')"), 1e-5},
	{"predict_proba", "as many new as remembered, " + byDimensions, predicted,
		onMemory("SELECT avg(p * p) FROM (SELECT unnest(predict_proba('f', features)) AS p FROM d.fresh) AS each"), 1e-5},
	{"evaluate", byCategories, scored, onFits("SELECT spearman FROM evaluate('f') WHERE band = 'all'"), 1e-6},
	{"simulate", "20 participants × " + byCategories, scored, onFits("SELECT sum(n) FROM simulate('f', participants => 20)"), 0},
	{"compare", byCategories, scored, onFits("SELECT max(delta_heldout_se) FROM compare(ARRAY['f', 'g'])"), 1e-6},
	{"misfits", byCategories, scored, onFits("SELECT sum(deviance) FROM misfits('f', level => 1)"), 1e-4},
	{"diagnostic_stimuli", byCategories, scored, onFits("SELECT sum(divergence) FROM diagnostic_stimuli(ARRAY['f', 'g'])"), 1e-6},
	{"pca", byDimensions, projected, onFeatures("SELECT max(explained) FROM pca('d.features', 9)"), 1e-6},
	{"lda", byDimensions, projected, onFeatures("SELECT var_samp(features[1]) FROM lda(dataset => 'd')"), 1e-4},
	{"mds", "%d stimuli in %d dimensions, two ratings a pair", [][2]int{{16, 2}, {360, 8}, {1000, 3}}, onPairs, 1e-4},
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
			ask := func() { figure = s.number(query) }
			first, took, peer := timeOf(ask), medianTime(21, ask), peerIn("time")
			b.faster(work, took, peer.time(), 2, "the first took "+spell(first))
			if !(math.Abs(figure-peer.Figure) <= a.tolerance) {
				b.row(work+": result", fmt.Sprint(figure), fmt.Sprint(peer.Figure), "", "the same", false, "")
			}
		}
	}
}

func onMemory(query string) func(*served, string, [2]int) string {
	return func(s *served, folder string, _ [2]int) string {
		s.catdb("load", "d", "features", filepath.Join(folder, "features.npy"))
		s.catdb("load", "d", "features", filepath.Join(folder, "fresh.npy"), "--as", "fresh")
		s.catdb("load", "d", "labels", filepath.Join(folder, "labels.npy"))
		s.exec(`SELECT * FROM fit('f', model => 'exemplar', dataset => 'd', judgments => 'SELECT stimulus, category AS response FROM labels',
			params => '{"sensitivity": 4, "gamma": 1}', replace => true)`)
		return query
	}
}

func onFits(query string) func(*served, string, [2]int) string {
	return func(s *served, folder string, shape [2]int) string {
		categories := strings.Join(strings.Split("abcdefghij", "")[:shape[1]], ",")
		s.catdb("load", "d", "features", filepath.Join(folder, "logits.npy"), "--columns", categories)
		s.catdb("load", "d", "judgments", filepath.Join(folder, "counts.npy"), "--columns", categories)
		const fit = `SELECT * FROM fit('%s', model => 'baseline_logits', dataset => 'd', params => '{"gamma": %g}', folds => 2, replace => true)`
		s.exec(fmt.Sprintf(fit, "f", 1.0))
		s.exec(fmt.Sprintf(fit, "g", 0.8))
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
