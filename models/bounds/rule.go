package bounds

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// Rule is a criterion on one dimension d: P(first) = Φ(direction_d·(x_d − criterion)/noise).
type Rule struct{}

// Info implements [models.Model].
func (Rule) Info() models.Info { return info("rule") }

// Methods implements [models.Model].
func (Rule) Methods(options models.Options) string {
	return "We used a unidimensional decision bound (Ashby & Maddox, 1993). The probability of the first category is " +
		"Φ(direction · (x_d − criterion)/noise). We tried every dimension d and both directions, and kept the best; " +
		"that choice is not counted as a parameter, and intervals take it as given." + fittedText(options)
}

// Bind implements [models.Model].
func (Rule) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	columns, err := dimensions("rule", group, options)
	return rule(columns), err
}

// rule's values are a direction for each dimension, of which one is not 0, the criterion and the noise.
type rule []column

func (r rule) Params() []param.Spec {
	return []param.Spec{
		formSpec("direction", names(r)),
		{Name: "criterion", Domain: param.Real, Elements: param.Scalar(criterion("", widest(r)))},
		noiseSpec(r),
	}
}

func (r rule) line(values []float64) line {
	direction := values[:len(r)]
	return line{r, direction, floats.Sum(direction) * values[len(r)], values[len(r)+1]}
}

func (r rule) Predict(_ context.Context, values, logP []float64) error {
	logSides(logP, r.line(values).scores())
	return nil
}

// Slopes implements [estimate.Differentiator].
func (r rule) Slopes(layout *param.Layout, values, logP, slopes []float64) {
	r.line(values).slopes(layout, floats.Sum(values[:len(r)]), logP, slopes)
}

func (r rule) forms() (forms [][]float64) {
	for k := range 2 * len(r) {
		form := make([]float64, len(r))
		form[k/2] = float64(1 - 2*(k%2))
		forms = append(forms, form)
	}
	return forms
}

// Layout implements [estimate.Arranger].
func (r rule) Layout(settings param.Settings) (*param.Layout, error) {
	return layoutOfForms(r.Params(), settings, r.forms(), "direction must be 1 or -1 for one dimension, and 0 for the others")
}

// Plan implements [estimate.Planner].
func (r rule) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	forms := allowed(layout, r.forms())
	return plan(layout, func(ctx context.Context, counts []float64) (solutions []solution, err error) {
		regression := newProbit(counts)
		for _, form := range forms {
			k := slices.IndexFunc(form, func(direction float64) bool { return direction != 0 })
			mean, scale := r[k].mean, form[k]*cmp.Or(r[k].sd, 1)
			beta, nll, err := regression.solve(ctx, [][]float64{r[k].standardized(scale)}, gainAxis)
			if err != nil {
				return nil, err
			}
			solutions = append(solutions, solution{
				values:  slices.Concat(form, []float64{mean - beta[0]*scale/beta[1], math.Abs(scale) / beta[1]}),
				neutral: slices.Concat(form, []float64{mean, math.Abs(scale)}), nll: nll,
			})
		}
		return solutions, nil
	}), nil
}
