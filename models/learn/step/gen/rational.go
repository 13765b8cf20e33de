package main

import "math"

// rational is one trial of the rational model, up to [join]. evidence receives Σ_j q_j·L_jC / Σ_j q_j, a category each apart.
// If watched, likeliest receives the number of the cluster with the greatest q, and if taught, winner that of the one to join.
//
// After the header, in which used is the number of members n, a record has ln(Γ((ν+1)/2) / Γ(ν/2)) less its value at ν = 1,
// each category's count, the count of 1s on each binary dimension, and each continuous one's mean and summed squares. Every lane has an
// empty record among the slots. settings has coupling, label_prior and feature_prior. x is numbers: 0 or 1, and then standardized
// so that the prior has a mean of 0 and a scale of 1. label points to the feedback's count in the first record.
//
// The first few binary dimensions are multiplied. If there are any others, the product could underflow, so it is logged.
var rational = exactKernel("Rational",
	"evidence, likeliest, winner, clusters, label, settings, x []T, outcomes T, categories, few, more, continuous, slots, size, apart, logged, watched, taught int",
	func(b builder) {
		rationalScores(b)
		b.when("watched", func() { b.put(b.Arg("likeliest"), 0, b.pickWinner("slots", bestScore(b))) })
		rationalEvidence(b)
		b.when("taught", func() { rationalWinner(b) })
	})

// join adds the stimulus to the winner. It needs only a run of records that has every lane's, and label points into the first of those.
var join = exactKernel("Join", "clusters, label, x []T, categories, binary, continuous, slots, size, logged int", rationalJoin)

// counts points to a record's count of the first category.
func counts(b builder, record pointer) pointer {
	p := b.body(record)
	b.next(p)
	return p
}

// rationalScores sets each q_j = prior_j·Π_k p(x_k | j), up to a common factor.
func rationalScores(b builder) {
	features := counts(b, b.Arg("clusters"))
	b.each("categories", func() { b.next(features) })
	before := b.variable(1)
	b.eachCluster("slots", features, func(record, first pointer) {
		n, coupling := b.row(record, used), b.arg("settings", 0)
		ofEmpty := b.IfLess(b.Const(0), before, b.Max(b.Sub(b.Const(1), coupling), b.Const(1e-100)), b.Const(0))
		q := b.IfLess(b.Const(0), n, b.Mul(coupling, n), ofEmpty)
		b.Set(before, n)
		field, x := b.Copy(first), b.Arg("x")
		share := b.Div(b.Const(1), b.MulAdd(b.arg("settings", 2), b.Const(2), n))
		b.each("few", func() { b.Set(q, b.Mul(q, b.Mul(binaryCount(b, record, field, x), share))) })
		b.put(record, score, q)
		b.when("logged", func() {
			b.put(record, score, b.IfLess(b.Const(0), q, b.Log(q), b.Const(math.Inf(-1))))
			b.each("more", func() { b.increase(record, score, b.Log(b.Mul(binaryCount(b, record, field, x), share))) })
			b.each("continuous", func() { addLogDensity(b, record, field, x) })
		})
	})
	b.when("logged", func() {
		best := bestScore(b)
		b.eachRecord("slots", func(record pointer) { b.put(record, score, b.fade(b.Sub(b.row(record, score), best))) })
	})
}

func bestScore(b builder) vec {
	best := b.variable(math.Inf(-1))
	b.eachRecord("slots", func(record pointer) { b.Set(best, b.Max(best, b.row(record, score))) })
	return best
}

// binaryCount returns n_jv + feature_prior, and moves to the next dimension.
func binaryCount(b builder, record, field, x pointer) vec {
	ones := b.row(field, 0)
	same := b.IfLess(b.Const(0), b.Broadcast(x, 0), ones, b.Sub(b.row(record, used), ones))
	b.next(field)
	b.Advance(1, x)
	return b.Add(same, b.arg("settings", 2))
}

