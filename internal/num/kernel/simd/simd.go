// Package simd chooses the instruction set that generated kernels run on.
package simd

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Float is an element type that the kernels work on.
type Float interface{ float32 | float64 }

// Level is an instruction set.
type Level uint8

// The levels.
const (
	Portable Level = iota
	AVX2
	AVX512
	NEON
)

func (l Level) String() string { return [...]string{"portable", "avx2", "avx512", "neon"}[l] }

// Active is the level in use: the best that the CPU has.
var Active = Levels()[len(Levels())-1]

// Levels lists what the CPU has, slowest first.
func Levels() []Level {
	levels := []Level{Portable}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		levels = append(levels, AVX2)
		if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
			levels = append(levels, AVX512)
		}
	}
	if runtime.GOARCH == "arm64" {
		levels = append(levels, NEON)
	}
	return levels
}

// Each calls f with each level active in turn. It is for tests and benchmarks:
// no kernel may run elsewhere meanwhile.
func Each(f func(Level)) {
	defer func(best Level) { Active = best }(Active)
	for _, Active = range Levels() {
		f(Active)
	}
}

// Size returns the bytes in a T.
func Size[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// Start returns the address of s, as assembly takes it.
func Start[E, T Float](s []T) *E { return (*E)(unsafe.Pointer(unsafe.SliceData(s))) }

// Reuse returns the memory of s as a slice of T.
func Reuse[T Float](s []float64) []T { return unsafe.Slice(Start[T](s), len(s)*8/Size[T]()) }

// As returns s, which a test of [Size] has shown to be of E, under that type.
func As[E, T Float](s []T) []E { return unsafe.Slice(Start[E](s), len(s)) }
