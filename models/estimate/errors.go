package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/internal/phrase"
	"catdb/models/param"
)

// doubt is a reason to give an estimate no standard error.
type doubt int

const (
	sound doubt = iota
	onBound
	diverging
	vanishing
	unidentified
	unlimited
	shrunken
)

var doubtWords = [...]string{
	onBound:      "on a bound",
	diverging:    "diverging (the fit is no worse at any larger value)",
	vanishing:    "diverging toward 0 (a bound with no noise fits as well)",
	unidentified: "not identified by the data",
	unlimited:    "not identified from above (any larger value fits nearly as well)",
	shrunken:     "shrunken by the ridge",
}

// verdict is what can be said of one free value.
type verdict struct {
	index int // of the value
	margin
	quantile float64
	doubt    doubt
	method   string      // of the interval, unless it is Wald's
	ends     param.Range // NaN until they are found
}

// addErrors gives standard errors and 95% intervals.
func (p *pool) addErrors(ctx context.Context, fitted []*search) error {
	first := fitted[0]
	if first.epochs > 0 {
		r := first.member.result
		r.Warnings = append(r.Warnings, "attention was shrunk by early stopping, so there are no intervals")
		return nil
	}
	if len(first.x) > optimize.MaxDense {
		first.warn("no standard errors for more than %d parameters", optimize.MaxDense)
		return nil
	}
	fitted = slices.DeleteFunc(slices.Clone(fitted), func(s *search) bool { return len(s.x) == 0 || s.member.NoErrors })
	if len(fitted) == 0 {
		return nil
	}
	if first.member.Jumps {
		return addExtents(ctx, fitted)
	}
	locals, err := findMargins(ctx, fitted)
	if err != nil {
		return err
	}
	return parallel.For(ctx, len(locals), func(g int) error { return locals[g].addErrors(ctx, len(locals) == 1) })
}

func (s *search) warn(format string, count int) {
	s.member.result.Warnings = append(s.member.result.Warnings, fmt.Sprintf(format, count))
}

// MaxProfiled is the number of coordinates up to which profiles are affordable.
const MaxProfiled = 32

// Fragile is an [Objective] whose curvature can mislead.
type Fragile interface {
	// Fragility says why the curvature at an optimum cannot be trusted, or is empty if it can.
	Fragility(ctx context.Context, values []float64) (string, error)
}

func (l *local) addErrors(ctx context.Context, alone bool) error {
	m, values := l.member, l.values()
	if l.sample.units[stimuli] != nil && l.ridge == 0 && 2*m.result.K > m.group.Cells() {
		l.warn("no intervals, since %d parameters can fit most of what is particular to these stimuli", m.result.K)
		return nil
	}
	if fragile, ok := l.objective.(Fragile); ok && !m.Profile {
		if why, err := fragile.Fragility(ctx, values); err != nil || why != "" {
			m.result.Warnings = append(m.result.Warnings, "no intervals, since "+why)
			return err
		}
	}
	var verdicts, profiled []*verdict
	for i := range m.Layout.Entries {
		e := &m.Layout.Entries[i]
		if !e.Free {
			continue
		}
		if why := e.Spec.NoInterval; why != "" {
			m.result.Warnings = append(m.result.Warnings, why+", so no interval: "+e.Label())
			continue
		}
		v := &verdict{index: i, margin: l.margins[m.Layout.Slot(i)], ends: param.Range{Min: math.NaN(), Max: math.NaN()}}
		if v.quantile = v.margin.quantile(); math.IsNaN(v.quantile) {
			v.quantile = l.widest
		}
		v.quantile *= math.Sqrt(max(1, m.Bartlett[e.Spec.Name]))
		var err error
		if v.doubt, err = l.judge(ctx, values, i, math.Sqrt(v.variance)); err != nil {
			return err
		}
		verdicts = append(verdicts, v)
	}
	// With no noise the loss is a cliff, whose curvature says nothing of the other values.
	cliff := slices.ContainsFunc(verdicts, func(v *verdict) bool { return v.doubt == vanishing })
	for _, v := range verdicts {
		switch {
		case !m.result.Converged || v.doubt == shrunken:
		case cliff && v.doubt != vanishing:
			v.doubt = unidentified
		case alone && (m.Profile || (v.doubt == diverging || v.doubt == vanishing) && len(l.x) <= MaxProfiled):
			v.method, profiled = "profile", append(profiled, v)
		default:
			v.ends = v.wald(&m.Layout.Entries[v.index], values[v.index])
		}
	}
	if profiled != nil {
		if err := l.newProfiler().findEnds(ctx, profiled); err != nil {
			return err
		}
	}
	if alone && !m.Profile && m.result.Converged {
		if err := l.widen(ctx, verdicts); err != nil {
			return err
		}
	}
	l.record(verdicts)
	return nil
}

// widen extends Wald's intervals by refits, and to other optima.
func (l *local) widen(ctx context.Context, verdicts []*verdict) error {
	if l.member.Tilted != nil && !l.sample.isEmpty() {
		if err := l.tilt(ctx, verdicts); err != nil {
			return err
		}
	}
	if l.ridge > 0 { // whose penalty has no place in a test
		return nil
	}
	return l.admitContenders(ctx, verdicts)
}

