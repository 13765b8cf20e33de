package recognize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/kernel"
	"catdb/models/optimize"
	"catdb/models/pairwise"
	"catdb/models/parallel"
	"catdb/models/param"
)

// familiarity sums each probe's similarity to its own list.
type familiarity struct {
	group   *models.Group
	periods []float64
	longest int
}

func newFamiliarity(group *models.Group, periods map[string]float64) (f *familiarity, err error) {
	f = &familiarity{group: group, longest: 1}
	for _, item := range group.Items {
		if len(item.Study) == 0 {
			return nil, errEmptyList
		}
		f.longest = max(f.longest, len(item.Study))
	}
	f.periods, err = group.Features.Periods(periods)
	return f, err
}

// listsPerTask keeps a task to about a millisecond.
func (f *familiarity) listsPerTask() int {
	return 1 + (1<<19)/(f.longest*(len(f.group.Features.Dimensions)+16))
}

// summer finds one list's familiarity at a time.
type summer struct {
	pairwise.Similarity
	features         *models.Features
	criterion, lapse float64
	terms            []float64 // |Δ|^metric, items × dimensions
	// By item: d^metric, ln similarity, and its part of the sum.
	powered, logs, shares []float64
}

func (f *familiarity) newSummer(values []float64) *summer {
	room := func(n int) []float64 { return make([]float64, f.longest*n) }
	return &summer{
		Similarity: pairwise.Similarity{
			Sensitivity: values[gcmSensitivity], Shape: values[gcmShape], Metric: values[gcmMetric],
			Attention: values[gcmAttention:], Periods: f.periods,
		},
		features: f.group.Features, criterion: values[gcmCriterion], lapse: values[gcmLapse],
		terms: room(len(values) - gcmAttention), powered: room(1), logs: room(1), shares: room(1),
	}
}

// logOdds returns ln(familiarity/criterion).
func (s *summer) logOdds(item models.Item) float64 {
	probe := s.features.Row(item.Probe)
	s.powered = s.powered[:len(item.Study)]
	for i, studied := range item.Study {
		terms := s.terms[i*len(probe):][:len(probe)]
		pairwise.Terms(terms, probe, s.features.Row(studied), s.Periods, s.Metric)
		s.powered[i] = kernel.Dot(terms, s.Attention)
	}
	s.logs = append(s.logs[:0], s.powered...)
	s.Logs(s.logs)
	s.shares = append(s.shares[:0], s.logs...)
	return pairwise.Normalize(s.shares) - math.Log(s.criterion)
}

// differentiate sets the derivatives of the last logOdds by the values. Those by
// shape and metric cost more, and are given only for exponents.
func (s *summer) differentiate(by []float64, exponents bool) {
	clear(by)
	by[gcmCriterion] = -1 / s.criterion
	for i, powered := range s.powered {
		if powered == 0 || s.shares[i] == 0 {
			continue
		}
		slope, terms := s.shares[i]*s.logs[i], s.terms[i*len(s.Attention):][:len(s.Attention)]
		by[gcmSensitivity] += slope / s.Sensitivity
		floats.AddScaled(by[gcmAttention:], slope*s.Shape/(s.Metric*powered), terms)
		if !exponents {
			continue
		}
		meanLog := 0.0
		for k, term := range terms {
			if term > 0 {
				meanLog += s.Attention[k] * term / powered * math.Log(term)
			}
		}
		by[gcmShape] += slope * math.Log(powered) / s.Metric
		by[gcmMetric] += slope * s.Shape / (s.Metric * s.Metric) * (meanLog - math.Log(powered))
	}
}

// logChance returns the log probability of the answer that has the given log odds.
func logChance(logOdds, lapse float64) float64 {
	logP := min(logOdds, 0) - math.Log1p(math.Exp(-math.Abs(logOdds)))
	if lapse == 0 {
		return logP
	}
	return math.Log(withLapse(math.Exp(logP), lapse))
}

func (f *familiarity) predict(ctx context.Context, values []float64, items []int, logP []float64) error {
	return parallel.Ranges(ctx, len(items), f.listsPerTask(), func(first, end int) {
		s := f.newSummer(values)
		for _, item := range items[first:end] {
			logOdds := s.logOdds(f.group.Items[item])
			logP[2*item+models.No], logP[2*item+models.Yes] = logChance(-logOdds, s.lapse), logChance(logOdds, s.lapse)
		}
	})
}

// gcmObjective is the GCM's negative log likelihood.
type gcmObjective struct {
	*familiarity
	layout *param.Layout
	counts []float64
	// By item: its loss, and the gradient of P(yes) with the factor that makes it
	// the loss's. Scaled as it is, its outer product is the information.
	losses, factors, jacobian []float64
}

// Evaluate implements [estimate.Objective].
func (o *gcmObjective) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	n, slots := len(o.group.Items), o.layout.Slots()
	if o.losses == nil {
		o.losses, o.factors, o.jacobian = make([]float64, n), make([]float64, n), make([]float64, n*slots)
	}
	err := parallel.Ranges(ctx, n, o.listsPerTask(), func(first, end int) {
		s, by := o.newSummer(values), make([]float64, len(values))
		for i := first; i < end; i++ {
			o.evaluateItem(s, by, i)
		}
	})
	if out.Value = floats.Sum(o.losses); err != nil || need < optimize.Gradient {
		return err
	}
	for i, factor := range o.factors {
		floats.AddScaled(out.Gradient, factor, o.jacobian[i*slots:][:slots])
	}
	if need < optimize.Curvature {
		return nil
	}
	return kernel.AddGram(ctx, kernel.Dense(out.Curvature, slots, slots), kernel.Dense(o.jacobian, n, slots))
}

func (o *gcmObjective) evaluateItem(s *summer, by []float64, i int) {
	no, yes := o.counts[2*i+models.No], o.counts[2*i+models.Yes]
	if no+yes == 0 {
		return
	}
	logOdds, lapse := s.logOdds(o.group.Items[i]), s.lapse
	o.losses[i] = -no*logChance(-logOdds, lapse) - yes*logChance(logOdds, lapse)

	const surest = 300 // log odds past which the slope is that of the limit
	odds := math.Exp(max(-surest, min(surest, logOdds)))
	familiar, unfamiliar := odds/(1+odds), 1/(1+odds)
	pYes, pNo := withLapse(familiar, lapse), withLapse(unfamiliar, lapse)
	root := math.Sqrt((no + yes) / (pYes * pNo))
	o.factors[i] = (no/pNo - yes/pYes) / root
	s.differentiate(by, o.layout.Slot(gcmShape) >= 0 || o.layout.Slot(gcmMetric) >= 0)
	floats.Scale((1-lapse)*familiar*unfamiliar, by)
	by[gcmLapse] = 0.5 - familiar
	for value, derivative := range by {
		if slot := o.layout.Slot(value); slot >= 0 {
			o.jacobian[i*o.layout.Slots()+slot] = root * derivative
		}
	}
}

// Score implements [estimate.Objective].
func (o *gcmObjective) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	return math.NaN(), o.predict(ctx, values, items, logP)
}
