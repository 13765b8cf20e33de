package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/measure"
)

// Squares is the loss of a fit by rmsd: that multiple of the squared differences between predicted
// and observed proportions. It brings the loss to the size of an nll, so that the same tolerances serve.
type Squares float64

// NewSquares scales the loss to some counts.
func NewSquares(counts []float64, outcomes int) Squares {
	totals := slices.DeleteFunc(measure.Table{Outcomes: outcomes, Counts: counts}.Totals(), func(n float64) bool { return n == 0 })
	return Squares(1.5 * AnswersEach(counts, len(totals)))
}

// AnswersEach is the mean number of answers to an item, by which a search judges how precise to be.
// Proportions have none, and are taken as precise to a few percent.
func AnswersEach(counts []float64, items int) float64 {
	if models.Fractional(counts) {
		return 100
	}
	return floats.Sum(counts) / float64(items)
}

// Loss returns one cell's part, and its first two derivatives by the prediction.
func (s Squares) Loss(observed, predicted float64) (loss, slope, curvature float64) {
	miss := predicted - observed
	return float64(s) * miss * miss, 2 * float64(s) * miss, 2 * float64(s)
}

// minimizeRMSD turns a problem of maximum likelihood into one of least squares.
func (p *Problem) minimizeRMSD(g *models.Group) {
	if !p.NoErrors && p.Layout.Slots() > 0 {
		p.NoErrors, p.Warnings = true, append(p.Warnings, "a fit by rmsd has no intervals")
	}
	if p.OwnSquares {
		return
	}
	likelihood, k := p.Objective, len(g.Outcomes)
	p.Objective = func(counts []float64) (Objective, error) {
		return newLeastSquares(likelihood, p.Layout.Slots(), counts, k)
	}
	// These serve the nll, which may be convex where the squares are not.
	p.Rough, p.Minibatcher, p.LastResort, p.Frugal, p.CheapSteps, p.RoughTolerance = nil, nil, nil, 0, 0, 0
	p.Tolerance *= AnswersEach(g.Counts, len(g.Items)) * float64(len(g.Items)) / floats.Sum(g.Counts)
	if p.Profile {
		p.Starts, p.MaxStarts = max(p.Starts, 12), max(p.MaxStarts, 40)
	}
}

// leastSquares gets every cell's probability and slopes from the model's nll, as if each outcome had been given.
type leastSquares struct {
	Objective
	squares         Squares
	slots, outcomes int
	items           []int     // those with answers
	observed, logP  []float64 // items × outcomes
	cells           []models.Unit
	rows            []float64
}

func newLeastSquares(likelihood func([]float64) (Objective, error), slots int, counts []float64, k int) (l *leastSquares, err error) {
	l = &leastSquares{
		squares: NewSquares(counts, k), slots: slots, outcomes: k,
		observed: make([]float64, len(counts)), logP: make([]float64, len(counts)),
	}
	even := make([]float64, len(counts))
	for item, total := range (measure.Table{Outcomes: k, Counts: counts}).Totals() {
		if total == 0 {
			continue
		}
		l.items = append(l.items, item)
		for cell := item * k; cell < (item+1)*k; cell++ {
			l.observed[cell], even[cell] = counts[cell]/total, total/float64(k)
			l.cells = append(l.cells, models.Unit{Tallies: []models.Tally{{Cell: cell, N: 1}}})
		}
	}
	l.Objective, err = likelihood(even)
	return l, err
}

// Evaluate implements [Objective]. The curvature is that of Gauss and Newton.
func (l *leastSquares) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	if _, err := l.Score(ctx, values, l.items, l.logP); err != nil {
		return err
	}
	for _, u := range l.cells {
		loss, _, _ := l.loss(u)
		out.Value += loss
	}
	if need < optimize.Gradient || l.slots == 0 || math.IsNaN(out.Value) {
		return nil
	}
	for cells := range slices.Chunk(l.cells, max(4*maxInfluences/l.slots, 512)) {
		l.rows = kernel.Resize(l.rows, len(cells)*l.slots)
		clear(l.rows)
		if err := l.Gradients(ctx, values, cells, l.rows); err != nil {
			return err
		}
		for i, u := range cells {
			// The row is the slope of −ln p.
			row, p := l.rows[i*l.slots:][:l.slots], math.Exp(l.logP[u.Tallies[0].Cell])
			if p == 0 {
				clear(row)
			}
			_, slope, curvature := l.loss(u)
			floats.AddScaled(out.Gradient, -slope*p, row)
			floats.Scale(math.Sqrt(curvature)*p, row)
		}
		if need < optimize.Curvature {
			continue
		}
		if err := kernel.AddGram(ctx, kernel.Dense(out.Curvature, l.slots, l.slots), kernel.Dense(l.rows, len(cells), l.slots)); err != nil {
			return err
		}
	}
	return nil
}

func (l *leastSquares) loss(u models.Unit) (loss, slope, curvature float64) {
	cell := u.Tallies[0].Cell
	return l.squares.Loss(l.observed[cell], math.Exp(l.logP[cell]))
}

// withholdLikelihoods removes from fits by rmsd the figures that need the maximum likelihood, and those that need counts if there are none.
func withholdLikelihoods(groups []*models.Group, results []models.Result) {
	nan, fractional := math.NaN(), models.HaveProportions(groups)
	for i := range results {
		r := &results[i]
		r.AIC, r.BIC = nan, nan
		if fractional {
			r.NLL, r.NLLError, r.HeldoutNLL = nan, nan, nan
		}
	}
}
