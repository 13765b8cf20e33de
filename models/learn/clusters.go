package learn

import (
	"slices"

	"catdb/models/learn/step"
)

// This file takes the learners that form clusters through a sequence. They run in float64 alone.

// clusters has records for the lane with the most, and always one to spare.
type clusters struct {
	records     []float64
	size, slots int // elements in a record, and records in use
}

func newClusters(r *runner[float64], body int) clusters {
	const usual = 16
	return clusters{records: r.take(usual * (step.Header + body)), size: (step.Header + body) * r.width, slots: 1}
}

// grow adds a record if some lane has used the last.
func (c *clusters) grow(r *runner[float64]) {
	if !slices.ContainsFunc(r.row(c.records[(c.slots-1)*c.size:], step.Used), func(used float64) bool { return used > 0 }) {
		return
	}
	if c.slots++; step.PadRows(c.slots)*c.size > len(c.records) {
		larger := r.takeNumbers(2 * len(c.records))
		copy(larger, c.records)
		c.records = larger
	}
}

func followSUSTAIN(r *runner[float64], s *sequence[float64], evidence []float64) {
	c, tunings, shares, winner, room := newClusters(r, r.categories+r.dims), r.take(r.dims), r.take(r.dims), r.take(1), r.take(3)
	for i := range tunings {
		tunings[i] = 1
	}
	for t, own := range s.trials {
		if r.watch != nil {
			r.report(t, "tuning", r.group.Features.Dimensions, tunings)
		}
		teacher, category, taught := r.lesson(own)
		step.SUSTAIN(r.rows(evidence, t), winner, c.records, tunings, shares, r.values, s.points[own.stimulus*r.dims:], teacher, room, float64(category+1),
			r.dims, r.categories, c.slots-1, c.slots, c.size, s.padded*r.width, taught)
		if r.watch != nil {
			r.report(t, attention, r.group.Features.Dimensions, shares)
			r.reportClusters(t, c.slots-1, winner)
		}
		c.grow(r)
	}
}

// maxMultiplied is the number of binary dimensions whose probabilities' product cannot underflow.
const maxMultiplied = 10

func followRational(r *runner[float64], s *sequence[float64], evidence []float64) {
	few, continuous := min(r.binary, maxMultiplied), r.dims-r.binary
	c, likeliest, winner, logged := newClusters(r, 1+r.categories+r.binary+2*continuous), r.take(1), r.take(1), flag(few < r.dims)
	for t, own := range s.trials {
		_, category, taught := r.lesson(own)
		x, label := s.points[own.stimulus*r.dims:], r.rows(c.records, step.Header+1+category)
		step.Rational(r.rows(evidence, t), likeliest, winner, c.records, label, r.values, x, float64(r.categories),
			r.categories, few, r.binary-few, continuous, c.slots, c.size, s.padded*r.width, logged, flag(r.watch != nil), taught)
		if r.watch != nil {
			r.reportClusters(t, c.slots-1, likeliest)
		}
		if taught == 0 {
			continue
		}
		first, last := c.slots, 1
		for _, number := range winner {
			first, last = min(first, int(number)), max(last, int(number))
		}
		skipped := (first - 1) * c.size
		step.Join(c.records[skipped:], label[skipped:], x, r.categories, r.binary, continuous, last-first+1, c.size, logged)
		c.grow(r)
	}
}
