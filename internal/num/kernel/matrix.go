package kernel

import (
	"unsafe"

	"catdb/internal/num/kernel/simd"
)

const lineBytes = 64

// Float is an element type that the kernels work on.
type Float = simd.Float

// Matrix is a strided view of a slice.
type Matrix[T Float] struct {
	Data             []T
	Rows, Cols       int
	RowStep, ColStep int
}

// Dense views data as a row-major matrix.
func Dense[T Float](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{Data: data[:rows*cols], Rows: rows, Cols: cols, RowStep: cols, ColStep: 1}
}

// T returns the transposed view.
func (m Matrix[T]) T() Matrix[T] {
	return Matrix[T]{Data: m.Data, Rows: m.Cols, Cols: m.Rows, RowStep: m.ColStep, ColStep: m.RowStep}
}

// Slice returns the view of rows [top, bottom) and columns [left, right).
func (m Matrix[T]) Slice(top, bottom, left, right int) Matrix[T] {
	m.Data = m.Data[min(len(m.Data), top*m.RowStep+left*m.ColStep):]
	m.Rows, m.Cols = bottom-top, right-left
	return m
}

func (m Matrix[T]) at(i, j int) *T { return &m.Data[i*m.RowStep+j*m.ColStep] }

// check panics unless the view lies within its slice, which assembly relies on.
func (m Matrix[T]) check() {
	_, _, _ = m.at(m.Rows-1, 0), m.at(0, m.Cols-1), m.at(m.Rows-1, m.Cols-1)
}

// Aligned returns n zeros that start on a cache line, where vectors load fastest.
func Aligned[T Float](n int) []T {
	perLine := lineBytes / simd.Size[T]()
	s := make([]T, n+perLine)
	skip := int(-uintptr(unsafe.Pointer(&s[0]))%lineBytes) / simd.Size[T]()
	return s[skip : skip+n : skip+n]
}

// Resize returns n elements of any value, in room if that is large enough and else aligned.
func Resize[T Float](room []T, n int) []T {
	if n <= cap(room) {
		return room[:n]
	}
	return Aligned[T](n)
}

// Padded rounds a length up to whole cache lines, as products like their rows.
func Padded[T Float](n int) int {
	perLine := lineBytes / simd.Size[T]()
	return (n + perLine - 1) / perLine * perLine
}
