package main

import "math"

// choose turns evidence, categories × trials with a category each apart, into ln P in place:
//
//	P(C) = (1−lapse)·softmax(ln bias_C + gain·e_C) + lapse/K,   where e_C is ln(evidence + background) if logged
//
// chances receives P in the same form, and loss −Σ counts·ln P. counts is numbers, categories × stride. settings has gain,
// background, lapse and lapse/K. Evidence that has overflowed gives NaN.
var choose = kernel("Choose",
	"evidence, chances, loss, logBias, settings, counts []T, categories, trials, stride, apart, logged, lapsing int",
	func(b builder) {
		evidence, chances, counts := b.Arg("evidence"), b.Arg("chances"), b.Arg("counts")
		eachCategory := func(visit func(e, p pointer)) {
			e, p := b.Copy(evidence), b.Copy(chances)
			b.each("categories", func() {
				visit(e, p)
				b.Step(b.Stride("apart"), e, p)
			})
		}
		b.put(b.Arg("loss"), 0, b.zero())
		b.eachAbreast("trials", func() {
			greatest, logBias := b.Add(b.zeros(), b.Const(math.Inf(-1))), b.Arg("logBias")
			eachCategory(func(e, _ pointer) {
				b.when("logged", func() { storeLog(b, e, b.Add(b.rows(e), b.arg("settings", 1))) })
				logit := b.MulAdd(b.rows(e), b.arg("settings", 0), b.row(logBias, 0))
				b.put(e, 0, logit)
				b.Set(greatest, b.Max(greatest, logit))
				b.next(logBias)
			})
			sum := b.zeros()
			eachCategory(func(e, p pointer) {
				logit := b.Sub(b.rows(e), greatest)
				b.put(e, 0, logit)
				weight := b.fade(logit)
				b.put(p, 0, weight)
				b.AddTo(sum, weight)
			})
			logSum := b.Log(sum)
			share := b.Div(b.Sub(b.Const(1), b.arg("settings", 2)), sum)
			eachCategory(func(e, p pointer) {
				b.put(e, 0, b.Sub(b.rows(e), logSum))
				b.put(p, 0, b.MulAdd(b.rows(p), share, b.arg("settings", 3)))
			})
			b.when("lapsing", func() {
				eachCategory(func(e, p pointer) {
					storeLog(b, p, b.rows(p))
					b.put(e, 0, b.IfLess(b.Const(0), b.arg("settings", 2), b.rows(p), b.rows(e)))
					b.put(p, 0, b.fade(b.rows(e)))
				})
			})
			loss, count := b.zeros(), b.Copy(counts)
			eachCategory(func(e, _ pointer) {
				b.AddProduct(loss, b.numbers(count), b.rows(e))
				b.skip("stride", count)
			})
			b.increase(b.Arg("loss"), 0, b.negate(b.total(loss)))
			b.nextRows(evidence, chances)
			b.Advance(b.abreast(), counts)
		})
	})

// storeLog writes ln x, or NaN if x is not finite.
func storeLog(b builder, p pointer, x vec) {
	b.put(p, 0, b.Sub(x, x))
	b.put(p, 0, b.Add(b.Log(x), b.rows(p)))
}

// moments sums over the cells what a gradient and a Fisher matrix need, from ln P at a point and at its neighbours.
//
// base, chance and left point to lanes: the point's ln P and P, and the first of four neighbours' ln P. right points to a
// row of ln P. counts and answers are numbers. With Δ for a difference from base, sums receives the row Σ counts·Δright,
// and then for each of the four Σ answers·P·Δleft·Δright.
var moments = kernel("Moments",
	"sums, base, chance, left, right, counts, answers []T, cells int",
	func(b builder) {
		base, chance, left, right := b.Arg("base"), b.Arg("chance"), b.Arg("left"), b.Arg("right")
		counts, answers := b.Arg("counts"), b.Arg("answers")
		sums := []vec{b.zero()}
		for range min(4, b.width()) {
			sums = append(sums, b.zero())
		}
		b.each("cells", func() {
			origin := b.Broadcast(base, 0)
			change := b.Sub(b.row(right, 0), origin)
			b.AddProduct(sums[0], b.Broadcast(counts, 0), change)
			weight := b.Mul(b.Broadcast(answers, 0), b.Broadcast(chance, 0))
			for i, sum := range sums[1:] {
				b.AddProduct(sum, b.Mul(b.Sub(b.Broadcast(left, i), origin), weight), change)
			}
			b.next(base, chance, left, right)
			b.Advance(1, counts, answers)
		})
		for i, sum := range sums {
			b.put(b.Arg("sums"), i, sum)
		}
	})

// temper sets two rows of sums to the slope and the curvature of the loss as a factor on the gain passes through 1.
// It takes what [choose] gave with even biases and no lapse. counts and answers are numbers.
var temper = kernel("Temper",
	"sums, logP, chances, counts, answers []T, categories, trials, stride, apart int",
	func(b builder) {
		logP, chances, counts, answers := b.Arg("logP"), b.Arg("chances"), b.Arg("counts"), b.Arg("answers")
		slope, curvature := b.zeros(), b.zeros()
		b.eachAbreast("trials", func() {
			mean, square, e, p, count := b.zeros(), b.zeros(), b.Copy(logP), b.Copy(chances), b.Copy(counts)
			b.each("categories", func() {
				own := b.rows(e)
				weighted := b.Mul(own, b.rows(p))
				b.AddTo(mean, weighted)
				b.AddProduct(square, weighted, own)
				b.Set(slope, b.Sub(slope, b.Mul(own, b.numbers(count))))
				b.Step(b.Stride("apart"), e, p)
				b.skip("stride", count)
			})
			b.AddProduct(slope, b.numbers(answers), mean)
			b.AddProduct(curvature, b.numbers(answers), b.Sub(square, b.Mul(mean, mean)))
			b.nextRows(logP, chances)
			b.Advance(b.abreast(), counts, answers)
		})
		b.put(b.Arg("sums"), 0, b.total(slope))
		b.put(b.Arg("sums"), 1, b.total(curvature))
	})
