package recognize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/measure"
	"catdb/models/param"
)

// gcmObjective is the GCM's negative log likelihood. It takes derivatives by column: first the free values that
// move each list's gamma·ln F, then the rule's, which are its cuts and its lapse. Links turn them into slots.
type gcmObjective struct {
	*familiarity
	layout  *param.Layout
	counts  []float64
	batches []*batch // of the lists that have answers
	firsts  []int    // the number of lists before each batch, then of all
	sums    []ruleSums
	movers  []int // by value: its column, or -1
	moving  int   // the number of movers

	slopes []float64 // of gamma·ln F, movers × lists
	// By list: the loss's slope in gamma·ln F, the root of its information, and that information crossed with the rule's columns.
	slope, roots, crossed []float64
	gradient, matrix      []float64 // by column
	links                 []link

	choices *lanes.Choices // for Losses
}

// ruleSums is one batch's loss, with its derivatives by the rule's columns. The matrix has its upper triangle.
type ruleSums struct {
	loss             float64
	gradient, matrix []float64
}

// link says that a slot's derivative has factor times a column's in it.
type link struct {
	slot, column int
	factor       float64
}

// maxKept is the number of batches that keep their terms between evaluations.
const maxKept = 256

func (f *familiarity) ruleColumns() int { return f.outcomes + 2 }

func (f *familiarity) newObjective(layout *param.Layout, counts []float64) *gcmObjective {
	answered, width := answeredItems(counts, f.outcomes), f.ruleColumns()
	o := &gcmObjective{familiarity: f, layout: layout, counts: counts, batches: f.batches(answered), firsts: []int{0}}
	for i, b := range o.batches {
		o.firsts = append(o.firsts, o.firsts[i]+len(b.items))
		o.sums = append(o.sums, ruleSums{gradient: make([]float64, width), matrix: make([]float64, width*width)})
	}
	for value, e := range layout.Entries {
		o.movers = append(o.movers, -1)
		if e.Free && (value < gcmCriteria || value > f.lapseAt()) {
			o.movers[value] = o.moving
			o.moving++
		}
	}
	lists := len(answered)
	o.slopes, o.slope, o.roots = make([]float64, o.moving*lists), make([]float64, lists), make([]float64, lists)
	o.gradient = make([]float64, o.moving+width)
	return o
}

// column returns one of a matrix that has a number for each list.
func (o *gcmObjective) column(matrix []float64, column int) []float64 {
	return matrix[column*len(o.slope):][:len(o.slope)]
}

// eachBatch visits the batches on all cores, with their ratings, and with their slopes if those are needed.
func (o *gcmObjective) eachBatch(ctx context.Context, values []float64, need optimize.Need, visit func(at int, b *batch)) error {
	rule := o.newRule(values)
	o.setLinks(values, rule)
	return parallel.For(ctx, len(o.batches), func(at int) error {
		b := o.batches[at]
		b.compute(values)
		b.rate(rule, b.logF)
		if need >= optimize.Gradient {
			b.differentiate(values, func(value int) []float64 {
				if o.movers[value] < 0 {
					return nil
				}
				return o.column(o.slopes, o.movers[value])[o.firsts[at]:o.firsts[at+1]]
			})
		}
		visit(at, b)
		if at >= maxKept {
			b.forget()
		}
		return nil
	})
}

func (o *gcmObjective) setLinks(values []float64, rule *logisticRule) {
	o.links = o.links[:0]
	add := func(value, column int, factor float64) {
		if slot := o.layout.Slot(value); slot >= 0 && column >= 0 && !math.IsInf(factor, 0) {
			o.links = append(o.links, link{slot, column, factor})
		}
	}
	for value, column := range o.movers {
		add(value, column, 1)
	}
	for j, criterion := range values[gcmCriteria:o.lapseAt()] {
		add(gcmCriteria+j, o.moving+j+1, rule.gamma/criterion)
		add(o.gammaAt(), o.moving+j+1, rule.cuts[j+1]/rule.gamma)
	}
	add(o.lapseAt(), o.moving+o.outcomes+1, 1)
}

// Evaluate implements [estimate.Objective].
func (o *gcmObjective) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	if need >= optimize.Curvature {
		o.crossed = kernel.Resize(o.crossed, o.ruleColumns()*len(o.slope))
	}
	err := o.eachBatch(ctx, values, need, func(at int, b *batch) {
		sums := &o.sums[at]
		sums.loss = 0
		clear(sums.gradient)
		clear(sums.matrix)
		for i, item := range b.items {
			counts := o.counts[item*o.outcomes:][:o.outcomes]
			sums.loss += measure.ItemNLL(counts, b.logP[i*o.outcomes:])
			if need >= optimize.Gradient {
				o.slope[o.firsts[at]+i] = o.addGradient(sums.gradient, &b.ratings, i*o.outcomes, counts)
			}
			if need >= optimize.Curvature {
				o.addInformation(sums.matrix, &b.ratings, i*o.outcomes, o.firsts[at]+i, floats.Sum(counts))
			}
		}
	})
	clear(o.gradient)
	for _, sums := range o.sums {
		out.Value += sums.loss
		floats.Add(o.gradient[o.moving:], sums.gradient)
	}
	if err != nil || need < optimize.Gradient {
		return err
	}
	for column := range o.moving {
		o.gradient[column] = kernel.Dot(o.slope, o.column(o.slopes, column))
	}
	for _, l := range o.links {
		out.Gradient[l.slot] += l.factor * o.gradient[l.column]
	}
	if need < optimize.Curvature {
		return nil
	}
	return o.sumInformation(ctx, out.Curvature)
}

