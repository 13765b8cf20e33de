package population

import (
	"math"

	"catdb/internal/num/lanes"
)

// gibbs draws the population given the people.
type gibbs struct {
	// By trait: the predictors' cross products, and room for the coefficients' precision.
	products [][]float64
	factors  []lanes.Factor
}

func newGibbs(d *design) gibbs {
	var g gibbs
	for _, t := range d.traits[:d.varying] {
		n := len(t.predictors[0])
		products := make([]float64, n*n)
		for _, x := range t.predictors {
			for at := range products {
				products[at] += x[at/n] * x[at%n]
			}
		}
		g.products, g.factors = append(g.products, products), append(g.factors, lanes.NewFactor(n))
	}
	return g
}

// drawCoefficients regresses each trait that varies on its predictors.
func (s *sampler) drawCoefficients() {
	for j := range s.varying {
		t, factor := &s.traits[j], s.gibbs.factors[j]
		n := len(factor.InverseDiagonal)
		coefficients := s.now.coefficients[t.first:][:n]
		clear(coefficients)
		for i, p := range s.persons {
			for k, x := range t.predictors[i] {
				coefficients[k].AddScaled(x, &p.now.traits[j], &coefficients[k])
			}
		}
		for lane, sd := range &s.now.sds[t.sd] {
			for at, product := range s.gibbs.products[j] {
				factor.Lower[at][lane] = product / (sd * sd)
			}
			for k, prior := range s.priors[t.first:][:n] {
				factor.Lower[k*n+k][lane] += 1 / (prior.sd * prior.sd)
				coefficients[k][lane] = coefficients[k][lane]/(sd*sd) + prior.mean/(prior.sd*prior.sd)
			}
		}
		factor.Factorize()
		factor.Solve(coefficients)
		var noise lanes.Row
		for k := range coefficients {
			normals(&noise, s.random)
			coefficients[k].AddScaled(1, &noise, &coefficients[k])
		}
		factor.SolveTransposed(coefficients)
	}
}

// drawSDs proposes each SD as if its prior were flat, and accepts it by the prior.
func (s *sampler) drawSDs() {
	squares, counts, means := lanes.Make(len(s.sds)), make([]float64, len(s.sds)), lanes.Make(len(s.traits))
	for i, p := range s.persons {
		s.means(means, s.now, i)
		s.addSquares(squares, means, p.now.traits)
	}
	for _, t := range s.traits[:s.varying] {
		counts[t.sd] += float64(len(s.persons))
	}
	for at, prior := range s.sds {
		proposed, thresholds := scales(&squares[at], counts[at]-1, s.random), logUniforms(s.random)
		for lane, sd := range &s.now.sds[at] {
			if thresholds[lane] < (sd*sd-proposed[lane]*proposed[lane])/(2*prior.scale*prior.scale) && proposed[lane] > minSD {
				s.now.sds[at][lane] = proposed[lane]
			}
		}
	}
}

// addSquares adds a person's squared deviations to the sum for each SD.
func (d *design) addSquares(squares, means, traits []lanes.Row) {
	var gap lanes.Row
	for j := range d.varying {
		sum := &squares[d.traits[j].sd]
		gap.AddScaled(-1, &means[j], &traits[j])
		sum.MulAdd(1, &gap, &gap, sum)
	}
}

// minSD is as good as 0, and keeps z within the precision of a kept draw.
const minSD = 1e-5

// unknowns sets the coefficients and the roots of the SDs, whose posterior is near to normal even about an SD of 0.
func (s state) unknowns(x []lanes.Row) {
	roots := lanes.Flat(x[copy(x, s.coefficients):])
	for i, sd := range lanes.Flat(s.sds) {
		roots[i] = math.Sqrt(sd)
	}
}

// logPrior is the density of the unknowns, but for a constant.
func (d *design) logPrior(s state) (log lanes.Row) {
	for lane := range log {
		for k, prior := range d.priors {
			z := (s.coefficients[k][lane] - prior.mean) / prior.sd
			log[lane] -= z * z / 2
		}
		for k, prior := range d.sds {
			z := s.sds[k][lane] / prior.scale
			log[lane] += (math.Log(z) - z*z) / 2
		}
	}
	return log
}
