package rdata

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"catdb/internal/pg/pgerr"
	"catdb/loaders/source/variable"
)

// R's types of object, and from 238 on, those that exist only in files.
const (
	nilType          = 0
	symbolType       = 1
	pairlistType     = 2
	closureType      = 3
	environmentType  = 4
	promiseType      = 5
	callType         = 6
	specialType      = 7
	builtinType      = 8
	charType         = 9
	logicalType      = 10
	integerType      = 13
	doubleType       = 14
	complexType      = 15
	stringType       = 16
	dotsType         = 17
	listType         = 19
	expressionType   = 20
	bytecodeType     = 21
	pointerType      = 22
	weakRefType      = 23
	rawType          = 24
	s4Type           = 25
	altrepType       = 238
	attrPairlistType = 239
	attrCallType     = 240
	baseEnvType      = 241
	emptyEnvType     = 242
	sharedRefType    = 243
	sharedDefType    = 244
	persistentType   = 247
	packageType      = 248
	namespaceType    = 249
	baseNameType     = 250
	missingArgType   = 251
	unboundType      = 252
	globalEnvType    = 253
	nullType         = 254
	referenceType    = 255
)

// Bits of the word that starts an object.
const (
	attributesFlag = 1 << 9
	tagFlag        = 1 << 10
	latin1Flag     = 1 << 14
	utf8Flag       = 1 << 15
)

const (
	maxDepth   = 2000
	missingInt = math.MinInt32
)

// object is an R object, before its class is given a meaning.
type object struct {
	kind int
	variable.Vector
	// items are those of a list or pairlist, and tags a pairlist's names for them.
	items      []*object
	tags       []string
	attributes *object
	// refusal is set if the elements cannot be read.
	refusal *variable.Value
}

var (
	null = &object{}
	code = &object{kind: closureType}
)

func (o *object) attribute(name string) *object {
	if o.attributes != nil {
		if i := slices.Index(o.attributes.tags, name); i >= 0 {
			return o.attributes.items[i]
		}
	}
	return null
}

// decoder keeps its first error, after which it reads zeros and nulls.
type decoder struct {
	in    *bufio.Reader
	order binary.ByteOrder
	// native is the encoding of unmarked text, or nil for UTF-8.
	native     encoding.Encoding
	references []*object
	depth      int
	variable.Guard
}

func (d *decoder) bytes(count, size int) (data []byte) {
	if d.Spend(count, size) {
		data, d.Err = variable.ReadFull(d.in, count*size)
	}
	if d.Err != nil {
		return nil
	}
	return data
}

func (d *decoder) int() int {
	if d.Err != nil {
		return 0
	}
	data, err := d.in.Peek(4)
	if d.Err = variable.Damaged(err); err != nil {
		return 0
	}
	_, _ = d.in.Discard(4)
	return int(int32(d.order.Uint32(data)))
}

func (d *decoder) length() int {
	length := d.int()
	if length == -1 {
		length = d.int()<<32 | int(uint32(d.int()))
	}
	d.Require(length >= 0)
	return length
}

// descend guards the stack. The caller lowers depth again.
func (d *decoder) descend() bool {
	if d.depth++; d.depth > maxDepth && d.Err == nil {
		d.Err = pgerr.Invalid("the file's objects are nested more than %d deep", maxDepth).WithHint("In R, save only the one to load.")
	}
	return d.Spend(1, variable.ValueBytes)
}

func (d *decoder) object() *object { return d.objectWith(d.int()) }

func (d *decoder) objectWith(flags int) *object {
	defer func() { d.depth-- }()
	if !d.descend() {
		return null
	}
	o := &object{kind: flags & 0xff}
	switch o.kind {
	case nullType:
		return null
	case baseEnvType, emptyEnvType, baseNameType, missingArgType, unboundType, globalEnvType:
		return code
	case referenceType:
		return d.reference(flags >> 8)
	case symbolType:
		d.strings(o, 1)
		d.references = append(d.references, o)
		return o
	case persistentType, packageType, namespaceType:
		d.int()
		d.strings(o, d.int())
		d.references = append(d.references, code)
		return code
	case environmentType:
		d.references = append(d.references, code)
		d.int()   // whether it is locked
		d.skip(4) // its parent, frame, hash table and attributes
		return code
	case pairlistType, closureType, promiseType, callType, dotsType:
		d.pairlist(o, flags)
		return o
	case altrepType:
		return d.altrep()
	}
	d.contents(o)
	if flags&attributesFlag != 0 {
		o.attributes = d.object()
	}
	return o
}

func (d *decoder) skip(objects int) {
	for range objects {
		d.object()
	}
}

