package vector

import (
	"fmt"
	"go/format"
	"math"
	"os"
	"slices"
	"strings"
)

// portable emits Go, with one lane to a register. A pointer is an index into the slice that it came from.
// Its elementary functions are package math's, so it has no operations on bits.
type portable struct {
	text     strings.Builder
	params   []param
	slices   map[register]string
	declared []bool
}

// WriteTwins derives the kernels' portable twins from their bodies, as they are in float64.
func WriteTwins(pkg string, kernels []Kernel) error {
	p := &portable{}
	p.line("%spackage %s\n\nimport (\n%q\n\n%q\n)", header, pkg, "math", "catdb/internal/num/kernel/simd")
	for _, k := range kernels {
		p.begin(k.Name, k.params(), 8)
		k.Body(&Builder{Size: 8, Lanes: 1, Registers: 8, m: p})
		p.end()
	}
	text, err := p.assembly()
	if err != nil {
		return err
	}
	return os.WriteFile("generated_portable.go", text, 0o644)
}

func (p *portable) begin(name string, params []param, _ int) {
	p.params, p.slices, p.declared = params, map[register]string{}, nil
	p.line("\nfunc %sPortable[T simd.Float](%s) {", name, join(params, func(p param) string { return p.name + " " + p.kind }))
}

func (p *portable) end() { p.line("}") }

func (p *portable) assembly() ([]byte, error) { return format.Source([]byte(p.text.String())) }

func (p *portable) line(text string, args ...any) { fmt.Fprintf(&p.text, text+"\n", args...) }

// String names the Go variable of a register.
func (r register) String() string { return fmt.Sprint("r", int(r)) }

func (p *portable) assign(dst register, text string, args ...any) {
	operator := "="
	if !p.declared[dst] {
		operator = ":="
		p.declared[dst] = true
	}
	p.line("%v %s %s", dst, operator, fmt.Sprintf(text, args...))
}

func (p *portable) newInt() register {
	p.declared = append(p.declared, false)
	return register(len(p.declared) - 1)
}

func (p *portable) newVector() register { return p.newInt() }

func (p *portable) argument(dst register, name string) {
	if slices.Contains(p.params, param{name, "[]T"}) {
		p.slices[dst] = name
		name = "0"
	}
	p.assign(dst, "%s", name)
}

func (p *portable) copyInt(dst, src register) {
	p.slices[dst] = p.slices[src]
	p.assign(dst, "%v", src)
}

func (p *portable) addConstant(dst register, value int) {
	if p.slices[dst] != "" {
		value /= 8
	}
	p.line("%v += %d", dst, value)
}

func (p *portable) setInt(dst register, value int) { p.assign(dst, "%d", value) }
func (p *portable) addInt(dst, src register)       { p.line("%v += %v", dst, src) }
func (p *portable) shiftInt(register, int)         {} // steps stay in elements

func (p *portable) loop(count register, step int, body func()) {
	p.line("for ; %v >= %d; %[1]v -= %[2]d {", count, step)
	body()
	p.line("}")
}

func (p *portable) element(pointer register, offset int) string {
	if offset == 0 {
		return fmt.Sprintf("%s[%v]", p.slices[pointer], pointer)
	}
	return fmt.Sprintf("%s[%v%+d]", p.slices[pointer], pointer, offset/8)
}

func (p *portable) constant(dst register, bits uint64) {
	switch x := math.Float64frombits(bits); {
	case math.Abs(x) > math.MaxFloat32: // which is no constant of every T
		p.assign(dst, "T(math.Float64frombits(%#x))", bits)
	default:
		p.assign(dst, "T(%v)", x)
	}
}

func (p *portable) scalar(dst register, name string)     { p.assign(dst, "%s", name) }
func (p *portable) load(dst, from register, at int)      { p.assign(dst, "%s", p.element(from, at)) }
func (p *portable) broadcast(dst, from register, at int) { p.load(dst, from, at) }
func (p *portable) prefetch(register, int)               {}
func (p *portable) store(to register, at int, src register) {
	p.line("%s = %v", p.element(to, at), src)
}
func (p *portable) storeSum(to, src register)     { p.store(to, 0, src) }
func (p *portable) move(dst, src register)        { p.assign(dst, "%v", src) }
func (p *portable) sqrt(dst, x register)          { p.call("Sqrt", dst, x) }
func (p *portable) addProduct(sum, x, y register) { p.line("%v += %v * %v", sum, x, y) }
func (p *portable) horner(sum, x, c register)     { p.assign(sum, "%v*%v + %v", sum, x, c) }
func (p *portable) shift(register, register, int) { panic("a derived twin cannot shift bits") }

func (p *portable) broadcastAt(dst, from, step register, times int) {
	p.assign(dst, "%s[%v+%d*%v]", p.slices[from], from, times, step)
}

func (p *portable) call(function string, dst, x register) {
	p.assign(dst, "T(math.%s(float64(%v)))", function, x)
}

func (p *portable) binary(op operation, dst, x, y register) {
	form, ok := map[operation]string{
		add: "%v + %v", subtract: "%v - %v", multiply: "%v * %v", divide: "%v / %v", minimum: "min(%v, %v)", maximum: "max(%v, %v)",
	}[op]
	if !ok {
		panic("a derived twin cannot work on bits")
	}
	p.assign(dst, form, x, y)
}

func (p *portable) ifLess(dst, x, y, then, otherwise register) {
	p.move(dst, otherwise)
	p.line("if %v < %v {\n%v = %v\n}", x, y, dst, then)
}

// fromMath applies a function of package math, if the builder is deriving a twin.
func (b *Builder) fromMath(function string, x Vec) (Vec, bool) {
	p, ok := b.m.(*portable)
	if !ok {
		return nil, false
	}
	return b.bundle(len(x), func(dst register, i int) { p.call(function, dst, x[i]) }), true
}

func (p *portable) loadSingles(register, register, int)  { panic("a derived twin has one type") }
func (p *portable) storeSingles(register, int, register) { panic("a derived twin has one type") }
