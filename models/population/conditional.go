package population

import (
	"math"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// conditional is the normal distribution that a person's site gives their traits, under each chain's population.
//
// With z = (traits − means)/sds, its precision is I + sds·curvature·sds = L·Lᵀ, which stays sound as an SD nears 0.
// A residual is Lᵀ·z − shift, and would be standard normal if the site were exact.
type conditional struct {
	factor     lanes.Factor
	means      []lanes.Row // of all the traits
	sds, shift []lanes.Row // of those that vary
	logDet     lanes.Row   // of L
}

func (d *design) newConditional() conditional {
	return conditional{factor: lanes.NewFactor(d.varying), means: lanes.Make(len(d.traits)), sds: lanes.Make(d.varying), shift: lanes.Make(d.varying)}
}

func (c *conditional) set(d *design, s state, person int, own site) {
	n, all := d.varying, len(d.traits)
	d.means(c.means, s, person)
	var zero lanes.Row
	for i := range n {
		c.sds[i], c.shift[i] = s.sds[d.traits[i].sd], lanes.Fill(own.slope[i])
		for j, curvature := range own.curvature[i*all:][:all] {
			c.shift[i].AddScaled(-curvature, &c.means[j], &c.shift[i])
			switch {
			case j < i:
				c.factor.Lower[i*n+j].MulAdd(curvature, &c.sds[i], &c.sds[j], &zero)
			case j == i:
				c.factor.Lower[i*n+j].MulAdd(curvature, &c.sds[i], &c.sds[j], &ones)
			}
		}
		c.shift[i].Mul(&c.shift[i], &c.sds[i])
	}
	c.factor.Factorize()
	c.factor.Solve(c.shift)
	c.logDet = ones
	for i := range n {
		c.logDet.Mul(&c.logDet, &c.factor.Lower[i*n+i])
	}
	kernel.Log(c.logDet[:], c.logDet[:])
}

var ones = lanes.Fill(1)

// position is where a person stands in each chain.
type position struct {
	traits, z, residual []lanes.Row
	logLikelihood       lanes.Row
	// By group: the coordinates, and the log likelihood.
	coordinates [][]lanes.Row
	heights     []lanes.Row
}

func (d *design) newPosition(groups, coordinates int) position {
	p := position{traits: lanes.Make(len(d.traits)), z: lanes.Make(d.varying), residual: lanes.Make(d.varying), heights: lanes.Make(groups)}
	for range groups {
		p.coordinates = append(p.coordinates, lanes.Make(coordinates))
	}
	return p
}

// take moves one chain to where it is in other.
func (p *position) take(other *position, lane int) {
	copyLane(p.traits, other.traits, lane)
	copyLane(p.z, other.z, lane)
	copyLane(p.residual, other.residual, lane)
	p.logLikelihood[lane] = other.logLikelihood[lane]
}

func copyLane(dst, src []lanes.Row, lane int) {
	for j := range src {
		dst[j][lane] = src[j][lane]
	}
}

// fromTraits sets z and the residual.
func (c *conditional) fromTraits(p *position) {
	for j := range p.z {
		for lane := range lanes.Width {
			p.z[j][lane] = (p.traits[j][lane] - c.means[j][lane]) / c.sds[j][lane]
		}
	}
	c.setResidual(p)
}

func (c *conditional) setResidual(p *position) {
	c.factor.MulTransposed(p.residual, p.z)
	for j := range p.residual {
		p.residual[j].AddScaled(-1, &c.shift[j], &p.residual[j])
	}
}

// setZ finds z from a residual.
func (c *conditional) setZ(p *position, residual []lanes.Row) {
	for j := range p.z {
		p.z[j].AddScaled(1, &c.shift[j], &residual[j])
	}
	c.factor.SolveTransposed(p.z)
}

// setTraits finds the traits from z.
func (c *conditional) setTraits(p *position) {
	for j := range p.z {
		p.traits[j].MulAdd(1, &p.z[j], &c.sds[j], &c.means[j])
	}
	copy(p.traits[len(p.z):], c.means[len(p.z):])
}

// logPrior is the population's log density of the residual, less the standard normal's constant.
func (c *conditional) logPrior(p *position) (log lanes.Row) {
	log.Dot(p.z, p.z)
	for lane := range log {
		log[lane] = -log[lane]/2 - c.logDet[lane]
	}
	return log
}

// logTarget is the joint log density of the residual and the person's answers.
func (c *conditional) logTarget(p *position) lanes.Row {
	log := c.logPrior(p)
	log.AddScaled(1, &p.logLikelihood, &log)
	return log
}

// fromPopulation is the share of independent proposals that ignore the site. They bound every
// weight, so that no chain is stranded on a plateau of the likelihood.
const fromPopulation = 0.125

// logWeights returns the log of the target over the density of local proposals, and of independent ones.
func (c *conditional) logWeights(p *position, t student) (local, independent lanes.Row) {
	prior, density := c.logPrior(p), t.logDensity(p.residual)
	var mixed lanes.Row
	for lane := range mixed {
		mixed[lane] = -math.Abs(prior[lane] - density[lane])
	}
	kernel.Exp(mixed[:], mixed[:])
	for lane, ratio := range &mixed {
		target := prior[lane] + p.logLikelihood[lane]
		local[lane] = target - density[lane]
		if prior[lane] > density[lane] {
			mixed[lane], independent[lane] = fromPopulation+(1-fromPopulation)*ratio, p.logLikelihood[lane]
		} else {
			mixed[lane], independent[lane] = fromPopulation*ratio+(1-fromPopulation), local[lane]
		}
	}
	kernel.Log(mixed[:], mixed[:])
	independent.AddScaled(-1, &mixed, &independent)
	return local, independent
}
