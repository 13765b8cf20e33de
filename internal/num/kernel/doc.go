// Package kernel has the vector arithmetic of the models: elementwise functions,
// matrix products, the Cholesky factorization, and the steps of the exemplar pass.
//
// Each inner loop is described once, in gen, and generated as AVX2, AVX-512 and
// NEON assembly. Package simd picks one when the program starts, and every
// routine has a portable twin in Go. The exported functions check the bounds and
// handle the ragged ends that the assembly does not.
//
// The matrix product keeps a tile of 6 rows by 4 vectors (2 with AVX2) in
// registers, and broadcasts the left operand from any strides, so that neither a
// transpose nor packing is needed for it.
//
// The exemplar pass works on panels. A panel has one column, or lane, for each of
// [Lanes] probes, and a row for each exemplar or dimension. Sums and minima over
// exemplars are then vertical, and a category may have any size.
package kernel

//go:generate go run ./gen
