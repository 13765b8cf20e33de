package learn

import (
	"math"

	"catdb/internal/num/kernel/simd"
	"catdb/models/learn/step"
)

// This file takes the learners that rest on similarity through a sequence.

// similarity has the arguments of step.Similarities.
type similarity[T simd.Float] struct {
	settings, attention, gaps, terms []T
	metric                           T
	raised, rooted, curved           int
}

func (r *runner[T]) newSimilarity(s *sequence[T], metric T) similarity[T] {
	m := similarity[T]{settings: r.take(2), attention: r.take(r.dims), gaps: r.takeNumbers(r.dims * s.stride), metric: metric, raised: flag(metric != 1)}
	if m.terms = m.gaps; metric != 1 {
		m.terms = r.takeNumbers(len(m.gaps))
	}
	copy(m.settings, r.row(r.values, 0))
	copy(m.attention, r.rows(r.values, r.attentionAt))
	plain, rooted := true, true
	for lane, shape := range r.row(r.values, r.shapeAt) {
		m.settings[r.width+lane] = shape / metric
		plain, rooted = plain && shape == metric, rooted && 2*shape == metric
	}
	m.rooted, m.curved = flag(rooted), flag(!plain && !rooted)
	return m
}

// activate sets h to a stimulus's similarities to the first nodes.
func (r *runner[T]) activate(h []T, m *similarity[T], s *sequence[T], stimulus, nodes int) {
	step.Similarities(h, m.settings, m.attention, s.points[stimulus*r.dims:], s.columns, r.wraps, m.gaps, m.terms, m.metric,
		r.dims, nodes, s.stride, m.raised, m.rooted, m.curved)
}

func (r *runner[T]) followALCOVE(s *sequence[T], evidence []T, metric T) {
	m, padded := r.newSimilarity(s, metric), step.PadRows(s.nodes)
	h, weights, errors, changes := r.take(padded+4), r.take(r.categories*padded), r.take(r.categories), r.take(r.dims)
	swing := r.take(1)
	for t, own := range s.trials {
		if r.watch != nil {
			r.report(t, attention, r.group.Features.Dimensions, m.attention)
		}
		r.activate(h, &m, s, own.stimulus, s.nodes)
		teacher, _, taught := r.lesson(own)
		step.ALCOVE(r.rows(evidence, t), h, r.rows(h, s.nodes), weights, m.attention, r.values, m.gaps, teacher, errors, changes, swing,
			r.dims, r.categories, s.nodes, s.stride, padded*r.width, s.padded*r.width, taught, flag(r.logged))
	}
	// An oscillation can match a guessing person's answers by chance, far better than any learning does.
	for lane, own := range swing {
		if own > 0 && r.vetted > 0 && lane%r.vetted == 0 {
			evidence[lane] = T(math.NaN())
		}
	}
}

// keep returns the share of a trace that survives a trial.
func (r *runner[T]) keep() []T {
	keep := r.take(1)
	for lane, rate := range r.row(r.values, 1) {
		keep[lane] = T(math.Exp(-float64(rate)))
	}
	return keep
}

// maxRemembered is the number of rows of similarities that fit in a core's cache.
const maxRemembered = 4096

func (r *runner[T]) followExemplars(s *sequence[T], evidence []T, metric T) {
	m, padded, keep := r.newSimilarity(s, metric), step.PadRows(s.nodes), r.keep()
	h, strengths := r.take(padded), r.take(r.categories*padded)
	var table []T // of each stimulus's h, which no learning changes
	if 2*s.stimuli <= len(s.trials) && s.stimuli*padded <= maxRemembered {
		table = r.take(s.stimuli * padded)
		for stimulus := range s.stimuli {
			r.activate(r.rows(table, stimulus*padded), &m, s, stimulus, s.nodes)
		}
	}
	seen := 0
	for t, own := range s.trials {
		if table != nil {
			h = r.rows(table, own.stimulus*padded)
		} else {
			r.activate(h, &m, s, own.stimulus, seen)
		}
		_, category, taught := r.lesson(own)
		latest := r.rows(strengths, taught*(category*padded+own.stimulus))
		step.Exemplars(r.rows(evidence, t), h, strengths, latest, keep, r.categories, seen, padded*r.width, s.padded*r.width, taught)
		seen = max(seen, taught*(own.stimulus+1))
	}
}

func (r *runner[T]) followPrototypes(s *sequence[T], evidence []T, metric T) {
	m, keep, memory := r.newSimilarity(s, metric), r.keep(), r.take(r.categories*(1+r.dims))
	for t, own := range s.trials {
		if r.watch != nil {
			r.reportPrototypes(s, t, memory)
		}
		_, category, taught := r.lesson(own)
		step.Prototypes(r.rows(evidence, t), memory, r.rows(memory, category*(1+r.dims)), keep, m.settings, m.attention, s.points[own.stimulus*r.dims:], metric,
			r.dims, r.categories, s.padded*r.width, taught, m.raised, m.rooted, m.curved)
	}
}
