package kernel

import (
	"cmp"
	"context"
	"math"
	"sync"

	"catdb/internal/num/kernel/simd"
	"catdb/internal/num/parallel"
)

// AddGram adds aᵀ·a to the symmetric matrix c, on all cores when it is large.
func AddGram[T Float](ctx context.Context, c, a Matrix[T]) error {
	if err := AddUpperGram(ctx, c, a); err != nil {
		return err
	}
	Mirror(c)
	return nil
}

// Mirror copies the upper triangle of c to the lower.
func Mirror[T Float](c Matrix[T]) {
	const tile = 8 // keeps the columns that are written in the cache
	for top := 0; top < c.Rows; top += tile {
		for j := top; j < c.Cols; j++ {
			for i := top; i < min(j, top+tile); i++ {
				c.Data[j*c.RowStep+i*c.ColStep] = c.Data[i*c.RowStep+j*c.ColStep]
			}
		}
	}
}

// strips is room for a block of rows, cut into panels.
type strips struct{ room []float64 }

var stripsPool = sync.Pool{New: func() any { return new(strips) }}

// AddUpperGram adds aᵀ·a to the upper triangle of c, and to some elements below it.
func AddUpperGram[T Float](ctx context.Context, c, a Matrix[T]) error {
	n, lanes := c.Cols, Lanes[T]()
	if n <= lanes {
		AddProduct(c, a.T(), a)
		return nil
	}
	// Many rows at a time make few sweeps of c, and few waits for the other cores.
	count, depth := (n+lanes-1)/lanes, min(a.Rows, min(max((1<<20)/n/blockDepth, 2), 8)*blockDepth)
	s := stripsPool.Get().(*strips)
	defer stripsPool.Put(s)
	s.room = Resize(s.room, count*depth*panelBytes/8)
	for top := 0; top < a.Rows; top += depth {
		if err := addStrips(ctx, c, a.Slice(top, min(a.Rows, top+depth), 0, n), simd.Reuse[T](s.room)); err != nil {
			return err
		}
	}
	return nil
}

// addStrips copies a into room as panels, and adds the product of each pair of them.
func addStrips[T Float](ctx context.Context, c, a Matrix[T], room []T) error {
	n, lanes := c.Cols, Lanes[T]()
	count := (n + lanes - 1) / lanes
	span := func(i int) (left, right int) { return i * lanes, min(n, (i+1)*lanes) }
	strip := func(i int) Matrix[T] {
		left, right := span(i)
		return Dense(room[i*a.Rows*lanes:], a.Rows, lanes).Slice(0, a.Rows, 0, right-left)
	}
	rowsEach, stripsEach := a.Rows, count
	if n*n*a.Rows > 1<<23 {
		rowsEach, stripsEach = 16, 1
	}
	err := parallel.Ranges(ctx, a.Rows, rowsEach, func(top, bottom int) {
		for i := range count {
			left, right := span(i)
			copyMatrix(strip(i).Slice(top, bottom, 0, right-left), a.Slice(top, bottom, left, right))
		}
	})
	return cmp.Or(err, parallel.Ranges(ctx, count, stripsEach, func(first, end int) {
		for i := first; i < end; i++ {
			top, bottom := span(i)
			for j := i; j < count; j++ {
				left, right := span(j)
				AddProduct(c.Slice(top, bottom, left, right), strip(i).T(), strip(j))
			}
		}
	}))
}

// Cholesky factors the symmetric row-major n×n matrix a as UᵀU, leaving U in its
// upper triangle and scratch below. It reports whether a is positive definite.
func Cholesky(ctx context.Context, a []float64, n int) (bool, error) {
	// Unfinished rows are kept negated, so that products are added to them.
	for i := range n {
		row := a[i*n+i : (i+1)*n]
		Combine(row, -1, row, 0, row)
	}
	const few = 12 // rows that are finished one by one
	m := Dense(a, n, n)
	for top := 0; top < n; top += blockDepth {
		bottom := min(n, top+blockDepth)
		for first := top; first < bottom; first += few {
			end := min(bottom, first+few)
			if first > top {
				left := n - (n-first+line-1)/line*line // a whole number of lines, reaching into the scratch
				AddProduct(m.Slice(first, end, left, n), m.Slice(top, first, first, end).T(), m.Slice(top, first, left, n))
			}
			if !factorRows(a, n, first, end) {
				return false, nil
			}
		}
		if err := AddUpperGram(ctx, m.Slice(bottom, n, bottom, n), m.Slice(top, bottom, bottom, n)); err != nil {
			return false, err
		}
	}
	return true, nil
}

// factorRows finishes rows [top, bottom) of U, given that earlier rows have been applied.
func factorRows(a []float64, n, top, bottom int) bool {
	for i := top; i < bottom; i++ {
		row := a[i*n+i : (i+1)*n]
		for k := top; k < i; k++ {
			Combine(row, 1, row, a[k*n+i], a[k*n+i:])
		}
		if !(row[0] < 0) || math.IsInf(row[0], -1) {
			return false
		}
		Combine(row, -1/math.Sqrt(-row[0]), row, 0, row)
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
