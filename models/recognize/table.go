package recognize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/estimate"
)

// table turns the probabilities of some rows' outcomes, and their slopes, into a loss with its derivatives.
type table struct {
	outcomes, slots int
	rowOf           []int     // by item
	counts, p       []float64 // rows × outcomes
	slopes          []float64 // of p, cells × slots
	// floor is the least probability that the model can tell from 0.
	floor float64
	// squares, if not 0, is the loss in place of the nll.
	squares estimate.Squares
}

func newTable(outcomes, slots int, rowOf []int, counts []float64) table {
	return table{outcomes: outcomes, slots: slots, rowOf: rowOf, counts: counts, p: make([]float64, len(counts)), slopes: make([]float64, len(counts)*slots)}
}

func (t *table) row(cells []float64, row int) []float64 { return cells[row*t.outcomes:][:t.outcomes] }

func (t *table) slopesOf(row, outcome int) []float64 {
	return t.slopes[(row*t.outcomes+outcome)*t.slots:][:t.slots]
}

// cross adds the slope of the chance of passing a criterion, which one outcome gains from the one below. It ignores the slot -1.
func (t *table) cross(row, criterion, slot int, slope float64) {
	if slot >= 0 {
		t.slopesOf(row, criterion)[slot] -= slope
		t.slopesOf(row, criterion+1)[slot] += slope
	}
}

// addLapse mixes guesses into a row whose probabilities are set, and sets the slopes by lapse if its slot is not -1.
func (t *table) addLapse(row int, lapse float64, slot int) {
	for j, p := range t.row(t.p, row) {
		if slot >= 0 {
			t.slopesOf(row, j)[slot] = 1/float64(t.outcomes) - p
		}
		t.row(t.p, row)[j] = withLapse(p, lapse, t.outcomes)
	}
}

// loss returns a cell's part of the loss, its derivative by p, and its expected second derivative.
func (t *table) loss(n, total, p float64) (loss, slope, curvature float64) {
	if t.squares > 0 {
		return t.squares.Loss(n/total, p)
	}
	switch p = max(p, t.floor); {
	case n > 0:
		return -n * math.Log(p), -n / p, total / p
	case p < 1e-200:
		return 0, 0, 0
	}
	return 0, 0, total / p
}

// evaluate sums over the cells, and overwrites the slopes if the curvature is needed. With observed, that
// is the outer product of the answers' gradients, and cells without answers are not read.
func (t *table) evaluate(ctx context.Context, need optimize.Need, observed bool, out *optimize.Point) error {
	scaled := t.slopes[:0]
	for row := range len(t.p) / t.outcomes {
		counts := t.row(t.counts, row)
		total := floats.Sum(counts)
		for j, n := range counts {
			if observed && n == 0 {
				continue
			}
			loss, slope, curvature := t.loss(n, total, t.row(t.p, row)[j])
			out.Value += loss
			if need < optimize.Gradient {
				continue
			}
			if observed {
				curvature = slope * slope / n
			}
			root := math.Sqrt(curvature)
			for slot, own := range t.slopesOf(row, j) {
				out.Gradient[slot] += slope * own
				if need >= optimize.Curvature {
					scaled = append(scaled, root*own)
				}
			}
		}
	}
	if len(scaled) == 0 {
		return ctx.Err()
	}
	out.Rough = observed
	return kernel.AddGram(ctx, kernel.Dense(out.Curvature, t.slots, t.slots), kernel.Dense(scaled, len(scaled)/t.slots, t.slots))
}

// gradients is [estimate.Objective.Gradients] for an objective whose evaluate fills the table.
func (t *table) gradients(ctx context.Context, evaluate optimize.Func, values []float64, units []models.Unit, rows []float64) error {
	if err := differentiateAt(ctx, evaluate, values, t.slots); err != nil {
		return err
	}
	for unit, u := range units {
		for _, tally := range u.Tallies {
			row, j := t.rowOf[tally.Cell/t.outcomes], tally.Cell%t.outcomes
			if p := max(t.row(t.p, row)[j], t.floor); p > 0 {
				floats.AddScaled(rows[unit*t.slots:][:t.slots], -tally.N/p, t.slopesOf(row, j))
			}
		}
	}
	return nil
}

func differentiateAt(ctx context.Context, evaluate optimize.Func, values []float64, slots int) error {
	var point optimize.Point
	point.Reset(slots, optimize.Gradient)
	return evaluate(ctx, values, optimize.Gradient, &point)
}
