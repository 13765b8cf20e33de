// Package lanes solves [Width] small problems side by side, one in each lane of a vector.
// It serves samplers, which ask the same few questions of many points.
package lanes

//go:generate go run ./gen

import (
	"math"
	"unsafe"

	"catdb/internal/num/kernel"
)

// Width is the number of lanes.
const Width = 16

// Row is one number of each problem. A vector is a slice of rows, and a square matrix is a row-major one.
type Row [Width]float64

var zeros, ones = Row{}, Fill(1)

// Fill returns a row with x in every lane.
func Fill(x float64) (r Row) {
	for lane := range r {
		r[lane] = x
	}
	return r
}

// Make returns n rows of zeros.
func Make(n int) []Row {
	return unsafe.Slice((*Row)(unsafe.Pointer(unsafe.SliceData(kernel.Aligned[float64](n*Width)))), n)
}

// Flat returns the memory of some rows.
func Flat(rows []Row) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows)*Width)
}

// Dot sets r to Σ x[i]·y[i].
func (r *Row) Dot(x, y []Row) {
	fold(r[:], zeros[:], Flat(x), Flat(y[:len(x)]), ones[:], len(x), Width, 1)
}

// Mul sets r to x·y.
func (r *Row) Mul(x, y *Row) { fold(r[:], x[:], nil, nil, y[:], 0, 0, 0) }

// MulAdd sets r to a·x·y + z.
func (r *Row) MulAdd(a float64, x, y, z *Row) { fold(r[:], z[:], x[:], y[:], ones[:], 1, 0, a) }

// AddScaled sets r to a·x + z.
func (r *Row) AddScaled(a float64, x, z *Row) { r.MulAdd(a, x, &ones, z) }

// Factor is the Cholesky factor L of a positive definite matrix L·Lᵀ.
type Factor struct {
	// Lower has the matrix's lower triangle before [Factor.Factorize], and L afterwards.
	Lower []Row
	// InverseDiagonal has the reciprocals of L's diagonal.
	InverseDiagonal []Row
}

// NewFactor makes room for matrices of n rows.
func NewFactor(n int) Factor { return Factor{Make(n * n), Make(n)} }

// Factorize replaces the matrix by L.
func (f Factor) Factorize() {
	n := len(f.InverseDiagonal)
	for i := range n {
		row := f.Lower[i*n:][:n]
		for j := range i {
			fold(row[j][:], row[j][:], Flat(f.Lower[j*n:]), Flat(row), f.InverseDiagonal[j][:], j, Width, -1)
		}
		fold(row[i][:], row[i][:], Flat(row), Flat(row), ones[:], i, Width, -1)
		inverseRoot(f.InverseDiagonal[i][:], row[i][:])
		row[i].Mul(&row[i], &f.InverseDiagonal[i])
	}
}

// Solve replaces x by L⁻¹·x.
func (f Factor) Solve(x []Row) {
	n := len(f.InverseDiagonal)
	for i := range x[:n] {
		fold(x[i][:], x[i][:], Flat(f.Lower[i*n:]), Flat(x), f.InverseDiagonal[i][:], i, Width, -1)
	}
}

// SolveTransposed replaces x by L⁻ᵀ·x.
func (f Factor) SolveTransposed(x []Row) {
	n := len(f.InverseDiagonal)
	for i := len(x[:n]) - 1; i >= 0; i-- {
		below := f.Lower[min((i+1)*n+i, n*n):]
		fold(x[i][:], x[i][:], Flat(below), Flat(x[i+1:]), f.InverseDiagonal[i][:], n-1-i, n*Width, -1)
	}
}

// MulTransposed sets dst to Lᵀ·x. dst may be x.
func (f Factor) MulTransposed(dst, x []Row) {
	n := len(f.InverseDiagonal)
	for i := range x[:n] {
		fold(dst[i][:], zeros[:], Flat(f.Lower[i*n+i:]), Flat(x[i:]), ones[:], n-i, n*Width, 1)
	}
}

// foldPortable sets dst to (start + sign·Σ x[i]·y[i])·scale, for n rows of x that lie xStep apart.
func foldPortable(dst, start, x, y, scale []float64, n, xStep int, sign float64) {
	for lane := range Width {
		sum := 0.0
		for i := range n {
			sum += x[i*xStep+lane] * y[i*Width+lane]
		}
		dst[lane] = (start[lane] + sign*sum) * scale[lane]
	}
}

func inverseRootPortable(dst, x []float64) {
	for lane := range Width {
		dst[lane] = 1 / math.Sqrt(x[lane])
	}
}
