package papers

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
)

// sample is one draw of stimuli. Row 2i+c is stimulus i of category c, so each
// training set is a prefix of the rows. The fresh stimuli come last.
type sample struct {
	x        kernel.Matrix[float64]
	training int       // rows
	signs    []float32 // +1 for a row of the first category, −1 for the second

	// A member's row is −2x and |x|², and a probe's lane is y and 1. Their product is
	// the squared distance less |y|², which changes no choice.
	members, probes kernel.Matrix[float32]
	// These are panels: a lane for each of the present probes.
	distances, scaled, least, factor, sums []float32
	rowSums                                []float32
}

func newSample(dims, size int) *sample {
	rows, training, lanes := 2*(size+freshPerCategory), 2*size, kernel.Lanes[float32]()
	panel := func(rows int) []float32 { return kernel.Aligned[float32](rows * lanes) }
	return &sample{
		x: kernel.Dense(make([]float64, rows*dims), rows, dims), training: training, signs: slices.Repeat([]float32{1, -1}, rows/2),
		members: kernel.Dense(make([]float32, training*(dims+1)), training, dims+1), probes: kernel.Dense(panel(dims+1), dims+1, lanes),
		distances: panel(training), scaled: panel(training), least: panel(1), factor: panel(1), sums: panel(3), rowSums: make([]float32, training),
	}
}

func (s *sample) row(i int) []float64 { return s.x.Data[i*s.x.Cols:][:s.x.Cols] }

func (s *sample) draw(categories [2]category, random *rand.Rand) {
	for c, category := range categories {
		own := s.x
		own.Data, own.Rows, own.RowStep = s.x.Data[c*s.x.Cols:], s.x.Rows/2, 2*s.x.Cols
		category.sample(own, random)
	}
	for i := range s.training {
		member := s.members.Data[i*s.members.Cols:]
		for k, value := range s.row(i) {
			member[k] = float32(-2 * value)
		}
		member[s.x.Cols] = float32(kernel.Dot(s.row(i), s.row(i)))
	}
}

func (s *sample) prototypeAccuracy(size int) float64 {
	gap, middle := make([]float64, s.x.Cols), make([]float64, s.x.Cols)
	for i := range 2 * size {
		floats.AddScaled(gap, float64(s.signs[i]), s.row(i))
		floats.AddScaled(middle, 1/float64(2*size), s.row(i))
	}
	threshold, right := floats.Dot(gap, middle), 0.0
	for i := s.training; i < s.x.Rows; i++ {
		if (floats.Dot(gap, s.row(i))-threshold)*float64(s.signs[i]) > 0 {
			right++
		}
	}
	return right / (2 * freshPerCategory)
}

// exemplarAccuracies scores each training size, at the least sensitivity with the best leave-one-out accuracy.
func (s *sample) exemplarAccuracies(sizes []int) []float64 {
	sensitivity, right := make([]float64, len(sizes)), make([][sensitivities]float64, len(sizes))
	for i, size := range sizes {
		sensitivity[i] = minSensitivity / s.meanSquaredDistance(2*size)
	}
	for first := 0; first < s.training; first += s.probes.Cols {
		s.probe(first)
		for i, size := range sizes {
			if first < 2*size {
				s.score(right[i][:], 2*size, sensitivity[i], s.signs[first:2*size])
			}
		}
	}
	accuracies := make([]float64, len(sizes))
	for first := s.training; first < s.x.Rows; first += s.probes.Cols {
		s.probe(first)
		for i, size := range sizes {
			s.score(accuracies[i:i+1], 2*size, math.Ldexp(sensitivity[i], floats.MaxIdx(right[i][:])), s.signs[first:])
		}
	}
	for i := range accuracies {
		accuracies[i] /= 2 * freshPerCategory
	}
	return accuracies
}

// meanSquaredDistance is over the pairs of different members, which makes it twice their total variance.
func (s *sample) meanSquaredDistance(members int) float64 {
	sum, all := make([]float64, s.x.Cols), s.x.Data[:members*s.x.Cols]
	for i := range members {
		floats.Add(sum, s.row(i))
	}
	return 2 * (kernel.Dot(all, all) - kernel.Dot(sum, sum)/float64(members)) / float64(members-1)
}

// probe measures a panel of rows against every member but themselves.
func (s *sample) probe(first int) {
	const far = 1e12
	lanes := s.probes.Cols
	for lane := range min(lanes, s.x.Rows-first) {
		for k, value := range s.row(first + lane) {
			s.probes.Data[k*lanes+lane] = float32(value)
		}
		s.probes.Data[s.x.Cols*lanes+lane] = 1
	}
	kernel.Product(kernel.Dense(s.distances, s.training, lanes), s.members, s.probes)
	for i := first; i < min(first+lanes, s.training); i++ {
		s.distances[i*lanes+i-first] = far
	}
}

// score adds to right[i] how many probes get their true sign from the first members, at 2^i times the sensitivity.
func (s *sample) score(right []float64, members int, sensitivity float64, truth []float32) {
	lanes := s.probes.Cols
	scaled := s.scaled[:members*lanes]
	copy(scaled, s.distances)
	copy(s.least, scaled)
	kernel.Lower(s.least, scaled)
	factor := float32(sensitivity)
	for step := range right {
		for lane := range lanes {
			s.factor[lane], s.least[lane] = factor, s.least[lane]*factor
		}
		kernel.ScaleLanes(s.rowSums[:members], scaled, s.factor)
		clear(s.sums)
		kernel.WeighMoments(s.sums, scaled, s.least, s.signs[:members])
		for lane, sign := range truth[:min(lanes, len(truth))] {
			if s.sums[lane]*sign > 0 {
				right[step]++
			}
		}
		factor = 2
	}
}
