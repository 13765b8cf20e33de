package optimize

import "catdb/internal/num/kernel"

const remembered = 3

// secants learn from recent steps what the supplied curvature leaves out of the
// Hessian. Without them scoring crawls wherever the model misfits the data.
type secants struct {
	steps, misses [remembered][]float64 // a ring
	seen          int
	change, bent  []float64
}

func (s *secants) reset(n int) {
	s.seen, s.change, s.bent = 0, zeroed(s.change, n), zeroed(s.bent, n)
}

// update makes matrix agree with the change of gradient over the last step.
func (s *secants) update(matrix, step []float64, from, to *Point) {
	kernel.Combine(s.change, 1, to.Gradient, -1, from.Gradient)
	s.bend(matrix, step)
}

// correct sets matrix to the new curvature, bent along recent steps by the part
// of each change of gradient that the curvature of the time did not explain.
func (s *secants) correct(matrix, step []float64, from, to *Point) {
	n, at := len(step), s.seen%remembered
	s.steps[at], s.misses[at] = append(s.steps[at][:0], step...), zeroed(s.misses[at], n)
	for i := range n {
		explained := kernel.Dot(from.Curvature[i*n:][:n], step) + kernel.Dot(to.Curvature[i*n:][:n], step)
		s.misses[at][i] = to.Gradient[i] - from.Gradient[i] - explained/2
	}
	s.seen++
	copy(matrix, to.Curvature)
	if from.Value-to.Value > farGain*max(to.Value, to.Size) || changedGreatly(from, to) {
		s.seen = 0
	}
	for age := max(0, s.seen-remembered); age < s.seen; age++ {
		step, miss := s.steps[age%remembered], s.misses[age%remembered]
		for i := range n {
			s.change[i] = kernel.Dot(to.Curvature[i*n:][:n], step) + miss[i]
		}
		s.bend(matrix, step)
	}
}

// farGain is the relative gain above which a step was too long to learn from.
const farGain = 0.02

// changedGreatly reports whether some coordinate's curvature changed too much for its mean to be known.
func changedGreatly(from, to *Point) bool {
	n := len(to.Gradient)
	for i := range n {
		if a, b := from.Curvature[i*n+i], to.Curvature[i*n+i]; max(a, b) > 10*min(a, b) && min(a, b) > 0 {
			return true
		}
	}
	return false
}

// bend is the BFGS update that makes matrix·step equal s.change, with Powell's
// damping to keep the matrix positive definite.
func (s *secants) bend(matrix, step []float64) {
	n := len(step)
	for i := range n {
		s.bent[i] = kernel.Dot(matrix[i*n:][:n], step)
	}
	before, after := kernel.Dot(step, s.bent), kernel.Dot(step, s.change)
	if !(before > 1e-200) {
		return
	}
	if after < 0.2*before {
		mix := 0.8 * before / (before - after)
		kernel.Combine(s.change, mix, s.change, 1-mix, s.bent)
		after = 0.2 * before
	}
	for i := range n {
		row := matrix[i*n:][:n]
		kernel.Combine(row, 1, row, s.change[i]/after, s.change)
		kernel.Combine(row, 1, row, -s.bent[i]/before, s.bent)
	}
}
