package vector

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// neon emits arm64 assembly. Go's assembler lacks most floating-point vector
// instructions, so those are written as words, with the mnemonic in a comment.
type neon struct {
	text bytes.Buffer
	err  error

	name     string
	size     int
	offsets  map[string]int
	code     []instruction
	isVector []bool
	loops    [][2]int // the first and last instruction of each
	labels   int
}

// instruction is printed once its registers have their numbers.
type instruction struct {
	registers []register
	print     func(numbers []int) string
}

func (n *neon) begin(name string, params []param, size int) {
	n.name, n.size, n.offsets = name, size, map[string]int{}
	n.code, n.isVector, n.loops, n.labels = nil, nil, nil, 0
	frame := 0
	for _, p := range params {
		width := 8
		if p.kind == "T" {
			width = size
		}
		n.offsets[p.name] = (frame + width - 1) / width * width
		frame = n.offsets[p.name] + width
	}
	fmt.Fprintf(&n.text, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, frame)
}

func (n *neon) end() {
	n.emit("RET")
	numbers, err := n.allocate()
	n.err = errors.Join(n.err, err)
	for _, in := range n.code {
		var assigned []int
		for _, r := range in.registers {
			assigned = append(assigned, numbers[r])
		}
		line := in.print(assigned)
		if !strings.HasSuffix(line, ":") {
			n.text.WriteByte('\t')
		}
		n.text.WriteString(line + "\n")
	}
}

func (n *neon) assembly() ([]byte, error) {
	return append([]byte(header+"#include \"textflag.h\"\n"), n.text.Bytes()...), n.err
}

// emit adds a line in which each # is the next register, and .T the arrangement.
func (n *neon) emit(line string, registers ...register) {
	line = strings.ReplaceAll(line, ".T", map[int]string{4: ".S4", 8: ".D2"}[n.size])
	n.code = append(n.code, instruction{registers, func(numbers []int) string {
		for _, number := range numbers {
			line = strings.Replace(line, "#", fmt.Sprint(number), 1)
		}
		return line
	}})
}

// word adds a floating-point instruction on the registers Rd, Rn and perhaps Rm.
func (n *neon) word(name string, opcode int, registers ...register) {
	opcode |= n.size / 8 << 22
	n.code = append(n.code, instruction{registers, func(numbers []int) string {
		for i, number := range numbers {
			opcode |= number << [...]int{0, 5, 16}[i]
			name += fmt.Sprint(" v", number)
		}
		return fmt.Sprintf("WORD $%#08x // %s", opcode, name)
	}})
}

func (n *neon) newRegister(vector bool) register {
	n.isVector = append(n.isVector, vector)
	return register(len(n.isVector) - 1)
}

func (n *neon) newInt() register                { return n.newRegister(false) }
func (n *neon) newVector() register             { return n.newRegister(true) }
func (n *neon) setInt(dst register, value int)  { n.emit(fmt.Sprintf("MOVD $%d, R#", value), dst) }
func (n *neon) copyInt(dst, src register)       { n.emit("MOVD R#, R#", src, dst) }
func (n *neon) addInt(dst, src register)        { n.emit("ADD R#, R#", src, dst) }
func (n *neon) addConstant(dst register, c int) { n.emit(fmt.Sprintf("ADD $%d, R#", c), dst) }
func (n *neon) shiftInt(dst register, bits int) { n.emit(fmt.Sprintf("LSL $%d, R#", bits), dst) }
func (n *neon) move(dst, src register)          { n.emit("VMOV V#.B16, V#.B16", src, dst) }
func (n *neon) sqrt(dst, x register)            { n.word("fsqrt", 0x6EA1F800, dst, x) }
func (n *neon) addProduct(sum, x, y register)   { n.emit("VFMLA V#.T, V#.T, V#.T", y, x, sum) }

func (n *neon) argument(dst register, name string) {
	n.emit(fmt.Sprintf("MOVD %s+%d(FP), R#", name, n.offsets[name]), dst)
}

func (n *neon) loop(count register, step int, body func()) {
	n.labels++
	label, countDown := n.labels, fmt.Sprintf("SUBS $%d, R#", step)
	n.emit(countDown, count)
	n.emit(fmt.Sprint("BLT done", label))
	first := len(n.code)
	n.emit(fmt.Sprint("loop", label, ":"))
	body()
	n.emit(countDown, count)
	n.emit(fmt.Sprint("BGE loop", label))
	n.loops = append(n.loops, [2]int{first, len(n.code) - 1})
	n.emit(fmt.Sprint("done", label, ":"))
	n.addConstant(count, step)
}