// judge says whether a value can have a standard error.
func (s *search) judge(ctx context.Context, values []float64, i int, stdError float64) (doubt, error) {
	e, value := &s.member.Layout.Entries[i], values[i]
	size, vague := max(math.Abs(value), e.Starts.Max-e.Starts.Min), 10.0
	margin := 1e-9 * size
	if e.Spec.Reciprocal { // whose starts are in the units of the widest term, and its value perhaps in those of the narrowest
		margin = 1e-9 * value
	}
	if e.Spec.Shares > 0 {
		// A share searched in logarithms only approaches its bound.
		if size, vague, margin = 1, 3, 1e-13; e.Spec.Log {
			margin = 1e-6
		}
	}
	switch {
	case e.Spec.Ridged && s.ridge > 0:
		return shrunken, nil
	case e.Spec.Reciprocal && value < e.Starts.Max && stdError > vague*value:
		return vanishing, nil
	case value-e.Bounds.Min <= margin || e.Bounds.Max-value <= margin:
		return onBound, nil
	case e.Spec.Log && e.Spec.Shares == 0 && value < 1e-4*min(stdError, size): // which a logarithm only approaches
		return onBound, nil
	case stdError > 0 && stdError < vague*size:
		return sound, nil
	case !math.IsInf(e.Bounds.Max, 1) || e.Shared:
		if stdError == 0 {
			return onBound, nil
		}
		return unidentified, nil
	}
	return s.probe(ctx, values, i)
}

// probe tells a value that runs away from one that does not matter.
func (s *search) probe(ctx context.Context, values []float64, i int) (doubt, error) {
	moved := slices.Clone(values)
	var rise [2]float64
	for k, factor := range []float64{4, 1e-3} {
		moved[i] = s.member.Layout.Entries[i].Bounds.Clamp(values[i] * factor)
		if err := s.loss(ctx, moved, optimize.Value); err != nil {
			return sound, err
		}
		rise[k] = s.bySlot.Value - s.point.Value
	}
	if slack := s.scoutingTolerance(); rise[0] < slack && rise[1] > slack {
		return diverging, nil
	}
	return unidentified, nil
}

// wald is symmetric on the straightened scale, or in logits for a share, unless the data
// allow the end of the domain. From a bound, it reaches inward.
func (v *verdict) wald(e *param.Entry, value float64) param.Range {
	half := math.Sqrt(v.halfWidth2)
	switch {
	case v.doubt == onBound && v.reach > 0:
		return param.Range{Min: e.Bounds.Clamp(value - v.reach), Max: e.Bounds.Clamp(value + v.reach)}
	case v.doubt != sound:
		return v.ends
	}
	lower, upper := value-half, value+half
	switch curved := (&param.Spec{Log: e.Spec.Log || e.Spec.Shares > 0, Shares: e.Spec.Shares}); {
	case e.Spec.Reciprocal:
		lower, upper = value*value/upper, value*value/max(lower, 0)
	case e.Spec.UnitLength: // in the angle
		angle, turn := math.Asin(value), half/math.Sqrt(1-value*value)
		lower, upper = math.Sin(max(angle-turn, -math.Pi/2)), math.Sin(min(angle+turn, math.Pi/2))
	case lower > 0 && (curved.Shares == 0 || upper < 1):
		y, slope := straighten(curved, value)
		lower, upper = unstraighten(curved, y-half*slope), unstraighten(curved, y+half*slope)
	}
	return param.Range{Min: e.Bounds.Clamp(lower), Max: e.Bounds.Clamp(upper)}
}

// record writes the verdicts into the result.
func (l *local) record(verdicts []*verdict) {
	r := l.member.result
	var doubted [len(doubtWords)][2][]string // without limits, and with
	for _, v := range verdicts {
		e, p := &l.member.Layout.Entries[v.index], &r.Parameters[v.index]
		if v.doubt == sound && math.IsInf(v.ends.Max-v.ends.Min, 0) {
			v.doubt = unlimited
		}
		limited := 0
		if informative := v.ends.Min > e.Bounds.Min || v.ends.Max < e.Bounds.Max; informative || v.doubt == sound && r.Converged {
			limited, p.Lower, p.Upper, p.Interval = 1, finite(v.ends.Min), finite(v.ends.Max), l.sample.name(cmp.Or(v.method, "wald"))
		}
		if v.doubt != sound {
			doubted[v.doubt][limited] = append(doubted[v.doubt][limited], e.Label())
		} else if r.Converged {
			p.StdError = math.Sqrt(v.variance)
		}
	}
	for d, both := range doubted {
		for limited, labels := range both {
			if labels != nil {
				lack := [...]string{"no interval", "at most one limit"}[limited]
				r.Warnings = append(r.Warnings, fmt.Sprintf("%s, so %s: %s", doubtWords[d], lack, phrase.First(labels, 8)))
			}
		}
	}
}

// finite returns a limit as it is reported.
func finite(limit float64) float64 {
	switch {
	case math.IsInf(limit, 0):
		return math.NaN()
	case limit == param.Positive.Min:
		return 0
	}
	return limit
}
