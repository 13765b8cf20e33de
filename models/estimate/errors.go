package estimate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"catdb/choices"
	"catdb/models"
	"catdb/models/optimize"
	"catdb/models/parallel"
	"catdb/models/param"
)

// doubt is a reason to give an estimate no interval.
type doubt int

const (
	sound doubt = iota
	onBound
	diverging
	unidentified
	unlimited
)

var doubtWords = [...]string{
	onBound:      "on a bound",
	diverging:    "diverging (the fit is no worse at any larger value)",
	unidentified: "not identified by the data",
	unlimited:    "not identified from above (any larger value fits nearly as well)",
}

// addErrors gives standard errors and intervals, from the Fisher information.
func (p *pool) addErrors(ctx context.Context, fitted []*search) error {
	first := fitted[0]
	if len(first.x) > optimize.MostDense {
		r := first.member.result
		r.Warnings = append(r.Warnings, fmt.Sprintf("no standard errors for more than %d parameters", optimize.MostDense))
		return nil
	}
	fitted = slices.DeleteFunc(slices.Clone(fitted), func(s *search) bool { return len(s.x) == 0 || s.member.NoErrors })
	information := make([][]float64, len(fitted))
	err := parallel.For(ctx, len(fitted), func(g int) error {
		err := fitted[g].inform(ctx)
		information[g] = fitted[g].point.Curvature
		return err
	})
	if err == nil && len(fitted) > 1 {
		information, err = newSharing(fitted).poolInformation(ctx)
	}
	if err != nil {
		return err
	}
	return parallel.For(ctx, len(fitted), func(g int) error {
		return fitted[g].addErrors(ctx, information[g], len(fitted) == 1 && fitted[g].member.Profile)
	})
}

func (s *search) addErrors(ctx context.Context, information []float64, profiled bool) error {
	l, r, values := s.member.Layout, s.member.result, s.values()
	variances, err := s.variances(ctx, information, values)
	if err != nil {
		return err
	}
	interval := s.waldInterval
	if profiled {
		interval = s.newProfiler().interval
	}
	var doubted [len(doubtWords)][]string
	for i := range l.Entries {
		e := &l.Entries[i]
		if !e.Free {
			continue
		}
		stdError := math.Sqrt(variances[l.Slot(i)])
		d, err := s.judge(ctx, values, i, stdError)
		if err == nil && d == sound && r.Converged {
			var ends param.Range
			ends, err = interval(ctx, i, values[i], stdError)
			d = setInterval(&r.Parameters[i], stdError, ends)
		}
		if err != nil {
			return err
		}
		if d != sound {
			doubted[d] = append(doubted[d], e.Label())
		}
	}
	for d, labels := range doubted {
		if labels != nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s, so no interval: %s", doubtWords[d], choices.First(labels, 8)))
		}
	}
	return nil
}

// variances returns each slot's variance by the delta method, with coordinates
// on a bound held there. It is +Inf where the data determine only a combination
// of that value with others.
func (s *search) variances(ctx context.Context, information, values []float64) ([]float64, error) {
	l, inside := s.member.Layout, interior(s.x, s.axes)
	f, err := factorize(ctx, information, s.axes, inside)
	if err != nil {
		return nil, err
	}
	const band = 96
	variances := make([]float64, l.Slots())
	return variances, parallel.Ranges(ctx, l.Slots(), band, func(first, end int) {
		width := end - first
		jacobian, alone := make([]float64, len(inside)*width), make([]float64, width)
		unit, slope := make([]float64, l.Slots()), make([]float64, len(s.x))
		for c := range width {
			unit[first+c] = 1
			l.Pull(s.x, values, unit, slope)
			unit[first+c] = 0
			for k, i := range inside {
				jacobian[k*width+c] = slope[i]
				alone[c] += slope[i] * slope[i] / f.diagonal[k]
			}
		}
		f.whiten(jacobian, width)
		out := variances[first:end]
		for k := range inside {
			for c, z := range jacobian[k*width:][:width] {
				out[c] += z * z
			}
		}
		for c := range out {
			if out[c] > alone[c]*max(1e-4/f.ridge, 1e3) {
				out[c] = math.Inf(1)
			}
		}
	})
}

// judge says whether a value can have an interval.
func (s *search) judge(ctx context.Context, values []float64, i int, stdError float64) (doubt, error) {
	e, value := &s.member.Layout.Entries[i], values[i]
	size, vague := max(math.Abs(value), e.Starts.Max-e.Starts.Min), 10.0
	margin := 1e-9 * size
	if e.Spec.Shares > 0 {
		// A share searched in logarithms only approaches its bound.
		if size, vague, margin = 1, 3, 1e-13; e.Spec.Log {
			margin = 1e-6
		}
	}
	switch {
	case value-e.Bounds.Min <= margin || e.Bounds.Max-value <= margin:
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

const z95 = 1.959963984540054

// waldInterval is symmetric on the straightened scale, or in logits for a share,
// unless the data allow the end of the domain.
func (s *search) waldInterval(_ context.Context, index int, value, stdError float64) (param.Range, error) {
	e, half := &s.member.Layout.Entries[index], z95*stdError
	lower, upper := value-half, value+half
	if curved := (&param.Spec{Log: e.Spec.Log || e.Spec.Shares > 0, Shares: e.Spec.Shares}); lower > 0 && (curved.Shares == 0 || upper < 1) {
		y, slope := straighten(curved, value)
		lower, upper = unstraighten(curved, y-half*slope), unstraighten(curved, y+half*slope)
	}
	return param.Range{Min: e.Bounds.Clamp(lower), Max: e.Bounds.Clamp(upper)}, nil
}

func setInterval(p *models.Parameter, stdError float64, ends param.Range) doubt {
	if math.IsInf(ends.Max-ends.Min, 0) {
		return unlimited
	}
	if p.StdError, p.Lower, p.Upper = stdError, ends.Min, ends.Max; p.Lower == param.Positive.Min {
		p.Lower = 0
	}
	return sound
}
