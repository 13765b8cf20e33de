package main

import "math"

// alcove is one trial of ALCOVE, given the nodes' activations h, which it overwrites, and their gaps from [similarities].
//
// evidence receives o, a category each apart. weights is categories × plane. settings has sensitivity,
// learning_rate and attention_rate. teacher is numbers: 1 for the feedback's category, and −1 for the others.
// errors and changes are room for each category and dimension. padding is the rows of h past the nodes.
// swing keeps the greatest error of the trials whose step overshoots.
var alcove = kernel("ALCOVE",
	"evidence, h, padding, weights, attention, settings, gaps, teacher, errors, changes, swing []T, dims, categories, nodes, stride, plane, apart, taught, ratio int",
	func(b builder) {
		for i := range b.abreast() - 1 {
			b.put(b.Arg("padding"), i, b.zero())
		}
		alcoveOutputs(b)
		b.when("taught", func() {
			alcoveErrors(b)
			alcoveSwing(b)
			alcoveWeights(b)
			alcoveAttention(b)
		})
	})

// alcoveOutputs sets o_C = Σ_j w_Cj·h_j.
func alcoveOutputs(b builder) {
	evidence, category := b.Arg("evidence"), b.Arg("weights")
	floor := b.Const(math.Inf(-1))
	b.when("ratio", func() { b.Set(floor, b.Const(0)) })
	b.each("categories", func() {
		sum, h, w := b.zeros(), b.Arg("h"), b.Copy(category)
		b.eachAbreast("nodes", func() {
			b.AddProduct(sum, b.rows(w), b.rows(h))
			b.nextRows(h, w)
		})
		b.put(evidence, 0, b.Max(b.total(sum), floor))
		b.skip("apart", evidence)
		b.skip("plane", category)
	})
}

// alcoveErrors is the humble teacher, for whom an output beyond its target is no error.
func alcoveErrors(b builder) {
	evidence, teacher, errors := b.Arg("evidence"), b.Arg("teacher"), b.Arg("errors")
	absent := b.Const(-1)
	b.when("ratio", func() { b.Set(absent, b.Const(0)) })
	b.each("categories", func() {
		b.put(errors, 0, humbleError(b, b.row(evidence, 0), b.Broadcast(teacher, 0), absent))
		b.skip("apart", evidence)
		b.Advance(1, teacher)
		b.next(errors)
	})
}

func humbleError(b builder, output, teacher, absent vec) vec {
	zero := b.Const(0)
	return b.IfLess(zero, teacher, b.Max(b.Sub(b.Const(1), output), zero), b.Min(b.Sub(absent, output), zero))
}

// alcoveSwing looks for learning_rate·Σh² > 2, where a step leaves an output further from its target than it was.
func alcoveSwing(b builder) {
	squares, h := b.zeros(), b.Arg("h")
	b.eachAbreast("nodes", func() {
		active := b.rows(h)
		b.AddProduct(squares, active, active)
		b.nextRows(h)
	})
	overshoots, errors := b.isLess(b.Const(2), b.Mul(b.total(squares), b.arg("settings", 1))), b.Arg("errors")
	swing := b.arg("swing", 0)
	b.each("categories", func() {
		b.Set(swing, b.Max(swing, b.Mul(overshoots, b.Abs(b.row(errors, 0)))))
		b.next(errors)
	})
	b.put(b.Arg("swing"), 0, swing)
}

// alcoveWeights adds learning_rate·e_C·h_j to w_Cj, and leaves h_j·Σ_C e_C·w_Cj, with the old weights, in h.
func alcoveWeights(b builder) {
	h, node, rate, plane := b.Arg("h"), b.Arg("weights"), b.arg("settings", 1), b.Stride("plane")
	b.eachAbreast("nodes", func() {
		active, blame, w, errors := b.rows(h), b.zeros(), b.Copy(node), b.Arg("errors")
		taught := b.Mul(active, rate)
		b.each("categories", func() {
			e, weight := b.row(errors, 0), b.rows(w)
			b.AddProduct(blame, e, weight)
			b.AddProduct(weight, e, taught)
			b.put(w, 0, weight)
			b.next(errors)
			b.Step(plane, w)
		})
		b.put(h, 0, b.Mul(blame, active))
		b.nextRows(h, node)
	})
}

// alcoveAttention moves attention_k by −attention_rate·sensitivity·Σ_j blame_j·|x_k − z_jk|, and keeps it at 0 or more.
func alcoveAttention(b builder) {
	rate := b.negate(b.Mul(b.arg("settings", 2), b.arg("settings", 0)))
	dimension, changes, all, count := b.Arg("gaps"), b.Arg("changes"), b.zero(), b.Const(0)
	b.each("dims", func() {
		sum, blame, gaps := b.zeros(), b.Arg("h"), b.Copy(dimension)
		b.eachAbreast("nodes", func() {
			b.AddProduct(sum, b.rows(blame), b.numbers(gaps))
			b.nextRows(blame)
			b.Advance(b.abreast(), gaps)
		})
		change := b.Mul(b.total(sum), rate)
		b.put(changes, 0, change)
		b.AddTo(all, change)
		b.AddTo(count, b.Const(1))
		b.next(changes)
		b.skip("stride", dimension)
	})
	mean, sum := b.zero(), b.zero()
	b.when("ratio", func() { b.Set(mean, b.Div(all, count)) })
	attention, changes := b.Arg("attention"), b.Arg("changes")
	b.each("dims", func() {
		moved := b.Max(b.Add(b.Sub(b.row(attention, 0), mean), b.row(changes, 0)), b.Const(0))
		b.put(attention, 0, moved)
		b.AddTo(sum, moved)
		b.next(attention, changes)
	})
	b.when("ratio", func() {
		attention := b.Arg("attention")
		b.each("dims", func() {
			b.put(attention, 0, b.Div(b.row(attention, 0), sum))
			b.next(attention)
		})
	})
}
