package main

import "catdb/internal/num/kernel/vector"

const pairParams = "byLane, byRow, v, laneStrength, strength []T, rows int, floor T"

var panelKernels = []vector.Kernel{
	{Name: "lower", Params: "least, v []T, rows int", Body: lower},
	{Name: "weigh", Params: "sums, v, least, strength []T, rows int, cut T", Body: weigh(false)},
	{Name: "weighMoments", Params: "sums, v, least, strength []T, rows int, cut T", Body: weigh(true)},
	{Name: "weighPairs", Params: pairParams, Size: 4, Body: weighPairs(1)},
	{Name: "weighPairMoments", Params: pairParams, Size: 4, Body: weighPairs(2)},
	{Name: "root", Params: "v, ratio []T, n int, tiny T", Body: raise(false)},
	{Name: "raise", Params: "v, ratio []T, n int, tiny, power T", Body: raise(true)},
	{Name: "scale", Params: "v, factor []T, n int", Body: scale},
	{Name: "scaleLanes", Params: "totals, v, factor []T, rows int", Body: scaleLanes},
	{Name: "recentre", Params: "second, first, total, y []T, rows int", Body: recentre},
}

// eachRow runs body on each bundle of each row of the panel at v.
func eachRow(b *vector.Builder, v vector.Int, body func(offset int), afterRow func()) {
	b.Loop(b.Arg("rows"), 1, func() {
		for offset := 0; offset < width(b); offset += bundle(b) * b.Lanes {
			body(offset)
		}
		afterRow()
		b.Advance(width(b), v)
	})
}

func lower(b *vector.Builder) {
	v, least := b.Arg("v"), b.Load(b.Arg("least"), 0, width(b)/b.Lanes)
	eachRow(b, v, func(offset int) {
		part := least[offset/b.Lanes:][:bundle(b)]
		b.Set(part, b.Min(part, b.Load(v, offset, bundle(b))))
	}, func() {})
	b.Store(b.Arg("least"), 0, least)
}

func weigh(moments bool) func(*vector.Builder) {
	return func(b *vector.Builder) {
		sums, v, least, strength, n := b.Arg("sums"), b.Arg("v"), b.Arg("least"), b.Arg("strength"), bundle(b)
		eachRow(b, v, func(offset int) {
			gap := b.Max(b.Sub(b.Load(least, offset, n), b.Load(v, offset, n)), b.Scalar("cut"))
			w := b.Mul(b.Exp(gap), b.Broadcast(strength, 0))
			b.Store(sums, offset, b.Add(b.Load(sums, offset, n), w))
			if !moments {
				b.Store(v, offset, w)
				return
			}
			first := b.Load(sums, width(b)+offset, n)
			b.AddProduct(first, w, gap)
			b.Store(sums, width(b)+offset, first)
		}, func() { b.Advance(1, strength) })
	}
}

func raise(anyPower bool) func(*vector.Builder) {
	return func(b *vector.Builder) {
		v, ratio := b.Arg("v"), b.Arg("ratio")
		sweep(b, func(n int) {
			u := b.Max(b.Load(v, 0, n), b.Const(0))
			var raised vector.Vec
			if anyPower {
				raised = b.Pow(u, b.Scalar("power"))
			} else {
				raised = b.Sqrt(u)
			}
			b.Store(v, 0, raised)
			b.Store(ratio, 0, b.Div(raised, b.Max(u, b.Scalar("tiny"))))
		}, v, ratio)
	}
}

func scale(b *vector.Builder) {
	v, factor := b.Arg("v"), b.Arg("factor")
	sweep(b, func(n int) { b.Store(v, 0, b.Mul(b.Load(v, 0, n), b.Load(factor, 0, n))) }, v, factor)
}

func scaleLanes(b *vector.Builder) {
	totals, v, factor, n := b.Arg("totals"), b.Arg("v"), b.Arg("factor"), bundle(b)
	var total vector.Vec
	eachRow(b, v, func(offset int) {
		w := b.Mul(b.Load(v, offset, n), b.Load(factor, offset, n))
		b.Store(v, offset, w)
		if offset == 0 {
			total = w
		} else {
			b.AddTo(total, w)
		}
	}, func() {
		b.StoreSum(totals, total)
		b.Advance(1, totals)
	})
}

func recentre(b *vector.Builder) {
	second, first, total, y, n := b.Arg("second"), b.Arg("first"), b.Arg("total"), b.Arg("y"), bundle(b)
	eachRow(b, second, func(offset int) {
		centre, sum := b.Load(y, offset, n), b.Load(second, offset, n)
		inner := b.Mul(centre, b.Load(total, offset, n))
		b.AddProduct(inner, b.Load(first, offset, n), b.Const(-2))
		b.AddProduct(sum, inner, centre)
		b.Store(second, offset, sum)
	}, func() { b.Advance(width(b), first, y) })
}

func weighPairs(moments int) func(*vector.Builder) {
	return func(b *vector.Builder) {
		byLane, byRow, v, n := b.Arg("byLane"), b.Arg("byRow"), b.Arg("v"), bundle(b)
		laneStrength, strength := b.Arg("laneStrength"), b.Arg("strength")
		totals := make([]vector.Vec, moments)
		eachRow(b, v, func(offset int) {
			gap := b.Max(b.Sub(b.Const(0), b.Load(v, offset, n)), b.Scalar("floor"))
			w := b.Exp(gap)
			for m := range totals {
				if m > 0 {
					w = b.Mul(w, gap)
				}
				if offset == 0 {
					totals[m] = b.Zero(1)
				}
				for i := range w {
					at := offset + i*b.Lanes
					b.AddProduct(totals[m], w[i:i+1], b.Load(laneStrength, at, 1))
					sum := b.Load(byLane, m*width(b)+at, 1)
					b.AddProduct(sum, w[i:i+1], b.Broadcast(strength, 0))
					b.Store(byLane, m*width(b)+at, sum)
				}
			}
		}, func() {
			for _, total := range totals {
				b.StoreSum(byRow, total)
				b.Advance(1, byRow)
			}
			b.Advance(1, strength)
		})
	}
}
