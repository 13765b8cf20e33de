package represent

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
)

// MaxDimensions bounds the features that can be projected, whose covariance must fit in memory.
const MaxDimensions = 10000

// centredRows is how many rows are centred at a time, so that the features are never copied whole.
const centredRows = 1024

// Projection is a linear map to a few axes.
type Projection struct {
	mean []float64
	axes matrix // a row each
	// Explained is each axis's share of the total variance for PCA, and of the between-category variance for LDA.
	Explained []float64
	// Shrinkage is how far LDA moved the covariance toward a diagonal one, from 0 to 1.
	Shrinkage float64
}

// PCA finds the k axes of greatest variance in row-major features.
func PCA(ctx context.Context, values []float64, dimensions, k int) (*Projection, error) {
	x := kernel.Dense(values, len(values)/dimensions, dimensions)
	if err := checkProjection(x, k, min(dimensions, x.Rows-1)); err != nil {
		return nil, err
	}
	mean := columnMeans(x)
	spread, err := scatter(ctx, x, func(int) []float64 { return mean })
	if err != nil {
		return nil, err
	}
	total := trace(spread)
	if total == 0 {
		return nil, errors.New("all the stimuli have the same features")
	}
	variances, axes, err := leading(ctx, spread, k, exactAxes)
	if err != nil {
		return nil, err
	}
	return newProjection(mean, axes, variances, total), nil
}

func checkProjection(x matrix, k, most int) error {
	switch {
	case x.Cols > MaxDimensions:
		return fmt.Errorf("at most %d dimensions can be projected, and the features have %d", MaxDimensions, x.Cols)
	case most < 1:
		return errors.New("a projection needs at least two stimuli")
	case k < 1 || k > most:
		return fmt.Errorf("dimensions must be from 1 to %d for these data, not %d", most, k)
	}
	return nil
}

// newProjection points each axis along its greatest loading, since an eigenvector's sign is arbitrary.
func newProjection(mean []float64, axes matrix, variances []float64, total float64) *Projection {
	p := &Projection{mean: mean, axes: axes}
	for i, variance := range variances {
		if axis := row(axes, i); -floats.Min(axis) > floats.Max(axis) {
			floats.Scale(-1, axis)
		}
		p.Explained = append(p.Explained, max(variance, 0)/total)
	}
	return p
}

// Apply returns the coordinates of row-major features.
func (p *Projection) Apply(ctx context.Context, values []float64) ([]float64, error) {
	x := kernel.Dense(values, len(values)/len(p.mean), len(p.mean))
	out, loadings := newMatrix(x.Rows, p.axes.Rows), packed(p.axes.T())
	const few = 24
	return out.Data, parallel.Ranges(ctx, x.Rows, centredRows, func(first, end int) {
		buffer := newMatrix(min(few, end-first), x.Cols)
		for top := first; top < end; top += few {
			block := rows(buffer, 0, min(few, end-top))
			centre(block, x, top, func(int) []float64 { return p.mean })
			kernel.Product(rows(out, top, top+block.Rows), block, loadings)
		}
	})
}

func centre(block, x matrix, top int, centreOf func(row int) []float64) {
	for i := range block.Rows {
		kernel.Combine(row(block, i), 1, row(x, top+i), -1, centreOf(top+i))
	}
}

// scatter sums the outer products of the rows, each less its centre.
func scatter(ctx context.Context, x matrix, centreOf func(row int) []float64) (matrix, error) {
	sum, buffer := newMatrix(x.Cols, x.Cols), newMatrix(min(centredRows, x.Rows), x.Cols)
	for top := 0; top < x.Rows; top += centredRows {
		block := rows(buffer, 0, min(centredRows, x.Rows-top))
		centre(block, x, top, centreOf)
		if err := kernel.AddUpperGram(ctx, sum, block); err != nil {
			return matrix{}, err
		}
	}
	kernel.Mirror(sum)
	return sum, nil
}

func trace(m matrix) (sum float64) {
	for i := range m.Rows {
		sum += row(m, i)[i]
	}
	return sum
}

func columnMeans(x matrix) []float64 {
	means, _ := categoryMeans(x, make([]int, x.Rows))
	return means.Data
}

// categoryMeans expects every category from 0 to the greatest to have a member.
func categoryMeans(x matrix, category []int) (means matrix, sizes []float64) {
	count := 0
	for _, c := range category {
		count = max(count, c+1)
	}
	means, sizes = newMatrix(count, x.Cols), make([]float64, count)
	for i, c := range category {
		if c >= 0 {
			kernel.Combine(row(means, c), 1, row(means, c), 1, row(x, i))
			sizes[c]++
		}
	}
	for c, size := range sizes {
		floats.Scale(1/size, row(means, c))
	}
	return means, sizes
}
