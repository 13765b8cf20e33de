package main

import "catdb/internal/num/kernel/vector"

// term is one way to turn a difference Δ into |Δ|^metric.
type term struct {
	name    string
	wrapped bool
	metric  float64 // 0 for any
}

func differenceKernels() (kernels []vector.Kernel) {
	const shared = "x, y, periods []T, rows, depth, xStep int, metric T"
	const passed = "x, y, periods, rows, depth, xStep, metric)"
	for _, t := range []term{{"Abs", false, 1}, {"Sesqui", false, 1.5}, {"Square", false, 2}, {"WrappedAbs", true, 1}, {"WrappedSquare", true, 2}, {"WrappedPower", true, 0}} {
		kernels = append(kernels,
			vector.Kernel{Name: "distances" + t.name, Params: "u, weights, " + shared, Twin: "distancesPortable(u, weights, " + passed, Body: t.distances},
			vector.Kernel{Name: "spreads" + t.name, Params: "sums, w, " + shared, Twin: "spreadsPortable(sums, w, " + passed, Body: t.spreads})
	}
	return kernels
}

// of returns the term for the dimension whose period is k elements past periods.
func (t term) of(b *vector.Builder, delta vector.Vec, periods vector.Int, k int) vector.Vec {
	if t.wrapped || t.metric != 2 {
		delta = b.Abs(delta)
	}
	if t.wrapped {
		delta = b.Min(delta, b.Sub(b.Broadcast(periods, k), delta))
	}
	switch t.metric {
	case 1:
		return delta
	case 1.5:
		return b.Mul(delta, b.Sqrt(delta))
	case 2:
		return b.Mul(delta, delta)
	}
	return b.Pow(delta, b.Scalar("metric"))
}

// heights lists the tiles' sizes, from the most that the registers hold.
func (t term) heights(most int) []int {
	if t.metric != 1 && t.metric != 2 {
		return []int{1}
	}
	return []int{most, 1}
}

// eachStrip runs body on each bundle of a panel's columns, given as an offset in bytes.
func eachStrip(b *vector.Builder, body func(at func(name string) vector.Int)) {
	left := b.Count(0)
	b.Loop(b.Count(width(b)), bundle(b)*b.Lanes, func() {
		body(func(name string) vector.Int {
			p := b.Arg(name)
			b.Step(left, p)
			return p
		})
		b.Advance(bundle(b)*b.Lanes, left)
	})
}

func (t term) distances(b *vector.Builder) {
	eachStrip(b, func(at func(string) vector.Int) {
		rows, u, x, xStep := b.Arg("rows"), at("u"), b.Arg("x"), b.Stride("xStep")
		for _, height := range t.heights(3) {
			b.Loop(rows, height, func() {
				sums := zeros(b, height)
				y, column, weights, periods := at("y"), b.Copy(x), b.Arg("weights"), b.Arg("periods")
				b.Loop(b.Arg("depth"), 1, func() {
					probes := b.Load(y, 0, bundle(b))
					for j, sum := range sums {
						delta := b.Sub(probes, b.BroadcastAt(column, xStep, j))
						b.AddProduct(sum, t.of(b, delta, periods, 0), b.Broadcast(weights, 0))
					}
					b.Advance(width(b), y)
					b.Advance(1, column, weights, periods)
				})
				for _, sum := range sums {
					b.Store(u, 0, sum)
					b.Advance(width(b), u)
					b.Step(xStep, x)
				}
			})
		}
	})
}

func (t term) spreads(b *vector.Builder) {
	eachStrip(b, func(at func(string) vector.Int) {
		depth, out, y, x, periods, xStep := b.Arg("depth"), at("sums"), at("y"), b.Arg("x"), b.Arg("periods"), b.Stride("xStep")
		for _, height := range t.heights(2) {
			b.Loop(depth, height, func() {
				sums, w, row := zeros(b, height), at("w"), b.Copy(x)
				b.Loop(b.Arg("rows"), 1, func() {
					weights := b.Load(w, 0, bundle(b))
					for k, sum := range sums {
						delta := b.Sub(b.Load(y, k*width(b), bundle(b)), b.Broadcast(row, k))
						b.AddProduct(sum, t.of(b, delta, periods, k), weights)
					}
					b.Advance(width(b), w)
					b.Step(xStep, row)
				})
				for _, sum := range sums {
					b.Store(out, 0, b.Add(sum, b.Load(out, 0, bundle(b))))
					b.Advance(width(b), out, y)
					b.Advance(1, x, periods)
				}
			})
		}
	})
}

func zeros(b *vector.Builder, height int) []vector.Vec {
	sums := make([]vector.Vec, height)
	for i := range sums {
		sums[i] = b.Zero(bundle(b))
	}
	return sums
}
