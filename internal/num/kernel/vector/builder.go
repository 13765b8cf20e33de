// Package vector generates Go assembly from one description of a kernel: AVX2
// and AVX-512 through avo, and NEON, each in float32 and float64.
//
// A generator lists its [Kernel]s and calls [Write]. Each kernel's Body runs once
// for each instruction set and element type, and emits code through a [Builder].
// Nothing here is linked into the product.
package vector

import "math"

// Vec is a bundle of vector registers. Operations work across a bundle, which
// interleaves independent chains, and a bundle of one pairs with any other.
// Registers are never spilled: generation fails when too many are live.
type Vec []register

// Int is a general register: a count, a pointer, or a step in bytes.
type Int struct{ id register }

type register int

// Builder emits the code of one kernel.
type Builder struct {
	Size      int // bytes in an element: 4 or 8
	Lanes     int // elements in a register
	Registers int // vector registers: 16 or 32
	m         machine
}

type operation int

const (
	add operation = iota
	subtract
	multiply
	divide
	minimum
	maximum
	andBits
	addBits
)

// machine is an instruction set. Offsets are in bytes, and results come first.
type machine interface {
	begin(name string, params []param, size int)
	end()
	assembly() ([]byte, error)

	newInt() register
	argument(dst register, name string)
	setInt(dst register, value int)
	copyInt(dst, src register)
	addInt(dst, src register)
	addConstant(dst register, value int)
	shiftInt(dst register, bits int)
	loop(count register, step int, body func())

	newVector() register
	scalar(dst register, name string)
	constant(dst register, bits uint64)
	load(dst, pointer register, offset int)
	loadSingles(dst, pointer register, offset int)
	storeSingles(pointer register, offset int, src register)
	prefetch(pointer register, offset int)
	store(pointer register, offset int, src register)
	storeSum(pointer, src register)
	broadcast(dst, pointer register, offset int)
	broadcastAt(dst, pointer, step register, times int)
	move(dst, src register)
	binary(op operation, dst, x, y register)
	sqrt(dst, x register)
	shift(dst, x register, left int)
	addProduct(sum, x, y register)
	horner(p, x, c register)
	ifLess(dst, x, y, then, otherwise register)
}

// Arg loads an int argument, or the start of a slice, afresh.
func (b *Builder) Arg(name string) Int {
	r := Int{b.m.newInt()}
	b.m.argument(r.id, name)
	return r
}

// Stride loads an int argument that counts elements, as a step in bytes.
func (b *Builder) Stride(name string) Int {
	r := b.Arg(name)
	b.m.shiftInt(r.id, b.Size/4+1)
	return r
}

// Count returns a register that holds n.
func (b *Builder) Count(n int) Int {
	r := Int{b.m.newInt()}
	b.m.setInt(r.id, n)
	return r
}

// Copy returns a new register with the value of x.
func (b *Builder) Copy(x Int) Int {
	r := Int{b.m.newInt()}
	b.m.copyInt(r.id, x.id)
	return r
}

// Increase adds n, which may be negative, to a count.
func (b *Builder) Increase(count Int, n int) { b.m.addConstant(count.id, n) }

// Advance moves pointers on by n elements.
func (b *Builder) Advance(n int, pointers ...Int) {
	for _, p := range pointers {
		b.m.addConstant(p.id, n*b.Size)
	}
}

// Step moves pointers on by a step in bytes.
func (b *Builder) Step(step Int, pointers ...Int) {
	for _, p := range pointers {
		b.m.addInt(p.id, step.id)
	}
}

// Loop emits "for ; count >= step; count -= step { body }".
func (b *Builder) Loop(count Int, step int, body func()) { b.m.loop(count.id, step, body) }

// Scalar broadcasts a floating-point argument.
func (b *Builder) Scalar(name string) Vec {
	return b.bundle(1, func(dst register, _ int) { b.m.scalar(dst, name) })
}

// Const broadcasts a constant. It costs one load.
func (b *Builder) Const(x float64) Vec { return b.bits(b.bitsOf(x)) }

// Zero returns n registers of zeros.
func (b *Builder) Zero(n int) Vec {
	return b.bundle(n, func(dst register, _ int) { b.m.constant(dst, 0) })
}

// Load reads n registers, starting offset elements past p.
func (b *Builder) Load(p Int, offset, n int) Vec {
	return b.bundle(n, func(dst register, i int) { b.m.load(dst, p.id, (offset+i*b.Lanes)*b.Size) })
}

// LoadSingles reads float32s at p into n registers of a float64 kernel, and moves p past them.
func (b *Builder) LoadSingles(p Int, n int) Vec {
	v := b.bundle(n, func(dst register, i int) { b.m.loadSingles(dst, p.id, 4*i*b.Lanes) })
	b.Increase(p, 4*n*b.Lanes)
	return v
}

// StoreSingles rounds v, of a float64 kernel, to float32s at p, and moves p past them.
func (b *Builder) StoreSingles(p Int, v Vec) {
	for i, r := range v {
		b.m.storeSingles(p.id, 4*i*b.Lanes, r)
	}
	b.Increase(p, 4*len(v)*b.Lanes)
}

// Prefetch asks for the cache line that is some bytes past p. It may lie outside any slice.
func (b *Builder) Prefetch(p Int, bytes int) { b.m.prefetch(p.id, bytes) }

// Store writes v, starting offset elements past p.
func (b *Builder) Store(p Int, offset int, v Vec) {
	for i, r := range v {
		b.m.store(p.id, (offset+i*b.Lanes)*b.Size, r)
	}
}

// StoreSum writes the sum of all the lanes of v to the element at p.
func (b *Builder) StoreSum(p Int, v Vec) {
	total := v[:1]
	for i := 1; i < len(v); i++ {
		total = b.Add(total, v[i:i+1])
	}
	b.m.storeSum(p.id, total[0])
}

// Broadcast fills a register with the element that is offset elements past p.
func (b *Builder) Broadcast(p Int, offset int) Vec {
	return b.bundle(1, func(dst register, _ int) { b.m.broadcast(dst, p.id, offset*b.Size) })
}

// BroadcastAt fills a register with the element 0, 1 or 2 steps past p.
func (b *Builder) BroadcastAt(p, step Int, times int) Vec {
	if times == 0 {
		return b.Broadcast(p, 0)
	}
	return b.bundle(1, func(dst register, _ int) { b.m.broadcastAt(dst, p.id, step.id, times) })
}

func (b *Builder) bundle(n int, fill func(dst register, i int)) Vec {
	v := make(Vec, n)
	for i := range v {
		v[i] = b.m.newVector()
		fill(v[i], i)
	}
	return v
}

func (b *Builder) bits(pattern uint64) Vec {
	return b.bundle(1, func(dst register, _ int) { b.m.constant(dst, pattern) })
}

func (b *Builder) bitsOf(x float64) uint64 {
	if b.Size == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

func (v Vec) at(i int) register { return v[i%len(v)] }
