package main

import "catdb/internal/num/kernel/vector"

var productKernels = []vector.Kernel{
	{Name: "multiply", Params: "c, a, b []T, rows, depth, cols, cStep, aRowStep, aColStep, bStep, keep int", Body: multiply},
	{Name: "spin", Params: "sum []T, n int", Size: 4, Body: spin},
}

// multiply walks c in strips of columns, and each strip in tiles of rows.
func multiply(b *vector.Builder) {
	cols, left := b.Arg("cols"), b.Count(0)
	for registers := bundle(b); registers > 0; registers-- {
		b.Loop(cols, registers*b.Lanes, func() {
			rows, c, a := b.Arg("rows"), b.Arg("c"), b.Arg("a")
			b.Step(left, c)
			for _, height := range []int{6, 2, 1} {
				b.Loop(rows, height, func() { productTile(b, c, a, left, height, registers) })
			}
			b.Advance(registers*b.Lanes, left)
		})
		if registers*b.Lanes*b.Size == lineBytes {
			break
		}
	}
}

// productTile holds a tile of c in registers, and moves c and a on to the next.
func productTile(b *vector.Builder, c, a, left vector.Int, height, registers int) {
	rowStep, colStep, bStep := b.Stride("aRowStep"), b.Stride("aColStep"), b.Stride("bStep")
	var triples []vector.Int // one pointer reaches three rows of a
	sums := make([]vector.Vec, height)
	for i := range sums {
		if i%3 == 0 {
			triples = append(triples, b.Copy(a))
		}
		b.Step(rowStep, a)
		sums[i] = b.Zero(registers)
	}
	strip := b.Arg("b")
	b.Step(left, strip)
	b.Loop(b.Arg("depth"), 1, func() {
		row := b.Load(strip, 0, registers)
		for i, sum := range sums {
			b.AddProduct(sum, row, b.BroadcastAt(triples[i/3], rowStep, i%3))
		}
		// A transposed a is read down its columns, a pattern that the processor does not foresee.
		b.Prefetch(triples[0], lineBytes)
		b.Step(colStep, triples...)
		b.Step(bStep, strip)
	})
	cStep := b.Stride("cStep")
	b.Loop(b.Arg("keep"), 1, func() {
		old := b.Copy(c)
		for _, sum := range sums {
			b.AddTo(sum, b.Load(old, 0, registers))
			b.Step(cStep, old)
		}
	})
	for _, sum := range sums {
		b.Store(c, 0, sum)
		b.Step(cStep, c)
	}
}

// spin does n multiply-adds on registers alone.
func spin(b *vector.Builder) {
	sums, one := b.Zero(3*b.Registers/4), b.Const(1)
	b.Loop(b.Arg("n"), len(sums)*b.Lanes, func() { b.AddProduct(sums, one, one) })
	b.StoreSum(b.Arg("sum"), sums)
}
