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

	"catdb/internal/num/parallel"
	"catdb/internal/phrase"
	"catdb/models"
)

const (
	freshPerCategory = 100
	// The sensitivities tried are ¼, ½, … 512 over the mean squared distance.
	minSensitivity = 0.25
	sensitivities  = 12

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
			return phrase.Unknown("structure", structure, Structures)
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
		for i, accuracy := range sample.exemplarAccuracies(s.Sizes) {
			prototype[i*s.Draws+draw], exemplar[i*s.Draws+draw] = sample.prototypeAccuracy(s.Sizes[i]), accuracy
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
