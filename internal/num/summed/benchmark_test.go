package summed

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
	"catdb/internal/num/parallel"
)

// peak measures the float32 multiply-adds a second of the cores in use.
func peak(b *testing.B) float64 {
	const each = 384 << 18
	best := 0.0
	for range 5 {
		tasks, start := 32*runtime.GOMAXPROCS(0), time.Now()
		if err := parallel.Ranges(b.Context(), tasks, 1, func(int, int) { kernel.Spin(each) }); err != nil {
			b.Fatal(err)
		}
		best = max(best, float64(tasks)*each/time.Since(start).Seconds())
	}
	return best
}

var formNames = []string{values: "values", moments: "moments", jacobians: "jacobians", gradient: "gradient"}

func benchmarkPass(b *testing.B, p Problem, s Similarity, f form) {
	pass, sum := New(p), make([]float64, len(s.Weights))
	run := func() {
		err := pass.run(b.Context(), s, f, sum, func(block *Block) func() {
			fill(block.Adjoint, 1)
			return nil
		})
		if err != nil {
			b.Fatal(err)
		}
	}
	run()
	for b.Loop() {
		run()
	}
}

// BenchmarkPeak runs half of a pass of CIFAR-10H's shape. Its share of the peak
// counts only the multiply-adds of the matrix products.
func BenchmarkPeak(b *testing.B) {
	const n, d = 10000, 64
	p, s := clusters(1, n, d, 10), Similarity{Weights: uniformWeights(d, 2), Metric: 2, Shape: 2, Tolerance: tolerance}
	p.Probes = p.Probes[:n/2] // too few for symmetry to save any work
	simd.Each(func(level simd.Level) {
		if level == simd.Portable {
			return
		}
		for f, products := range []float64{values: 1, moments: 1, jacobians: 3, gradient: 2} {
			for _, cores := range []int{1, runtime.NumCPU()} {
				b.Run(fmt.Sprint(level, "/", formNames[f], "/cores=", cores), func(b *testing.B) {
					defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
					benchmarkPass(b, p, s, form(f))
					rate := products * n / 2 * n * d * float64(b.N) / b.Elapsed().Seconds()
					b.ReportMetric(2*rate/1e9, "GFLOP/s")
					b.ReportMetric(100*rate/peak(b), "%peak")
				})
			}
		}
	})
}

func BenchmarkShapes(b *testing.B) {
	for _, c := range []struct {
		n, d, categories int
		metric, shape    float64
	}{
		{16, 2, 2, 2, 1}, {100, 18, 3, 2, 1}, {10000, 64, 10, 2, 2}, {20000, 2, 2, 2, 2}, {3000, 500, 40, 2, 2}, {2000, 3072, 10, 2, 2},
		{5000, 64, 1000, 2, 2}, {5000, 64, 10, 2, 1}, {5000, 64, 10, 1, 1}, {1000, 64, 10, 1.5, 1},
	} {
		for f, name := range formNames {
			b.Run(fmt.Sprint(c, "/", name), func(b *testing.B) {
				s := Similarity{Weights: uniformWeights(c.d, 2), Metric: c.metric, Shape: c.shape, Tolerance: tolerance}
				benchmarkPass(b, clusters(1, c.n, c.d, c.categories), s, form(f))
			})
		}
	}
}
