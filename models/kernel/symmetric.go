package kernel

import (
	"context"
	"math"

	"catdb/models/parallel"
)

// AddGram adds aᵀ·a to the symmetric matrix c, on all cores when it is large.
func AddGram[T Float](ctx context.Context, c, a Matrix[T]) error {
	if err := addUpper(ctx, c, a.T(), a); err != nil {
		return err
	}
	const tile = 32 // keeps the columns that are written in the cache
	for top := 0; top < c.Rows; top += tile {
		for j := top; j < c.Cols; j++ {
			for i := top; i < min(j, top+tile); i++ {
				c.Data[j*c.RowStep+i*c.ColStep] = c.Data[i*c.RowStep+j*c.ColStep]
			}
		}
	}
	return nil
}

// addUpper adds a·b to the upper triangle of c, and to some elements below it.
func addUpper[T Float](ctx context.Context, c, a, b Matrix[T]) error {
	n, lanes := c.Cols, Lanes[T]()
	if n <= lanes {
		AddProduct(c, a, b)
		return nil
	}
	// Slabs of b are short enough to stay in the cache, and to be cancelled between.
	const slab = 2 * blockDepth
	strips := (n + lanes - 1) / lanes
	for top := 0; top < b.Rows; top += slab {
		bottom := min(b.Rows, top+slab)
		stripsEach := strips
		if n*n*(bottom-top) > 1<<22 {
			stripsEach = 1
		}
		err := parallel.Ranges(ctx, strips, stripsEach, func(first, end int) {
			for i := first; i < end; i++ {
				left := (strips - 1 - i) * lanes // the tallest first
				right := min(n, left+lanes)
				AddProduct(c.Slice(0, right, left, right), a.Slice(0, right, top, bottom), b.Slice(top, bottom, left, right))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Cholesky factors the symmetric row-major n×n matrix a as UᵀU, leaving U in its
// upper triangle and scratch below. It reports whether a is positive definite.
func Cholesky(ctx context.Context, a []float64, n int) (bool, error) {
	const block = 64
	m := Dense(a, n, n)
	var negated []float64
	for top := 0; top < n; top += block {
		bottom := min(n, top+block)
		if !factorRows(a, n, top, bottom) {
			return false, nil
		}
		if bottom == n {
			break
		}
		if negated == nil {
			negated = make([]float64, block*(n-block))
		}
		rows, minus := m.Slice(top, bottom, bottom, n), Dense(negated, n-bottom, block)
		for k := range block {
			for j, x := range rows.Data[k*n:][:rows.Cols] {
				negated[j*block+k] = -x
			}
		}
		if err := addUpper(ctx, m.Slice(bottom, n, bottom, n), minus, rows); err != nil {
			return false, err
		}
	}
	return true, nil
}

// factorRows finishes rows [top, bottom) of U, given that earlier rows have been subtracted.
func factorRows(a []float64, n, top, bottom int) bool {
	for i := top; i < bottom; i++ {
		row := a[i*n+i : (i+1)*n]
		for k := top; k < i; k++ {
			Combine(row, 1, row, -a[k*n+i], a[k*n+i:])
		}
		if !(row[0] > 0) || math.IsInf(row[0], 1) {
			return false
		}
		Combine(row, 1/math.Sqrt(row[0]), row, 0, row)
	}
	return true
}

// SolveCholesky overwrites b with the solution of UᵀU·x = b.
func SolveCholesky(u, b []float64) {
	n := len(b)
	for i := range n {
		b[i] /= u[i*n+i]
		Combine(b[i+1:], 1, b[i+1:], -b[i], u[i*n+i+1:(i+1)*n])
	}
	for i := n - 1; i >= 0; i-- {
		b[i] = (b[i] - Dot(u[i*n+i+1:(i+1)*n], b[i+1:])) / u[i*n+i]
	}
}
