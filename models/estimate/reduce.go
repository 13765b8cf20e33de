package estimate

import (
	"catdb/models"
	"catdb/models/param"
)

// Reducer is a likelihood with parameters that a group's answers may say nothing of, such as the criterion of a
// rating that was never given. [Fit] leaves them out. [NewProblem] keeps them, as a prior can speak for them.
type Reducer interface {
	// Reduce returns the layout without them, and warnings that say what is gone.
	Reduce(layout *param.Layout) (reduced *param.Layout, warnings []string, err error)
}

func reduce(likelihood models.Likelihood, layout *param.Layout) (*param.Layout, []string, error) {
	if reducer, ok := likelihood.(Reducer); ok {
		return reducer.Reduce(layout)
	}
	return layout, nil, nil
}

// readyStart makes a starting point's criteria suit its other values, and keeps them apart.
func (s *search) readyStart(x []float64) {
	m := s.member
	if m.Calibrate != nil {
		m.Layout.Values(x, s.current)
		m.Calibrate(s.counts, s.current)
		m.Layout.Locate(s.current, x)
	}
	m.Layout.Separate(x)
}
