// Package bounds has the decision-bound models of Ashby and Maddox. They have no memory: a line or
// curve divides the stimuli between two responses, and normal noise blurs it.
//
// Each is first solved in the coefficients of its z-scores, where it is convex or nearly so and the
// features' units do not matter. The estimator goes on from there under the user's settings.
package bounds

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/optimize"
	"catdb/internal/phrase"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

func info(name string) models.Info {
	return models.Info{Name: name, Task: models.Categorization, DiscreteForm: true}
}

func fittedText(options models.Options) string {
	return " Φ is the normal distribution function. We minimized " + options.Loss() + ", by Newton's method."
}

// column is one term of a bound, such as a dimension, for each item.
type column struct {
	name     string
	values   []float64
	mean, sd float64
}

func newColumn(name string, values []float64) column {
	c := column{name: name, values: values}
	if c.mean, c.sd = stat.PopMeanStdDev(values, nil); !(c.sd > 1e-12*math.Abs(c.mean)) {
		c.sd = 0
	}
	return c
}

// standardized returns the values less their mean, over a scale.
func (c column) standardized(scale float64) []float64 {
	z := make([]float64, len(c.values))
	for i, x := range c.values {
		z[i] = (x - c.mean) / scale
	}
	return z
}

// dimensions returns the features of the items, if a bound can explain the group.
func dimensions(name string, g *models.Group, options models.Options) ([]column, error) {
	switch {
	case len(g.Outcomes) != 2:
		return nil, fmt.Errorf("%s needs two responses, and there are %d: %s", name, len(g.Outcomes), phrase.First(g.Outcomes, 8))
	case len(options.Periods) > 0:
		return nil, fmt.Errorf("%s takes no periods; give an angle as its sine and cosine", name)
	}
	columns := make([]column, len(g.Features.Dimensions))
	for k, dimension := range g.Features.Dimensions {
		values := make([]float64, len(g.Items))
		for i, item := range g.Items {
			values[i] = g.Features.Row(item.Probe)[k]
		}
		columns[k] = newColumn(dimension, values)
	}
	return columns, nil
}

func widest(columns []column) column {
	return slices.MaxFunc(columns, func(a, b column) int { return cmp.Compare(a.sd, b.sd) })
}

func names(columns []column) []string {
	names := make([]string, len(columns))
	for k, c := range columns {
		names[k] = c.name
	}
	return names
}

// criterion is a free position along a column.
func criterion(name string, along column) param.Element {
	sd := cmp.Or(along.sd, 1)
	return param.Element{Name: name, Value: along.mean, Free: true, Starts: param.Range{Min: along.mean - sd, Max: along.mean + sd}}
}

func noiseSpec(columns []column) param.Spec {
	sd := cmp.Or(widest(columns).sd, 1)
	return param.Spec{
		Name: "noise", Domain: param.Positive, Log: true, Reciprocal: true,
		Elements: param.Scalar(param.Element{Value: sd, Free: true, Starts: param.Range{Min: sd / 10, Max: sd}}),
	}
}

// formSpec is a parameter that the fit chooses, unless the user gives it.
func formSpec(name string, elements []string) param.Spec {
	return param.Spec{Name: name, Domain: param.Range{Min: -1, Max: 1}, Elements: param.Each(elements, param.Element{Value: math.NaN()})}
}

// allowed returns the forms that agree with what the user fixed. A form is the first values of a vector.
func allowed(layout *param.Layout, forms [][]float64) [][]float64 {
	return slices.DeleteFunc(forms, func(form []float64) bool {
		for i, value := range form {
			if e := &layout.Entries[i]; e.Free || e.Given && e.Value != value {
				return true
			}
		}
		return false
	})
}

// layoutOfForms applies settings, which must leave one of the forms.
func layoutOfForms(specs []param.Spec, settings param.Settings, forms [][]float64, advice string) (*param.Layout, error) {
	layout, err := param.NewLayout(specs, settings)
	if err == nil && len(allowed(layout, forms)) == 0 {
		err = fmt.Errorf("%w: %s; the fit chooses what is left out", param.ErrSettings, advice)
	}
	return layout, err
}

// solution is the best of one form if nothing constrains it, and a start that assumes nothing but the form.
type solution struct {
	values, neutral []float64
	nll             float64
}

// plan searches from the best solution, or from all of them if the settings may rule that one out.
func plan(layout *param.Layout, solve func(ctx context.Context, counts []float64) ([]solution, error)) *estimate.Problem {
	from, _ := layout.Span("criterion")
	_, shared := layout.Count()
	constrained := shared > 0 || len(layout.Coordinates) < layout.Slots() ||
		slices.ContainsFunc(layout.Entries[from:], func(e param.Entry) bool { return !e.Free || e.Bounds != e.Spec.Domain })
	variants := func(ctx context.Context, counts []float64) (starts [][]float64, err error) {
		solutions, err := solve(ctx, counts)
		if err != nil {
			return nil, err
		}
		best := solutions[0]
		for _, s := range solutions {
			if starts = append(starts, s.values, s.neutral); s.nll < best.nll-tie {
				best = s
			}
		}
		if constrained {
			return starts, nil
		}
		return [][]float64{best.values}, nil
	}
	return &estimate.Problem{Layout: layout, Starts: 1, MaxObserved: 32, Variants: variants}
}

const (
	// tolerance is finer than the estimator's, which then has no step left to take.
	tolerance = 3e-8
	// tie is the gain in nll for which a form replaces an earlier one.
	tie = 1e-6
	// minGain, on standardized features, stands in for an infinite noise.
	minGain = 1e-6
)

var (
	freeAxis = optimize.Axis{Min: math.Inf(-1), Max: math.Inf(1), Unit: 3}
	gainAxis = optimize.Axis{Min: minGain, Max: math.Inf(1), Unit: 3}
)
