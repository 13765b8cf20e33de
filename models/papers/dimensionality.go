package papers

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/choices"
	"catdb/models"
	"catdb/models/kernel"
	"catdb/models/parallel"
)

const (
	freshPerCategory = 100
	// The sensitivities tried are ¼, ½, … 512 over the mean squared distance.
	leastSensitivity = 0.25
	sensitivities    = 12

	maxDimensions, maxSize, maxDraws = 1024, 1024, 100000
)

// Simulation compares the classic prototype and the exemplar model on simulated categories.
type Simulation struct {
	Structures []string
	Dimensions []int
	Sizes      []int // training stimuli in each category
	Draws      int
	// ScaleByDF takes covariances from Wishart(df·I, df)/df, as the paper prints it, and not from Wishart(I, df)/df.
	ScaleByDF bool
	Seed      int64
	Progress  func(models.Progress)
}

// Cell is the mean accuracy on fresh stimuli in one condition.
type Cell struct {
	Structure           string
	Dimensions, Size    int
	Prototype, Exemplar float64
	LeadError           float64 // standard error of Exemplar − Prototype
}

func (s Simulation) check() error {
	for _, structure := range s.Structures {
		if !slices.Contains(Structures, structure) {
			return choices.Unknown("structure", structure, Structures)
		}
	}
	for _, c := range []struct {
		name        string
		values      []int
		least, most int
	}{{"dimensions", s.Dimensions, 1, maxDimensions}, {"sizes", s.Sizes, 2, maxSize}, {"draws", []int{s.Draws}, 2, maxDraws}} {
		if len(c.values) == 0 || slices.Min(c.values) < c.least || slices.Max(c.values) > c.most {
			return fmt.Errorf("%s must be from %d to %d", c.name, c.least, c.most)
		}
	}
	return nil
}

// Run returns a cell for each structure, number of dimensions and size.
func (s Simulation) Run(ctx context.Context) ([]Cell, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	var cells []Cell
	for _, structure := range s.Structures {
		for _, dims := range s.Dimensions {
			if s.Progress != nil {
				s.Progress(models.Progress{Stage: fmt.Sprintf("%s, %d dimensions", structure, dims), NLL: math.NaN(),
					Done: len(cells), Total: len(s.Structures) * len(s.Dimensions) * len(s.Sizes)})
			}
			more, err := s.condition(ctx, structure, dims)
			if err != nil {
				return nil, err
			}
			cells = append(cells, more...)
		}
	}
	return cells, nil
}

func (s Simulation) condition(ctx context.Context, structure string, dims int) ([]Cell, error) {
	prototype, exemplar := make([]float64, len(s.Sizes)*s.Draws), make([]float64, len(s.Sizes)*s.Draws)
	samples := sync.Pool{New: func() any { return newSample(dims, slices.Max(s.Sizes)) }}
	err := parallel.For(ctx, s.Draws, func(draw int) error {
		random := rand.New(rand.NewPCG(uint64(s.Seed), uint64(slices.Index(Structures, structure)<<48|dims<<32|draw)))
		sample := samples.Get().(*sample)
		defer samples.Put(sample)
		sample.draw(drawCategories(structure, dims, s.ScaleByDF, random), random)
		for i, size := range s.Sizes {
			prototype[i*s.Draws+draw], exemplar[i*s.Draws+draw] = sample.prototypeAccuracy(size), sample.exemplarAccuracy(size)
		}
		return nil
	})
	cells := make([]Cell, len(s.Sizes))
	for i, size := range s.Sizes {
		p, e := prototype[i*s.Draws:][:s.Draws], exemplar[i*s.Draws:][:s.Draws]
		lead := floats.SubTo(make([]float64, s.Draws), e, p)
		cells[i] = Cell{structure, dims, size, stat.Mean(p, nil), stat.Mean(e, nil), stat.StdErr(stat.StdDev(lead, nil), float64(s.Draws))}
	}
	return cells, err
}

