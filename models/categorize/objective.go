package categorize

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
	"catdb/internal/num/optimize"
	"catdb/internal/num/summed"
	"catdb/models/choice"
	"catdb/models/measure"
	"catdb/models/param"
)

// objective is the nll of one set of counts.
type objective struct {
	*family
	*columns
	counts  []float64
	answers []float64 // by item
	active  []part    // the items that have answers
	steers  bool      // nothing that it gives is reported
	frozen  bool      // active holds tables, since no free parameter changes similarity

	// The evaluation under way.
	v           values
	need        optimize.Need
	nll         float64
	gradient    []float64 // by column
	byShape     table     // ∂ln S/∂shape for the part being run, and likewise
	byMetric    table
	information information

	// logP has the active items' log probabilities at the values scored, so that the last pass need not be repeated.
	logP, scored []float64
	weights      []float64
	chain        []link
	byUnit       []float64 // units × columns, for Gradients

	choices *lanes.Choices // for Losses
}

func (f *family) newObjective(c *columns, counts []float64) *objective {
	o := &objective{family: f, columns: c, counts: counts, gradient: make([]float64, c.count)}
	o.answers = measure.Table{Outcomes: f.categories, Counts: counts}.Totals()
	o.active = keeping(f.parts, o.isAnswered)
	return o
}

func (o *objective) isAnswered(item int) bool { return o.answers[item] > 0 }

// Score implements [estimate.Objective].
func (o *objective) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	known, wanted, k := slices.Equal(values, o.scored), make([]bool, len(o.group.Items)), o.categories
	for _, item := range items {
		if wanted[item] = !known || !o.isAnswered(item); !wanted[item] {
			copy(logP[item*k:][:k], o.logP[item*k:])
		}
	}
	return math.NaN(), o.predict(ctx, keeping(o.parts, func(item int) bool { return wanted[item] }), values, logP)
}

// Evaluate implements [estimate.Objective].
func (o *objective) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	s, finite, err := o.begin(ctx, values, need)
	if !finite {
		out.Value = math.Inf(1)
		return err
	}
	sampleSize := o.sampleSize(need)
	if sampleSize > 0 {
		o.need = optimize.Gradient
	}
	if err := o.runParts(ctx, o.active, o.answers, s); err != nil {
		return err
	}
	out.Value = o.nll
	// A float32 pass is not cached, so that Score recomputes it in float64.
	if !o.steers && (o.Memory != Prototypes || !o.large || o.wanted() != byAdjoints) {
		o.scored = append(o.scored, values...)
	}
	if need == optimize.Value {
		return nil
	}
	o.chain = o.links(o.chain, o.columns, o.v)
	pull(out.Gradient, o.gradient, o.chain)
	if need == optimize.Gradient || math.IsNaN(o.nll) {
		return nil
	}
	if sampleSize > 0 {
		o.need = need
		if err := o.runSample(ctx, sampleSize, s); err != nil {
			return err
		}
	}
	out.Rough = sampleSize > 0
	// No rows are pending now, so their room is free.
	o.information.pending = pullMatrix(out.Curvature, o.information.finish(), o.chain, o.layout.Slots(), o.count, o.information.pending)[:0]
	return nil
}

// begin starts an evaluation, and reports whether the values allow one.
func (o *objective) begin(ctx context.Context, values []float64, need optimize.Need) (s similarity, finite bool, err error) {
	o.v, o.need, o.nll, o.scored = o.read(values), need, 0, o.scored[:0]
	clear(o.gradient)
	o.logP = kernel.Resize(o.logP, len(o.counts)) // not before, as early stopping only scores
	s = o.similarityAt(o.v, o.weights)
	if o.weights = s.Weights; !(floats.Sum(s.Weights) < math.Inf(1)) {
		return s, false, nil
	}
	// As gamma grows and sensitivity falls, the likelihood has a limit. Past this, gamma magnifies the rounding of ln S.
	const maxGamma = 1e11
	if o.Memory == Exemplars && o.gamma >= 0 && o.v.gamma > maxGamma {
		return s, false, nil
	}
	if o.steers {
		s.Tolerance, s.Steers = s.Tolerance*steeringSlack, true
	}
	o.liftZeros(s)
	err = o.freeze(ctx, s)
	return s, err == nil, err
}

