package recognize

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// SignalDetection knows only whether a probe is a target. Evidence is Normal(0, 1)
// for a lure, and Normal(separation, spread²) for a target.
type SignalDetection struct {
	Called     string
	FreeSpread bool
}

// The two models of signal detection.
var (
	EqualVariance   = SignalDetection{Called: "equal_variance"}
	UnequalVariance = SignalDetection{Called: "unequal_variance", FreeSpread: true}
)

// Info implements [models.Model].
func (s SignalDetection) Info() models.Info {
	return models.Info{Name: s.Called, Task: models.Recognition, Responses: responses, NoFeatures: true}
}

// Bind implements [models.Model].
func (s SignalDetection) Bind(group *models.Group, _ models.Options) (models.Likelihood, error) {
	d := &detection{SignalDetection: s, group: group, classes: make([]int, len(group.Items))}
	for i, item := range group.Items {
		if item.Target {
			d.classes[i] = target
		}
	}
	return d, nil
}

// The classes of probe.
const (
	lure = iota
	target
)

// The positions of the values. The criteria come last.
const (
	separationAt = iota
	spreadAt
	detectionLapseAt
	criteriaAt
)

// detection is the likelihood of signal detection.
type detection struct {
	SignalDetection
	group   *models.Group
	classes []int // by item
}

// Params implements [models.Likelihood].
func (d *detection) Params() []param.Spec {
	return []param.Spec{
		{Name: "separation", Domain: param.Real, Elements: param.Scalar(param.Element{Value: 1, Free: true, Starts: param.Between(0, 3)})},
		{Name: "spread", Domain: param.Positive, Log: true, Elements: param.Scalar(param.Element{Value: 1, Free: d.FreeSpread, Starts: param.Between(0.5, 2.5)})},
		{Name: "lapse", Domain: param.Unit, Elements: param.Scalar(param.Element{Starts: param.Between(0, 0.1)})},
		ordered(param.Spec{Domain: param.Real}, d.group, func(below float64) param.Element {
			at := 0.5 + distuv.UnitNormal.Quantile(below)
			return param.Element{Value: at, Free: true, Starts: param.Between(at-1, at+1)}
		}),
	}
}

func (d *detection) totals(counts []float64) [][]float64 {
	return totals(d.group, counts, 2, func(item int) int { return d.classes[item] })
}

// hasOwnCurve reports whether the group's answers alone must give the separation, the spread and all the criteria.
func hasOwnCurve(layout *param.Layout) bool {
	return !slices.ContainsFunc(layout.Entries, func(e param.Entry) bool { return e.Spec.Name != "lapse" && (!e.Free || e.Shared) })
}

// Layout implements [estimate.Arranger].
func (d *detection) Layout(settings param.Settings) (*param.Layout, error) {
	layout, err := param.NewLayout(d.Params(), settings)
	if err == nil && len(d.group.Outcomes) < 3 && hasOwnCurve(layout) {
		err = fmt.Errorf("%w: two answers give one point of an ROC, which cannot tell the spread; "+
			`fit three or more ratings with rating => 'column', fix it as in {"spread": 1.25}, or share it and the separation among conditions that differ in bias`, param.ErrSettings)
	}
	return layout, err
}

// Reduce implements [estimate.Reducer].
func (d *detection) Reduce(layout *param.Layout) (*param.Layout, []string, error) {
	byClass := d.totals(d.group.Counts)
	separation := layout.Entries[separationAt]
	if separation.Free && !separation.Shared && (floats.Sum(byClass[target]) == 0 || floats.Sum(byClass[lure]) == 0 && !layout.Entries[criteriaAt].Given) {
		return nil, nil, errors.New("the separation needs answers to both targets and lures; a target column says which are which")
	}
	floats.Add(byClass[0], byClass[1])
	reduced, warnings, err := reduceScale(layout, d.group, byClass[:1])
	if err != nil || !hasOwnCurve(layout) || floats.Count(func(n float64) bool { return n > 0 }, byClass[0]) > 2 {
		return reduced, warnings, err
	}
	reduced, err = reduced.Revise(func(entries []param.Entry) { entries[spreadAt].Free = false })
	return reduced, append(warnings, "only two ratings were used, so spread is not estimated"), err
}

