package main

import (
	"fmt"
	"math"
	"time"
)

func init() { suites["cifar"] = cifarSuite }

// serveCIFAR starts catdb with CIFAR-10H and the named representations.
func (b *bench) serveCIFAR(representations ...string) *served {
	s := b.serve()
	s.catdb("load", "cifar10h", "labels", b.data("cifar10h", "labels.csv"))
	s.catdb("load", "cifar10h", "judgments", b.data("cifar10h", "judgments.csv"))
	for _, name := range representations {
		s.catdb("load", "cifar10h", "features", b.data("cifar10h", name+".npy"), "--as", name)
	}
	return s
}

// timeFit times a whole fit statement. Each run drops the fit first, so that nothing stored is reused.
func (c *client) timeFit(runs int, arguments string) (took time.Duration, nll float64) {
	took = median(runs, func() time.Duration {
		defer c.exec("SELECT * FROM drop_fit('timed')")
		return timeOf(func() { nll = c.number("SELECT sum(nll) FROM fit('timed', " + arguments + ")") })
	})
	return took, nll
}

// againstPeer reports a fit beside a peer's. A goal is met only at an nll no higher, to the peer's rounding and float32.
func (b *bench) againstPeer(work string, took time.Duration, nll float64, peer peerResult, goal float64) {
	b.faster(work, took, peer.time(), goal, fmt.Sprintf("nll %.1f against %.1f", nll, peer.NLL))
	if nll > peer.NLL+0.01+1e-6*math.Abs(peer.NLL) {
		b.row(work+": nll", fmt.Sprintf("%.2f", nll), fmt.Sprintf("%.2f", peer.NLL), "", "no higher", false, "")
	}
}

// medianPeer runs a quick peer several times, and a slow one once.
func medianPeer(run func() peerResult) (result peerResult) {
	result.Seconds = median(3, func() time.Duration {
		result = run()
		return result.time()
	}).Seconds()
	return result
}

func cifarSuite(b *bench) {
	s := b.serveCIFAR("resnet56", "resnet20")
	arguments := func(model, features string) string {
		return fmt.Sprintf("model => '%s', dataset => 'cifar10h', features => '%s'", model, features)
	}
	for _, c := range []struct {
		model, features string
		goal            float64
	}{
		{"exemplar_attention", "resnet56", 30}, {"exemplar_attention", "resnet20", 15}, {"exemplar", "resnet56", 8},
		{"linear_prototype", "resnet56", 2}, {"quadratic_prototype", "resnet56", 2},
	} {
		if work := fmt.Sprintf("`%s`, %s", c.model, c.features); b.wants(work) {
			took, nll := s.timeFit(5, arguments(c.model, c.features))
			peer := medianPeer(func() peerResult { return b.cifarPeer(c.model, c.features) })
			b.againstPeer(work, took, nll, peer, c.goal)
		}
	}
	for _, model := range []string{"exemplar_attention", "quadratic_prototype"} {
		if work := fmt.Sprintf("`%s`, resnet56: ", model); b.wants(work + "intervals and folds") {
			bare, _ := s.timeFit(3, arguments(model, "resnet56")+", intervals => false")
			plain, _ := s.timeFit(3, arguments(model, "resnet56"))
			folded, _ := s.timeFit(3, arguments(model, "resnet56")+", folds => 5")
			b.cost(work+"with intervals, against without", plain, bare)
			b.cost(work+"`folds => 5`, against none", folded, plain)
		}
	}
	b.memory("the server's peak memory", s.peakMemory(), 600)
}

func (b *bench) cifarPeer(model, features string, flags ...string) peerResult {
	files := []string{model, b.data("cifar10h", features+".npy"), b.data("cifar10h", "labels.csv"), b.data("cifar10h", "cifar10h-counts.npy")}
	return b.peer("categorization.py", append(files, flags...)...)
}
