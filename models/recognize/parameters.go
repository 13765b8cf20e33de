package recognize

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/param"
	"catdb/models/recognize/simulator"
)

// DefaultLapse keeps NEMO's likelihood finite.
const DefaultLapse = 0.002

// The possible values of NEMO's exponents. Past them floating point cannot hold a powered distance.
var (
	ShapeDomain  = param.Range{Min: 0.2, Max: 10}
	MetricDomain = param.Range{Min: 0.5, Max: 6}
)

type free = simulator.Free

// parameters is a view of a vector of values.
type parameters struct {
	simulator.Parameters
	lapse    float64
	criteria []float64 // a run for each of design.lengths; NaN for a midpoint not yet found
}

// evidenceValues counts the values on which the evidence depends. Lapse and the criteria follow them.
func (d *design) evidenceValues() int { return 2*d.dimensions() + d.longest() + 4 }

func (d *design) homogeneityAt() int { return d.evidenceValues() - 4 }

// criterionAt returns the position of the first criterion of one length of list.
func (d *design) criterionAt(kind int) int {
	return d.evidenceValues() + 1 + kind*(len(d.group.Outcomes)-1)
}

func (d *design) view(values []float64) *parameters {
	dims, numbers := d.dimensions(), values[d.homogeneityAt():]
	return &parameters{
		Parameters: simulator.Parameters{
			Noise: values[:dims], Weight: values[dims : 2*dims], Recency: values[2*dims:][:d.longest()],
			Homogeneity: numbers[0], Sensitivity: numbers[1], Shape: numbers[2], Metric: numbers[3], Periods: d.periods,
		},
		lapse: numbers[4], criteria: numbers[5:],
	}
}

// specs lists the parameters in the order that view reads them. Starts follow
// the spread of the stimuli, so that the features' units do not matter.
func (d *design) specs() []param.Spec {
	var noise, weight []param.Element
	for k, name := range d.group.Features.Dimensions {
		sd, even := d.spreads[k], d.spreads[0]/d.spreads[k]
		noise = append(noise, param.Element{Name: name, Value: 0.4 * sd, Free: true, Starts: param.Between(0.1*sd, 1.2*sd)})
		weight = append(weight, param.Element{Name: name, Value: even, Free: k > 0, Anchor: k == 0, Starts: param.Between(even/4, even*4)})
	}
	recency := param.Each(numerals(models.Indexes(d.longest())), param.Element{Value: 0.8, Free: true, Starts: param.Between(0.5, 1)})
	recency[0].Value, recency[0].Free, recency[0].Anchor = 1, false, true
	pairs, shape := d.longest() > 1, 1.0
	if pairs {
		shape = 1.5
	}
	return []param.Spec{
		{Name: "noise", Elements: noise, Domain: param.NonNegative, Log: true, Centre: -1},
		{Name: "weight", Elements: weight, Domain: param.NonNegative, Log: true},
		{Name: "recency", ElementKind: "lag", Elements: recency, Domain: param.NonNegative},
		{Name: "homogeneity", Domain: param.Real, Elements: param.Scalar(param.Element{Free: pairs, Starts: param.Between(-0.5, 0.5)})},
		{Name: "sensitivity", Domain: param.Positive, Log: true, Elements: param.Scalar(param.Element{Free: true})},
		{Name: "shape", Domain: ShapeDomain, Elements: param.Scalar(param.Element{Value: shape, Free: pairs, Bounds: param.Between(0.5, 3)})},
		{Name: "metric", Domain: MetricDomain, Elements: param.Scalar(param.Element{Value: 2, Bounds: param.Between(1, 4), Starts: param.Between(1, 3)})},
		{Name: "lapse", Domain: param.Unit, Elements: param.Scalar(param.Element{Value: DefaultLapse, Bounds: param.Between(1e-6, 1), Starts: param.Between(0.002, 0.1)})},
		d.criterionSpec(),
	}
}

// criterionSpec has a midpoint for each length of list, or with ratings a free criterion for each "length/rating".
func (d *design) criterionSpec() param.Spec {
	spec := param.Spec{Name: "criterion", ElementKind: "list length", Domain: param.Real}
	if d.group.Response != models.Rating {
		spec.Elements = param.Each(numerals(d.lengths), param.Element{Value: math.NaN(), Starts: param.Between(0.1, 0.6)})
		return spec
	}
	run := ordered(spec, d.group, func(below float64) param.Element {
		return param.Element{Value: 0.7 * below, Free: true, Starts: param.Between(0.7*below-0.25, 0.7*below+0.25)}
	})
	spec.ElementKind, spec.Ordered = "list length and rating", run.Ordered
	for _, length := range numerals(d.lengths) {
		for _, e := range run.Elements {
			e.Name = length + "/" + e.Name
			spec.Elements = append(spec.Elements, e)
		}
	}
	return spec
}

// newLayout applies the settings. What sensitivity is reasonable depends on shape
// as a power of the features' units, so all starts share one shape, and those of
// sensitivity follow from it. typical gives the distance between typical stimuli.
func newLayout(specs []param.Spec, settings param.Settings, typical func(values []float64) float64) (*param.Layout, error) {
	draft, err := param.NewLayout(specs, settings)
	if err != nil {
		return nil, err
	}
	element := func(name string) *param.Element {
		return &specs[slices.IndexFunc(specs, func(s param.Spec) bool { return s.Name == name })].Elements[0]
	}
	at, _ := draft.Span("shape")
	values := draft.Initial()
	shape, distance := values[at], cmp.Or(typical(values), 1)
	sensitivity := func(distances float64) float64 {
		return param.Between(1e-100, 1e100).Clamp(math.Pow(distances/distance, shape))
	}
	element("shape").Starts = param.Between(shape*0.999, shape*1.001)
	element("sensitivity").Value, element("sensitivity").Starts = sensitivity(2), param.Between(sensitivity(0.6), sensitivity(6))
	return param.NewLayout(specs, settings)
}

func (d *design) typicalDistance(values []float64) float64 {
	return floats.Norm(floats.MulTo(make([]float64, len(d.spreads)), d.spreads, d.view(values).Weight), 2)
}

// usePaperRanges bounds the parameters as the genetic search of the paper does.
func (d *design) usePaperRanges(specs []param.Spec) {
	ranges := map[string]func(k int) param.Range{
		"noise":       func(k int) param.Range { return param.Between(0, 2*d.spreads[k]) },
		"weight":      func(k int) param.Range { return param.Between(0, 3*d.spreads[0]/d.spreads[k]) },
		"recency":     func(int) param.Range { return param.Between(0, 1) },
		"homogeneity": func(int) param.Range { return param.Between(-2, 2) },
		"sensitivity": func(int) param.Range { return param.Between(0.1, 15) },
		"criterion":   func(int) param.Range { return param.Between(-2, 3) },
	}
	for i := range specs {
		specs[i].Log = false
		for k := range specs[i].Elements {
			if paper := ranges[specs[i].Name]; paper != nil {
				specs[i].Elements[k].Bounds = paper(k)
			}
		}
	}
}

func numerals(numbers []int) []string {
	names := make([]string, len(numbers))
	for i, n := range numbers {
		names[i] = strconv.Itoa(n)
	}
	return names
}
