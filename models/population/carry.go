package population

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/lanes"
)

// carrier proposes populations, from a t distribution that is fitted to the latest draws of the unknowns.
// Its steps are largest in the unknowns that the Gibbs step moves least.
type carrier struct {
	*cloud
	t     student
	tuner tuner
	// mobility is each unknown's mean squared jump in a Gibbs step, over that of independent draws.
	mobility []float64
	jumps    []lanes.Row // the sums of their squares, since it was fitted

	from, to []lanes.Row // the whitened ends of a step
	logRatio lanes.Row   // the prior's and the proposal's parts in its acceptance
}

// newCarrier starts from a spread of sd in each unknown.
func newCarrier(centre []lanes.Row, sd float64) *carrier {
	n := len(centre)
	return &carrier{
		cloud: newCloud(centre, sd), t: newStudent(n), tuner: tuner{0.3}, mobility: make([]float64, n),
		jumps: lanes.Make(n), from: lanes.Make(n), to: lanes.Make(n),
	}
}

func (c *carrier) stepSize(k int) float64 {
	const ample = 0.25 // a mobility at which the step is halved
	ratio := c.mobility[k] / ample
	return min(1, c.tuner.size/(1+ratio*ratio))
}

// steps is how many to take in an iteration, for the least work an independent draw, which it also returns in rows
// of likelihoods. Where the likelihood jumps they are too short to repay their cost.
func (c *carrier) steps() (best int, least float64) {
	const most, ofPeople = 8, 6 // the second is about the iterations in which a person forgets
	for steps := 1; steps <= most; steps++ {
		jump := math.Inf(1) // the least mean square, in variances
		for k, mobility := range c.mobility {
			size := c.stepSize(k)
			jump = min(jump, 2*mobility+float64(steps)*wantedAcceptance*size*size)
		}
		if work := float64(2+steps) * (4/jump + ofPeople); work < least || best == 0 {
			best, least = steps, work
		}
	}
	return best, least
}

func (c *carrier) propose(s *sampler, size func(k int) float64) {
	s.now.unknowns(c.from)
	c.whiten(c.from)
	c.t.step(c.to, c.from, size, s.random)
	c.logRatio = c.t.logDensity(c.from)
	back := c.t.logDensity(c.to)
	c.logRatio.AddScaled(-1, &back, &c.logRatio)
	c.place(s.proposed, &c.logRatio)
	before, after := s.logPrior(s.now), s.logPrior(s.proposed)
	for lane := range c.logRatio {
		c.logRatio[lane] += after[lane] - before[lane]
	}
}

// place sets the populations at the end of the step, and rules out the lanes that have no such population.
func (c *carrier) place(s state, logRatio *lanes.Row) {
	for k := range c.centre {
		x := c.colour(k, c.to)
		if k < len(s.coefficients) {
			s.coefficients[k] = x
			continue
		}
		for lane, root := range &x {
			if root < math.Sqrt(minSD) {
				root, logRatio[lane] = 1, math.Inf(-1)
			}
			s.sds[k-len(s.coefficients)][lane] = root * root
		}
	}
}

// settle accepts or rejects each chain's proposal, given each person's part in the target. It returns the chains that moved.
func (c *carrier) settle(s *sampler, targets func(*person) (now, proposed *lanes.Row)) (accepted []int) {
	for _, p := range s.persons {
		var change lanes.Row
		now, proposed := targets(p)
		change.AddScaled(-1, now, proposed)
		c.logRatio.AddScaled(1, &change, &c.logRatio)
	}
	for lane, threshold := range logUniforms(s.random) {
		if threshold < c.logRatio[lane] {
			accepted = append(accepted, lane)
			copyLane(s.now.coefficients, s.proposed.coefficients, lane)
			copyLane(s.now.sds, s.proposed.sds, lane)
		}
	}
	for _, p := range s.persons {
		now, proposed := targets(p)
		for _, lane := range accepted {
			now[lane] = proposed[lane]
		}
	}
	return accepted
}

// settleCarried takes the people along where it accepts.
func (c *carrier) settleCarried(s *sampler) {
	accepted := c.settle(s, func(p *person) (now, proposed *lanes.Row) { return &p.now.logTarget, &p.carried.logTarget })
	for _, p := range s.persons {
		for _, lane := range accepted {
			copyLane(p.now.traits, p.carried.traits, lane)
			p.now.logLikelihood[lane] = p.carried.logLikelihood[lane]
		}
	}
	c.tuner.learn(len(accepted), s.iteration, 20)
}

// watch runs a Gibbs step, and learns from it.
func (c *carrier) watch(s state, gibbs func()) {
	before, after := c.from, c.to
	s.unknowns(before)
	gibbs()
	s.unknowns(after)
	for k := range after {
		before[k].AddScaled(-1, &after[k], &before[k])
		c.jumps[k].MulAdd(1, &before[k], &before[k], &c.jumps[k])
	}
	c.see(after)
}

func (c *carrier) refit() {
	draws := float64(c.seen * lanes.Width)
	c.cloud.refit()
	for k, variance := range c.variances {
		c.mobility[k] = min(1, floats.Sum(c.jumps[k][:])/draws/(2*variance))
	}
	clear(c.jumps)
}