func (d *decoder) reference(number int) *object {
	if number == 0 {
		number = d.int()
	}
	if !d.Require(number >= 1 && number <= len(d.references)) {
		return null
	}
	return d.references[number-1]
}

// pairlist reads a chain of cells in a loop, since it may be long. An end that is not NULL becomes the last item.
func (d *decoder) pairlist(o *object, flags int) {
	for more := true; more && d.Err == nil; more = flags&0xff == pairlistType {
		if flags&attributesFlag != 0 {
			d.object()
		}
		tag := ""
		if flags&tagFlag != 0 {
			tag = d.object().text()
		}
		o.tags, o.items = append(o.tags, tag), append(o.items, d.object())
		flags = d.int()
	}
	if end := d.objectWith(flags); end != null {
		o.tags, o.items = append(o.tags, ""), append(o.items, end)
	}
}

// text returns the name of a symbol, or the first of some strings.
func (o *object) text() string {
	if len(o.Texts) == 0 {
		return ""
	}
	return o.Texts[0]
}

// contents reads what lies between an object's flags and its attributes.
func (d *decoder) contents(o *object) {
	switch o.kind {
	case logicalType, integerType:
		d.ints(o)
	case doubleType:
		data := d.bytes(d.length(), 8)
		o.Floats = make([]float64, len(data)/8)
		for i := range o.Floats {
			o.Floats[i] = math.Float64frombits(d.order.Uint64(data[8*i:]))
		}
	case stringType:
		d.strings(o, d.length())
	case listType, expressionType:
		for n := d.length(); n > 0 && d.Err == nil; n-- {
			o.items = append(o.items, d.object())
		}
	case complexType:
		d.bytes(d.length(), 16)
		o.refusal = variable.Refuse("holds complex numbers", "In R, save Re(x) or Mod(x) instead.")
	case rawType:
		d.bytes(d.length(), 1)
		o.refusal = variable.Refuse("holds raw bytes", "In R, save as.integer(x) instead.")
	case s4Type:
		o.refusal = variable.Refuse("is an S4 object", "In R, save as.matrix(x) or as.data.frame(x) instead.")
	case specialType, builtinType, charType:
		d.bytes(max(d.int(), 0), 1)
	case pointerType:
		d.references = append(d.references, code)
		d.skip(2)
	case weakRefType:
		d.references = append(d.references, code)
	case bytecodeType:
		d.int() // the number of shared cells
		d.skipBytecode(bytecodeType)
	default:
		d.Require(false)
	}
}

func (d *decoder) ints(o *object) {
	data := d.bytes(d.length(), 4)
	if !d.Spend(len(data)/4, 5) {
		return
	}
	o.Vector = variable.Vector{Kind: variable.Int, Ints: make([]int64, len(data)/4), Missing: make([]bool, len(data)/4)}
	for i := range o.Ints {
		n := int32(d.order.Uint32(data[4*i:]))
		o.Ints[i], o.Missing[i] = int64(n), n == missingInt
		if o.kind == logicalType && n != 0 {
			o.Ints[i] = 1
		}
	}
	if o.kind == logicalType {
		o.Kind = variable.Bool
	}
}

func (d *decoder) strings(o *object, count int) {
	o.Kind = variable.Text
	for ; count > 0 && d.Spend(1, 16); count-- {
		flags, length := d.int(), d.int()
		d.Require(flags&0xff == charType && length >= -1)
		text := d.bytes(max(length, 0), 1)
		from := d.native
		if flags&latin1Flag != 0 {
			from = charmap.Windows1252 // as R reads it
		}
		if from != nil && flags&utf8Flag == 0 {
			text, _ = from.NewDecoder().Bytes(text)
		}
		if !utf8.Valid(text) {
			text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
			o.refusal = variable.Refuse("holds text in an encoding that the file does not name", "In R, convert it with iconv(x, 'latin1', 'UTF-8'), or from whichever encoding it has.")
		}
		o.Texts, o.Missing = append(o.Texts, string(text)), append(o.Missing, length == -1)
	}
}

// skipBytecode passes over a compiled function, or one of its constants.
func (d *decoder) skipBytecode(kind int) {
	defer func() { d.depth-- }()
	for d.descend() {
		if kind == sharedDefType {
			d.int()
			kind = d.int()
		}
		switch kind {
		case bytecodeType:
			d.object()
			for n := d.int(); n > 0 && d.Err == nil; n-- {
				d.skipBytecode(d.int())
			}
		case sharedRefType:
			d.int()
		case attrCallType, attrPairlistType:
			d.object()
			fallthrough
		case callType, pairlistType:
			d.object() // the tag
			d.skipBytecode(d.int())
			kind = d.int()
			d.depth--
			continue
		default:
			d.object()
		}
		return
	}
}
