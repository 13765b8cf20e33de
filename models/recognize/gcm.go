package recognize

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// GCM is the generalized context model of recognition: the odds of passing a criterion
// are the probe's summed similarity to the list, over that criterion, to the power gamma.
type GCM struct{}

// Info implements [models.Model].
func (GCM) Info() models.Info {
	return models.Info{Name: "gcm_recognition", Task: models.Recognition, Responses: responses}
}

// Bind implements [models.Model].
func (GCM) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	return newFamiliarity(group, options.Periods)
}

// familiarity is the GCM's likelihood.
type familiarity struct {
	group             *models.Group
	periods           []float64
	outcomes, longest int
}

func newFamiliarity(group *models.Group, periods map[string]float64) (f *familiarity, err error) {
	f = &familiarity{group: group, outcomes: len(group.Outcomes)}
	for _, item := range group.Items {
		if len(item.Study) == 0 {
			return nil, errEmptyList
		}
		f.longest = max(f.longest, len(item.Study))
	}
	f.periods, err = group.Features.Periods(periods)
	return f, err
}

// The positions of the GCM's first values. Lapse, attention, gamma and recency follow the criteria.
const (
	gcmSensitivity = iota
	gcmShape
	gcmMetric
	gcmCriteria
)

func (f *familiarity) lapseAt() int     { return gcmCriteria + f.outcomes - 1 }
func (f *familiarity) attentionAt() int { return f.lapseAt() + 1 }
func (f *familiarity) gammaAt() int     { return f.attentionAt() + len(f.group.Features.Dimensions) }
func (f *familiarity) recencyAt() int   { return f.gammaAt() + 1 }

// Params implements [models.Likelihood].
func (f *familiarity) Params() []param.Spec {
	dimensions := f.group.Features.Dimensions
	recency := param.Each(numerals(models.Indexes(f.longest)), param.Element{Value: 1, Starts: param.Between(0.1, 1)})
	recency[0].Anchor = true
	return []param.Spec{
		{Name: "sensitivity", Domain: param.Positive, Log: true, Elements: param.Scalar(param.Element{Free: true})},
		{Name: "shape", Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 1, Bounds: param.Between(0.5, 3)})},
		{Name: "metric", Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 2, Bounds: param.Between(1, 4), Starts: param.Between(1, 3)})},
		ordered(param.Spec{Domain: param.Positive, Log: true}, f.group, func(below float64) param.Element {
			odds := below / (1 - below)
			return param.Element{Value: 0.5 * odds, Free: true, Starts: param.Between(0.05*odds, 3*odds)}
		}),
		{Name: "lapse", Domain: param.Unit, Elements: param.Scalar(param.Element{Starts: param.Between(0, 0.1)})},
		{
			Name: "attention", Domain: param.Unit, Shares: len(dimensions), ScaledBy: "sensitivity", Ridged: true,
			Elements: param.Each(dimensions, param.Element{Free: true}),
		},
		{Name: "gamma", Domain: param.Positive, Log: true, Elements: param.Scalar(param.Element{Value: 1, Starts: param.Between(0.3, 4)})},
		{Name: "recency", ElementKind: "lag", Domain: param.NonNegative, Elements: recency},
	}
}

// Layout implements [estimate.Arranger]. It takes the starts from the spread of each dimension, under the metric that the settings give.
func (f *familiarity) Layout(settings param.Settings) (*param.Layout, error) {
	specs := f.Params()
	draft, err := param.NewLayout(specs, settings)
	if err != nil {
		return nil, err
	}
	metric, terms := draft.Initial()[gcmMetric], spreads(f.group, f.periods)
	if err := pairwise.CheckRange(slices.Max(terms), draft.Initial()[gcmShape], metric); err != nil {
		return nil, err
	}
	for k, sd := range terms {
		terms[k] = math.Pow(sd, metric)
	}
	for k, typical := range param.TypicalAttention(terms) {
		draft.Entries[f.attentionAt()].Spec.Elements[k].Typical = typical
	}
	return newLayout(specs, settings, func(values []float64) float64 {
		return math.Pow(floats.Dot(values[f.attentionAt():f.gammaAt()], terms), 1/metric)
	})
}