// runParts makes one pass. answers weighs the items in the information.
func (o *objective) runParts(ctx context.Context, parts []part, answers []float64, s similarity) error {
	if o.need >= optimize.Curvature {
		o.information.start(o, answers)
	}
	for _, whole := range parts {
		for p := range o.information.pieces(o, whole) {
			if err := o.runPart(ctx, p, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// liftZeros makes weights of 0 negligible instead. Under a root, two stimuli that differ only in such a
// dimension have an infinite slope, which a search must see and which is lost at exactly 0.
func (o *objective) liftZeros(s similarity) {
	if o.large || !o.byWeight() || s.Shape >= s.Metric || !slices.Contains(s.Weights, 0) {
		return
	}
	least := slices.Max(s.Weights) * param.Power(1e-12, min(s.Metric/s.Shape, 8))
	for k, weight := range s.Weights {
		s.Weights[k] = max(weight, least)
	}
}

// freeze runs the sources once and for all, if only the choice rule is free.
func (o *objective) freeze(ctx context.Context, s similarity) error {
	if o.frozen || o.steers || !o.hasMemory() || o.width > 0 || o.shape >= 0 || o.metric >= 0 {
		return nil
	}
	s.Tolerance = 0 // gamma may yet grow, and with it any rounding
	for i, p := range o.active {
		rows, err := tabulate(ctx, p, s)
		if err != nil {
			return err
		}
		o.active[i].source = rows
	}
	o.frozen = true
	return nil
}

func (o *objective) wanted() derivative {
	switch {
	case o.need == optimize.Value || o.width == 0:
		return none
	case !o.byWeight():
		return byScale
	case o.need == optimize.Gradient:
		return byAdjoints
	}
	return byWeight
}

// differences sets the part's derivatives by shape and metric, if they are needed.
func (o *objective) differences(ctx context.Context, p part) (err error) {
	if o.need > optimize.Value && o.shape >= 0 {
		o.byShape, err = o.difference(ctx, p, func(v *values) *float64 { return &v.shape })
	}
	if o.need > optimize.Value && o.metric >= 0 && err == nil {
		o.byMetric, err = o.difference(ctx, p, func(v *values) *float64 { return &v.metric })
	}
	return err
}

func (o *objective) runPart(ctx context.Context, p part, s similarity) error {
	if err := o.differences(ctx, p); err != nil {
		return err
	}
	err := p.run(ctx, s, o.wanted(), o.gradient[:o.similarity], overBackground(o.v.background, o.wanted(), func(block *summed.Block) func() {
		w, items := o.scratch.Get().(*scratch), p.items[block.First:][:block.Count]
		w.choose(o.v, block.LogSum)
		w.scatter(o.logP, items, o.categories)
		w.score(o.v, o.counts, o.answers, items)
		if o.gamma >= 0 {
			settleEmpty(block.LogSum)
		}
		if o.need >= optimize.Gradient {
			o.differentiate(w, block, items)
		}
		if o.need >= optimize.Curvature {
			o.information.measure(o, w, block, items)
		}
		return func() { o.merge(w) }
	}))
	if err != nil || o.need < optimize.Curvature {
		return err
	}
	return o.information.flush(ctx)
}

// firstOwn is the first column whose gradient the blocks sum. Those before it are the source's.
func (o *objective) firstOwn() int {
	if o.wanted() == byAdjoints {
		return o.similarity
	}
	return 0
}

func (o *objective) merge(w *scratch) {
	if o.nll += w.nll; o.need > optimize.Value {
		own := o.gradient[o.firstOwn():]
		kernel.Combine(own, 1, own, 1, w.gradient[o.firstOwn():])
	}
	if o.need >= optimize.Curvature {
		o.information.add(o, w)
	}
	o.scratch.Put(w)
}

// difference gives the derivative of ln S by shape or metric, which are seldom free, from two exact passes.
func (o *objective) difference(ctx context.Context, p part, of func(*values) *float64) (table, error) {
	var ends [2]table
	step := 1e-5 * *of(&o.v)
	for i := range ends {
		moved := o.v
		*of(&moved) += float64(2*i-1) * step
		s := o.similarityAt(moved, nil)
		s.Tolerance = 0
		var err error
		if ends[i], err = tabulate(ctx, p, s); err != nil {
			return nil, err
		}
	}
	for i, row := range ends[1] {
		for c, above := range row {
			if row[c] = (above - ends[0][i][c]) / (2 * step); math.IsInf(above, 0) {
				row[c] = 0
			} else if o.v.background > 0 {
				_, share := choice.OverBackground((above+ends[0][i][c])/2, math.Log(o.v.background))
				row[c] *= share
			}
		}
	}
	return ends[1], nil
}

// slopes returns the block's derivatives of ln S, cells × width.
func slopes(block *summed.Block, width int) []float64 {
	if width == 1 {
		return block.Mean
	}
	return block.Jacobian
}

// addCell adds to a row, by column, factor times the derivative of one cell's gamma·ln S + ln bias.
func (o *objective) addCell(row []float64, factor float64, block *summed.Block, item, category int) {
	cell, gain := item*o.categories+category, factor*o.v.gamma
	first := 0
	if o.ByCategory {
		first = category * o.width
	}
	switch own := slopes(block, o.width); {
	case o.width == 0 || o.need == optimize.Gradient && o.byWeight():
	case o.width < 8:
		for k, slope := range own[cell*o.width:][:o.width] {
			row[first+k] += gain * slope
		}
	default:
		run := row[first:][:o.width]
		kernel.Combine(run, 1, run, gain, own[cell*o.width:][:o.width])
	}
	if o.gamma >= 0 {
		row[o.gamma] += factor * block.LogSum[cell]
	}
	if o.bias >= 0 {
		row[o.bias+category] += factor
	}
	if o.background >= 0 {
		row[o.background] += gain * byBackground(block.LogSum[cell], o.v.background)
	}
	if o.shape >= 0 {
		row[o.shape] += gain * o.byShape[block.First+item][category]
	}
	if o.metric >= 0 {
		row[o.metric] += gain * o.byMetric[block.First+item][category]
	}
}

func (o *objective) differentiate(w *scratch, block *summed.Block, items []int) {
	w.gradient = kernel.Resize(w.gradient, o.count)
	clear(w.gradient[o.firstOwn():])
	if o.wanted() == byAdjoints {
		if kernel.Combine(block.Adjoint, o.v.gamma, w.adjoint, 0, w.adjoint); o.count == o.similarity {
			return
		}
	}
	k := o.categories
	for i, item := range items {
		for c, adjoint := range w.adjoint[i*k:][:k] {
			o.addCell(w.gradient, adjoint, block, i, c)
			if o.lapse >= 0 {
				w.gradient[o.lapse] -= o.counts[item*k+c] * o.v.byLapse(w.q[i*k+c])
			}
		}
	}
}