// sample is one draw of stimuli. Row 2i+c is stimulus i of category c, so each
// training set is a prefix of the rows. The fresh stimuli come last.
type sample struct {
	x         kernel.Matrix[float64]
	training  int                    // rows
	distances kernel.Matrix[float64] // squared, from each row to each training row
	signs     []float64              // +1 for a row of the first category, −1 for the second
	weights   []float64
}

func newSample(dims, size int) *sample {
	rows, training, lanes := 2*(size+freshPerCategory), 2*size, kernel.Lanes[float64]()
	s := &sample{
		x: kernel.Dense(make([]float64, rows*dims), rows, dims), training: training,
		distances: kernel.Dense(make([]float64, rows*training), rows, training),
		weights:   make([]float64, (training+lanes-1)/lanes*lanes),
	}
	for i := range rows {
		s.signs = append(s.signs, float64(1-2*(i%2)))
	}
	return s
}

func (s *sample) row(i int) []float64 { return s.x.Data[i*s.x.Cols:][:s.x.Cols] }

func (s *sample) draw(categories [2]category, random *rand.Rand) {
	for c, category := range categories {
		own := s.x
		own.Data, own.Rows, own.RowStep = s.x.Data[c*s.x.Cols:], s.x.Rows/2, 2*s.x.Cols
		category.sample(own, random)
	}
	columns, norms := kernel.Dense(make([]float64, s.x.Cols*s.training), s.x.Cols, s.training), make([]float64, s.training)
	for j := range s.training {
		norms[j] = kernel.Dot(s.row(j), s.row(j))
		for k, value := range s.row(j) {
			columns.Data[k*s.training+j] = value
		}
	}
	kernel.Product(s.distances, s.x, columns)
	for i := range s.x.Rows {
		distances := s.distances.Data[i*s.training:][:s.training]
		kernel.Combine(distances, -2, distances, 1, norms)
		floats.AddConst(kernel.Dot(s.row(i), s.row(i)), distances)
	}
}

// freshAccuracy scores a rule that is positive for the first category.
func (s *sample) freshAccuracy(evidence func(row int) float64) float64 {
	right := 0
	for i := s.training; i < s.x.Rows; i++ {
		if evidence(i)*s.signs[i] > 0 {
			right++
		}
	}
	return float64(right) / (2 * freshPerCategory)
}

func (s *sample) prototypeAccuracy(size int) float64 {
	gap, middle := make([]float64, s.x.Cols), make([]float64, s.x.Cols)
	for i := range 2 * size {
		floats.AddScaled(gap, s.signs[i], s.row(i))
		floats.AddScaled(middle, 1/float64(2*size), s.row(i))
	}
	threshold := kernel.Dot(gap, middle)
	return s.freshAccuracy(func(i int) float64 { return kernel.Dot(gap, s.row(i)) - threshold })
}

// exemplarAccuracy uses the least sensitivity with the best leave-one-out accuracy.
func (s *sample) exemplarAccuracy(size int) float64 {
	members, total := 2*size, 0.0
	for i := range members {
		total += floats.Sum(s.distances.Data[i*s.training:][:members])
	}
	least := leastSensitivity * float64(members*(members-1)) / total
	lanes := kernel.Lanes[float64]()
	panel := s.weights[:(members+lanes-1)/lanes*lanes]
	clear(panel)
	var right [sensitivities]float64
	for i := range members {
		weights := s.similarities(i, members, least)
		for step := range right {
			if kernel.Dot(weights, s.signs[:members])*s.signs[i] > 0 {
				right[step]++
			}
			kernel.Scale(panel, panel) // squaring doubles the sensitivity
		}
	}
	best := math.Ldexp(least, floats.MaxIdx(right[:]))
	return s.freshAccuracy(func(i int) float64 { return kernel.Dot(s.similarities(i, members, best), s.signs[:members]) })
}

// similarities of a row to the members, relative to the nearest, and 0 to itself.
func (s *sample) similarities(i, members int, sensitivity float64) []float64 {
	weights := s.weights[:members]
	copy(weights, s.distances.Data[i*s.training:])
	if i < members {
		weights[i] = math.Inf(1)
	}
	floats.AddConst(-floats.Min(weights), weights)
	floats.Scale(-sensitivity, weights)
	kernel.Exp(weights, weights)
	return weights
}
