// Command gen has the learners' equations, and writes package step from them.
//
// An argument is rows unless its comment says that it is numbers. An int that is named by an adjective is 0 or 1.
package main

import (
	"errors"
	"log"

	"catdb/internal/num/kernel/vector"
)

func main() {
	kernels := []vector.Kernel{similarities, alcove, exemplars, prototypes, sustain, rational, join, choose, temper, moments}
	if err := errors.Join(vector.Write("step", kernels), vector.WriteTwins("step", kernels)); err != nil {
		log.Fatal(err)
	}
}

type (
	vec     = vector.Vec
	pointer = vector.Int
)

// builder emits code that works on rows.
type builder struct{ *vector.Builder }

// kernel describes a function on float32 and float64.
func kernel(name, params string, body func(builder)) vector.Kernel {
	return vector.Kernel{Name: name, Params: params, Body: func(b *vector.Builder) { body(builder{b}) }}
}

// exactKernel leaves out float32, for a model in which rounding could change a winner.
func exactKernel(name, params string, body func(builder)) vector.Kernel {
	k := kernel(name, params, body)
	k.Size = 8
	return k
}

// width is the number of elements in a row.
func (b builder) width() int { return b.span() * b.Lanes }

// span is the number of registers in a row.
func (b builder) span() int {
	if bytes := b.Lanes * b.Size; bytes == 16 || bytes == 32 {
		return 2
	}
	return 1
}

// abreast is how many rows a long loop takes at once, so that the processor has independent work.
func (b builder) abreast() int { return b.Registers / 8 / b.span() }

func (b builder) row(p pointer, i int) vec          { return b.Load(p, i*b.width(), b.span()) }
func (b builder) rows(p pointer) vec                { return b.Load(p, 0, b.abreast()*b.span()) }
func (b builder) put(p pointer, i int, v vec)       { b.Store(p, i*b.width(), b.widen(v)) }
func (b builder) arg(name string, i int) vec        { return b.row(b.Arg(name), i) }
func (b builder) zero() vec                         { return b.Zero(b.span()) }
func (b builder) zeros() vec                        { return b.Zero(b.abreast() * b.span()) }
func (b builder) next(pointers ...pointer)          { b.Advance(b.width(), pointers...) }
func (b builder) nextRows(pointers ...pointer)      { b.Advance(b.abreast()*b.width(), pointers...) }
func (b builder) each(count string, do func())      { b.Loop(b.Arg(count), 1, do) }
func (b builder) when(flag string, do func())       { b.each(flag, do) }
func (b builder) skip(step string, p pointer)       { b.Step(b.Stride(step), p) }
func (b builder) negate(x vec) vec                  { return b.Sub(b.Const(0), x) }
func (b builder) isLess(x, y vec) vec               { return b.IfLess(x, y, b.Const(1), b.Const(0)) }
func (b builder) increase(p pointer, i int, by vec) { b.put(p, i, b.Add(b.row(p, i), by)) }

// widen repeats a broadcast number to fill a row.
func (b builder) widen(v vec) vec {
	for len(v) < b.span() {
		v = append(v[:len(v):len(v)], v[0])
	}
	return v
}

// variable returns a row that starts at x, and may be set.
func (b builder) variable(x float64) vec {
	var v vec
	for range b.span() {
		v = append(v, b.Const(x)...)
	}
	return v
}

// eachAbreast covers count rows, and perhaps the padding after them.
func (b builder) eachAbreast(count string, do func()) {
	left := b.Arg(count)
	b.Increase(left, b.abreast()-1)
	b.Loop(left, b.abreast(), do)
}

// numbers broadcasts one number for each of the rows that are abreast.
func (b builder) numbers(p pointer) (v vec) {
	for i := range b.abreast() {
		v = append(v, b.widen(b.Broadcast(p, i))...)
	}
	return v
}

// total adds up the rows that are abreast.
func (b builder) total(v vec) vec {
	for len(v) > b.span() {
		v = b.Add(v[:len(v)/2], v[len(v)/2:])
	}
	return v
}

// tiny is a floor whose square is still a normal number, since subnormal ones are slow.
func (b builder) tiny() vec { return b.Const(vector.Pick(b.Builder, 1e-18, 1e-150)) }

// fade returns eˣ for x ≤ 0, but no less than tiny.
func (b builder) fade(x vec) vec {
	return b.Exp(b.Max(x, b.Const(vector.Pick(b.Builder, -41.0, -345))))
}
