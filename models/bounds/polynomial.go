package bounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// Polynomial is the bound P(first) = Φ((weight·terms − criterion)/noise), with weight of length 1.
type Polynomial struct {
	name      string
	quadratic bool
}

// The terms are the dimensions, and for [Quadratic] their squares and products too.
var (
	Linear    = Polynomial{"linear_bound", false}
	Quadratic = Polynomial{"quadratic_bound", true}
)

// Info implements [models.Model].
func (p Polynomial) Info() models.Info { return info(p.name) }

// Methods implements [models.Model].
func (p Polynomial) Methods(options models.Options) string {
	kind, terms := "linear", "the stimulus's features"
	if p.quadratic {
		kind, terms = "quadratic", "the stimulus's features, their squares and their products"
	}
	return fmt.Sprintf("We used the general %s classifier (Ashby & Maddox, 1993). The probability of the first category is "+
		"Φ((weight · x − criterion)/noise), where x holds %s, and weight has length 1.", kind, terms) + fittedText(options)
}

const maxTerms = 600

// Bind implements [models.Model].
func (p Polynomial) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	terms, err := dimensions(p.name, group, options)
	d, count := len(terms), len(terms)
	if p.quadratic {
		count += d * (d + 1) / 2
	}
	if count > maxTerms {
		return nil, fmt.Errorf("%s would have %d weights, and the limit is %d; reduce the dimensions first, as pca does", p.name, count, maxTerms)
	}
	for j := 0; j < d && p.quadratic; j++ {
		for k := j; k < d; k++ {
			name := terms[j].name + "*" + terms[k].name
			terms = append(terms, newColumn(name, floats.MulTo(make([]float64, len(group.Items)), terms[j].values, terms[k].values)))
		}
	}
	return &polynomial{terms, d}, err
}

// polynomial's values are the weights, the criterion and the noise.
type polynomial struct {
	terms      []column
	dimensions int
}

func (p *polynomial) Params() []param.Spec {
	weights, narrowest := make([]param.Element, len(p.terms)), widest(p.terms)
	for _, term := range p.terms {
		if term.sd > 0 && term.sd < narrowest.sd {
			narrowest = term
		}
	}
	for k, term := range p.terms {
		size := cmp.Or(narrowest.sd, 1) / cmp.Or(term.sd, narrowest.sd, 1)
		weights[k] = param.Element{Name: term.name, Value: size, Free: true, Starts: param.Range{Min: -size, Max: size}}
	}
	return []param.Spec{
		{Name: "weight", Domain: param.Real, UnitLength: true, Elements: weights},
		{Name: "criterion", Domain: param.Real, Elements: param.Scalar(criterion("", narrowest))},
		noiseSpec(p.terms),
	}
}

func (p *polynomial) Predict(_ context.Context, values, logP []float64) error {
	n := len(p.terms)
	logSides(logP, line{p.terms, values[:n], values[n], values[n+1]}.scores())
	return nil
}

// Slopes implements [estimate.Differentiator].
func (p *polynomial) Slopes(layout *param.Layout, values, logP, slopes []float64) {
	n := len(p.terms)
	line{p.terms, values[:n], values[n], values[n+1]}.slopes(layout, 1, logP, slopes)
}

// Layout implements [estimate.Arranger]. It fixes at 0 the weight of a term that the stimuli
// do not tell from earlier ones, such as the square of a binary feature, so that k does not count it.
func (p *polynomial) Layout(settings param.Settings) (*param.Layout, error) {
	specs := p.Params()
	layout, err := param.NewLayout(specs, settings)
	if err != nil {
		return nil, err
	}
	free := p.freeTerms(layout)
	b := newBasis(models.Pick(p.terms, free))
	switch len(b.kept) {
	case len(free):
		return layout, nil
	case 0:
		return nil, errors.New("the stimuli all have the same features, so no bound can divide them")
	}
	for at, k := range free {
		if !slices.Contains(b.kept, at) {
			specs[0].Elements[k] = param.Element{Name: p.terms[k].name, Anchor: true}
		}
	}
	return param.NewLayout(specs, settings)
}

func (p *polynomial) freeTerms(layout *param.Layout) []int {
	return slices.DeleteFunc(models.Indexes(len(p.terms)), func(k int) bool { return !layout.Entries[k].Free })
}

// Form implements [estimate.Relative]. A linear bound is a quadratic one with some weights of 0.
func (p *polynomial) Form(layout *param.Layout) estimate.Form {
	form := estimate.Form{Family: "bound", Layout: layout}
	if d := p.dimensions; len(p.terms) == d && d*(d+3)/2 <= maxTerms {
		form.Limits = slices.Insert(layout.Limits(), d, make([]param.Limit, d*(d+1)/2)...)
	}
	return form
}

// Plan implements [estimate.Planner].
func (p *polynomial) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	free := p.freeTerms(layout)
	return plan(layout, func(ctx context.Context, counts []float64) ([]solution, error) {
		n, values := len(p.terms), layout.Initial()
		if len(free) == 0 {
			return []solution{{values: p.place(values), neutral: p.place(values)}}, nil
		}
		b := newBasis(models.Pick(p.terms, free))
		beta, nll, err := newProbit(counts).solve(ctx, b.vectors, freeAxis)
		if floats.Norm(beta[1:], 2) < minGain {
			beta[1] = minGain
		}
		slopes := b.slopes(beta[1:])
		noise := 1 / floats.Norm(slopes, 2)
		for at, k := range free {
			values[k] = slopes[at] * noise
		}
		neutral := p.place(values)
		values[n], values[n+1] = neutral[n]-beta[0]*noise, noise
		return []solution{{values, neutral, nll}}, err
	}), nil
}

// place returns the values with the bound through the middle of the stimuli, and a noise as wide as they are.
func (p *polynomial) place(values []float64) []float64 {
	along := make([]float64, len(p.terms[0].values))
	for k, term := range p.terms {
		kernel.Combine(along, 1, along, values[k], term.values)
	}
	c := newColumn("", along)
	return append(slices.Clone(values[:len(p.terms)]), c.mean, cmp.Or(c.sd, 1))
}
