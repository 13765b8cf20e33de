// Command gen writes the assembly of package lanes.
package main

import (
	"log"

	"catdb/internal/num/kernel/vector"
)

// width is the number of lanes, as in package lanes.
const width = 16

const (
	sumParams    = "logSums, powered, costs, floor, power []T, items, traces, step int"
	chooseParams = "loss, logSums, counts, logBias, gamma, lapse []T, items, categories int"
)

func main() {
	err := vector.Write("lanes", []vector.Kernel{
		{Name: "fold", Params: "dst, start, x, y, scale []T, n, xStep int, sign T", Size: 8, Body: fold},
		{Name: "inverseRoot", Params: "dst, x []T", Size: 8, Body: inverseRoot},
		{Name: "sumPlain", Params: sumParams, Size: 4, Twin: sumTwin, Body: sum(func(_ *vector.Builder, x, _ vector.Vec) vector.Vec { return x })},
		{Name: "sumRoots", Params: sumParams, Size: 4, Twin: sumTwin, Body: sum(func(b *vector.Builder, x, _ vector.Vec) vector.Vec { return b.Sqrt(x) })},
		{Name: "sumPowers", Params: sumParams, Size: 4, Twin: sumTwin, Body: sum((*vector.Builder).Pow)},
		{Name: "choose", Params: chooseParams, Size: 4, Twin: chooseTwin, Body: choose(false)},
		{Name: "chooseOrLapse", Params: chooseParams, Size: 4, Twin: chooseTwin, Body: choose(true)},
	})
	if err != nil {
		log.Fatal(err)
	}
}

const (
	sumTwin    = "sumPortable(logSums, powered, costs, floor, power, items, traces, step)"
	chooseTwin = "choosePortable(loss, logSums, counts, logBias, gamma, lapse, items, categories)"
)

func fold(b *vector.Builder) {
	n := width / b.Lanes
	x, y, step, total := b.Arg("x"), b.Arg("y"), b.Stride("xStep"), b.Zero(n)
	b.Loop(b.Arg("n"), 1, func() {
		b.AddProduct(total, b.Load(x, 0, n), b.Load(y, 0, n))
		b.Step(step, x)
		b.Advance(width, y)
	})
	result := b.Load(b.Arg("start"), 0, n)
	b.AddProduct(result, total, b.Scalar("sign"))
	b.Store(b.Arg("dst"), 0, b.Mul(result, b.Load(b.Arg("scale"), 0, n)))
}

func inverseRoot(b *vector.Builder) {
	b.Store(b.Arg("dst"), 0, b.Div(b.Const(1), b.Sqrt(b.Load(b.Arg("x"), 0, width/b.Lanes))))
}

// eachPart runs body on as many lanes at a time as the registers allow.
func eachPart(b *vector.Builder, body func(offset, n int)) {
	n := min(width/b.Lanes, b.Registers/16)
	for offset := 0; offset < width; offset += n * b.Lanes {
		body(offset, n)
	}
}

// exp takes an exponent that is not positive.
func exp(b *vector.Builder, x vector.Vec) vector.Vec { return b.Exp(b.Max(x, b.Const(-80))) }

func sum(raise func(b *vector.Builder, x, power vector.Vec) vector.Vec) func(*vector.Builder) {
	return func(b *vector.Builder) {
		eachPart(b, func(offset, n int) {
			logSums, powered, costs, step := b.Arg("logSums"), b.Arg("powered"), b.Arg("costs"), b.Stride("step")
			floor, power := b.Arg("floor"), b.Arg("power")
			b.Loop(b.Arg("items"), 1, func() {
				least, again := b.Load(floor, offset, n), b.Copy(powered)
				b.Loop(b.Arg("traces"), 1, func() {
					x := b.Add(raise(b, b.Load(powered, offset, n), b.Load(power, offset, n)), b.Broadcast(costs, 0))
					b.Store(powered, offset, x)
					b.Set(least, b.Min(least, x))
					b.Advance(width, powered)
					b.Advance(1, costs)
				})
				total := exp(b, b.Sub(least, b.Load(floor, offset, n)))
				b.Loop(b.Arg("traces"), 1, func() {
					b.AddTo(total, exp(b, b.Sub(least, b.Load(again, offset, n))))
					b.Advance(width, again)
				})
				b.Store(logSums, offset, b.Sub(b.Log(total), least))
				b.Step(step, logSums)
			})
		})
	}
}

func choose(lapses bool) func(*vector.Builder) {
	return func(b *vector.Builder) {
		eachPart(b, func(offset, n int) {
			logSums, counts, loss := b.Arg("logSums"), b.Arg("counts"), b.Zero(n)
			eachCategory := func(row vector.Int, body func()) {
				b.Loop(b.Arg("categories"), 1, func() {
					body()
					b.Advance(width, row)
				})
			}
			b.Loop(b.Arg("items"), 1, func() {
				row, logBias, greatest := b.Copy(logSums), b.Arg("logBias"), b.Add(b.Zero(n), b.Const(-3e38))
				eachCategory(row, func() {
					z := b.MulAdd(b.Load(row, offset, n), b.Load(b.Arg("gamma"), offset, n), b.Load(logBias, offset, n))
					b.Store(row, offset, z)
					b.Set(greatest, b.Max(greatest, z))
					b.Advance(width, logBias)
				})
				row, total := b.Copy(logSums), b.Zero(n)
				eachCategory(row, func() { b.AddTo(total, exp(b, b.Sub(b.Load(row, offset, n), greatest))) })
				logTotal := b.Log(total)
				eachCategory(logSums, func() {
					logP := b.Sub(b.Sub(b.Load(logSums, offset, n), greatest), logTotal)
					if lapses {
						lapse := b.Arg("lapse")
						logP = b.Log(b.MulAdd(exp(b, logP), b.Load(lapse, offset, n), b.Load(lapse, width+offset, n)))
					}
					b.AddProduct(loss, logP, b.Broadcast(counts, 0))
					b.Advance(1, counts)
				})
			})
			b.Store(b.Arg("loss"), offset, b.Sub(b.Zero(n), loss))
		})
	}
}
