package categorize

import (
	"context"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/measure"
)

// steeringSlack is how much more rounding a minibatch may have than a pass whose result is reported.
const steeringSlack = 100

// minibatches is an objective whose items are the rows of one batch after another.
type minibatches struct {
	*objective
	places []place // by item of the group
	// all and held are the columns with attention and without.
	all, held *columns
}

// place is where an item lies among the parts.
type place struct{ part, position int }

func (f *family) newMinibatches(c *columns) *minibatches {
	m := &minibatches{
		objective: &objective{family: f, columns: c, gradient: make([]float64, c.count), steers: true},
		places:    make([]place, len(f.group.Items)),
		all:       c, held: f.newColumns(c.layout, false),
	}
	for at, p := range f.parts {
		for position, item := range p.items {
			m.places[item] = place{at, position}
		}
	}
	return m
}

func worthSampling(p part) bool {
	e, isExemplars := p.source.(exemplars)
	return isExemplars && e.pass.WorthSampling()
}

// HoldAttention implements [estimate.Minibatcher].
func (m *minibatches) HoldAttention(held bool) {
	if m.columns = m.all; held {
		m.columns = m.held
	}
	m.gradient = m.gradient[:m.count]
}

// Estimates implements [estimate.Minibatcher].
func (m *minibatches) Estimates() bool { return slices.ContainsFunc(m.parts, worthSampling) }

// LogP implements [estimate.Minibatcher].
func (m *minibatches) LogP() []float64 { return m.logP }

// Minibatch implements [estimate.Minibatcher].
func (m *minibatches) Minibatch(ctx context.Context, answers models.Rows, random *rand.Rand, values []float64, need optimize.Need, out *optimize.Point) error {
	m.counts = answers.Counts
	m.answers = measure.Table{Outcomes: m.categories, Counts: m.counts}.Totals()
	rows, positions := make([][]int, len(m.parts)), make([][]int, len(m.parts))
	for row, item := range answers.Items {
		at := m.places[item]
		rows[at.part], positions[at.part] = append(rows[at.part], row), append(positions[at.part], at.position)
	}
	m.active = m.active[:0]
	for at, whole := range m.parts {
		if rows[at] == nil {
			continue
		}
		p := part{rows[at], whole.subset(positions[at])}
		if random != nil && worthSampling(p) {
			p.source = exemplars{p.source.(exemplars).pass.Sample(random)}
		}
		m.active = append(m.active, p)
	}
	return m.Evaluate(ctx, values, need, out)
}
