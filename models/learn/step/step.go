// Package step computes one trial of each learner, for several points in parameter space at once.
//
// A row is one quantity at each of [Width] points, side by side in the vector lanes. The stimuli are
// the same for all, and are plain numbers. The equations are written once, in ./gen, which also says
// what each function takes. The assembly and its portable twins both come from there.
package step

import "catdb/internal/num/kernel/simd"

//go:generate go run ./gen

// Width is the number of points in a row.
func Width[T simd.Float]() int {
	switch simd.Active {
	case simd.Portable:
		return 1
	case simd.NEON:
		return 32 / simd.Size[T]()
	}
	return 64 / simd.Size[T]()
}

// PadRows rounds a number of rows up to what the functions may read and write at once.
func PadRows(n int) int { return (n + 3) &^ 3 }

// PadNumbers does the same for plain numbers.
func PadNumbers(n int) int { return (n + 15) &^ 15 }

// The rows that begin a cluster's record, in SUSTAIN and the rational model.
const (
	// Used is above 0 in the lanes that have the cluster.
	Used = 0
	// Header is their number.
	Header = 3
)
