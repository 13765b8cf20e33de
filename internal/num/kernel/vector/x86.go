package vector

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 emits AVX2 or AVX-512 through avo, which allocates the registers.
type x86 struct {
	*build.Context
	wide      bool // AVX-512
	size      int
	registers []reg.Register
	constants map[uint64]operand.Mem
	labels    int
}

func newX86(wide bool) *x86 {
	return &x86{Context: build.NewContext(), wide: wide, constants: map[uint64]operand.Mem{}}
}

func (x *x86) begin(name string, params []param, size int) {
	x.size, x.labels = size, 0
	x.Function(name)
	x.Attributes(attr.NOSPLIT)
	x.SignatureExpr("func(" + assemblyParams(params, size) + ")")
}

func (x *x86) end() {
	x.VZEROUPPER()
	x.RET()
}

// beyondAVX2 matches the registers that avo hands out but only AVX-512 has.
var beyondAVX2 = regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`)

func (x *x86) assembly() ([]byte, error) {
	file, err := x.Result()
	if err != nil {
		return nil, err
	}
	for _, f := range file.Functions() {
		if err := pass.Compile.Execute(&ir.File{Sections: []ir.Section{f}}); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	if err := pass.IncludeTextFlagHeader(file); err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "go generate"}).Print(file)
	if at := beyondAVX2.FindIndex(text); !x.wide && at != nil {
		functions := regexp.MustCompile(`TEXT ·\w+`).FindAll(text[:at[0]], -1)
		return nil, errors.New("more than 16 vectors are live in " + string(functions[len(functions)-1]))
	}
	return text, err
}

func (x *x86) keep(r reg.Register) register {
	x.registers = append(x.registers, r)
	return register(len(x.registers) - 1)
}

func (x *x86) r(id register) reg.Register { return x.registers[id] }

func (x *x86) at(pointer register, offset int) operand.Mem {
	return operand.Mem{Base: x.r(pointer), Disp: offset}
}

func (x *x86) emit(single, double func(...operand.Op), operands ...operand.Op) {
	if x.size == 4 {
		single(operands...)
	} else {
		double(operands...)
	}
}

func (x *x86) newInt() register                   { return x.keep(x.GP64()) }
func (x *x86) argument(dst register, name string) { x.Load(x.Param(name), x.r(dst)) }
func (x *x86) setInt(dst register, value int)     { x.MOVQ(operand.I32(value), x.r(dst)) }
func (x *x86) copyInt(dst, src register)          { x.MOVQ(x.r(src), x.r(dst)) }
func (x *x86) addInt(dst, src register)           { x.ADDQ(x.r(src), x.r(dst)) }
func (x *x86) addConstant(dst register, n int)    { x.ADDQ(operand.I32(n), x.r(dst)) }
func (x *x86) shiftInt(dst register, bits int)    { x.SHLQ(operand.U8(bits), x.r(dst)) }

func (x *x86) loop(count register, step int, body func()) {
	x.labels++
	top, done := fmt.Sprint("loop", x.labels), fmt.Sprint("done", x.labels)
	x.SUBQ(operand.I32(step), x.r(count))
	x.JL(operand.LabelRef(done))
	x.Label(top)
	body()
	x.SUBQ(operand.I32(step), x.r(count))
	x.JGE(operand.LabelRef(top))
	x.Label(done)
	x.addConstant(count, step)
}

func (x *x86) newVector() register {
	if x.wide {
		return x.keep(x.ZMM())
	}
	return x.keep(x.YMM())
}

func (x *x86) fill(dst register, from operand.Op) {
	x.emit(x.VBROADCASTSS, x.VBROADCASTSD, from, x.r(dst))
}

func (x *x86) scalar(dst register, name string) {
	value, err := x.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	x.fill(dst, value.Addr)
}

func (x *x86) constant(dst register, bits uint64) {
	if _, known := x.constants[bits]; !known {
		x.constants[bits] = x.ConstData(fmt.Sprintf("bits%x", bits), operand.U64(bits))
	}
	x.fill(dst, x.constants[bits])
}

func (x *x86) load(dst, p register, offset int)      { x.VMOVUPS(x.at(p, offset), x.r(dst)) }
func (x *x86) prefetch(p register, offset int)       { x.PREFETCHT0(x.at(p, offset)) }
func (x *x86) store(p register, at int, v register)  { x.VMOVUPS(x.r(v), x.at(p, at)) }
func (x *x86) broadcast(dst, p register, offset int) { x.fill(dst, x.at(p, offset)) }
func (x *x86) move(dst, src register)                { x.VMOVAPS(x.r(src), x.r(dst)) }
func (x *x86) sqrt(dst, v register)                  { x.emit(x.VSQRTPS, x.VSQRTPD, x.r(v), x.r(dst)) }

func (x *x86) loadSingles(dst, p register, offset int) { x.VCVTPS2PD(x.at(p, offset), x.r(dst)) }

func (x *x86) storeSingles(p register, offset int, v register) {
	half, convert := x.XMM(), x.VCVTPD2PSY
	if x.wide {
		half, convert = x.YMM(), x.VCVTPD2PS
	}
	convert(x.r(v), half)
	x.VMOVUPS(half, x.at(p, offset))
}

func (x *x86) broadcastAt(dst, pointer, step register, times int) {
	x.fill(dst, x.at(pointer, 0).Idx(x.r(step), uint8(times)))
}

func (x *x86) storeSum(pointer, src register) {
	v, sum, other := x.r(src).(reg.Vec), x.XMM(), x.XMM()
	if x.wide {
		half := x.YMM()
		x.VEXTRACTF64X4(operand.U8(1), v.AsZ(), half)
		x.emit(x.VADDPS, x.VADDPD, v.AsY(), half, half)
		x.VEXTRACTF32X4(operand.U8(1), half, sum)
		v = half
	} else {
		x.VEXTRACTF128(operand.U8(1), v.AsY(), sum)
	}
	x.emit(x.VADDPS, x.VADDPD, v.AsX(), sum, sum)
	x.VUNPCKHPD(sum, sum, other)
	x.emit(x.VADDPS, x.VADDPD, other, sum, sum)
	if x.size == 4 {
		x.VMOVSHDUP(sum, other)
		x.VADDPS(other, sum, sum)
	}
	x.emit(x.VMOVSS, x.VMOVSD, sum, x.at(pointer, 0))
}

func (x *x86) binary(op operation, dst, a, b register) {
	forms := [...][2]func(...operand.Op){
		add: {x.VADDPS, x.VADDPD}, subtract: {x.VSUBPS, x.VSUBPD},
		multiply: {x.VMULPS, x.VMULPD}, divide: {x.VDIVPS, x.VDIVPD},
		minimum: {x.VMINPS, x.VMINPD}, maximum: {x.VMAXPS, x.VMAXPD},
		andBits: {x.VANDPS, x.VANDPD}, addBits: {x.VPADDD, x.VPADDQ},
	}[op]
	x.emit(forms[0], forms[1], x.r(b), x.r(a), x.r(dst))
}

func (x *x86) shift(dst, v register, left int) {
	if left > 0 {
		x.emit(x.VPSLLD, x.VPSLLQ, operand.U8(left), x.r(v), x.r(dst))
	} else {
		x.emit(x.VPSRLD, x.VPSRLQ, operand.U8(-left), x.r(v), x.r(dst))
	}
}

func (x *x86) addProduct(sum, a, b register) {
	x.emit(x.VFMADD231PS, x.VFMADD231PD, x.r(b), x.r(a), x.r(sum))
}

func (x *x86) horner(p, v, c register) {
	x.emit(x.VFMADD213PS, x.VFMADD213PD, x.r(c), x.r(v), x.r(p))
}

func (x *x86) ifLess(dst, a, b, then, otherwise register) {
	const less = operand.U8(0x11)
	if x.wide {
		mask := x.K()
		x.emit(x.VCMPPS, x.VCMPPD, less, x.r(b), x.r(a), mask)
		x.move(dst, otherwise)
		x.emit(x.VMOVAPS, x.VMOVAPD, x.r(then), mask, x.r(dst))
		return
	}
	mask := x.YMM()
	x.emit(x.VCMPPS, x.VCMPPD, less, x.r(b), x.r(a), mask)
	x.VBLENDVPS(mask, x.r(then), x.r(otherwise), x.r(dst))
}
