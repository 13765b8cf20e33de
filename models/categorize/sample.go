package categorize

import (
	"context"
	"math"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
)

// steeringRows is the number of rows of the information that are enough for a search.
func (c *columns) steeringRows() int { return max(4000, min(40*c.count, 4*c.count+8000)) }

// likelyCategories is about how many rows of the information an item needs.
func (f *family) likelyCategories() int { return min(max(2*f.categories/5, 1), 16) }

// sampleSize is the number of items whose curvature is enough to steer a search,
// or 0 if it is no dearer to take them all along with the gradient.
func (o *objective) sampleSize(need optimize.Need) int {
	if need != optimize.Curvature || !o.large || !o.byWeight() || o.lapse >= 0 {
		return 0
	}
	size, answered, share := o.steeringRows()/o.likelyCategories(), 0, 2
	if o.ByCategory {
		size = max(1000, 5*o.count)
	}
	for _, p := range o.active {
		answered += len(p.items)
	}
	if o.Memory == Exemplars { // whose gradient alone is two thirds of the work
		share = 3
	}
	if size*share > answered {
		return 0
	}
	return size
}

// runSample estimates the information from some items. Where a row is dear, it takes only some of each one's rows too.
func (o *objective) runSample(ctx context.Context, size int, s similarity) error {
	if o.count > maxPerBlock && !o.ByCategory {
		o.information.rowsEach = float64(max(o.likelyCategories(), 2))
		defer func() { o.information.rowsEach = 0 }()
	}
	parts, answers := o.sample(size)
	return o.runParts(ctx, parts, answers, s)
}

// drawRow keeps a cell's row with a chance in proportion to its share of the item's information, given the cell's
// probability and the sum of the squares of all. It returns 0, or the factor by which the row stands for the rest.
func (in *information) drawRow(cell int, q, squares float64) float64 {
	chance := in.rowsEach * q * (1 - 2*q + squares) / (1 - squares)
	if !(chance < 1) {
		return 1
	}
	if _, draw := math.Modf(float64(cell) * math.Sqrt(3)); draw >= chance {
		return 0
	}
	return 1 / math.Sqrt(chance)
}

// sample draws about size items, each with a chance in proportion to how unsure
// the last pass was of it. It returns them with their answers, scaled up to stand for the rest.
func (o *objective) sample(size int) (parts []part, answers []float64) {
	k, total := o.categories, 0.0
	doubts, p := make([]float64, len(o.group.Items)), make([]float64, len(o.logP))
	kernel.Exp(p, o.logP)
	for item, n := range o.answers {
		row := p[item*k:][:k]
		doubts[item] = n * max(1-kernel.Dot(row, row), 1e-3)
		total += doubts[item]
	}
	answers = make([]float64, len(doubts))
	for item, doubt := range doubts {
		// Unrelated to Scramble, which thins items.
		_, draw := math.Modf(float64(item) * math.Sqrt2)
		if chance := min(1, float64(size)*doubt/total); draw < chance {
			answers[item] = o.answers[item] / chance
		}
	}
	return keeping(o.parts, func(item int) bool { return answers[item] > 0 }), answers
}
