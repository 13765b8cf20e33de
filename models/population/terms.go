package population

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/lanes"
	"catdb/models"
)

// quantity is a row of models.population, with the way to compute it.
type quantity struct {
	parameter, element, name, level string
	signed                          bool
	// It is an SD times a scale, a value of the mean person, or else a weighted sum of the coefficients.
	sd, value int
	scale     float64
	weights   []float64
}

// quantities lists them by parameter.
func (s *study) quantities() (all []quantity) {
	entries := s.problems[0].Layout.Entries
	for at := range s.blocks {
		b := &s.blocks[at]
		for _, member := range b.members {
			all = append(all, quantity{parameter: b.parameter, element: entries[member].Name, name: "typical", sd: -1, value: member})
		}
		all = append(all, s.sums(at, "mean", "", func(t *trait, weights []float64) {
			if t.covariate < 0 {
				weights[0] = 1
			}
		})...)
		for sd, spread := range s.sds {
			if spread.block == at {
				all = append(all, quantity{parameter: b.parameter, element: b.element, name: s.sdName(spread), sd: sd, value: -1, scale: s.sdScale(spread)})
			}
		}
		for c := range s.covariates {
			all = append(all, s.effects(at, c)...)
		}
	}
	return all
}

func (d *design) sdName(sd spread) string {
	if sd.covariate < 0 {
		return "sd"
	}
	return "sd:" + d.covariates[sd.covariate].name
}

// sdScale puts the SD of people's own effects in the units of the effect.
func (d *design) sdScale(sd spread) float64 {
	if sd.covariate < 0 {
		return 1
	}
	return floats.Norm(d.covariates[sd.covariate].contrasts[0], 2)
}

func (d *design) effects(block, covariate int) (all []quantity) {
	c := &d.covariates[covariate]
	for i, contrast := range c.contrasts {
		all = append(all, d.sums(block, c.name, c.levels[i], func(t *trait, weights []float64) {
			if t.covariate == covariate {
				weights[0] = contrast[t.column]
			}
			first := 1
			for _, other := range t.between {
				if other == covariate {
					copy(weights[first:], contrast)
				}
				first += d.covariates[other].width()
			}
		})...)
	}
	return all
}

// sums returns a quantity for each component of a block, or none if weigh sets no weight on any trait's coefficients.
func (d *design) sums(block int, name, level string, weigh func(t *trait, weights []float64)) (all []quantity) {
	b := &d.blocks[block]
	for component, element := range b.names {
		q := quantity{parameter: b.parameter, element: element, name: name, level: level, signed: true, sd: -1, value: -1, weights: make([]float64, len(d.priors))}
		for j := range d.traits {
			if t := &d.traits[j]; t.block == block {
				own := q.weights[t.first:][:len(t.predictors[0])]
				weigh(t, own)
				floats.Scale(b.loadings(component)[t.coordinate-b.first], own)
			}
		}
		if slices.ContainsFunc(q.weights, func(w float64) bool { return w != 0 }) {
			all = append(all, q)
		}
	}
	return all
}

// terms summarizes the quantities over some populations.
func (s *study) terms(populations []state) []models.Term {
	quantities, chart := s.quantities(), s.charts[0]
	draws := newPoints(len(quantities), len(populations)*lanes.Width)
	x, room, typical := lanes.Make(chart.coordinates()), lanes.Make(chart.components()), newPoints(lanes.Width, len(chart.fixed))
	for i, population := range populations {
		for _, t := range s.traits {
			if t.covariate < 0 {
				x[t.coordinate] = population.coefficients[t.first]
			}
		}
		chart.values(typical, x, room)
		for at := range quantities {
			quantities[at].compute((*lanes.Row)(draws[at][i*lanes.Width:]), population, typical)
		}
	}
	terms := make([]models.Term, len(quantities))
	for at, q := range quantities {
		t := &terms[at]
		if q.signed {
			*t = describeSigned(draws[at])
		} else {
			*t = describe(draws[at])
		}
		t.Parameter, t.Element, t.Name, t.Level = q.parameter, q.element, q.name, q.level
	}
	return terms
}

func (q *quantity) compute(row *lanes.Row, population state, typical [][]float64) {
	switch {
	case q.sd >= 0:
		row.AddScaled(q.scale, &population.sds[q.sd], row)
	case q.value >= 0:
		for lane := range row {
			row[lane] = typical[lane][q.value]
		}
	}
	for k, weight := range q.weights {
		if weight != 0 {
			row.AddScaled(weight, &population.coefficients[k], row)
		}
	}
}

// nameUnknown says which coefficient or SD an index of the unknowns is.
func (d *design) nameUnknown(k int) string {
	if k >= len(d.priors) {
		sd := d.sds[k-len(d.priors)]
		return fmt.Sprintf("the %s of %s", d.sdName(sd), d.blocks[sd.block].label())
	}
	t := d.traits[slices.IndexFunc(d.traits, func(t trait) bool { return k < t.first+len(t.predictors[0]) })]
	if k == t.first && t.covariate < 0 {
		return "the mean of " + d.blocks[t.block].label()
	}
	return "an effect on " + d.blocks[t.block].label()
}
