package population

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/internal/num/lanes"
	"catdb/models"
	"catdb/models/param"
)

// Methods implements [models.Estimator].
func (Estimator) Methods(ctx context.Context, model models.Model, groups []*models.Group, results []models.Result, options models.Options) (string, error) {
	s, err := newStudy(ctx, model, groups, options)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("The %d people were fitted together, in a hierarchical Bayesian model. Each person's coordinates were independent and normal about the population's means, "+
		"with an SD for each parameter. A positive parameter's coordinate was its logarithm, a bounded one's its logit, and that of shares their centred log-ratios; "+
		"those that depend on the features' units were taken with each dimension scaled to an SD of 1.", len(s.people))
	if groups[0].Response == models.Rating {
		text += " Each criterion after the first had as its coordinate the logarithm of its gap from the one before."
	}
	for at := range s.covariates {
		text += s.describeCovariate(at)
	}
	population := results[0].Posterior.Population
	text += s.describePriors() + fmt.Sprintf(" We sampled the posterior by adaptive Metropolis within Gibbs, in %d chains of %d iterations, of which the first third was discarded. "+
		"The least effective sample size of the population's parameters was %.0f", lanes.Width, population.Iterations, population.MinESS)
	if !slices.ContainsFunc(results, func(r models.Result) bool { return r.Converged }) {
		text += ", and the sampler did not converge"
	}
	return text + ". Estimates and predictions are posterior means.", nil
}

func (d *design) describeCovariate(at int) string {
	c := &d.covariates[at]
	var on []string
	for _, t := range d.traits {
		if name := d.blocks[t.block].parameter; (t.covariate == at || slices.Contains(t.between, at)) && !slices.Contains(on, name) {
			on = append(on, name)
		}
	}
	coding := "coded so that any two levels lie 1 apart"
	if c.levels[0] == "" {
		coding = "centred and divided by two SDs, with effects reported per unit"
	}
	text := fmt.Sprintf(" The covariate %s, %s, shifted the means of %s", c.name, coding, strings.Join(on, ", "))
	if c.within {
		text += "; it varied within people, each of whom had a normally distributed effect of their own"
	}
	return text + "."
}

func (d *design) describePriors() string {
	var priors []string
	for at, b := range d.blocks {
		parts := []string{fmt.Sprintf("mean ~ Normal(%.3g, SD %g)", b.prior.Mean, b.prior.MeanSD)}
		if b.shared {
			parts = append(parts, "shared by everyone")
		} else {
			parts = append(parts, fmt.Sprintf("SD ~ half-Normal(0, %g)", b.prior.SDScale))
		}
		if slices.ContainsFunc(d.traits, func(t trait) bool { return t.block == at && (t.covariate >= 0 || len(t.between) > 0) }) {
			parts = append(parts, fmt.Sprintf("effects ~ Normal(0, %g)", b.prior.EffectSD))
		}
		name := b.parameter
		if b.follows {
			name = "the gaps of " + name
		}
		if b.basis == nil {
			name += describeBounds(b.bounds)
		}
		priors = append(priors, "for "+name+", "+strings.Join(parts, ", "))
	}
	return " The priors were: " + strings.Join(slices.Compact(priors), "; ") + "."
}

// describeBounds names those that a coordinate is taken from, unless it is a plain logarithm or the value itself.
func describeBounds(r param.Range) string {
	low := r.Min
	if low == param.Positive.Min {
		low = 0
	}
	switch hasLow, hasHigh := !math.IsInf(r.Min, 0), !math.IsInf(r.Max, 0); {
	case hasLow && hasHigh:
		return fmt.Sprintf(" (the logit of its place between %g and %g, in its own units)", low, r.Max)
	case hasHigh:
		return fmt.Sprintf(" (minus the logarithm of its gap below %g)", r.Max)
	case hasLow && low != 0:
		return fmt.Sprintf(" (the logarithm of its gap above %g)", low)
	}
	return ""
}
