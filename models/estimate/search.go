package estimate

import (
	"cmp"
	"context"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
)

// search is one member's loss as a function of coordinates, and the best point
// found on it.
type search struct {
	member    *member
	objective Objective
	counts    []float64
	ridge     float64
	epochs    float64 // 0 unless it stopped early
	axes      []optimize.Axis
	watch     func(loss float64)

	x      []float64
	status optimize.Status
	point  *optimize.Point // at x; nil until there has been a descent
	rivals []optimum       // the other optima that the starts found

	minimizer optimize.Minimizer
	current   []float64 // the values being evaluated
	bySlot    optimize.Point
	columns   []float64
	batch     batch
	trail     *trail // of the last exploration, where the loss jumps
}

func newSearch(m *member, build func([]float64) (Objective, error), counts []float64, ridge float64) (*search, error) {
	s, err := newPoint(m, build, counts)
	if err != nil {
		return nil, err
	}
	s.ridge, s.axes = ridge, make([]optimize.Axis, len(s.x))
	for i, c := range m.Layout.Coordinates {
		s.axes[i] = optimize.Axis{Min: c.Min, Max: c.Max, Unit: c.Unit, Log: c.Log}
	}
	return s, nil
}

// newPoint returns a search at the first start, which cannot descend.
func newPoint(m *member, build func([]float64) (Objective, error), counts []float64) (*search, error) {
	objective, err := build(counts)
	if err != nil {
		return nil, err
	}
	l := m.Layout
	s := &search{member: m, objective: objective, counts: counts, current: l.Initial(), x: make([]float64, len(l.Coordinates))}
	l.Locate(s.current, s.x)
	return s, nil
}

func (s *search) tolerance() float64 { return cmp.Or(s.member.Tolerance, 1e-7) }

// values returns a new vector of the values at x.
func (s *search) values() []float64 {
	values := make([]float64, len(s.current))
	s.member.Layout.Values(s.x, values)
	return values
}

// loss evaluates the objective with its penalty into s.bySlot.
func (s *search) loss(ctx context.Context, values []float64, need optimize.Need) error {
	s.bySlot.Reset(s.member.Layout.Slots(), need)
	if err := s.objective.Evaluate(ctx, values, need, &s.bySlot); err != nil {
		return err
	}
	s.penalize(values, need, &s.bySlot)
	return nil
}

// evaluate is an [optimize.Func].
func (s *search) evaluate(ctx context.Context, x []float64, need optimize.Need, out *optimize.Point) error {
	if need >= optimize.Curvature && s.differ() != nil {
		return s.evaluateAll(ctx, [][]float64{x}, []*optimize.Point{out})
	}
	l := s.member.Layout
	l.Values(x, s.current)
	if err := s.loss(ctx, s.current, need); err != nil {
		return err
	}
	out.Value, out.Rough, out.Size = s.bySlot.Value, s.bySlot.Rough, s.bySlot.Size
	if need >= optimize.Gradient {
		l.Pull(x, s.current, s.bySlot.Gradient, out.Gradient)
	}
	if need >= optimize.Curvature {
		s.pullCurvature(x, out.Curvature)
	}
	return nil
}

// pullCurvature sets out to Jᵀ·H·J by pulling H's rows, which it overwrites, and then the result's columns.
func (s *search) pullCurvature(x, out []float64) {
	l, h := s.member.Layout, s.bySlot.Curvature
	slots, n := l.Slots(), len(x)
	for slot := range slots {
		l.Pull(x, s.current, h[slot*slots:][:slots], out[:n])
		copy(h[slot*n:], out[:n])
	}
	const band = 8 // columns gathered together, to use whole cache lines
	s.columns = kernel.Resize(s.columns, band*slots)
	for first := 0; first < n; first += band {
		width := min(band, n-first)
		for slot := range slots {
			for c, value := range h[slot*n+first:][:width] {
				s.columns[c*slots+slot] = value
			}
		}
		for c := range width {
			l.Pull(x, s.current, s.columns[c*slots:][:slots], out[(first+c)*n:][:n])
		}
	}
}

// descend moves x to the nearest optimum.
func (s *search) descend(ctx context.Context, settings optimize.Settings) error {
	if s.member.Jumps {
		return s.creep(ctx)
	}
	settings.Frugal, settings.CheapSteps, settings.MatrixFree = s.member.Frugal, s.member.CheapSteps, s.member.MatrixFree
	settings.Tolerance = cmp.Or(settings.Tolerance, s.tolerance())
	if inner := settings.Watch; s.watch != nil {
		settings.Watch = func(x []float64, loss float64) bool {
			s.watch(loss)
			return inner == nil || inner(x, loss)
		}
	}
	result, err := s.minimizer.Minimize(ctx, s.evaluate, s.axes, s.x, settings)
	s.status, s.point = result.Status, result.Point
	return err
}

// resume descends from the optimum under another ridge.
func (s *search) resume(ctx context.Context, near []float64) error {
	if len(s.x) == 0 {
		return nil
	}
	copy(s.x, near)
	if err := s.descend(ctx, optimize.Settings{}); err != nil || s.member.LastResort == nil {
		return err
	}
	return s.resort(ctx)
}

// inform makes sure that point has the exact curvature.
func (s *search) inform(ctx context.Context) error {
	if s.point != nil && !s.point.Rough {
		return nil
	}
	s.point, s.minimizer = new(optimize.Point), optimize.Minimizer{} // whose matrices make room for those to come
	s.point.Reset(len(s.x), optimize.Information)
	return s.evaluate(ctx, s.x, optimize.Information, s.point)
}
