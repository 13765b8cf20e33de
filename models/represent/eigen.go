package represent

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
)

type matrix = kernel.Matrix[float64]

func newMatrix(rows, cols int) matrix { return kernel.Dense(make([]float64, rows*cols), rows, cols) }

func row(m matrix, i int) []float64 { return m.Data[i*m.RowStep:][:m.Cols] }

func rows(m matrix, top, bottom int) matrix { return m.Slice(top, bottom, 0, m.Cols) }

// packed copies a view into contiguous rows, which products need of their right operand to be fast.
func packed(m matrix) matrix {
	out := newMatrix(m.Rows, m.Cols)
	for i := range m.Rows {
		for j := range m.Cols {
			out.Data[i*m.Cols+j] = m.Data[i*m.RowStep+j*m.ColStep]
		}
	}
	return out
}

// multiply returns a·b, on all cores.
func multiply(ctx context.Context, a, b matrix) (matrix, error) {
	c := newMatrix(a.Rows, b.Cols)
	return c, parallel.Ranges(ctx, a.Rows, 96, func(top, bottom int) { kernel.Product(rows(c, top, bottom), rows(a, top, bottom), b) })
}

const (
	krylovDepth  = 4
	spareVectors = 6 // at least, beyond those asked for; they speed up the last ones
	maxRestarts  = 200
	// Tolerances, for axes that are results and for those that only start a search.
	exactAxes, roughAxes = 1e-9, 1e-2
)

func blockSize(k int) int { return kernel.Padded[float64](k + spareVectors) }

// leading returns the k greatest eigenvalues of a symmetric matrix, and their eigenvectors as rows.
// The tolerance is relative to the greatest.
func leading(ctx context.Context, a matrix, k int, tolerance float64) ([]float64, matrix, error) {
	if a.Rows <= 2*krylovDepth*blockSize(k) {
		return leadingDense(a, k)
	}
	return leadingKrylov(ctx, a, k, tolerance)
}

func leadingDense(a matrix, k int) ([]float64, matrix, error) {
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(a.Rows, a.Data), true) {
		return nil, matrix{}, errors.New("the eigenvalues did not converge")
	}
	var columns mat.Dense
	eigen.VectorsTo(&columns)
	values, vectors := make([]float64, k), newMatrix(k, a.Rows)
	for i := range k {
		values[i] = eigen.RawValues()[a.Rows-1-i]
		mat.Col(row(vectors, i), a.Rows-1-i, &columns)
	}
	return values, vectors, nil
}

// leadingKrylov is a restarted block method. Blocks find repeated eigenvalues, which symmetric designs have.
func leadingKrylov(ctx context.Context, a matrix, k int, tolerance float64) ([]float64, matrix, error) {
	n, block := a.Rows, blockSize(k)
	random := rand.New(rand.NewPCG(1, 1))
	basis, images := newMatrix(krylovDepth*block, n), newMatrix(krylovDepth*block, n)
	for range maxRestarts {
		for top := 0; top < basis.Rows; top += block {
			if top > 0 {
				copy(basis.Data[top*n:], images.Data[(top-block)*n:top*n])
			}
			for i := top; i < top+block; i++ {
				orthonormalize(basis, i, random)
			}
			image, err := multiply(ctx, a, packed(rows(basis, top, top+block).T()))
			if err != nil {
				return nil, matrix{}, err
			}
			copy(images.Data[top*n:], packed(image.T()).Data)
		}
		projected, err := multiply(ctx, basis, packed(images.T()))
		if err != nil {
			return nil, matrix{}, err
		}
		values, mixes, err := leadingDense(projected, block)
		if err != nil {
			return nil, matrix{}, err
		}
		vectors, residuals := newMatrix(block, n), newMatrix(k, n)
		kernel.Product(vectors, mixes, basis)
		kernel.Product(residuals, rows(mixes, 0, k), images)
		for i := range k {
			floats.AddScaled(row(residuals, i), -values[i], row(vectors, i))
		}
		if floats.Norm(residuals.Data, 2) <= tolerance*floats.Norm(values, math.Inf(1)) {
			return values[:k], rows(vectors, 0, k), nil
		}
		copy(basis.Data, vectors.Data)
	}
	return nil, matrix{}, errors.New("the eigenvalues did not converge")
}

// orthonormalize makes row i a unit vector at right angles to those above it.
// A row that they already span is replaced by a random one.
func orthonormalize(basis matrix, i int, random *rand.Rand) {
	v := row(basis, i)
	for {
		before := math.Sqrt(kernel.Dot(v, v))
		for range 2 { // the second sweep removes the rounding of the first
			for j := range i {
				kernel.Combine(v, 1, v, -kernel.Dot(v, row(basis, j)), row(basis, j))
			}
		}
		if after := math.Sqrt(kernel.Dot(v, v)); after > 1e-14*before {
			floats.Scale(1/after, v)
			return
		}
		for j := range v {
			v[j] = random.NormFloat64()
		}
	}
}
