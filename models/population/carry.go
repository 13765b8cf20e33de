package population

import (
	"math"

	"catdb/internal/num/lanes"
)

// carrier proposes populations, from a t distribution that is fitted to the latest draws of the unknowns.
// Its steps are largest in the unknowns that the Gibbs step moves least.
type carrier struct {
	t      student
	tuner  tuner
	centre []lanes.Row
	factor lanes.Factor // of the covariance
	// mobility is each unknown's mean squared jump in a Gibbs step, over that of independent draws.
	mobility []float64

	// What has been seen since it was fitted: sums of the unknowns less the centre, of their products, and of squared jumps.
	sums, products, jumps []lanes.Row
	seen                  int

	from, to []lanes.Row // the whitened ends of a step
	logRatio lanes.Row   // the prior's and the proposal's parts in its acceptance
}

// newCarrier starts from a spread of sd in each unknown.
func newCarrier(centre []lanes.Row, sd float64) *carrier {
	n := len(centre)
	c := &carrier{
		t: newStudent(n), tuner: tuner{0.3}, centre: centre, factor: lanes.NewFactor(n), mobility: make([]float64, n),
		sums: lanes.Make(n), products: lanes.Make(n * n), jumps: lanes.Make(n), from: lanes.Make(n), to: lanes.Make(n),
	}
	for k := range n {
		c.factor.Lower[k*n+k] = lanes.Fill(sd * sd)
	}
	c.factor.Factorize()
	return c
}

func (c *carrier) stepSize(k int) float64 {
	const ample = 0.25 // a mobility at which the step is halved
	ratio := c.mobility[k] / ample
	return min(1, c.tuner.size/(1+ratio*ratio))
}

// steps is how many to take in an iteration, for the least work an independent draw. Where the
// likelihood jumps they are too short to repay their cost.
func (c *carrier) steps() (best int) {
	const most, ofPeople = 8, 6 // the second is about the iterations in which a person forgets
	least := math.Inf(1)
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
	return best
}

func (c *carrier) propose(s *sampler) {
	n := len(c.centre)
	s.now.unknowns(c.from)
	for k := range n {
		c.from[k].AddScaled(-1, &c.centre[k], &c.from[k])
	}
	c.factor.Solve(c.from)
	c.t.step(c.to, c.from, c.stepSize, s.random)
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
	n := len(c.centre)
	for k := range n {
		var x lanes.Row
		x.Dot(c.factor.Lower[k*n:][:k+1], c.to)
		x.AddScaled(1, &c.centre[k], &x)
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

// settle accepts or rejects each chain's proposal.
func (c *carrier) settle(s *sampler) {
	for _, p := range s.persons {
		var change lanes.Row
		change.AddScaled(-1, &p.now.logTarget, &p.carried.logTarget)
		c.logRatio.AddScaled(1, &change, &c.logRatio)
	}
	var accepted []int
	for lane, threshold := range logUniforms(s.random) {
		if threshold < c.logRatio[lane] {
			accepted = append(accepted, lane)
			copyLane(s.now.coefficients, s.proposed.coefficients, lane)
			copyLane(s.now.sds, s.proposed.sds, lane)
		}
	}
	for _, p := range s.persons {
		for _, lane := range accepted {
			copyLane(p.now.traits, p.carried.traits, lane)
			p.now.logLikelihood[lane], p.now.logTarget[lane] = p.carried.logLikelihood[lane], p.carried.logTarget[lane]
		}
	}
	c.tuner.learn(len(accepted), s.iteration, 20)
}

// watch runs a Gibbs step, and learns from it.
func (c *carrier) watch(s state, gibbs func()) {
	before, after, n := c.from, c.to, len(c.centre)
	s.unknowns(before)
	gibbs()
	s.unknowns(after)
	for k := range n {
		before[k].AddScaled(-1, &after[k], &before[k])
		c.jumps[k].MulAdd(1, &before[k], &before[k], &c.jumps[k])
		after[k].AddScaled(-1, &c.centre[k], &after[k])
		c.sums[k].AddScaled(1, &after[k], &c.sums[k])
		for j := range k + 1 {
			c.products[k*n+j].MulAdd(1, &after[k], &after[j], &c.products[k*n+j])
		}
	}
	c.seen++
}

// refit takes the moments of what it has seen, with the correlations shrunk as far as the draws are few.
func (c *carrier) refit() {
	n, draws := len(c.centre), float64(c.seen*lanes.Width)
	mean := func(row *lanes.Row) (sum float64) {
		for _, x := range row {
			sum += x
		}
		return sum / draws
	}
	const drawsEach = 8 // about as many as make an independent one
	kept := draws / (draws + drawsEach*float64(n))
	for k := range n {
		for j := range k + 1 {
			covariance := mean(&c.products[k*n+j]) - mean(&c.sums[k])*mean(&c.sums[j])
			if j < k {
				covariance *= kept
			} else {
				covariance += 1e-12
				c.mobility[k] = min(1, mean(&c.jumps[k])/(2*covariance))
			}
			c.factor.Lower[k*n+j] = lanes.Fill(covariance)
		}
		c.centre[k] = lanes.Fill(c.centre[k][0] + mean(&c.sums[k]))
	}
	c.factor.Factorize()
	clear(c.sums)
	clear(c.products)
	clear(c.jumps)
	c.seen = 0
}
