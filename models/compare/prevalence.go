package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// Prevalence is random-effects model selection (Stephan et al., 2009). From log evidences, people × models, it returns
// how common each model is, and the protected probability that it is the commonest (Rigoux et al., 2014).
func Prevalence(evidence [][]float64) (frequency, exceedance []float64) {
	alpha, unequal := dirichlet(evidence)
	k, equal := float64(len(alpha)), 0.0
	for _, own := range evidence {
		equal += floats.LogSumExp(own) - math.Log(k)
	}
	risk := 1 / (1 + math.Exp(unequal-equal)) // that all the models are equally common
	for i, a := range alpha {
		frequency = append(frequency, a/floats.Sum(alpha))
		exceedance = append(exceedance, chanceGreatest(alpha, i)*(1-risk)+risk/k)
	}
	return frequency, exceedance
}

// dirichlet returns the variational posterior of the frequencies under a flat prior, and its free energy.
func dirichlet(evidence [][]float64) (alpha []float64, freeEnergy float64) {
	const maxSteps, tolerance = 100_000, 1e-10
	k := len(evidence[0])
	alpha, expected, logs := slices.Repeat([]float64{1}, k), make([]float64, k), make([]float64, k)
	for range maxSteps {
		for i, a := range alpha {
			expected[i] = mathext.Digamma(a)
		}
		next := slices.Repeat([]float64{1}, k)
		freeEnergy = 0
		for _, own := range evidence {
			total := floats.LogSumExp(floats.AddTo(logs, own, expected))
			for i, log := range logs {
				share := math.Exp(log - total)
				next[i] += share
				freeEnergy += share * (total - expected[i])
			}
		}
		change := floats.Distance(alpha, next, math.Inf(1))
		if alpha = next; change < tolerance*float64(len(evidence)) {
			break
		}
	}
	for _, a := range alpha {
		freeEnergy += logGamma(a)
	}
	return alpha, freeEnergy - logGamma(floats.Sum(alpha)) + logGamma(float64(k))
}

func logGamma(x float64) float64 {
	log, _ := math.Lgamma(x)
	return log
}

// chanceGreatest is the probability that a Dirichlet's ith element exceeds the others.
func chanceGreatest(alpha []float64, i int) float64 {
	own, reach := distuv.Gamma{Alpha: alpha[i], Beta: 1}, 12*math.Sqrt(alpha[i])+12
	// In the root of x the integrand is smooth at 0.
	return min(1, quad.Fixed(func(root float64) float64 {
		x := root * root
		density := 2 * root * own.Prob(x)
		for j, a := range alpha {
			if j != i {
				density *= mathext.GammaIncReg(a, x)
			}
		}
		return density
	}, math.Sqrt(max(0, alpha[i]-reach)), math.Sqrt(alpha[i]+reach), 100, nil, 0))
}

// findPrevalence fills the totals of fits that are by person.
func (c *Comparison) findPrevalence(all []Standing) {
	evidence := c.evidence(all)
	if len(evidence) < 2 {
		return
	}
	frequency, exceedance := Prevalence(evidence)
	for i := range all {
		all[i].Frequency, all[i].Exceedance = frequency[i], exceedance[i]
	}
}

// evidence sums each person's groups. It is nil unless every group is one person's.
func (c *Comparison) evidence(all []Standing) (evidence [][]float64) {
	people := c.fits[0].people
	if !c.aligned || people == nil || slices.ContainsFunc(c.Kept, func(i int) bool { return len(people[i]) != 1 }) {
		return nil
	}
	byAIC := !slices.ContainsFunc(all, func(s Standing) bool { return !s.byMaximumLikelihood() || s.entry.isTooFlexible(s.groups) })
	if !byAIC && !c.Criterion.holdsOutItems() {
		return nil
	}
	rows := map[int][]float64{}
	for _, i := range c.Kept {
		id := people[i][0].ID
		if rows[id] == nil {
			rows[id] = make([]float64, len(all))
			evidence = append(evidence, rows[id])
		}
		for at, s := range all {
			if byAIC {
				rows[id][at] -= s.entry.criteria[i].aic / 2
			} else {
				rows[id][at] -= c.score(s.entry, i)
			}
		}
	}
	return evidence
}