// element returns the move and the lane name for one element.
func (n *neon) element() (move, lane string) {
	if n.size == 4 {
		return "FMOVS", "S[0]"
	}
	return "FMOVD", "D[0]"
}

func (n *neon) fill(dst register, address string, registers ...register) {
	move, lane := n.element()
	n.emit(move+" "+address+", F#", append(registers, dst)...)
	n.emit("VDUP V#."+lane+", V#.T", dst, dst)
}

func (n *neon) scalar(dst register, name string) {
	n.fill(dst, fmt.Sprintf("%s+%d(FP)", name, n.offsets[name]))
}

func (n *neon) constant(dst register, bits uint64) {
	if n.size == 4 {
		bits |= bits << 32
	}
	n.emit(fmt.Sprintf("VMOVQ $0x%x, $0x%[1]x, V#", bits), dst)
}

func (n *neon) load(dst, pointer register, offset int) {
	n.emit(fmt.Sprintf("FMOVQ %d(R#), F#", offset), pointer, dst)
}

func (n *neon) loadSingles(dst, pointer register, offset int) {
	n.emit(fmt.Sprintf("FMOVD %d(R#), F#", offset), pointer, dst)
	n.word("fcvtl", 0x0E217800, dst, dst)
}

func (n *neon) storeSingles(pointer register, offset int, src register) {
	half := n.newVector()
	n.word("fcvtn", 0x0E216800, half, src)
	n.emit(fmt.Sprintf("FMOVD F#, %d(R#)", offset), half, pointer)
}

func (n *neon) prefetch(pointer register, offset int) {
	n.emit(fmt.Sprintf("PRFM %d(R#), PLDL1KEEP", offset), pointer)
}

func (n *neon) store(pointer register, offset int, src register) {
	n.emit(fmt.Sprintf("FMOVQ F#, %d(R#)", offset), src, pointer)
}

func (n *neon) storeSum(pointer, src register) {
	for range 8 / n.size {
		sum := n.newVector()
		n.word("faddp", 0x6E20D400, sum, src, src)
		src = sum
	}
	move, _ := n.element()
	n.emit(move+" F#, (R#)", src, pointer)
}

func (n *neon) broadcast(dst, pointer register, offset int) {
	if offset != 0 {
		moved := n.newInt()
		n.emit(fmt.Sprintf("ADD $%d, R#, R#", offset), pointer, moved)
		pointer = moved
	}
	n.emit("VLD1R (R#), [V#.T]", pointer, dst)
}

func (n *neon) broadcastAt(dst, pointer, step register, times int) {
	moved := n.newInt()
	n.emit(fmt.Sprintf("ADD R#<<%d, R#, R#", times-1), step, pointer, moved)
	n.broadcast(dst, moved, 0)
}

func (n *neon) binary(op operation, dst, x, y register) {
	switch op {
	case andBits:
		n.emit("VAND V#.B16, V#.B16, V#.B16", y, x, dst)
	case addBits:
		n.emit("VADD V#.T, V#.T, V#.T", y, x, dst)
	default:
		form := [...]struct {
			name   string
			opcode int
		}{
			add: {"fadd", 0x4E20D400}, subtract: {"fsub", 0x4EA0D400},
			multiply: {"fmul", 0x6E20DC00}, divide: {"fdiv", 0x6E20FC00},
			minimum: {"fmin", 0x4EA0F400}, maximum: {"fmax", 0x4E20F400},
		}[op]
		n.word(form.name, form.opcode, dst, x, y)
	}
}

func (n *neon) shift(dst, x register, left int) {
	if left > 0 {
		n.emit(fmt.Sprintf("VSHL $%d, V#.T, V#.T", left), x, dst)
	} else {
		n.emit(fmt.Sprintf("VUSHR $%d, V#.T, V#.T", -left), x, dst)
	}
}

func (n *neon) horner(p, x, c register) {
	sum := n.newVector()
	n.move(sum, c)
	n.addProduct(sum, p, x)
	n.move(p, sum)
}

func (n *neon) ifLess(dst, x, y, then, otherwise register) {
	n.word("fcmgt", 0x6EA0E400, dst, y, x)
	n.emit("VBSL V#.B16, V#.B16, V#.B16", otherwise, then, dst)
}