// Reduce implements [estimate.Reducer].
func (f *familiarity) Reduce(layout *param.Layout) (*param.Layout, []string, error) {
	return reduceScale(layout, f.group, totals(f.group, f.group.Counts, 1, oneClass))
}

// Form implements [estimate.Relative]. Without recency, the model is the same whatever the lengths of a group's lists.
func (f *familiarity) Form(layout *param.Layout) estimate.Form {
	form := estimate.Form{Family: GCM{}.Info().Name, Layout: layout}
	if !slices.ContainsFunc(layout.Entries[f.recencyAt():], func(e param.Entry) bool { return e.Free || e.Value != 1 }) {
		form.Limits = layout.Limits()[:f.recencyAt()]
	}
	return form
}

// Plan implements [estimate.Planner].
func (f *familiarity) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	p := &estimate.Problem{
		Layout: layout, Starts: 16, MaxStarts: 64, ConcurrentStarts: true, Branched: true, MaxObserved: 32,
		Objective: func(counts []float64) (estimate.Objective, error) { return f.newObjective(layout, counts), nil },
	}
	if f.group.Response == models.Rating && !layout.Begun("criterion") {
		p.Calibrate = f.calibrate
		if layout.IsScaleOnALine() {
			p.Starts = 4
		}
	}
	wide := layout.Frees("attention") && len(f.group.Features.Dimensions) > estimate.MaxProfiled
	// A free shape, metric or lapse makes for local optima, which the short cuts below would miss.
	if p.Profile = !wide; slices.ContainsFunc([]string{"shape", "metric", "lapse"}, layout.Frees) {
		return p, nil
	}
	if wide {
		p.Starts, p.MaxStarts, p.MatrixFree = 4, 0, estimate.IsSaturated(layout, f.group)
	}
	// A large study runs its starts on a sample, and has a likelihood near enough to normal for Wald's intervals.
	const sampledLists, sampledAnswers = 256, 4000
	answers := floats.Sum(f.group.Counts)
	stride := min(len(f.group.Items)/sampledLists, int(answers*math.Log2(float64(f.outcomes))/sampledAnswers))
	if stride >= 4 {
		p.Profile, p.Keep, p.Margin, p.RoughTolerance = false, 3, 0.01*answers, 0.1
		p.Rough = func(counts []float64) (estimate.Objective, error) {
			return f.newObjective(layout, thin(f.group, counts, stride)), nil
		}
	}
	return p, nil
}

// calibrate places the criteria so that each rating is about as common as it was.
func (f *familiarity) calibrate(counts, values []float64) {
	var logF []float64
	for _, b := range f.batches(someOf(answeredItems(counts, f.outcomes))) {
		b.compute(values)
		logF = append(logF, b.logF...)
	}
	const logisticVariance = math.Pi * math.Pi / 3
	mean, sd := stat.PopMeanStdDev(logF, nil)
	scale := math.Hypot(1/values[f.gammaAt()], sd/math.Sqrt(logisticVariance))
	for j, below := range sharesBelow(totals(f.group, counts, 1, oneClass)[0]) {
		values[gcmCriteria+j] = math.Exp(param.Between(-300, 300).Clamp(mean + scale*math.Log(below/(1-below))))
	}
}

// Predict implements [models.Likelihood].
func (f *familiarity) Predict(ctx context.Context, values, logP []float64) error {
	return f.predict(ctx, values, models.Indexes(len(f.group.Items)), logP)
}

func (f *familiarity) predict(ctx context.Context, values []float64, items []int, logP []float64) error {
	batches, rule := f.batches(items), f.newRule(values)
	return parallel.For(ctx, len(batches), func(at int) error {
		b := batches[at]
		defer b.forget()
		b.compute(values)
		b.rate(rule, b.logF)
		for i, item := range b.items {
			copy(logP[item*f.outcomes:][:f.outcomes], b.logP[i*f.outcomes:])
		}
		return nil
	})
}
