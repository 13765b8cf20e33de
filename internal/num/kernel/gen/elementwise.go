package main

import "catdb/internal/num/kernel/vector"

var elementwiseKernels = []vector.Kernel{
	{Name: "exp", Params: "dst, src []T, n int", Size: 8, Body: mapping((*vector.Builder).ExpAny)},
	{Name: "log", Params: "dst, src []T, n int", Size: 8, Body: mapping((*vector.Builder).LogAny)},
	{Name: "sqrt", Params: "dst, src []T, n int", Size: 8, Body: mapping((*vector.Builder).Sqrt)},
	{Name: "combine", Params: "dst, x, y []T, n int, a, b T", Size: 8, Body: combine},
	{Name: "squaredGaps", Params: "dst, x, y []T, n int", Size: 8, Body: squaredGaps},
	{Name: "dot", Params: "sum, x, y []T, n int", Size: 8, Body: dot},
	{Name: "adam", Params: "at, mean, square, slope []T, n int, meanDecay, squareDecay, rate, shift, least, most T", Size: 8, Body: adam},
}

// sweep runs body along the n elements of the pointers, on as many registers as remain.
func sweep(b *vector.Builder, body func(registers int), pointers ...vector.Int) {
	n := b.Arg("n")
	for _, registers := range []int{bundle(b), 1} {
		b.Loop(n, registers*b.Lanes, func() {
			body(registers)
			b.Advance(registers*b.Lanes, pointers...)
		})
	}
}

func mapping(f func(*vector.Builder, vector.Vec) vector.Vec) func(*vector.Builder) {
	return func(b *vector.Builder) {
		dst, src := b.Arg("dst"), b.Arg("src")
		sweep(b, func(n int) { b.Store(dst, 0, f(b, b.Load(src, 0, n))) }, dst, src)
	}
}

func combine(b *vector.Builder) {
	dst, x, y := b.Arg("dst"), b.Arg("x"), b.Arg("y")
	first, second := b.Scalar("a"), b.Scalar("b")
	sweep(b, func(n int) {
		sum := b.Mul(b.Load(x, 0, n), first)
		b.AddProduct(sum, b.Load(y, 0, n), second)
		b.Store(dst, 0, sum)
	}, dst, x, y)
}

func squaredGaps(b *vector.Builder) {
	dst, x, y := b.Arg("dst"), b.Arg("x"), b.Arg("y")
	sweep(b, func(n int) {
		gap := b.Sub(b.Load(x, 0, n), b.Load(y, 0, n))
		b.Store(dst, 0, b.Mul(gap, gap))
	}, dst, x, y)
}

func dot(b *vector.Builder) {
	x, y, sum := b.Arg("x"), b.Arg("y"), b.Zero(bundle(b))
	sweep(b, func(n int) { b.AddProduct(sum[:n], b.Load(x, 0, n), b.Load(y, 0, n)) }, x, y)
	b.StoreSum(b.Arg("sum"), sum)
}

func adam(b *vector.Builder) {
	at, mean, square, slope := b.Arg("at"), b.Arg("mean"), b.Arg("square"), b.Arg("slope")
	meanDecay, squareDecay := b.Scalar("meanDecay"), b.Scalar("squareDecay")
	rate, shift, least, most := b.Scalar("rate"), b.Scalar("shift"), b.Scalar("least"), b.Scalar("most")
	sweep(b, func(n int) {
		average := func(p vector.Int, decay, latest vector.Vec) vector.Vec {
			v := b.MulAdd(b.Sub(b.Load(p, 0, n), latest), decay, latest)
			b.Store(p, 0, v)
			return v
		}
		g := b.Load(slope, 0, n)
		size := b.Add(b.Sqrt(average(square, squareDecay, b.Mul(g, g))), b.Const(1e-8))
		move := b.Sub(shift, b.Mul(b.Div(average(mean, meanDecay, g), size), rate))
		b.Store(at, 0, b.Min(b.Max(b.Add(b.Load(at, 0, n), move), least), most))
	}, at, mean, square, slope)
}
