package estimate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/param"
)

// challenge descends from some more points, and ends at the best optimum, old or new. The others become rivals.
func (s *search) challenge(ctx context.Context, starts ...[]float64) error {
	optima := []optimum{{slices.Clone(s.x), s.point.Value}}
	for _, start := range starts {
		found, err := s.runStart(ctx, start, optimize.Settings{})
		if err != nil {
			return err
		}
		optima = s.addOptimum(optima, found, s.tolerance())
	}
	sortByLoss(optima)
	s.rivals = append(s.rivals, optima[1:]...)
	return s.polish(ctx, optima[:1])
}

func sortByLoss(optima []optimum) {
	slices.SortStableFunc(optima, func(a, b optimum) int { return cmp.Compare(a.loss, b.loss) })
}

// escapeGuessing looks further if the fit explains next to nothing. Most starts then slide to a
// sensitivity of 0, where attention has no effect, and so no slope shows a weak effect of some dimension.
func (s *search) escapeGuessing(ctx context.Context, options models.Options) error {
	m := s.member
	if m.LastResort != nil {
		return s.resort(ctx)
	}
	if base := m.group.BaseRateNLL(s.counts); options.Starts > 0 || m.Screen > 0 || s.point.Value < base-max(10, 0.01*base) {
		return nil
	}
	points, bands := 120, 6
	if m.Layout.IsScaleOnALine() {
		points = 36
	} else if m.Starts > 1 && m.Rough == nil {
		points, bands = 400, 8
	}
	starts, err := s.scan(ctx, uint64(options.Seed), points, bands)
	if err != nil {
		return err
	}
	return s.challenge(ctx, starts...)
}

// resort starts again from [Problem.LastResort], if the search has failed.
func (s *search) resort(ctx context.Context) error {
	m := s.member
	// Under a ridge the weights cannot leave 0 one by one, as that would make the shares uneven at once.
	trapped := false
	if s.ridge > 0 {
		usual := m.Layout.Initial()
		for i, value := range s.values() {
			trapped = trapped || m.LastResort[i] < usual[i] && value < m.LastResort[i]
		}
	}
	if !trapped && s.status == optimize.Converged && s.point.Value <= m.group.GuessingNLL(s.counts) {
		return nil
	}
	again := make([]float64, len(s.x))
	m.Layout.Locate(m.LastResort, again)
	return s.challenge(ctx, again)
}

// scan tries points that are spread far wider than the starts, and returns the best in each band of sensitivity.
func (s *search) scan(ctx context.Context, seed uint64, count, bands int) (starts [][]float64, err error) {
	l, fitted := s.member.Layout, s.values()
	// Each value has its own stream, so that a model and its special cases try the same points.
	columns, banded := make([][]float64, len(l.Entries)), 0
	for i, e := range l.Entries {
		if e.Free {
			columns[i] = latinHypercube(rand.New(rand.NewPCG(seed, uint64(i)<<8|startStream)), count, 1)
		}
	}
	if at := slices.IndexFunc(l.Entries, func(e param.Entry) bool { return e.Spec.ScaledBy != "" }); at >= 0 {
		banded, _ = l.Span(l.Entries[at].Spec.ScaledBy)
	}
	best := slices.Repeat([]optimum{{loss: math.Inf(1)}}, bands)
	for at := range count {
		x, point, band := s.farPoint(columns, at, fitted), optimize.Point{}, at%bands
		if err := s.evaluate(ctx, x, optimize.Value, &point); err != nil {
			return nil, err
		}
		if columns[banded] != nil {
			band = int(columns[banded][at] * float64(bands))
		}
		if point.Value < best[band].loss {
			best[band] = optimum{x, point.Value}
		}
	}
	for _, o := range best {
		if o.x != nil {
			starts = append(starts, o.x)
		}
	}
	return starts, nil
}

// farPoint returns a scan's nth point. Two in three attend to one dimension alone, each in its turn.
func (s *search) farPoint(columns [][]float64, n int, fitted []float64) []float64 {
	l := s.member.Layout
	u, x := make([]float64, l.Slots()), make([]float64, len(s.x))
	for i, e := range l.Entries {
		switch slot := l.Slot(i); {
		case slot < 0:
		case e.Spec.Log && e.Spec.Shares == 0:
			u[slot] = 3.5*columns[i][n] - 1.5
		case e.Spec.Shares > 0 && n%3 > 0 && (i+n-n/3)%e.Spec.Shares > 0:
			u[slot] = 1 // a share of 0
		default:
			u[slot] = columns[i][n]
		}
	}
	l.Draw(u, s.current)
	for i, e := range l.Entries {
		if e.Spec.Log && e.Spec.Shares > 0 { // biases, which have the base rates
			s.current[i] = fitted[i]
		}
	}
	l.Locate(s.current, x)
	s.readyStart(x)
	for i, a := range s.axes {
		x[i] = max(a.Min, min(a.Max, x[i]))
	}
	return x
}

