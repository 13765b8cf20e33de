package estimate

import (
	"context"
	"maps"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/param"
)

// addMargins treats the pool as one loss in the shared coordinates, whose targets are all the groups' values.
func (p *sharing) addMargins(ctx context.Context, locals []*local, whole sample) error {
	n := len(p.axes)
	information, gradient, x := make([]float64, n*n), make([]float64, n), make([]float64, n)
	var targets [][2]int // a group and a slot
	for g, l := range locals {
		part, err := p.marginal(ctx, g)
		if err != nil {
			return err
		}
		p.add(information, g, part)
		for _, link := range p.links[g] {
			x[link.shared], gradient[link.shared] = l.x[link.own], gradient[link.shared]+l.point.Gradient[link.own]
		}
		for slot := range l.margins {
			targets = append(targets, [2]int{g, slot})
		}
	}
	slope := func(target int, byCoordinate []float64) {
		g, slot := targets[target][0], targets[target][1]
		clear(byCoordinate)
		for c, link := range p.links[g] {
			byCoordinate[link.shared] = locals[g].through[slot*len(p.links[g])+c]
		}
	}
	q, err := newQuadratic(ctx, information, p.axes, x, len(targets), slope)
	if err == nil && !whole.isEmpty() {
		err = p.observe(ctx, q, x)
	}
	for kind := 0; kind < len(whole.units) && err == nil; kind++ {
		err = p.addUnits(ctx, q, p.strata(q), locals, kind, whole.crossed, gradient)
	}
	if err != nil {
		return err
	}
	widest := q.widest()
	for target, shared := range q.margins(p.axes, gradient, slope) {
		l := locals[targets[target][0]]
		switch own := &l.margins[targets[target][1]]; {
		case own.variance > 0 && shared.variance > 0:
			own.uncertainty = own.plus(shared.uncertainty)
		case own.variance == 0 && shared.model > 0:
			*own = shared
		}
		l.sample, l.widest = whole, max(l.widest, widest)
	}
	return nil
}

// observe refits the groups around the shared optimum, and leaves them where they were.
func (p *sharing) observe(ctx context.Context, q *quadratic, x []float64) error {
	p.anchor()
	loss := func(ctx context.Context, x []float64, _ optimize.Need, out *optimize.Point) error {
		out.Reset(len(x), optimize.Curvature)
		return p.evaluate(ctx, x, optimize.Curvature, out)
	}
	points := make([]*optimize.Point, len(p.searches))
	for g, s := range p.searches {
		points[g], s.minimizer = new(*s.point), optimize.Minimizer{}
	}
	err := q.observe(ctx, loss, p.axes, x, p.searches[0].member.MaxObserved)
	for g := range p.searches {
		p.pin(g, x).point = points[g]
	}
	return err
}

// stratum is the groups that have one value of a column, or all of them if the column is "".
type stratum struct{ by, level string }

func (s stratum) has(g *models.Group) bool {
	return Level(param.Sharing{By: s.by}, g) == s.level
}

// strata lists the columns of q by the groups whose units are the sample for them.
func (p *sharing) strata(q *quadratic) map[stratum][]int {
	of, first := make([]stratum, len(q.columns)), 0
	for g, s := range p.searches {
		m := s.member
		for i := range m.Layout.Entries {
			if e, slot := &m.Layout.Entries[i], m.Layout.Slot(i); slot >= 0 && q.column[first+slot] >= 0 {
				of[q.column[first+slot]] = stratum{e.By, Level(e.Sharing, m.group)}
			}
		}
		for _, link := range p.links[g] {
			if e, h := m.Layout.Coordinates[link.own].Entry, slices.Index(q.held, link.shared); h >= 0 {
				of[q.heldColumn(h)] = stratum{e.By, Level(e.Sharing, m.group)}
			}
		}
		first += m.Layout.Slots()
	}
	strata := map[stratum][]int{}
	for c, s := range of {
		strata[s] = append(strata[s], c)
	}
	return strata
}

// addUnits sums each unit's slopes over the groups that it is in.
func (p *sharing) addUnits(ctx context.Context, q *quadratic, strata map[stratum][]int, locals []*local, kind int, crossed bool, gradient []float64) error {
	byID := map[int][]float64{}
	for g, l := range locals {
		for _, own := range l.scores[kind] {
			if byID[own.id] == nil {
				byID[own.id] = make([]float64, len(p.axes))
			}
			for c, link := range p.links[g] {
				byID[own.id][link.shared] += own.slopes[c]
			}
		}
	}
	if len(byID) == 0 {
		return nil
	}
	var adders []func(id int, influence []float64)
	for s, columns := range strata {
		answers := map[int]float64{}
		for _, l := range locals {
			if !s.has(l.member.group) {
				continue
			}
			for _, own := range l.scores[kind] {
				answers[own.id] += own.answers
			}
		}
		if len(answers) < 2 {
			continue
		}
		var shares models.Shares
		for _, id := range slices.Sorted(maps.Keys(answers)) {
			shares.Add(answers[id])
		}
		add := q.adder(columns, kind, shares, crossed, gradient)
		adders = append(adders, func(id int, influence []float64) { add(answers[id], influence) })
	}
	columns := len(q.columns)
	var influences []float64
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(byID)), max(maxInfluences/(columns+1), 16)) {
		var err error
		if influences, err = q.influences(ctx, len(ids), func(at int, gradient []float64) { copy(gradient, byID[ids[at]]) }, influences); err != nil {
			return err
		}
		for at, id := range ids {
			for _, add := range adders {
				add(id, influences[at*columns:][:columns])
			}
		}
	}
	return nil
}
