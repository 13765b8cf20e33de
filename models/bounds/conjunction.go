package bounds

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/normal"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// Conjunction gives one response where two criteria are both met:
// P(first), or its complement, is Π_d Φ(direction_d·(x_d − criterion_d)/noise).
type Conjunction struct{}

// Info implements [models.Model].
func (Conjunction) Info() models.Info { return info("conjunctive_rule") }

// Methods implements [models.Model].
func (Conjunction) Methods(options models.Options) string {
	return "We used a conjunctive decision bound (Ashby & Maddox, 1993). The probability of the first category, or of its complement, is " +
		"Φ(direction_1 · (x_1 − criterion_1)/noise) · Φ(direction_2 · (x_2 − criterion_2)/noise). We tried both directions on each dimension " +
		"and both assignments of the categories, and kept the best; that choice is not counted as a parameter, and intervals take it as given." + fittedText(options)
}

// Bind implements [models.Model].
func (Conjunction) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	columns, err := dimensions("conjunctive_rule", group, options)
	if err == nil && len(columns) != 2 {
		err = fmt.Errorf("conjunctive_rule needs two dimensions, and the features have %d; pass a view of two as features", len(columns))
	}
	return conjunction(columns), err
}

type conjunction []column

// The positions of a conjunction's values, after the two directions.
const (
	complementAt = 2
	criteriaAt   = 3
	noiseAt      = 5
)

func (c conjunction) Params() []param.Spec {
	return []param.Spec{
		formSpec("direction", names(c)),
		formSpec("complement", []string{""}),
		{Name: "criterion", Domain: param.Real, Elements: []param.Element{criterion(c[0].name, c[0]), criterion(c[1].name, c[1])}},
		noiseSpec(c),
	}
}

func (c conjunction) Predict(_ context.Context, values, logP []float64) error {
	z := make([]float64, len(logP))
	for d, dimension := range c {
		for i, x := range dimension.values {
			z[2*i+d] = values[d] * (x - values[criteriaAt+d]) / values[noiseAt]
		}
	}
	in, out := 0, 1
	if values[complementAt] == 1 {
		in, out = 1, 0
	}
	gaussians(logP, z)
	for i := 0; i < len(z); i += 2 {
		pa, qa := sides(z[i], logP[i])
		pb, qb := sides(z[i+1], logP[i+1])
		logP[i+in], logP[i+out] = pa*pb, qa+pa*qb
	}
	kernel.Log(logP, logP)
	for i := 0; i < len(z); i += 2 {
		switch near, other := min(z[i], z[i+1]), max(z[i], z[i+1]); {
		case near < -far:
			logP[i+in] = normal.LogCDF(near) + normal.LogCDF(other)
		case near > far:
			logP[i+out] = normal.LogCDF(-near) + math.Log1p(math.Exp(normal.LogCDF(-other)-normal.LogCDF(-near)))
		}
	}
	return nil
}

func (conjunction) forms() [][]float64 {
	return [][]float64{{1, 1, 0}, {-1, 1, 0}, {1, -1, 0}, {-1, -1, 0}, {1, 1, 1}, {-1, 1, 1}, {1, -1, 1}, {-1, -1, 1}}
}

// Layout implements [estimate.Arranger].
func (c conjunction) Layout(settings param.Settings) (*param.Layout, error) {
	return layoutOfForms(c.Params(), settings, c.forms(), "each direction must be 1 or -1, and complement 0 or 1")
}

// Plan implements [estimate.Planner].
func (c conjunction) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	forms := allowed(layout, c.forms())
	scale := cmp.Or((c[0].sd+c[1].sd)/2, 1)
	return plan(layout, func(ctx context.Context, counts []float64) (solutions []solution, err error) {
		corners, err := solveCorners(ctx, newAnswers(counts), [2][]float64{c[0].standardized(scale), c[1].standardized(scale)}, forms)
		for at, corner := range corners {
			form, noise := forms[at], scale/corner.beta[0]
			solutions = append(solutions, solution{
				values:  slices.Concat(form, []float64{c[0].mean - form[0]*corner.beta[1]*noise, c[1].mean - form[1]*corner.beta[2]*noise, noise}),
				neutral: slices.Concat(form, []float64{c[0].mean, c[1].mean, scale}), nll: corner.nll,
			})
		}
		return solutions, err
	}), nil
}
