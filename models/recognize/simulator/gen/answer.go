package main

import "catdb/internal/num/kernel/vector"

var answerKernels = []vector.Kernel{
	{Name: "moments", Params: "out, x []T, n int, centre T", Body: moments},
	{Name: "countAbove", Params: "out, x []T, n int, threshold T", Body: countAbove},
	{Name: "logistic", Params: "out, density, x []T, n int, centre, slope T", Body: logistic},
	{Name: "tilt", Params: "y, x []T, n int, centre, slope T", Body: tilt},
	{Name: "project", Params: "out, rows, weights []T, count, stride, n int", Body: project},
}

func moments(b *vector.Builder) {
	x, centre, sum, squares := b.Arg("x"), b.Scalar("centre"), b.Zero(bundle(b)), b.Zero(bundle(b))
	sweep(b, func() {
		deviation := b.Sub(load(b, x), centre)
		b.AddTo(sum, deviation)
		b.AddProduct(squares, deviation, deviation)
	}, x)
	storeSums(b, b.Arg("out"), sum, squares)
}

func countAbove(b *vector.Builder) {
	x, threshold, count, one, zero := b.Arg("x"), b.Scalar("threshold"), b.Zero(bundle(b)), b.Const(1), b.Const(0)
	sweep(b, func() { b.AddTo(count, b.IfLess(threshold, load(b, x), one, zero)) }, x)
	storeSums(b, b.Arg("out"), count)
}

func logistic(b *vector.Builder) {
	x, density := b.Arg("x"), b.Arg("density")
	sum, densities, moment := b.Zero(bundle(b)), b.Zero(bundle(b)), b.Zero(bundle(b))
	against := func() vector.Vec {
		return clamp(b, b.Mul(b.Sub(b.Scalar("centre"), load(b, x)), b.Scalar("slope")), saturated)
	}
	sweep(b, func() {
		odds := b.Exp(against())
		p := b.Div(b.Const(1), b.Add(odds, b.Const(1)))
		b.AddTo(sum, p)
		slope := b.Mul(b.Mul(p, odds), p)
		b.Store(density, 0, slope)
		b.AddTo(densities, slope)
		b.AddProduct(moment, slope, against())
	}, x, density)
	storeSums(b, b.Arg("out"), sum, densities, moment)
}

func tilt(b *vector.Builder) {
	x, y, centre, slope := b.Arg("x"), b.Arg("y"), b.Scalar("centre"), b.Scalar("slope")
	sweep(b, func() { b.Store(y, 0, b.MulAdd(b.Sub(load(b, x), centre), slope, load(b, y))) }, x, y)
}

func project(b *vector.Builder) {
	out, first, stride := b.Arg("out"), b.Arg("rows"), b.Stride("stride")
	b.Loop(b.Arg("count"), 1, func() {
		row, weights, sum, dot := b.Copy(first), b.Arg("weights"), b.Zero(2), b.Zero(2)
		b.Loop(b.Arg("n"), 1, func() {
			for lane := 0; lane < width; lane += 2 * b.Lanes {
				x := b.Load(row, lane, 2)
				b.AddTo(sum, x)
				b.AddProduct(dot, x, b.Load(weights, lane, 2))
			}
			b.Step(stride, row)
			b.Advance(width, weights)
		})
		storeSums(b, out, sum, dot)
		b.Advance(width, first)
	})
}
