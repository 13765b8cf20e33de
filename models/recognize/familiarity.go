package recognize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/kernel"
	"catdb/models/optimize"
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
	f.periods, err = periodsOf(group.Features, periods)
	return f, err
}

// listsPerTask keeps a task to about a millisecond.
func (f *familiarity) listsPerTask() int {
	return 1 + (1<<19)/(f.longest*(len(f.group.Features.Dimensions)+16))
}

// summer finds one list's familiarity at a time.
type summer struct {
	*familiarity
	values     []float64
	terms      []float64 // |Δ|^metric, items × dimensions
	q, logQ, v []float64 // by item: Σ attention·term, and −ln similarity
	shares     []float64 // each item's part of the sum
}

func (f *familiarity) newSummer(values []float64) *summer {
	room := func(n int) []float64 { return make([]float64, f.longest*n) }
	return &summer{f, values, room(len(values) - gcmAttention), room(1), room(1), room(1), room(1)}
}

// logOdds returns ln(familiarity/criterion).
func (s *summer) logOdds(item models.Item) float64 {
	attention, metric, n := s.values[gcmAttention:], s.values[gcmMetric], len(item.Study)
	probe := s.group.Features.Row(item.Probe)
	for i, studied := range item.Study {
		terms := s.terms[i*len(probe):][:len(probe)]
		for k, x := range s.group.Features.Row(studied) {
			gap := x - probe[k]
			if s.periods != nil && s.periods[k] > 0 {
				gap = math.Remainder(gap, s.periods[k])
			}
			if terms[k] = gap * gap; metric != 2 {
				terms[k] = math.Pow(math.Abs(gap), metric)
			}
		}
		s.q[i] = kernel.Dot(terms, attention)
	}
	v, shares := s.v[:n], s.shares[:n]
	kernel.Log(s.logQ, s.q[:n])
	kernel.Exp(v, floats.ScaleTo(v, s.values[gcmShape]/metric, s.logQ[:n]))
	floats.Scale(s.values[gcmSensitivity], v)
	nearest := floats.Min(v)
	for i := range shares {
		shares[i] = nearest - v[i]
	}
	kernel.Exp(shares, shares)
	sum := floats.Sum(shares)
	floats.Scale(1/sum, shares)
	return math.Log(sum/s.values[gcmCriterion]) - nearest
}

// differentiate sets the derivatives of the last logOdds by every value.
func (s *summer) differentiate(by []float64, items int, byMetric bool) {
	shape, metric, dims := s.values[gcmShape], s.values[gcmMetric], len(by)-gcmAttention
	clear(by)
	by[gcmCriterion] = -1 / s.values[gcmCriterion]
	for i, q := range s.q[:items] {
		if q == 0 || s.shares[i] == 0 {
			continue
		}
		byLogV, terms := -s.shares[i]*s.v[i], s.terms[i*dims:][:dims]
		by[gcmSensitivity] += byLogV / s.values[gcmSensitivity]
		by[gcmShape] += byLogV * s.logQ[i] / metric
		floats.AddScaled(by[gcmAttention:], byLogV*shape/(metric*q), terms)
		if byMetric {
			meanLog := 0.0
			for k, term := range terms {
				if term > 0 {
					meanLog += s.values[gcmAttention+k] * term / q * math.Log(term)
				}
			}
			by[gcmMetric] += byLogV * shape / (metric * metric) * (meanLog - s.logQ[i])
		}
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
			logP[2*item+models.No], logP[2*item+models.Yes] = logChance(-logOdds, values[gcmLapse]), logChance(logOdds, values[gcmLapse])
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
	item, lapse := o.group.Items[i], s.values[gcmLapse]
	logOdds := s.logOdds(item)
	o.losses[i] = -no*logChance(-logOdds, lapse) - yes*logChance(logOdds, lapse)

	const surest = 300 // log odds past which the slope is that of the limit
	odds := math.Exp(max(-surest, min(surest, logOdds)))
	familiar, unfamiliar := odds/(1+odds), 1/(1+odds)
	pYes, pNo := withLapse(familiar, lapse), withLapse(unfamiliar, lapse)
	root := math.Sqrt((no + yes) / (pYes * pNo))
	o.factors[i] = (no/pNo - yes/pYes) / root
	s.differentiate(by, len(item.Study), o.layout.Slot(gcmMetric) >= 0)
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