// matchSpecialCase fits the model with what the user freed held at its first start, and goes on from there.
// So freeing a parameter does not lose the optimum that the preset finds.
func (s *search) matchSpecialCase(ctx context.Context, options models.Options, first []float64) error {
	m, axes := s.member, slices.Clone(s.axes)
	for i, c := range m.Layout.Coordinates {
		// Attention is searched together with sensitivity, so it cannot be held alone.
		if isFreed(c.Entry.Spec) && c.Entry.Spec.ScaledBy == "" {
			axes[i].Min, axes[i].Max = first[i], first[i]
		}
	}
	switch {
	case options.Starts > 0:
		return nil
	case m.preset != nil && s.holdsNothing():
		return s.matchPreset(ctx, options)
	case slices.Equal(axes, s.axes):
		return nil
	}
	held, err := newSearch(m, m.Objective, s.counts, s.ridge)
	if err != nil {
		return err
	}
	held.axes, held.watch = axes, s.watch
	copy(held.x, first)
	if err := held.explore(ctx, options); errors.Is(err, errImpossible) {
		return nil // as when only a lapse allows some answer
	} else if err != nil {
		return err
	}
	if held.point.Value >= s.point.Value {
		return nil
	}
	return s.challenge(ctx, held.x)
}

// holdsNothing reports whether every coordinate is searched, as a group's shared ones are not.
func (s *search) holdsNothing() bool {
	return !slices.ContainsFunc(s.axes, func(a optimize.Axis) bool { return a.Min == a.Max })
}

// matchPreset repeats the very search of the special case. Where optima are narrow, another search of it may end elsewhere.
func (s *search) matchPreset(ctx context.Context, options models.Options) error {
	preset := s.member.preset
	inner, err := newSearch(preset, preset.Objective, s.counts, s.ridge)
	if err != nil {
		return err
	}
	inner.watch = s.watch
	inner.readyStart(inner.x)
	if err := inner.explore(ctx, options); errors.Is(err, errImpossible) {
		return nil
	} else if err != nil || inner.point.Value >= s.point.Value {
		return err
	}
	start, values := make([]float64, len(s.x)), inner.values()
	if freesDerived(s.member.Layout) {
		if _, err := inner.objective.Score(ctx, values, nil, make([]float64, len(s.counts))); err != nil {
			return err
		}
	}
	s.member.Layout.Locate(values, start)
	for i, a := range s.axes {
		start[i] = max(a.Min, min(a.Max, start[i]))
	}
	return s.challenge(ctx, start)
}

// withoutFreed returns the settings but for those that free a parameter which the model fixes, or nil if none does.
func withoutFreed(settings param.Settings, layout *param.Layout) param.Settings {
	rest := maps.Clone(settings)
	for _, c := range layout.Coordinates {
		if isFreed(c.Entry.Spec) {
			delete(rest, c.Entry.Spec.Name)
		}
	}
	if len(rest) == len(settings) {
		return nil
	}
	return rest
}

// isFreed reports whether a parameter that is searched is one that the model fixes.
func isFreed(spec *param.Spec) bool {
	return !slices.ContainsFunc(spec.Elements, func(e param.Element) bool { return e.Free })
}

// freesDerived reports whether a parameter that is searched is one that the model derives from the others.
func freesDerived(layout *param.Layout) bool {
	return slices.ContainsFunc(layout.Coordinates, func(c param.Coordinate) bool { return math.IsNaN(c.Entry.Spec.Elements[0].Value) })
}

// Simulated is an [Objective] that rests on a fixed set of draws, whose luck a search may exploit.
type Simulated interface {
	// Finer returns the same loss from more draws, or nil if it has the most.
	Finer() (Objective, error)
}

// refine checks the optimum on more draws. If it is clearly worse there, they become the objective.
func (s *search) refine(ctx context.Context) (refined bool, err error) {
	simulated, ok := s.objective.(Simulated)
	if !ok {
		return false, nil
	}
	finer, err := simulated.Finer()
	if finer == nil || err != nil {
		return false, err
	}
	coarse := s.objective
	s.objective = finer
	err = s.loss(ctx, s.values(), optimize.Value)
	if refined = !(s.bySlot.Value < s.point.Value+max(1, 0.004*s.point.Value)); !refined {
		s.objective = coarse
	}
	return refined, err
}
