package main

import (
	"fmt"
	"path/filepath"
)

func init() { suites["report"] = reportSuite }

// reportSuite times the page and its figure files, on fits that are already stored.
func reportSuite(b *bench) {
	if work := "`report` on the demo's four fits"; b.wants(work) {
		s := b.serve()
		s.catdb("demo", "--no-serve")
		b.timeReport(s, work, "demo_simulated", "--by", "block")
	}
	if work := "`report` on two fits of 1,000 people each"; b.wants(work) {
		s := b.serve()
		s.catdb("load", "class", b.data("class_simulated"))
		for _, model := range []string{"gcm", "prototype"} {
			s.exec(fmt.Sprintf("SELECT * FROM fit('%s', model => '%[1]s', dataset => 'class', group_by => 'participant')", model))
		}
		b.timeReport(s, work, "class")
	}
	if work := "`report` on three fits of CIFAR-10H"; b.wants(work) {
		s := b.serveCIFAR()
		s.catdb("load", "cifar10h", "images", b.data("cifar10h", "images.npz"))
		s.catdb("load", "cifar10h", "features", b.data("cifar10h", "resnet56.npy"), "--as", "resnet56")
		for _, model := range []string{"classic_prototype", "linear_prototype", "quadratic_prototype"} {
			s.exec(fmt.Sprintf("SELECT * FROM fit('%s', model => '%[1]s', dataset => 'cifar10h', features => 'resnet56', folds => 5)", model))
		}
		b.timeReport(s, work, "cifar10h")
	}
}

func (b *bench) timeReport(s *served, work string, args ...string) {
	folder := b.scratch()
	args = append([]string{"report", "-o", filepath.Join(folder, "report.html"), "--figures", folder}, args...)
	b.record(work, medianTime(3, func() { s.catdb(args...) }), "with `--figures`")
}
