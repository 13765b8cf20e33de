package kernel

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"catdb/internal/num/kernel/simd"
)

func atEachLevel(t *testing.T, tests ...func(*testing.T)) {
	simd.Each(func(level simd.Level) {
		for _, test := range tests {
			t.Run(level.String(), test)
		}
	})
}

func uniform[T Float](r *rand.Rand, n int, low, high float64) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = T(low + (high-low)*r.Float64())
	}
	return s
}

// near fails unless got is want, to tolerance·(floor + |want|).
func near[G, W Float](t *testing.T, what string, got []G, want []W, tolerance, floor float64) {
	t.Helper()
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		finite := !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*(floor+math.Abs(w))
		if !finite && g != w && (!math.IsNaN(g) || !math.IsNaN(w)) {
			t.Fatalf("%s: element %d of %d is %v, want %v", what, i, len(want), g, w)
		}
	}
}

func precision[T Float]() float64 { return float64(bySize[T](2e-6, 1e-14)) }

func mapped(x []float64, f func(float64) float64) []float64 {
	y := make([]float64, len(x))
	for i := range x {
		y[i] = f(x[i])
	}
	return y
}

func TestExpAndLog(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	special := []float64{0, 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), 709, 711, -740, -746, 1e300, -1e300, 1 + 1e-12}
	x := slices.Concat(uniform[float64](r, 2000, -700, 700), uniform[float64](r, 2000, -2, 2), special)
	positive := slices.Concat(x, mapped(x[:2000], math.Exp))
	atEachLevel(t, func(t *testing.T) {
		got := make([]float64, len(positive))
		Exp(got, x)
		near(t, "exp", got, mapped(x, math.Exp), 1e-15, 1e-308)
		Sqrt(got, positive)
		near(t, "sqrt", got, mapped(positive, math.Sqrt), 0, 0)
		Log(got, positive)
		near(t, "log", got, mapped(positive, math.Log), 1e-15, 0)
		if simd.Active != simd.Portable {
			Log(got, []float64{0x1p-1070})
			near(t, "subnormal log", got, []float64{-1070 * math.Ln2}, 1e-15, 0)
		}
	})
}

func TestDotAndCombine(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for n := range 90 {
			x, y := uniform[float64](r, n, -1, 1), uniform[float64](r, n, -1, 1)
			sum, want := 0.0, make([]float64, n)
			for i := range x {
				sum, want[i] = sum+x[i]*y[i], 2*x[i]-3*y[i]
			}
			near(t, "dot", []float64{Dot(x, y)}, []float64{sum}, 1e-14, 1)
			Combine(x, 2, x, -3, y)
			near(t, "combine", x, want, 1e-15, 1)
		}
	})
}

// randomView is a matrix inside a larger one, perhaps transposed.
func randomView[T Float](r *rand.Rand, rows, cols int) Matrix[T] {
	if r.IntN(3) == 0 {
		return randomView[T](r, cols, rows).T()
	}
	margin := []int{0, 1, 200}[r.IntN(3)]
	return Dense(uniform[T](r, (rows+1)*(cols+margin), -1, 1), rows+1, cols+margin).Slice(0, rows, margin, cols+margin)
}

func testProduct[T Float](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	sizes := []int{0, 1, 2, 7, 8, 16, 24, 33, 48, 64, 135}
	for trial := range 150 {
		rows, depth, cols := sizes[r.IntN(len(sizes))], sizes[r.IntN(len(sizes))], sizes[r.IntN(len(sizes))]
		c, a, b := randomView[T](r, rows, cols), randomView[T](r, rows, depth), randomView[T](r, depth, cols)
		want, keep := c, trial%2
		want.Data = slices.Clone(c.Data)
		for i := range rows {
			for j := range cols {
				sum := float64(keep) * float64(*c.at(i, j))
				for k := range depth {
					sum += float64(*a.at(i, k)) * float64(*b.at(k, j))
				}
				*want.at(i, j) = T(sum)
			}
		}
		[]func(c, a, b Matrix[T]){Product[T], AddProduct[T]}[keep](c, a, b)
		near(t, "product and its margins", c.Data, want.Data, precision[T](), 5)
	}
}

func TestProduct(t *testing.T) { atEachLevel(t, testProduct[float32], testProduct[float64]) }

func TestGramAndCholesky(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 4))
		for _, n := range []int{1, 3, 32, 65, 170} {
			rows := 2*n + 1
			a, gram := uniform[float64](r, rows*n, -1, 1), make([]float64, n*n)
			var want mat.Dense
			want.Mul(mat.NewDense(rows, n, a).T(), mat.NewDense(rows, n, a))
			if err := AddGram(t.Context(), Dense(gram, n, n), Dense(a, rows, n)); err != nil {
				t.Fatal(err)
			}
			near(t, "gram", gram, want.RawMatrix().Data, 1e-13, 1)

			x, b := uniform[float64](r, n, -1, 1), mat.NewVecDense(n, nil)
			b.MulVec(&want, mat.NewVecDense(n, x))
			indefinite := slices.Clone(gram)
			indefinite[n*n-1] = 0
			if ok, _ := Cholesky(t.Context(), indefinite, n); ok {
				t.Fatal("factored an indefinite matrix")
			}
			if ok, err := Cholesky(t.Context(), gram, n); !ok || err != nil {
				t.Fatal(ok, err)
			}
			SolveCholesky(gram, b.RawVector().Data)
			near(t, "solution", b.RawVector().Data, x, 1e-11, 1)
		}
	})
}

func TestSpinDoesTheWorkItClaims(t *testing.T) {
	atEachLevel(t, func(t *testing.T) { near(t, "spin", []float32{Spin(38400)}, []float32{38400}, 0, 0) })
}

func TestOrderIsAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	special := []float64{0, math.Copysign(0, -1), 1, 1 + 0x1p-52, math.Inf(1), math.Inf(-1), -5e-324}
	for _, n := range []int{0, 1, 2, 100, 2049, 30000} {
		keys, want := make([]float64, n), make([]int32, n)
		for i := range keys {
			keys[i], want[i] = []float64{random.NormFloat64(), 1 + 1e-9*random.Float64(), special[i%len(special)]}[random.IntN(3)], int32(i)
		}
		slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
		if got := Order(n, func(i int) float64 { return keys[i] }); !slices.Equal(got, want) {
			t.Errorf("%d keys are out of order", n)
		}
	}
}
