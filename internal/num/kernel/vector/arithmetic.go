package vector

// Add returns x + y.
func (b *Builder) Add(x, y Vec) Vec { return b.binary(add, x, y) }

// Sub returns x − y.
func (b *Builder) Sub(x, y Vec) Vec { return b.binary(subtract, x, y) }

// Mul returns x·y.
func (b *Builder) Mul(x, y Vec) Vec { return b.binary(multiply, x, y) }

// Div returns x/y.
func (b *Builder) Div(x, y Vec) Vec { return b.binary(divide, x, y) }

// Min returns the lesser of x and y. A NaN in x is kept.
func (b *Builder) Min(x, y Vec) Vec { return b.binary(minimum, y, x) }

// Max returns the greater of x and y. A NaN in x is kept.
func (b *Builder) Max(x, y Vec) Vec { return b.binary(maximum, y, x) }

// Abs returns |x|.
func (b *Builder) Abs(x Vec) Vec {
	if y, ok := b.fromMath("Abs", x); ok {
		return y
	}
	return b.binary(andBits, x, b.bits(1<<(8*b.Size-1)-1))
}

// Sqrt returns √x.
func (b *Builder) Sqrt(x Vec) Vec {
	return b.bundle(len(x), func(dst register, i int) { b.m.sqrt(dst, x[i]) })
}

// MulAdd returns x·y + z, rounded once.
func (b *Builder) MulAdd(x, y, z Vec) Vec {
	return b.bundle(max(len(x), len(y), len(z)), func(dst register, i int) {
		b.m.move(dst, z.at(i))
		b.m.addProduct(dst, x.at(i), y.at(i))
	})
}

// IfLess returns then in the lanes where x < y, and otherwise in the rest.
func (b *Builder) IfLess(x, y, then, otherwise Vec) Vec {
	return b.bundle(max(len(x), len(y), len(then), len(otherwise)), func(dst register, i int) {
		b.m.ifLess(dst, x.at(i), y.at(i), then.at(i), otherwise.at(i))
	})
}

// Set copies x into dst. Like [Builder.AddTo] and [Builder.AddProduct] it works
// in place, which is how a value is carried round a loop.
func (b *Builder) Set(dst, x Vec) {
	for i, r := range dst {
		b.m.move(r, x.at(i))
	}
}

// AddTo adds x to sum.
func (b *Builder) AddTo(sum, x Vec) {
	for i, r := range sum {
		b.m.binary(add, r, r, x.at(i))
	}
}

// AddProduct adds x·y to sum.
func (b *Builder) AddProduct(sum, x, y Vec) {
	for i, r := range sum {
		b.m.addProduct(r, x.at(i), y.at(i))
	}
}

// Polynomial returns Σ coefficients[n]·xⁿ, of degree one or more.
func (b *Builder) Polynomial(x Vec, coefficients []float64) Vec {
	top := len(coefficients) - 1
	p := b.MulAdd(x, b.Const(coefficients[top]), b.Const(coefficients[top-1]))
	for n := top - 2; n >= 0; n-- {
		c := b.Const(coefficients[n])
		for i, r := range p {
			b.m.horner(r, x[i], c[0])
		}
	}
	return p
}

func (b *Builder) binary(op operation, x, y Vec) Vec {
	return b.bundle(max(len(x), len(y)), func(dst register, i int) { b.m.binary(op, dst, x.at(i), y.at(i)) })
}

func (b *Builder) shift(x Vec, left int) Vec {
	return b.bundle(len(x), func(dst register, i int) { b.m.shift(dst, x[i], left) })
}

// Round returns the integer nearest to x, for |x| below 2²² (2⁵¹ in float64).
func (b *Builder) Round(x Vec) Vec {
	rounder := b.rounder()
	return b.Sub(b.Add(x, rounder), rounder)
}
