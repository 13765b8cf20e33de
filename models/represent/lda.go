package represent

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
)

// LDA finds the k axes that best separate categories, scaled to unit variance
// within a category. A row whose category is negative is ignored.
// A shrinkage of NaN is estimated where the features are wide, and is otherwise 0.
func LDA(ctx context.Context, values []float64, dimensions int, category []int, k int, shrinkage float64) (*Projection, error) {
	x := kernel.Dense(values, len(category), dimensions)
	means, sizes := categoryMeans(x, category)
	if means.Rows < 2 {
		return nil, errors.New("lda needs at least two categories")
	}
	if err := checkProjection(x, k, min(dimensions, means.Rows-1)); err != nil {
		return nil, err
	}
	labelled := floats.Sum(sizes)
	freedom := int(labelled) - means.Rows
	switch {
	case freedom < 1:
		return nil, errors.New("lda needs a category with at least two labelled stimuli")
	case freedom < dimensions && shrinkage == 0:
		return nil, fmt.Errorf("without shrinkage, lda needs more labelled stimuli than dimensions and categories together, and has %g for %d and %d", labelled, dimensions, means.Rows)
	}
	within, err := scatter(ctx, x, func(i int) []float64 {
		if category[i] < 0 {
			return row(x, i)
		}
		return row(means, category[i])
	})
	if err != nil {
		return nil, err
	}
	floats.Scale(1/(labelled-float64(means.Rows)), within.Data)

	mean := make([]float64, dimensions)
	for c, size := range sizes {
		floats.AddScaled(mean, size/labelled, row(means, c))
	}
	between := packed(means)
	for c, size := range sizes {
		floats.Sub(row(between, c), mean)
		floats.Scale(math.Sqrt(size/labelled), row(between, c))
	}
	spreads := variances(within, between, mean)
	level := target(within, spreads)
	switch {
	case math.IsNaN(level):
		return nil, errors.New("all the stimuli have the same features")
	case !math.IsNaN(shrinkage):
	case isWide(freedom, dimensions) && level > 0:
		shrinkage = ledoitWolf(x, means, category, within, spreads)
	default:
		shrinkage = 0
	}
	floats.Scale(1-shrinkage, within.Data)
	for j, variance := range spreads {
		if variance == 0 {
			variance = 1e10 * max(1, mean[j]*mean[j])
		}
		// A trace of noise, in each dimension's own units, lets constant and repeated dimensions through.
		row(within, j)[j] += (shrinkage*level + 1e-10) * variance
	}
	projection, err := discriminants(ctx, within, between, mean, k)
	if err == nil {
		projection.Shrinkage = shrinkage
	}
	return projection, err
}

// discriminants solves the eigenproblem among the categories, which is far smaller than the one among the dimensions.
func discriminants(ctx context.Context, within, between matrix, mean []float64, k int) (*Projection, error) {
	d := within.Rows
	if ok, err := kernel.Cholesky(ctx, within.Data, d); err != nil || !ok {
		return nil, errors.Join(err, errors.New("the features' covariance cannot be inverted; reduce them with pca first"))
	}
	solved := packed(between)
	if err := parallel.For(ctx, solved.Rows, func(c int) error {
		kernel.SolveCholesky(within.Data, row(solved, c))
		return nil
	}); err != nil {
		return nil, err
	}
	separation, err := multiply(ctx, between, packed(solved.T()))
	if err != nil {
		return nil, err
	}
	total := trace(separation)
	ratios, mixes, err := leading(ctx, separation, k, exactAxes)
	if err != nil {
		return nil, err
	}
	if !(ratios[k-1] > 1e-12*total) {
		return nil, fmt.Errorf("the categories' means differ in fewer than %d dimensions", k)
	}
	axes := newMatrix(k, d)
	kernel.Product(axes, mixes, solved)
	for i, ratio := range ratios {
		floats.Scale(1/math.Sqrt(ratio), row(axes, i))
	}
	return newProjection(mean, axes, ratios, total), nil
}

// isWide reports whether the covariance has too few degrees of freedom to be trusted as it is.
func isWide(freedom, dimensions int) bool {
	return freedom < dimensions || dimensions > 32 && freedom < 2*dimensions
}

// variances returns each dimension's, within and between the categories together. It is 0 for one that is constant but for rounding.
func variances(within, between matrix, mean []float64) []float64 {
	all := make([]float64, within.Rows)
	for j := range all {
		all[j] = row(within, j)[j]
		for c := range between.Rows {
			all[j] += row(between, c)[j] * row(between, c)[j]
		}
		if all[j] <= 1e-24*mean[j]*mean[j] {
			all[j] = 0
		}
	}
	return all
}

// target is the multiple of the variances that has the trace of within, once each dimension is standardized.
func target(within matrix, variances []float64) float64 {
	var sum, varying float64
	for j, variance := range variances {
		if variance > 0 {
			sum += row(within, j)[j] / variance
			varying++
		}
	}
	return sum / varying
}

// ledoitWolf estimates the shrinkage that brings within nearest to the true covariance, in standardized
// units: the sampling variance of its elements over their squared distance from the target (Ledoit and Wolf, 2004).
func ledoitWolf(x, means matrix, category []int, within matrix, variances []float64) float64 {
	weights := make([]float64, len(variances))
	for j, variance := range variances {
		if variance > 0 {
			weights[j] = 1 / variance
		}
	}
	weighted := func(v []float64) (squares float64) {
		for j, value := range v {
			squares += value * value * weights[j]
		}
		return squares
	}
	var squares, trace, labelled, fourths float64
	for j, weight := range weights {
		squares += weight * weighted(row(within, j))
		trace += weight * row(within, j)[j]
	}
	residual := make([]float64, x.Cols)
	for i, c := range category {
		if c >= 0 {
			fourths += math.Pow(weighted(floats.SubTo(residual, row(x, i), row(means, c))), 2)
			labelled++
		}
	}
	freedom := labelled - float64(means.Rows)
	noise := (fourths*labelled/(freedom*freedom) - squares) / freedom
	return max(minShrinkage, min(1, noise/(squares-trace*target(within, variances))))
}

// minShrinkage keeps a covariance of very few stimuli invertible.
const minShrinkage = 0.01