// addGradient adds the gradient of a list's nll by the rule's columns, and returns its slope in gamma·ln F.
func (o *gcmObjective) addGradient(gradient []float64, r *ratings, first int, counts []float64) (slope float64) {
	for j, n := range counts {
		if n == 0 {
			continue
		}
		below, above := r.cutSlopes(first+j, j)
		gradient[j] -= n * below
		gradient[j+1] -= n * above
		slope += n * (below + above)
		if o.layout.Slot(o.lapseAt()) >= 0 {
			gradient[o.outcomes+1] -= n * r.lapseSlope(first+j, j)
		}
	}
	return slope
}

// addInformation takes one list's. Each outcome touches only two cuts, so the work grows with the outcomes and not their square.
func (o *gcmObjective) addInformation(matrix []float64, r *ratings, first, list int, answers float64) {
	width, lists, freeLapse := o.ruleColumns(), len(o.slope), o.layout.Slot(o.lapseAt()) >= 0
	var own, carried, byLapse float64
	for j, p := range r.p[first:][:o.outcomes] {
		below, above := r.cutSlopes(first+j, j)
		expected, both, diagonal := answers*p, -below-above, j*(width+1)
		own += expected * both * both
		o.crossed[j*lists+list], carried = carried+expected*both*below, expected*both*above
		matrix[diagonal] += expected * below * below
		matrix[diagonal+1] += expected * below * above
		matrix[diagonal+width+1] += expected * above * above
		if freeLapse {
			slope := r.lapseSlope(first+j, j)
			weighed := answers * max(p, leastChance) * slope
			byLapse += weighed * both
			matrix[(j+1)*width-1] += weighed * below
			matrix[(j+2)*width-1] += weighed * above
			matrix[width*width-1] += weighed * slope
		}
	}
	o.roots[list], o.crossed[(width-1)*lists+list] = math.Sqrt(own), byLapse
}

// sumInformation puts the parts together, by slot. It overwrites the slopes.
func (o *gcmObjective) sumInformation(ctx context.Context, bySlot []float64) error {
	width, n := o.ruleColumns(), len(o.gradient)
	o.matrix = kernel.Resize(o.matrix, n*n)
	clear(o.matrix)
	for _, sums := range o.sums {
		for row := range width {
			floats.Add(o.matrix[(o.moving+row)*n+o.moving:][:width], sums.matrix[row*width:][:width])
		}
	}
	for row := range o.moving {
		for column := 1; column < width; column++ {
			o.matrix[row*n+o.moving+column] = kernel.Dot(o.column(o.slopes, row), o.column(o.crossed, column))
		}
		floats.Mul(o.column(o.slopes, row), o.roots)
	}
	if o.moving > 0 {
		movers := kernel.Dense(o.matrix, n, n).Slice(0, o.moving, 0, o.moving)
		if err := kernel.AddGram(ctx, movers, kernel.Dense(o.slopes, o.moving, len(o.slope)).T()); err != nil {
			return err
		}
	}
	for _, a := range o.links {
		row := bySlot[a.slot*o.layout.Slots():]
		for _, b := range o.links {
			row[b.slot] += a.factor * b.factor * o.matrix[min(a.column, b.column)*n+max(a.column, b.column)]
		}
	}
	return nil
}

// Score implements [estimate.Objective].
func (o *gcmObjective) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	return math.NaN(), o.predict(ctx, values, items, logP)
}

// Gradients implements [estimate.Objective].
func (o *gcmObjective) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	listOf, cells := make([]int, len(o.group.Items)), len(o.slope)*o.outcomes
	all := ratings{logisticRule: o.newRule(values), passed: make([]float64, cells), failed: make([]float64, cells), p: make([]float64, cells)}
	err := o.eachBatch(ctx, values, optimize.Gradient, func(at int, b *batch) {
		for i, item := range b.items {
			listOf[item] = o.firsts[at] + i
		}
		first := o.firsts[at] * o.outcomes
		copy(all.passed[first:], b.passed)
		copy(all.failed[first:], b.failed)
		copy(all.p[first:], b.p)
	})
	counts := make([]float64, o.outcomes)
	for unit, u := range units {
		clear(o.gradient)
		for _, t := range u.Tallies {
			list := listOf[t.Cell/o.outcomes]
			clear(counts)
			counts[t.Cell%o.outcomes] = t.N
			slope := o.addGradient(o.gradient[o.moving:], &all, list*o.outcomes, counts)
			for column := range o.moving {
				o.gradient[column] += slope * o.column(o.slopes, column)[list]
			}
		}
		for _, l := range o.links {
			rows[unit*o.layout.Slots()+l.slot] += l.factor * o.gradient[l.column]
		}
	}
	return err
}
