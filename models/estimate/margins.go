package estimate

import (
	"context"
	"math"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
)

// margin is what the loss near the optimum says of one value.
type margin struct {
	uncertainty
	// reach is, for a value on a bound, how far inside its interval ends, or 0 if that is not known.
	reach float64
}

// local is one group's part in the margins.
type local struct {
	*search
	sample  sample
	margins []margin   // by slot
	widest  float64    // see [quadratic.widest]
	bowl    *quadratic // kept only for [local.tilt]
	// In a pool: how fast each value follows each of the group's shared coordinates, slots × links,
	// and by kind, each unit's slope along those.
	through []float64
	scores  [2][]score
}

type score struct {
	id      int
	answers float64
	slopes  []float64
}

// slopes returns the derivatives of each slot's value.
func (s *search) slopes() slopeOf {
	l, values := s.member.Layout, s.values()
	unit := make([]float64, l.Slots())
	return func(slot int, byCoordinate []float64) {
		unit[slot] = 1
		l.Pull(s.x, values, unit, byCoordinate)
		unit[slot] = 0
	}
}

// findMargins returns each group's margins: those with the shared coordinates held, plus what those add.
func findMargins(ctx context.Context, fitted []*search) ([]*local, error) {
	groups := make([]*models.Group, len(fitted))
	for g, s := range fitted {
		groups[g] = s.member.group
	}
	whole, locals := findSample(groups), make([]*local, len(fitted))
	shared := &sharing{links: make([][]link, 1)}
	if len(fitted) > 1 {
		shared = newSharing(fitted)
	}
	err := parallel.For(ctx, len(fitted), func(g int) error {
		locals[g] = &local{search: fitted[g], sample: whole.within(g)}
		return locals[g].find(ctx, whole, g, shared.links[g])
	})
	if err != nil || len(shared.axes) == 0 {
		return locals, err
	}
	return locals, shared.addMargins(ctx, locals, whole)
}

func (l *local) find(ctx context.Context, whole sample, group int, links []link) error {
	if err := l.inform(ctx); err != nil {
		return err
	}
	slots, slope := l.member.Layout.Slots(), l.slopes()
	q, err := newQuadratic(ctx, l.point.Curvature, l.axes, l.x, slots, slope)
	if err != nil {
		return err
	}
	pinned, slopes := make([]int, len(links)), make([]float64, len(l.x))
	for c, link := range links {
		pinned[c] = slices.Index(q.held, link.own)
	}
	for slot := 0; slot < slots && links != nil; slot++ {
		slope(slot, slopes)
		for _, h := range pinned {
			l.through = append(l.through, q.through(slot, h, slopes))
		}
	}
	if !l.sample.isEmpty() && links == nil {
		if err := q.observe(ctx, l.evaluate, l.axes, l.x, l.member.MaxObserved); err != nil {
			return err
		}
	}
	for kind, units := range whole.units {
		if units == nil {
			continue
		}
		add := q.adder(models.Indexes(len(q.columns)), kind, models.SharesOf(units[group]), whole.crossed, l.point.Gradient)
		err := l.eachInfluence(ctx, q, units[group], func(u models.Unit, influence []float64) {
			if l.sample.units[kind] != nil {
				add(u.Answers(), influence)
			}
			if links != nil {
				own := score{u.ID, u.Answers(), make([]float64, len(links))}
				for c, h := range pinned {
					own.slopes[c] = influence[q.heldColumn(h)]
				}
				l.scores[kind] = append(l.scores[kind], own)
			}
		})
		if err != nil {
			return err
		}
	}
	if l.member.Tilted != nil {
		l.bowl = q
	}
	l.margins, l.widest = q.margins(l.axes, l.point.Gradient, slope), q.widest()
	return nil
}

// margins returns one for each target.
func (q *quadratic) margins(axes []optimize.Axis, gradient []float64, slope slopeOf) []margin {
	margins, slopes := make([]margin, len(q.column)), make([]float64, q.size)
	held := make([]margin, len(q.held))
	for h, i := range q.held {
		// The loss rises from the bound by |gradient|·δ + curvature·δ²/2.
		u := q.columns[q.heldColumn(h)].uncertainty()
		if push := math.Abs(gradient[i]); u.model > 0 && axes[i].Min < axes[i].Max {
			held[h] = margin{u, u.halfWidth2 / u.model / (push + math.Sqrt(push*push+u.halfWidth2))}
		}
	}
	for target := range margins {
		if margins[target].uncertainty = q.of(target).uncertainty(); margins[target].model > 0 {
			continue
		}
		slope(target, slopes)
		for h, i := range q.held {
			if reach := math.Abs(slopes[i]) * held[h].reach; reach > margins[target].reach {
				// A variance of 0 marks the value as held, and the other two give its quantile.
				margins[target] = margin{uncertainty{held[h].model, 0, held[h].halfWidth2}, reach}
			}
		}
	}
	return margins
}
