package main

import "catdb/internal/num/kernel/vector"

// geometry is one variant of the kernels that compare positions.
type geometry struct {
	name             string
	wrapped, general bool // general takes any metric
}

func geometryKernels() (kernels []vector.Kernel) {
	const shared = "memory, circles []T, items, origins, dims, stride int, metric T"
	const passed = "memory, circles, items, origins, dims, stride, metric)"
	for _, g := range []geometry{{"Straight", false, false}, {"Wrapped", true, false}, {"General", true, true}} {
		kernels = append(kernels,
			vector.Kernel{Name: "distances" + g.name, Params: "q, " + shared, Twin: "distancesPortable(q, " + passed, Body: g.distances},
			vector.Kernel{Name: "dimensionSlopes" + g.name, Params: "sums, byQ, z, " + shared, Twin: "dimensionSlopesPortable(sums, byQ, z, " + passed, Body: g.slopes})
	}
	return kernels
}

// gap returns the difference on the dimension whose period and its inverse are at circle.
func (g geometry) gap(b *vector.Builder, from, to, circle vector.Int) vector.Vec {
	u := b.Sub(load(b, to), load(b, from))
	if g.wrapped {
		u = b.Sub(u, b.Mul(b.Round(b.Mul(u, b.Broadcast(circle, 1))), b.Broadcast(circle, 0)))
	}
	return u
}

// power returns |u|^metric from ln u².
func power(b *vector.Builder, logSquare vector.Vec) vector.Vec {
	return b.Exp(clamp(b, b.Mul(logSquare, b.Mul(b.Scalar("metric"), b.Const(0.5))), largestExponent(b)))
}

// eachPair runs body with each origin's rows in from and each later item's in to.
// Both have one pointer for each of the bases.
func eachPair(b *vector.Builder, from []vector.Int, body func(to []vector.Int)) {
	later, stride := b.Arg("items"), b.Stride("stride")
	b.Loop(b.Arg("origins"), 1, func() {
		to := make([]vector.Int, len(from))
		for i := range to {
			to[i] = b.Copy(from[i])
		}
		b.Loop(b.Copy(later), 1, func() {
			b.Step(stride, to...)
			body(to)
		})
		b.Step(stride, from...)
		b.Increase(later, -1)
	})
}

func (g geometry) distances(b *vector.Builder) {
	eachStrip(b, func(at func(string) vector.Int) {
		q, origin := at("q"), at("memory")
		eachPair(b, []vector.Int{origin}, func(item []vector.Int) {
			sum, from, to, circle := b.Zero(bundle(b)), b.Copy(origin), b.Copy(item[0]), b.Arg("circles")
			b.Loop(b.Arg("dims"), 1, func() {
				if u := g.gap(b, from, to, circle); g.general {
					b.AddTo(sum, power(b, b.Log(b.MulAdd(u, u, tiny(b)))))
				} else {
					b.AddProduct(sum, u, u)
				}
				b.Advance(width, from, to)
				b.Advance(2, circle)
			})
			b.Store(q, 0, b.Min(b.Add(sum, tiny(b)), huge(b)))
			b.Advance(width, q)
		})
	})
}

func (g geometry) slopes(b *vector.Builder) {
	eachStrip(b, func(at func(string) vector.Int) {
		dimension := b.Count(0) // the offset of its rows
		rows := func(name string) vector.Int {
			p := at(name)
			b.Step(dimension, p)
			return p
		}
		circle := b.Arg("circles")
		b.Loop(b.Arg("dims"), 1, func() {
			byNoise, byWeight := b.Zero(bundle(b)), b.Zero(bundle(b))
			var byMetric vector.Vec
			if g.general {
				byMetric = b.Zero(bundle(b))
			}
			byQ, from := at("byQ"), []vector.Int{rows("memory"), rows("z")}
			eachPair(b, from, func(to []vector.Int) {
				var byU vector.Vec
				if g.general {
					logSquare := b.Log(g.square(b, from[0], to[0], circle))
					byU = b.Mul(power(b, logSquare), load(b, byQ))
					b.AddTo(byWeight, byU)
					b.AddProduct(byMetric, byU, logSquare)
					// The gap is found again, as AVX2 has no registers to keep it in.
					u := g.gap(b, from[0], to[0], circle)
					byU = b.Mul(byU, b.Div(u, b.MulAdd(u, u, tiny(b))))
				} else {
					u := g.gap(b, from[0], to[0], circle)
					byU = b.Mul(u, load(b, byQ))
					b.AddProduct(byWeight, byU, u)
				}
				b.AddProduct(byNoise, byU, b.Sub(load(b, to[1]), load(b, from[1])))
				b.Advance(width, byQ)
			})
			out, stride := rows("sums"), b.Stride("stride")
			for _, sum := range []vector.Vec{byNoise, byWeight, byMetric} {
				b.Store(out, 0, sum)
				b.Step(stride, out)
			}
			b.Advance(width, dimension)
			b.Advance(2, circle)
		})
	})
}

func (g geometry) square(b *vector.Builder, from, to, circle vector.Int) vector.Vec {
	u := g.gap(b, from, to, circle)
	return b.MulAdd(u, u, tiny(b))
}
