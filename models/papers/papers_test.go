package papers

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/kernel"
)

func TestDesigns(t *testing.T) {
	for number, want := range map[int]int{1: 355, 2: 84} {
		design, err := Experiment(number, 3)
		if err != nil {
			t.Fatal(err)
		}
		distinct, answers := map[string]bool{}, map[bool]float64{}
		for _, list := range design.Lists {
			distinct[fmt.Sprint(list.Study, list.Probe)] = true
			answers[list.Target] += float64(list.Answers)
			if list.Target != slices.Contains(list.Study, list.Probe) {
				t.Errorf("%+v is mislabelled", list)
			}
		}
		if len(distinct) != want || math.Abs(answers[true]/answers[false]-1) > 0.01 {
			t.Errorf("experiment %d: %d lists, answers %v", number, len(distinct), answers)
		}
	}
}

func TestDiagonalsKeepTheScaledDistance(t *testing.T) {
	design, _ := Experiment(2, 1)
	scaled := map[string][]float64{}
	for _, g := range design.Gratings {
		scaled[g.ID] = []float64{g.Vertical / 0.38, g.Horizontal / 0.21, g.Phase / 0.25}
	}
	for _, list := range design.Lists {
		want := map[string]float64{"near": 1, "far ": 2}[list.Type[:4]]
		if got := floats.Distance(scaled[list.Study[0]], scaled[list.Study[1]], 2); math.Abs(got-want) > 1e-12 {
			t.Errorf("%s, %s: the items are %v apart", list.Line, list.Type, got)
		}
	}
}

func TestGratingContrast(t *testing.T) {
	picture := Grating{Vertical: 0.8, Horizontal: 1.2}.Image(101)
	if middle, corner := picture.GrayAt(50, 50).Y, picture.GrayAt(0, 0).Y; middle != 179 || corner != 128 {
		t.Errorf("middle %d, corner %d; want 1.4 and 1 times 128", middle, corner)
	}
}

func TestCovariancesAverageToTheIdentity(t *testing.T) {
	const dims, draws, rows = 3, 3000, 4
	random := rand.New(rand.NewPCG(1, 1))
	var deviations []float64
	for range draws {
		c := drawCategories("ill_conditioned", dims, false, random)[0]
		x := kernel.Dense(make([]float64, rows*dims), rows, dims)
		c.sample(x, random)
		for i := range rows {
			deviations = append(deviations, floats.SubTo(make([]float64, dims), x.Data[i*dims:][:dims], c[i%2].mean)...)
		}
	}
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, mat.NewDense(draws*rows, dims, deviations), nil)
	if !mat.EqualApprox(&covariance, mat.NewDiagDense(dims, []float64{1, 1, 1}), 0.07) {
		t.Errorf("covariance\n%v", mat.Formatted(&covariance))
	}
}

func TestExemplarScoreMatchesPlainArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	s := newSample(3, 40)
	for range 20 {
		s.draw(drawCategories("complex", 3, false, random), random)
		const members = 70
		squared := func(i, j int) float64 { return math.Pow(floats.Distance(s.row(i), s.row(j), 2), 2) }
		accuracy := func(first, end int, c float64) (right float64) {
			for i := first; i < end; i++ {
				var logs [2][]float64
				for j := range members {
					if j != i {
						logs[j%2] = append(logs[j%2], -c*squared(i, j))
					}
				}
				if floats.LogSumExp(logs[i%2]) > floats.LogSumExp(logs[1-i%2]) {
					right++
				}
			}
			return right / float64(end-first)
		}
		mean := 0.0
		for i := range members * members {
			mean += squared(i/members, i%members) / (members * (members - 1))
		}
		best := 0.25 / mean
		for c := best; c < 600/mean; c *= 2 {
			if accuracy(0, members, c) > accuracy(0, members, best) {
				best = c
			}
		}
		if got, want := s.exemplarAccuracies([]int{40, members / 2})[1], accuracy(s.training, s.x.Rows, best); got != want {
			t.Errorf("accuracy %v, want %v", got, want)
		}
	}
}

func TestTheExemplarLeadClosesAsDimensionsGrow(t *testing.T) {
	cells, err := Simulation{Structures: []string{"linear", "complex"}, Dimensions: []int{4, 128}, Sizes: []int{64}, Draws: 60}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	linear, low, high := cells[0], cells[2], cells[3]
	if linear.Prototype < 0.999 { // means 8 apart allow Φ(4)
		t.Errorf("linear: %+v", linear)
	}
	if low.Exemplar-low.Prototype < 4*low.LeadError || high.Exemplar-high.Prototype > 0.002 {
		t.Errorf("complex: %+v, then %+v", low, high)
	}
}