// Form implements [estimate.Relative].
func (d *detection) Form(layout *param.Layout) estimate.Form {
	return estimate.Form{Family: "signal detection", Layout: layout}
}

// Plan implements [estimate.Planner]. Without a lapse, the nll is convex if the spread is fixed.
func (d *detection) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	p := estimate.DefaultProblem(layout)
	if lapse := layout.Entries[detectionLapseAt]; !lapse.Free && lapse.Value == 0 {
		p.Starts, p.MaxStarts = 1, 0
	}
	p.Objective = func(counts []float64) (estimate.Objective, error) {
		return &detectionObjective{d, layout, newTable(len(d.group.Outcomes), layout.Slots(), d.classes, slices.Concat(d.totals(counts)...))}, nil
	}
	if !layout.Begun("criterion") {
		p.Calibrate = func(counts, values []float64) {
			// As many SDs from the targets as from the lures, so that neither has an impossible rating.
			middle := values[separationAt] / (1 + values[spreadAt])
			scale := min(1, values[spreadAt]) * math.Hypot(1, middle)
			for j, below := range sharesBelow(totals(d.group, counts, 1, oneClass)[0]) {
				values[criteriaAt+j] = middle + scale*distuv.UnitNormal.Quantile(below)
			}
		}
	}
	return p, nil
}

// standardized returns a criterion as a z score of one class's evidence.
func standardized(values []float64, class, criterion int) float64 {
	if class == lure {
		return values[criteriaAt+criterion]
	}
	return (values[criteriaAt+criterion] - values[separationAt]) / values[spreadAt]
}

// setChances sets the probability of each outcome before any lapse. It subtracts the smaller tails, to lose no digits.
func setChances(p, values []float64, class int) {
	low, lowTail := math.Inf(-1), 0.0
	for j := range p {
		high := math.Inf(1)
		if j+1 < len(p) {
			high = standardized(values, class, j)
		}
		highTail := math.Erfc(math.Abs(high)/math.Sqrt2) / 2
		switch {
		case high <= low:
			p[j] = 0
		case low < 0 && high > 0:
			p[j] = 1 - lowTail - highTail
		default:
			p[j] = math.Abs(highTail - lowTail)
		}
		low, lowTail = high, highTail
	}
}

// Predict implements [models.Likelihood].
func (d *detection) Predict(_ context.Context, values, logP []float64) error {
	d.predict(values, models.Indexes(len(d.classes)), logP)
	return nil
}

func (d *detection) predict(values []float64, items []int, logP []float64) {
	k := len(d.group.Outcomes)
	byClass := [2][]float64{make([]float64, k), make([]float64, k)}
	for class, row := range byClass {
		setChances(row, values, class)
		for j, p := range row {
			row[j] = math.Log(withLapse(p, values[detectionLapseAt], k))
		}
	}
	for _, item := range items {
		copy(logP[item*k:], byClass[d.classes[item]])
	}
}

// detectionObjective pools the answers into a row for lures and one for targets.
type detectionObjective struct {
	*detection
	layout *param.Layout
	table
}

// Evaluate implements [estimate.Objective].
func (o *detectionObjective) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	lapse, slot := values[detectionLapseAt], o.layout.Slot
	clear(o.slopes)
	for class, spread := range [...]float64{lure: 1, target: values[spreadAt]} {
		setChances(o.row(o.p, class), values, class)
		o.addLapse(class, lapse, slot(detectionLapseAt))
		for j := 0; j < o.outcomes-1 && need >= optimize.Gradient; j++ {
			z := standardized(values, class, j)
			density := (1 - lapse) * distuv.UnitNormal.Prob(z) / spread
			o.cross(class, j, slot(criteriaAt+j), -density)
			if class == target && density > 0 {
				o.cross(class, j, slot(separationAt), density)
				o.cross(class, j, slot(spreadAt), density*z)
			}
		}
	}
	return o.evaluate(ctx, need, false, out)
}

// Score implements [estimate.Objective].
func (o *detectionObjective) Score(_ context.Context, values []float64, items []int, logP []float64) (float64, error) {
	o.predict(values, items, logP)
	return math.NaN(), nil
}

// Gradients implements [estimate.Objective].
func (o *detectionObjective) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	return o.gradients(ctx, o.Evaluate, values, units, rows)
}
