// Command gen writes the assembly of package simulator. The portable twins say
// what each kernel computes.
package main

import (
	"log"
	"slices"

	"catdb/internal/num/kernel/vector"
)

// The constants that package simulator shares.
const (
	width     = 64
	saturated = 30
)

func tiny(b *vector.Builder) vector.Vec { return b.Const(vector.Pick(b, 1e-36, 1e-300)) }

func huge(b *vector.Builder) vector.Vec { return b.Const(vector.Pick(b, 1e36, 1e300)) }

func largestExponent(b *vector.Builder) float64 { return vector.Pick(b, 80.0, 690) }

func main() {
	kernels := slices.Concat(termKernels, geometryKernels(), answerKernels)
	if err := vector.Write("simulator", kernels); err != nil {
		log.Fatal(err)
	}
}

// bundle is how many registers a kernel works on side by side.
func bundle(b *vector.Builder) int { return b.Registers / 8 }

func load(b *vector.Builder, p vector.Int) vector.Vec { return b.Load(p, 0, bundle(b)) }

func clamp(b *vector.Builder, x vector.Vec, limit float64) vector.Vec {
	return b.Min(b.Max(x, b.Const(-limit)), b.Const(limit))
}

// sweep runs body on each bundle of the next n rows of the pointers.
func sweep(b *vector.Builder, body func(), pointers ...vector.Int) {
	step := bundle(b) * b.Lanes
	b.Loop(b.Arg("n"), 1, func() {
		b.Loop(b.Count(width), step, func() {
			body()
			b.Advance(step, pointers...)
		})
	})
}

// eachStrip runs body on each bundle of columns. at gives that strip of an argument.
func eachStrip(b *vector.Builder, body func(at func(name string) vector.Int)) {
	if bundle(b)*b.Lanes == width {
		body(b.Arg)
		return
	}
	left := b.Count(0)
	b.Loop(b.Count(width), bundle(b)*b.Lanes, func() {
		body(func(name string) vector.Int {
			p := b.Arg(name)
			b.Step(left, p)
			return p
		})
		b.Advance(bundle(b)*b.Lanes, left)
	})
}

// storeSums writes the total of each sum to consecutive elements, and moves past them.
func storeSums(b *vector.Builder, out vector.Int, sums ...vector.Vec) {
	for _, sum := range sums {
		b.StoreSum(out, sum)
		b.Advance(1, out)
	}
}
