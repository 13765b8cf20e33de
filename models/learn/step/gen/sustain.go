package main

import (
	"math"
	"slices"
)

// sustain is one trial of SUSTAIN. evidence receives o, a category each apart, and winner the winner's number.
//
// After the header, in which used is the label from 1, a record has the weights and then the position. No lane has more
// than known clusters, and slots is one more. settings has focus, competition and learning_rate. attention receives λ^focus,
// as shares. x and teacher are numbers, as in [alcove], and label is the feedback's. room has three rows.
var sustain = exactKernel("SUSTAIN",
	"evidence, winner, clusters, tunings, attention, settings, x, teacher, room []T, label T, dims, categories, known, slots, size, apart, taught int",
	func(b builder) {
		sustainAttention(b)
		best := sustainActivations(b)
		b.put(b.Arg("room"), bestActivation, best)
		b.put(b.Arg("winner"), 0, b.pickWinner("known", best))
		sustainOutputs(b)
		b.when("taught", func() {
			output := sustainRecruit(b)
			sustainLearn(b, output)
		})
	})

// The rows of SUSTAIN's room.
const (
	bestActivation = iota
	inhibition     // Σ_j (H_j / best)^competition
	recruiting
)

func sustainAttention(b builder) {
	tunings, greatest := b.Arg("tunings"), b.zero()
	b.each("dims", func() {
		b.Set(greatest, b.Max(greatest, b.row(tunings, 0)))
		b.next(tunings)
	})
	tunings, attention, sum := b.Arg("tunings"), b.Arg("attention"), b.zero()
	b.each("dims", func() {
		weight := b.fade(b.Mul(b.Log(b.Div(b.row(tunings, 0), greatest)), b.arg("settings", 0)))
		b.put(attention, 0, weight)
		b.AddTo(sum, weight)
		b.next(tunings, attention)
	})
	attention = b.Arg("attention")
	b.each("dims", func() {
		b.put(attention, 0, b.Div(b.row(attention, 0), sum))
		b.next(attention)
	})
}

// position points to where a record's position begins.
func position(b builder, record pointer) pointer {
	p := b.body(record)
	b.each("categories", func() { b.next(p) })
	return p
}

// sustainActivations scores each cluster by H_j = Σ_k attention_k·exp(−λ_k·|x_k − z_jk|), and returns the best.
func sustainActivations(b builder) vec {
	best := b.variable(math.Ldexp(1, -900))
	b.eachAbreastOf("known", position(b, b.Arg("clusters")), func(record, field pointer) {
		h, z, x, tunings, attention := b.zeros(), b.Copy(field), b.Arg("x"), b.Arg("tunings"), b.Arg("attention")
		b.each("dims", func() {
			gap := b.Abs(b.Sub(b.fields(z, 0), b.Broadcast(x, 0)))
			near := b.fade(b.Mul(gap, b.negate(b.row(tunings, 0))))
			b.AddProduct(h, b.row(attention, 0), near)
			b.next(z, tunings, attention)
			b.Advance(1, x)
		})
		own := b.Copy(record)
		for row := range slices.Chunk(b.IfLess(b.Const(0), b.fields(record, used), h, b.Const(0)), b.span()) {
			b.put(own, score, row)
			b.Set(best, b.Max(best, row))
			b.skip("size", own)
		}
	})
	return best
}

// sustainOutputs sets o_C = w_mC·A, with A = H_m^(1+competition) / Σ_j H_j^competition.
func sustainOutputs(b builder) {
	room, sum := b.Arg("room"), b.zero()
	b.put(room, inhibition, b.Div(b.Const(1), b.row(room, bestActivation))) // for now, the scale of the scores
	b.eachAbreastOf("known", b.Arg("clusters"), func(record, _ pointer) {
		b.AddTo(sum, b.total(b.Pow(b.Mul(b.fields(record, score), b.row(room, inhibition)), b.arg("settings", 1))))
	})
	b.put(room, inhibition, sum)
	output := b.Div(b.row(room, bestActivation), b.Max(sum, b.Const(1)))
	evidence, weights := b.Arg("evidence"), b.body(b.Arg("clusters"))
	b.each("categories", func() {
		b.put(evidence, 0, b.Mul(b.ofWinner("known", weights), output))
		b.next(weights)
		b.skip("apart", evidence)
	})
}

// sustainRecruit adds a cluster at x where the winner's label is wrong, picks the winner again, and returns its A.
func sustainRecruit(b builder) vec {
	room := b.Arg("room")
	wrong := b.isLess(b.Const(0.5), b.Abs(b.Sub(b.ofWinner("known", b.Arg("clusters")), b.Scalar("label"))))
	b.put(room, recruiting, wrong)
	b.eachCluster("slots", position(b, b.Arg("clusters")), func(record, field pointer) {
		here := b.IfLess(b.Const(0), b.row(record, used), b.Const(0), wrong)
		b.Set(wrong, b.Sub(wrong, here))
		b.increase(record, used, b.Mul(here, b.Scalar("label")))
		b.increase(record, score, here) // as its distance is 0
		z, x := b.Copy(field), b.Arg("x")
		b.each("dims", func() {
			b.increase(z, 0, b.Mul(here, b.Broadcast(x, 0)))
			b.next(z)
			b.Advance(1, x)
		})
	})
	b.pickWinner("slots", b.Max(b.row(room, bestActivation), b.row(room, recruiting)))
	power := b.Pow(b.row(room, bestActivation), b.arg("settings", 1))
	ofNew := b.Div(b.Const(1), b.MulAdd(power, b.row(room, inhibition), b.Const(1)))
	ofOld := b.Div(b.row(room, bestActivation), b.row(room, inhibition))
	return b.IfLess(b.Const(0), b.row(room, recruiting), ofNew, ofOld)
}

// sustainLearn moves the winner's weights and position, and the tunings.
func sustainLearn(b builder, output vec) {
	field, teacher := b.body(b.Arg("clusters")), b.Arg("teacher")
	b.each("categories", func() {
		e := humbleError(b, b.Mul(b.ofWinner("slots", field), output), b.Broadcast(teacher, 0), b.Const(0))
		b.addToWinner("slots", field, b.Mul(b.Mul(e, output), b.arg("settings", 2)))
		b.next(field)
		b.Advance(1, teacher)
	})
	x, tunings := b.Arg("x"), b.Arg("tunings")
	b.each("dims", func() {
		gap := b.Sub(b.Broadcast(x, 0), b.ofWinner("slots", field))
		b.addToWinner("slots", field, b.Mul(gap, b.arg("settings", 2)))
		exponent := b.negate(b.Mul(b.Abs(gap), b.row(tunings, 0)))
		slope := b.Mul(b.fade(exponent), b.Add(b.Const(1), exponent))
		b.increase(tunings, 0, b.Mul(slope, b.arg("settings", 2)))
		b.next(field, tunings)
		b.Advance(1, x)
	})
}