// addLogDensity adds that of Student's t, less a constant, to the score, and moves to the next dimension. The record's mean
// and squares count the prior as one member at 0, so the mean is the location, and ν·scale² = (1 + squares)·(1 + 1/ν).
func addLogDensity(b builder, record, field, x pointer) {
	spread := func() vec {
		squares := b.Add(b.row(field, 1), b.Const(1))
		return b.Add(squares, b.Div(squares, b.Add(b.row(record, used), b.Const(1))))
	}
	b.increase(record, score, b.MulAdd(b.Log(spread()), b.Const(-0.5), b.row(record, header)))
	gap := b.Sub(b.Broadcast(x, 0), b.row(field, 0))
	tail := b.Log(b.MulAdd(gap, b.Div(gap, spread()), b.Const(1)))
	b.increase(record, score, b.Mul(tail, b.MulAdd(b.row(record, used), b.Const(-0.5), b.Const(-1))))
	b.Advance(2*b.width(), field)
	b.Advance(1, x)
}

// rationalEvidence also divides each score by n_j + K·label_prior, the denominator of L_jC.
func rationalEvidence(b builder) {
	sum, prior := b.zero(), b.arg("settings", 1)
	b.eachRecord("slots", func(record pointer) {
		q := b.row(record, score)
		b.AddTo(sum, q)
		b.put(record, score, b.Div(q, b.MulAdd(prior, b.Scalar("outcomes"), b.row(record, used))))
	})
	evidence, field := b.Arg("evidence"), counts(b, b.Arg("clusters"))
	b.each("categories", func() {
		own := b.zero()
		b.eachCluster("slots", field, func(record, count pointer) { b.AddProduct(own, b.row(record, score), b.Add(b.row(count, 0), prior)) })
		b.put(evidence, 0, b.Div(own, sum))
		b.next(field)
		b.skip("apart", evidence)
	})
}

// rationalWinner picks the cluster with the greatest q_j·L_jf.
func rationalWinner(b builder) {
	best, prior := b.zero(), b.arg("settings", 1)
	b.eachCluster("slots", b.Arg("label"), func(record, count pointer) {
		posterior := b.Mul(b.row(record, score), b.Add(b.row(count, 0), prior))
		b.put(record, score, posterior)
		b.Set(best, b.Max(best, posterior))
	})
	b.put(b.Arg("winner"), 0, b.pickWinner("slots", best))
}

func rationalJoin(b builder) {
	b.addToWinner("slots", b.Arg("label"), b.Const(1))
	field, x := counts(b, b.Arg("clusters")), b.Arg("x")
	b.each("categories", func() { b.next(field) })
	b.each("binary", func() {
		b.addToWinner("slots", field, b.Broadcast(x, 0))
		b.next(field)
		b.Advance(1, x)
	})
	b.when("logged", func() {
		nu := b.Add(b.ofWinner("slots", b.Arg("clusters")), b.Const(1))
		// With r(ν) = Γ((ν+1)/2) / Γ(ν/2), r(ν+1) = ν / (2·r(ν)), and r(1) = 1/√π.
		logRatio := b.body(b.Arg("clusters"))
		change := b.Log(b.Mul(nu, b.Const(math.Pi/2)))
		b.addToWinner("slots", logRatio, b.MulAdd(b.ofWinner("slots", logRatio), b.Const(-2), change))
		b.each("continuous", func() { // Welford's update
			gap := b.Sub(b.Broadcast(x, 0), b.ofWinner("slots", field))
			move := b.Div(gap, b.Add(nu, b.Const(1)))
			b.addToWinner("slots", field, move)
			b.next(field)
			b.addToWinner("slots", field, b.Mul(b.Mul(gap, move), nu))
			b.next(field)
			b.Advance(1, x)
		})
	})
	b.addToWinner("slots", b.Arg("clusters"), b.Const(1))
}
