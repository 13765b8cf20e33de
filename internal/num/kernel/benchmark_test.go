package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func reportRate(b *testing.B, multiplyAdds int) {
	b.ReportMetric(2*float64(multiplyAdds)*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
}

func BenchmarkExpAndLog(b *testing.B) {
	x, y := uniform[float64](rand.New(rand.NewPCG(1, 1)), 1024, -20, 0), make([]float64, 1024)
	for b.Loop() {
		Exp(y, x)
		Log(y, y)
	}
}

func BenchmarkGram(b *testing.B) {
	for _, size := range [][2]int{{640, 65}, {4096, 640}, {1024, 3072}} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			rows, n := size[0], size[1]
			a, c := Dense(uniform[float64](rand.New(rand.NewPCG(1, 1)), rows*n, -1, 1), rows, n), Dense(make([]float64, n*n), n, n)
			for b.Loop() {
				if err := AddGram(b.Context(), c, a); err != nil {
					b.Fatal(err)
				}
			}
			reportRate(b, rows*n*n/2)
		})
	}
}

func BenchmarkCholesky(b *testing.B) {
	for _, n := range []int{5, 65, 640, 3072} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			a, u := uniform[float64](rand.New(rand.NewPCG(1, 1)), n*n, 0, 1), make([]float64, n*n)
			for i := range n {
				a[i*n+i] += float64(n)
			}
			for b.Loop() {
				copy(u, a)
				if ok, err := Cholesky(b.Context(), u, n); !ok {
					b.Fatal("not factored", err)
				}
			}
			reportRate(b, n*n*n/6)
		})
	}
}
