package main

import (
	"fmt"
	"path/filepath"

	"catdb/internal/testenv"
)

func init() { suites["papers"] = papersSuite }

func papersSuite(b *bench) {
	if work := "the 2020 script on one ResNet, against one `exemplar_attention` fit"; b.wants(work) {
		folder := b.scratch()
		took := timeOf(func() {
			b.command("env", "-C", folder, "CATDB="+must(filepath.Abs(b.binary)), "CATDB_DB=catdb.duckdb",
				filepath.Join(testenv.Root(), "examples", "battleday2020.sh"), b.data("cifar10h"), "resnet56", "resnet56_logits")
		})
		b.faster(work, took, b.cifarPeer("exemplar_attention", "resnet56").time(), 1, "loading, 6 fits with 5 folds, the simulation and the report")
	}
	for _, model := range []string{"classic_prototype", "linear_prototype", "quadratic_prototype", "exemplar", "exemplar_attention"} {
		if work := fmt.Sprintf("`%s` on pixels", model); b.wants(work) {
			b.fitPixels(work, "model => '"+model+"'")
		}
	}
	if work := "`exemplar_attention` with `folds => 5` on pixels"; b.wants(work) {
		b.fitPixels(work, "model => 'exemplar_attention', folds => 5")
	}
}

// fitPixels has a server of its own, so that the peak is that of one load and one fit.
func (b *bench) fitPixels(work, arguments string) {
	defer b.cleanUp()
	s := b.serveCIFAR()
	s.catdb("load", "cifar10h", "images", b.data("cifar10h", "images.npz"))
	took, nll := s.timeFit(1, arguments+", dataset => 'cifar10h', features => 'pixels'")
	b.record(work, took, fmt.Sprintf("nll %.1f", nll))
	b.memory(work+": the server's peak memory", s.peakMemory(), 2000)
}
