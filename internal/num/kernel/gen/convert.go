package main

import "catdb/internal/num/kernel/vector"

const centreTwin = "centrePortable(dst[:n], x, centre)"

var convertKernels = []vector.Kernel{
	{Name: "widen", Params: "dst []T, x []float32, n int", Size: 8, Body: widen},
	{Name: "narrow", Params: "dst []float32, x []T, n int", Size: 8, Body: narrow},
	{Name: "centreSingles", Params: "dst, x []float32, centre []T, n int", Size: 8, Twin: centreTwin, Body: centring(true, true)},
	{Name: "centreNarrowing", Params: "dst []float32, x, centre []T, n int", Size: 8, Twin: centreTwin, Body: centring(true, false)},
	{Name: "centreWidening", Params: "dst []T, x []float32, centre []T, n int", Size: 8, Twin: centreTwin, Body: centring(false, true)},
	{Name: "squareLess", Params: "dst, x, less []T, n int", Body: squareLess},
}

func widen(b *vector.Builder) {
	dst, x := b.Arg("dst"), b.Arg("x")
	sweep(b, func(n int) { b.Store(dst, 0, b.LoadSingles(x, n)) }, dst)
}

func narrow(b *vector.Builder) {
	dst, x := b.Arg("dst"), b.Arg("x")
	sweep(b, func(n int) { b.StoreSingles(dst, b.Load(x, 0, n)) }, x)
}

// centring subtracts in float64, whatever it reads and writes.
func centring(toSingles, fromSingles bool) func(*vector.Builder) {
	return func(b *vector.Builder) {
		dst, x, centre := b.Arg("dst"), b.Arg("x"), b.Arg("centre")
		sweep(b, func(n int) {
			var row vector.Vec
			if fromSingles {
				row = b.LoadSingles(x, n)
			} else {
				row = b.Load(x, 0, n)
				b.Advance(n*b.Lanes, x)
			}
			row = b.Sub(row, b.Load(centre, 0, n))
			if toSingles {
				b.StoreSingles(dst, row)
			} else {
				b.Store(dst, 0, row)
				b.Advance(n*b.Lanes, dst)
			}
		}, centre)
	}
}

func squareLess(b *vector.Builder) {
	dst, x, less := b.Arg("dst"), b.Arg("x"), b.Arg("less")
	sweep(b, func(n int) {
		row := b.Load(x, 0, n)
		b.Store(dst, 0, b.Sub(b.Mul(row, row), b.Load(less, 0, n)))
	}, dst, x, less)
}
