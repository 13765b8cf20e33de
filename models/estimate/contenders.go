package estimate

import (
	"context"
	"math"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models/param"
)

// admitContenders widens Wald's intervals, which see only the best optimum, to those of others that the data do not reject.
func (l *local) admitContenders(ctx context.Context, verdicts []*verdict) error {
	values, tries := l.values(), l.member.Keep
	outside := func(x []float64) bool {
		l.member.Layout.Values(x, values)
		return slices.ContainsFunc(verdicts, func(v *verdict) bool { return values[v.index] < v.ends.Min || values[v.index] > v.ends.Max })
	}
	for _, rival := range l.rivals {
		if tries == 0 || !outside(rival.x) {
			continue
		}
		tries--
		other, err := newSearch(l.member, l.member.Objective, l.counts, l.ridge)
		if err != nil {
			return err
		}
		copy(other.x, rival.x)
		if err := other.descend(ctx, optimize.Settings{}); err != nil {
			return err
		}
		if other.status == optimize.NotFinite || !outside(other.x) {
			continue
		}
		tenable, err := l.isTenable(ctx, other)
		if err == nil && tenable {
			err = other.lendIntervals(ctx, verdicts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isTenable tests another optimum by its excess loss. Under a wrong model, distant optima can tie in the
// population and yet differ much in a sample, so where there are units the test is Vuong's (1989).
func (l *local) isTenable(ctx context.Context, other *search) (bool, error) {
	if other.point.Value-l.point.Value <= z95*z95/2 {
		return true, nil
	}
	if l.sample.isEmpty() {
		return false, nil
	}
	best, err := lossByUnit(ctx, []*search{l.search}, l.sample)
	if err != nil {
		return false, err
	}
	own, err := lossByUnit(ctx, []*search{other}, l.sample)
	if err != nil {
		return false, err
	}
	quantile, excess := excessQuantile(best, own, l.sample.crossed)
	return excess <= quantile*quantile/2, nil
}

// lendIntervals makes the verdicts take in Wald's intervals at this optimum. A limit that is NaN stays so.
func (s *search) lendIntervals(ctx context.Context, verdicts []*verdict) error {
	locals, err := findMargins(ctx, []*search{s})
	if err != nil {
		return err
	}
	values := s.values()
	for _, v := range verdicts {
		value := values[v.index]
		own := verdict{margin: locals[0].margins[s.member.Layout.Slot(v.index)], ends: param.Range{Min: value, Max: value}}
		if own.doubt, err = s.judge(ctx, values, v.index, math.Sqrt(own.variance)); err != nil {
			return err
		}
		ends := own.wald(&s.member.Layout.Entries[v.index], value)
		v.ends = param.Range{Min: min(v.ends.Min, ends.Min), Max: max(v.ends.Max, ends.Max)}
	}
	return nil
}
