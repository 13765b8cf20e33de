package main

// exemplars is one trial of the GCM: S_C = Σ_j strength_Cj·h_j, a category each apart in evidence.
//
// strengths is categories × plane. If taught, each is then multiplied by keep, and the one in latest gains 1.
var exemplars = kernel("Exemplars",
	"evidence, h, strengths, latest, keep []T, categories, nodes, plane, apart, taught int",
	func(b builder) {
		evidence, category, keep, tiny := b.Arg("evidence"), b.Arg("strengths"), b.variable(1), b.tiny()
		b.when("taught", func() { b.Set(keep, b.arg("keep", 0)) })
		b.each("categories", func() {
			sum, h, strengths := b.zeros(), b.Arg("h"), b.Copy(category)
			b.eachAbreast("nodes", func() {
				strength := b.rows(strengths)
				b.AddProduct(sum, strength, b.rows(h))
				b.put(strengths, 0, b.Max(b.Mul(strength, keep), tiny))
				b.nextRows(h, strengths)
			})
			b.put(evidence, 0, b.total(sum))
			b.skip("apart", evidence)
			b.skip("plane", category)
		})
		b.when("taught", func() { b.increase(b.Arg("latest"), 0, b.Const(1)) })
	})

// prototypes is one trial of the prototype model: S_C = N_C·s(x, mean_C), a category each apart in evidence.
//
// Each category's record in memory has N and then the mean. If taught, each N is then multiplied by keep, and x joins
// the record in latest. The other arguments are those of [similarities].
var prototypes = kernel("Prototypes",
	"evidence, memory, latest, keep, settings, attention, x []T, metric T, dims, categories, apart, taught, raised, rooted, curved int",
	func(b builder) {
		evidence, memory := b.Arg("evidence"), b.Arg("memory")
		b.each("categories", func() {
			strength := b.Copy(memory)
			d, attention, x := b.zero(), b.Arg("attention"), b.Arg("x")
			b.next(memory)
			b.each("dims", func() {
				term := b.Abs(b.Sub(b.row(memory, 0), b.Broadcast(x, 0)))
				b.when("raised", func() { b.Set(term, b.Pow(term, b.Scalar("metric"))) })
				b.AddProduct(d, b.row(attention, 0), term)
				b.next(memory, attention)
				b.Advance(1, x)
			})
			s := similarity(b, d, b.negate(b.arg("settings", 0)))
			b.put(evidence, 0, b.Mul(b.row(strength, 0), s))
			b.when("taught", func() { b.put(strength, 0, b.Max(b.Mul(b.row(strength, 0), b.arg("keep", 0)), b.tiny())) })
			b.skip("apart", evidence)
		})
		b.when("taught", func() {
			mean, x := b.Arg("latest"), b.Arg("x")
			b.increase(mean, 0, b.Const(1))
			share := b.Div(b.Const(1), b.row(mean, 0))
			b.each("dims", func() {
				b.next(mean)
				b.increase(mean, 0, b.Mul(share, b.Sub(b.Broadcast(x, 0), b.row(mean, 0))))
				b.Advance(1, x)
			})
		})
	})
