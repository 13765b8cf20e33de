package learn

import (
	"math"

	"catdb/models/pairwise"
	"catdb/models/param"
)

// The parameters that code refers to.
const (
	bias         = "bias"
	lapse        = "lapse"
	metric       = "metric"
	shape        = "shape"
	attention    = "attention"
	sensitivity  = "sensitivity"
	decisiveness = "decisiveness"
	background   = "background"
	gamma        = "gamma"
	decay        = "decay"
	learningRate = "learning_rate"
)

// free is a parameter that is searched in logarithms. A single person's estimates often run away, so it has bounds.
func free(name string, domain param.Range, first float64, starts, bounds param.Range) param.Spec {
	return param.Spec{Name: name, Domain: domain, Log: true, Elements: param.Scalar(param.Element{Value: first, Free: true, Starts: starts, Bounds: bounds})}
}

func centred(spec param.Spec, centre float64) param.Spec {
	spec.Centre = centre
	return spec
}

func fixed(spec param.Spec) param.Spec {
	spec.Elements[0].Free = false
	return spec
}

// aboveZero keeps a background or a prior far above the floors that package step puts under similarities.
var aboveZero = param.Between(1e-12, math.Inf(1))

func (s space) sensitivities() param.Range { return param.Between(0.01*s.unit, 100*s.unit) }

func sensitivitySpec(s space, bounds param.Range) param.Spec {
	return centred(free(sensitivity, param.Positive, 4*s.unit, param.Between(0.3*s.unit, 20*s.unit), bounds), 1)
}

func learningRateSpec() param.Spec {
	return centred(free(learningRate, param.Unit, 0.1, param.Between(2e-3, 1), param.Between(1e-4, 1)), -2)
}

func decisivenessSpec() param.Spec {
	return centred(free(decisiveness, param.Positive, 2, param.Between(0.3, 20), param.Between(0.01, 100)), 1)
}

func backgroundSpec() param.Spec {
	return centred(free(background, aboveZero, 0.2, param.Between(1e-3, 10), param.Between(1e-6, 100)), -2)
}

func gammaSpec() param.Spec {
	return free(gamma, param.Positive, 1.5, param.Between(0.3, 10), param.Between(0.05, 20))
}

func networkSpecs(s space) []param.Spec {
	return []param.Spec{
		sensitivitySpec(s, s.sensitivities()),
		learningRateSpec(),
		centred(free("attention_rate", param.Unit, 0.1, param.Between(5e-3, 1), param.Between(1e-6, 1)), -2),
	}
}

func alcoveSpecs(s space) []param.Spec { return append(networkSpecs(s), decisivenessSpec()) }

func alcoveRatioSpecs(s space) []param.Spec {
	specs := networkSpecs(s)
	// The narrow optima lie at high attention rates. The low ones are smooth, and a search gets there by itself.
	specs[2].Elements[0].Starts.Min = 0.15
	return append(specs, backgroundSpec())
}

func traceSpecs(s space, sensitivities param.Range) []param.Spec {
	return []param.Spec{
		sensitivitySpec(s, sensitivities),
		centred(free(decay, param.NonNegative, 0.05, param.Between(1e-3, 2), param.Between(1e-6, 5)), -3),
		backgroundSpec(),
		gammaSpec(),
	}
}

func exemplarSpecs(s space) []param.Spec { return traceSpecs(s, param.Positive) }

// A prototype comes arbitrarily near to a stimulus, so with no bound, every power of ten in sensitivity has chance optima of its own.
func prototypeSpecs(s space) []param.Spec { return traceSpecs(s, s.sensitivities()) }

func sustainSpecs(space) []param.Spec {
	return []param.Spec{
		centred(free("focus", param.NonNegative, 4, param.Between(0.03, 30), param.Between(0.01, 30)), 1),
		centred(free("competition", param.NonNegative, 1.5, param.Between(0.1, 30), param.Between(0.01, 30)), 1),
		learningRateSpec(),
		decisivenessSpec(),
	}
}

func rationalSpecs(space) []param.Spec {
	prior := func(name string) param.Spec {
		return fixed(free(name, aboveZero, 1, param.Between(0.01, 10), param.Between(1e-4, 100)))
	}
	coupling := param.Element{Value: 0.4, Free: true, Starts: param.Between(0.01, 0.99)}
	return []param.Spec{{Name: "coupling", Domain: param.Unit, Elements: param.Scalar(coupling)}, prior("label_prior"), prior("feature_prior"), gammaSpec()}
}

// newSpecs lists the model's own parameters, those of similarity, and those of choice. The sizes of sensitivities depend on the shape.
func (l *likelihood) newSpecs(ofShape float64) []param.Spec {
	s := l.space
	s.unit = math.Pow(s.span, -ofShape)
	specs := l.own(s)
	if l.attends {
		shares := param.Each(l.group.Features.Dimensions, param.Element{Free: l.freeAttention})
		for k := 0; k < len(shares) && l.freeAttention; k++ {
			shares[k].Typical = s.typical[k]
		}
		exponent := func(name string, bounds param.Range) param.Spec {
			return param.Spec{Name: name, Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 1, Bounds: bounds, Starts: param.Between(1, 2)})}
		}
		specs = append(specs,
			param.Spec{Name: attention, Domain: param.Unit, Shares: len(shares), ScaledBy: sensitivity, Elements: shares},
			exponent(shape, param.Between(0.25, 4)), exponent(metric, param.Between(1, 4)))
	}
	return append(specs,
		param.Spec{Name: bias, Domain: param.Unit, Log: true, Shares: l.categories, Elements: param.Each(l.group.Outcomes, param.Element{})},
		param.Spec{Name: lapse, Domain: param.Unit, Elements: param.Scalar(param.Element{Starts: param.Between(0, 0.2)})})
}

// at returns where a parameter begins among the values, or −1.
func (l *likelihood) at(name string) (index int) {
	for i := range l.specs {
		if l.specs[i].Name == name {
			return index
		}
		index += len(l.specs[i].Elements)
	}
	return -1
}

// Layout implements [estimate.Arranger].
func (l *likelihood) Layout(settings param.Settings) (*param.Layout, error) {
	layout, err := param.NewLayout(l.specs, settings)
	if err != nil || !l.attends {
		return layout, err
	}
	ofShape, ofMetric := layout.Entries[l.at(shape)].Value, layout.Entries[l.at(metric)].Value
	if err := pairwise.CheckRange(l.span, ofShape, ofMetric); err != nil || ofShape == 1 {
		return layout, err
	}
	return param.NewLayout(l.newSpecs(ofShape), settings)
}
