package main

import "catdb/internal/num/kernel/vector"

var termKernels = []vector.Kernel{
	{Name: "remember", Params: "memory, z, at, spread []T, n int", Body: remember},
	{Name: "logs", Params: "dst, src []T, n int", Body: logs},
	{Name: "exps", Params: "dst, src []T, n int, factor T", Body: exps},
	{Name: "similarities", Params: "evidence, eta, exponent, factors []T, n int", Body: similarities},
	{Name: "termSlopes", Params: "sums, q, logQ, exponent, eta, factors, shares []T, n int", Body: termSlopes},
}

func remember(b *vector.Builder) {
	memory, z, at, spread := b.Arg("memory"), b.Arg("z"), b.Arg("at"), b.Arg("spread")
	b.Loop(b.Arg("n"), 1, func() {
		centre, sd := b.Broadcast(at, 0), b.Broadcast(spread, 0)
		for lane := 0; lane < width; lane += b.Lanes {
			b.Store(memory, lane, b.MulAdd(b.Load(z, lane, 1), sd, centre))
		}
		b.Advance(width, memory, z)
		b.Advance(1, at, spread)
	})
}

func logs(b *vector.Builder) {
	dst, src := b.Arg("dst"), b.Arg("src")
	sweep(b, func() { b.Store(dst, 0, b.Log(load(b, src))) }, dst, src)
}

func exps(b *vector.Builder) {
	dst, src, factor := b.Arg("dst"), b.Arg("src"), b.Scalar("factor")
	sweep(b, func() { b.Store(dst, 0, b.Exp(clamp(b, b.Mul(load(b, src), factor), largestExponent(b)))) }, dst, src)
}

func similarities(b *vector.Builder) {
	eachStrip(b, func(at func(string) vector.Int) {
		eta, exponent, factors, sum := at("eta"), at("exponent"), b.Arg("factors"), b.Zero(bundle(b))
		b.Loop(b.Arg("n"), 1, func() {
			similarity := b.Exp(b.Max(b.Sub(b.Const(0), load(b, exponent)), b.Const(-largestExponent(b))))
			b.Store(eta, 0, similarity)
			b.AddProduct(sum, similarity, b.Broadcast(factors, 0))
			b.Advance(width, eta, exponent)
			b.Advance(1, factors)
		})
		b.Store(at("evidence"), 0, sum)
	})
}

func termSlopes(b *vector.Builder) {
	eachStrip(b, func(at func(string) vector.Int) {
		q, logQ, exponent, eta, factors, shares := at("q"), at("logQ"), at("exponent"), at("eta"), b.Arg("factors"), b.Arg("shares")
		slopes, logSlopes, pairs := b.Zero(bundle(b)), b.Zero(bundle(b)), b.Zero(bundle(b))
		b.Loop(b.Arg("n"), 1, func() {
			similarity := load(b, eta)
			b.AddProduct(pairs, similarity, b.Broadcast(shares, 0))
			slope := b.Mul(b.Mul(similarity, b.Broadcast(factors, 0)), b.Min(load(b, exponent), b.Const(largestExponent(b))))
			b.AddTo(slopes, slope)
			b.AddProduct(logSlopes, slope, load(b, logQ))
			b.Store(q, 0, b.Div(slope, load(b, q)))
			b.Advance(width, q, logQ, exponent, eta)
			b.Advance(1, factors, shares)
		})
		sums := at("sums")
		for row, sum := range []vector.Vec{slopes, logSlopes, pairs} {
			b.Store(sums, row*width, sum)
		}
	})
}
