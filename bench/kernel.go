package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"codeberg.org/sbinet/npyio"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
	"catdb/internal/num/parallel"
	"catdb/internal/num/summed"
	"catdb/models"
)

func init() { suites["kernel"] = kernelSuite }

// kernelSuite times the exemplar pass in this process, on ResNet-56 features at the peer's starting point.
func kernelSuite(b *bench) {
	p := b.cifarPass()
	if work := "one pass (nll and gradient) of `exemplar_attention`"; b.wants(work) {
		const evaluations = 10
		var nll float64
		took := medianTime(15, func() { nll = p.gradient(b) })
		peer := b.cifarPeer("exemplar_attention", "resnet56", "--evals", strconv.Itoa(evaluations))
		peer.Seconds /= evaluations
		b.againstPeer(work, took, nll, peer, 2)
	}
	jacobians := func() { check(p.Jacobians(b.ctx, p.similarity, func(*summed.Block) func() { return nil })) }
	if work := "the exemplar kernel (with Jacobians), against the FMA peak"; b.wants(work) {
		// Only the three matrix products count as work, and not the exponentials.
		const multiplyAdds = 3 * 10000 * 10000 * 64
		took, ideal := medianTime(15, jacobians), b.spinTime(multiplyAdds)
		share := ideal.Seconds() / took.Seconds()
		note := fmt.Sprintf("%s, %.0f GFLOP/s", simd.Active, 2*multiplyAdds/took.Seconds()/1e9)
		b.row(work, spell(took), spell(ideal), fmt.Sprintf("%.0f%%", 100*share), "70%", share >= 0.7, note)
	}
	if work := "the exemplar kernel, two cores against one"; b.wants(work) {
		on := func(cores int) time.Duration {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			return medianTime(15, jacobians)
		}
		b.faster(work, on(2), on(1), 1.8, "")
	}
}

// spinTime is the least time that all the cores need for some multiply-adds on registers alone.
func (b *bench) spinTime(multiplyAdds int) time.Duration {
	const tasks = 200
	best := time.Duration(math.MaxInt64)
	for range 10 {
		best = min(best, timeOf(func() {
			check(parallel.Ranges(b.ctx, tasks, 1, func(int, int) { kernel.Spin(multiplyAdds / tasks) }))
		}))
	}
	return best
}

type cifarPass struct {
	*summed.Pass
	similarity summed.Similarity
	counts     []float64
}

func readArray[T float32 | int64](path string) []float64 {
	file := must(os.Open(path))
	defer file.Close()
	var stored []T
	check(npyio.Read(file, &stored))
	values := make([]float64, len(stored))
	for i, x := range stored {
		values[i] = float64(x)
	}
	return values
}

func (b *bench) cifarPass() cifarPass {
	features := &models.Features{Dimensions: make([]string, 64), Values: readArray[float32](b.data("cifar10h", "resnet56.npy"))}
	file := must(os.Open(b.data("cifar10h", "labels.csv")))
	defer file.Close()
	labels := must(csv.NewReader(file).ReadAll())[1:]
	var categories []string
	for _, label := range labels {
		categories = append(categories, label[1])
	}
	slices.Sort(categories)
	categories = slices.Compact(categories)
	problem := summed.Problem{Features: features, Categories: len(categories)}
	for i, label := range labels {
		problem.Probes = append(problem.Probes, i)
		problem.Traces = append(problem.Traces, models.Trace{Stimulus: must(strconv.Atoi(label[0])), Category: slices.Index(categories, label[1]), Strength: 1})
	}
	variance, column := 0.0, make([]float64, len(labels))
	for k := range features.Dimensions {
		for i := range column {
			column[i] = features.Row(i)[k]
		}
		variance += stat.Variance(column, nil)
	}
	weights := slices.Repeat([]float64{4 / variance}, len(features.Dimensions))
	similarity := summed.Similarity{Weights: weights, Metric: 2, Shape: 2, Tolerance: 2e-4}
	return cifarPass{summed.New(problem), similarity, readArray[int64](b.data("cifar10h", "cifar10h-counts.npy"))}
}

// gradient computes the nll and its gradient at gamma 1.
func (p cifarPass) gradient(b *bench) (nll float64) {
	check(p.Gradient(b.ctx, p.similarity, make([]float64, len(p.similarity.Weights)), func(block *summed.Block) func() {
		share, k := 0.0, len(block.LogSum)/block.Count
		for i := range block.Count {
			logSums, counts := block.LogSum[i*k:][:k], p.counts[(block.First+i)*k:][:k]
			all, n := floats.LogSumExp(logSums), floats.Sum(counts)
			for c, logSum := range logSums {
				share -= counts[c] * (logSum - all)
				block.Adjoint[i*k+c] = n*math.Exp(logSum-all) - counts[c]
			}
		}
		return func() { nll += share }
	}))
	return nll
}
