package main

// similarities sets h_j = exp(−sensitivity·(Σ_k attention_k·|x_k − z_jk|^metric)^power) for the first nodes.
//
// settings has sensitivity and power. x and periods are numbers, with +Inf for a straight dimension. z is numbers,
// dims × stride. gaps receives |x − z| in the same form, and terms its powers; unless raised, they are one slice.
var similarities = kernel("Similarities",
	"h, settings, attention, x, z, periods, gaps, terms []T, metric T, dims, nodes, stride, raised, rooted, curved int",
	func(b builder) {
		measureGaps(b)
		h, first := b.Arg("h"), b.Arg("terms")
		scale := b.negate(b.arg("settings", 0))
		b.eachAbreast("nodes", func() {
			d, attention, terms := b.zeros(), b.Arg("attention"), b.Copy(first)
			b.each("dims", func() {
				b.AddProduct(d, b.row(attention, 0), b.numbers(terms))
				b.next(attention)
				b.skip("stride", terms)
			})
			b.put(h, 0, similarity(b, d, scale))
			b.nextRows(h)
			b.Advance(b.abreast(), first)
		})
	})

// similarity takes d^metric, which it may overwrite, and minus the sensitivity.
func similarity(b builder, d, scale vec) vec {
	b.when("rooted", func() { b.Set(d, b.Sqrt(d)) })
	b.when("curved", func() { b.Set(d, b.Pow(d, b.arg("settings", 1))) })
	return b.fade(b.Mul(d, scale))
}

// measureGaps has nodes in the lanes, as the gaps are the same at every point.
func measureGaps(b builder) {
	x, periods, starts := b.Arg("x"), b.Arg("periods"), []pointer{b.Arg("z"), b.Arg("gaps"), b.Arg("terms")}
	b.each("dims", func() {
		z, gaps, terms := b.Copy(starts[0]), b.Copy(starts[1]), b.Copy(starts[2])
		at, period, left := b.Broadcast(x, 0), b.Broadcast(periods, 0), b.Arg("nodes")
		b.Increase(left, b.width()-1)
		b.Loop(left, b.width(), func() {
			gap := b.Abs(b.Sub(b.row(z, 0), at))
			gap = b.Min(gap, b.Sub(period, gap))
			b.put(gaps, 0, gap)
			b.when("raised", func() { b.put(terms, 0, b.Pow(gap, b.Scalar("metric"))) })
			b.next(z, gaps, terms)
		})
		b.Advance(1, x, periods)
		b.Step(b.Stride("stride"), starts...)
	})
}
