// Package kernel has the vector arithmetic of the models.
package kernel

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// Exp sets dst[i] = exp(src[i]). dst may be src.
func Exp(dst, src []float64) {
	for i, x := range src {
		dst[i] = math.Exp(x)
	}
}

// Log sets dst[i] = ln(src[i]). dst may be src.
func Log(dst, src []float64) {
	for i, x := range src {
		dst[i] = math.Log(x)
	}
}

// Dot returns Σ x[i]·y[i].
func Dot(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// Combine sets dst[i] = a·x[i] + b·y[i]. dst may be x or y.
func Combine(dst []float64, a float64, x []float64, b float64, y []float64) {
	for i := range dst {
		dst[i] = a*x[i] + b*y[i]
	}
}

// AddProduct adds a·b to c, on one core.
func AddProduct[T Float](c, a, b Matrix[T]) {
	for i := range c.Rows {
		for k := range a.Cols {
			x := *a.at(i, k)
			for j := range c.Cols {
				*c.at(i, j) += x * *b.at(k, j)
			}
		}
	}
}

// AddGram adds aᵀ·a to the symmetric matrix c.
func AddGram[T Float](ctx context.Context, c, a Matrix[T]) error {
	AddProduct(c, a.T(), a)
	return ctx.Err()
}

// Cholesky factors the symmetric row-major n×n matrix a as UᵀU, leaving U in
// its upper triangle. It reports whether a is positive definite.
func Cholesky(ctx context.Context, a []float64, n int) (bool, error) {
	_, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: max(n, 1), Data: a})
	return ok, ctx.Err()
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
