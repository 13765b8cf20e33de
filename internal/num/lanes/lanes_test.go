package lanes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"catdb/internal/num/kernel/simd"
)

func TestFactorAgreesWithGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	simd.Each(func(level simd.Level) {
		for _, n := range []int{1, 2, 7} {
			f, x := NewFactor(n), Make(n)
			var solutions [Width]mat.VecDense
			for lane := range Width {
				a, b := mat.NewDense(n, n+2, nil), mat.NewVecDense(n, nil)
				a.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, a)
				var gram mat.SymDense
				gram.SymOuterK(1, a)
				for i := range n {
					x[i][lane] = random.NormFloat64()
					b.SetVec(i, x[i][lane])
					for j := range i + 1 {
						f.Lower[i*n+j][lane] = gram.At(i, j)
					}
				}
				if err := solutions[lane].SolveVec(&gram, b); err != nil {
					t.Fatal(err)
				}
			}
			f.Factorize()
			f.Solve(x)
			halfway, back := slices.Clone(x), Make(n)
			f.SolveTransposed(x)
			f.MulTransposed(back, x)
			for at := range n * Width {
				i, lane := at/Width, at%Width
				if !(math.Abs(x[i][lane]-solutions[lane].AtVec(i)) < 1e-9 && math.Abs(back[i][lane]-halfway[i][lane]) < 1e-9) {
					t.Fatalf("%s, %d rows: element %d of lane %d is %v, not %v", level, n, i, lane, x[i][lane], solutions[lane].AtVec(i))
				}
			}
		}
	})
}

// The cases are those in which a plain sum would underflow.
func TestChoicesFarFromEveryTrace(t *testing.T) {
	c := NewChoices([]float64{1e20}, 3)
	c.Add([]float64{2, 1, 0}, [][]float64{{1e20, 9e20}, {4e20}, nil}, [][]float64{{1, 1}, {0.5}, nil})
	simd.Each(func(level simd.Level) {
		for _, power := range []float64{1, 0.5, 0.7} {
			losses := make([]float64, 1)
			c.Losses(losses, 1, func(_ int, p *Points, lane int) {
				p.Weights[0][lane], p.Power[lane], p.Gamma[lane], p.Lapse[lane] = math.Pow(1000, 1/power)/1e20, power, 0.001, 0
				for category := range p.Bias {
					p.Bias[category][lane], p.Background[category][lane] = 1, 0
				}
			})
			gap := math.Pow(4, power) - 1 + 0.001*math.Ln2
			if want := 3*math.Log1p(math.Exp(-gap)) + gap; !(math.Abs(losses[0]-want) < 1e-4) {
				t.Errorf("%s, power %v: %v, not %v", level, power, losses[0], want)
			}
		}
	})
}
