package recognize

import (
	"math"

	"catdb/internal/num/kernel"
)

// logisticRule is the GCM's rule for answers. Outcome j lies between cuts j and j + 1, of which the outer two are
// infinite, and Q = 1/(1 + exp(cut − gamma·ln F)) is the chance of passing a cut. Its probability Q_j − Q_{j+1}
// equals Q_j·(1 − Q_{j+1})·width_j, in which nothing cancels.
type logisticRule struct {
	gamma, lapse float64
	cuts         []float64 // gamma·ln criterion
	widths       []float64 // 1 − exp(cut_j − cut_{j+1})
	inverses     []float64 // of the widths, or 0
}

func (f *familiarity) newRule(values []float64) *logisticRule {
	k := f.outcomes
	room := make([]float64, 3*k+1)
	r := &logisticRule{gamma: values[f.gammaAt()], lapse: values[f.lapseAt()], cuts: room[2*k:], widths: room[:k], inverses: room[k : 2*k]}
	r.cuts[0], r.cuts[k] = math.Inf(-1), math.Inf(1)
	for j, criterion := range values[gcmCriteria:f.lapseAt()] {
		r.cuts[j+1] = r.gamma * math.Log(criterion)
	}
	for j := range r.widths {
		if r.cuts[j] < r.cuts[j+1] {
			r.widths[j] = -math.Expm1(r.cuts[j] - r.cuts[j+1])
			r.inverses[j] = 1 / r.widths[j]
		}
	}
	return r
}

// ratings is the rule applied to some lists. Its slices are lists × outcomes.
type ratings struct {
	*logisticRule
	// passed is the chance of passing the cut below an outcome, and failed that of not passing the one above.
	passed, failed []float64
	p, logP        []float64 // with the lapse
}

func (r *ratings) rate(rule *logisticRule, logF []float64) {
	k, cells := len(rule.widths), len(logF)*len(rule.widths)
	r.logisticRule, r.passed, r.failed = rule, kernel.Resize(r.passed, cells), kernel.Resize(r.failed, cells)
	r.p, r.logP = kernel.Resize(r.p, cells), kernel.Resize(r.logP, cells)
	cuts, odds := r.cuts[1:k], r.logP[:len(logF)*(k-1)] // of the less likely side of each cut
	for i, own := range logF {
		for j, cut := range cuts {
			odds[i*(k-1)+j] = -math.Abs(r.gamma*own - cut)
		}
	}
	kernel.Exp(odds, odds)
	guess := r.lapse / float64(k)
	for i, own := range logF {
		passed, failed, p := r.passed[i*k:][:k], r.failed[i*k:][:k], r.p[i*k:][:k]
		passed[0], failed[k-1] = 1, 1
		for j, against := range odds[i*(k-1):][:k-1] {
			likely := 1 / (1 + against)
			sides := [2]float64{likely, against * likely}
			side := math.Float64bits(r.gamma*own-cuts[j]) >> 63 // with no branch, as it cannot be predicted
			passed[j+1], failed[j] = sides[side], sides[1-side]
		}
		for j, width := range r.widths[:k] {
			p[j] = (1-r.lapse)*passed[j]*failed[j]*width + guess
		}
	}
	kernel.Log(r.logP, r.p)
	for cell, p := range r.p {
		if p < 1e-280 && r.widths[cell%k] > 0 { // which has lost digits, or all of them
			z, j := r.gamma*logF[cell/k], cell%k
			r.logP[cell] = logSigmoid(z-r.cuts[j]) + logSigmoid(r.cuts[j+1]-z) + math.Log(r.widths[j])
		}
	}
}

func logSigmoid(z float64) float64 { return min(z, 0) - math.Log1p(math.Exp(-math.Abs(z))) }

// cutSlopes returns the derivatives of ln P of outcome j, which is at cell, by the cuts below and above it.
// That by gamma·ln F is minus their sum.
func (r *ratings) cutSlopes(cell, j int) (below, above float64) {
	passed, failed, width := r.passed[cell], r.failed[cell], r.widths[j]
	scale := r.inverses[j]
	if r.lapse > 0 {
		scale = (1 - r.lapse) * passed * failed / r.p[cell]
	}
	return scale * (width*passed - 1), scale * (1 - width*failed)
}

// leastChance keeps the slope by lapse finite. Past it the slope is that of the limit.
const leastChance = 1e-130

// lapseSlope returns the derivative of ln P by lapse.
func (r *ratings) lapseSlope(cell, j int) float64 {
	if r.lapse == 0 && r.widths[j] == 0 {
		return 0
	}
	return (1/float64(len(r.widths)) - r.passed[cell]*r.failed[cell]*r.widths[j]) / max(r.p[cell], leastChance)
}
