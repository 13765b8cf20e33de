package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"codeberg.org/sbinet/npyio/npy"

	"catdb/internal/pg/pgerr"
)

// maxArrayBytes limits a NumPy array, which is read into memory.
const maxArrayBytes = 4 << 30

// maxHeaderBytes is far above what NumPy writes.
const maxHeaderBytes = 1 << 16

var (
	errNotArray = pgerr.Invalid("this is not a NumPy array file")
	plainDType  = regexp.MustCompile(`^'?([<>|=]?)(b1|[iu][1248]|f[248]|[US][1-9]\d{0,5})'?$`)
)

// Array is a NumPy array of numbers or text. It is decoded here, as npyio takes
// a cut-off file for a whole one and rounds small float16 values wrongly.
type Array struct {
	Shape []int
	// Kind is NumPy's letter: b, i, u, f, or U and S for text.
	Kind byte
	// ItemSize is the bytes of one element.
	ItemSize int
	// IDs names the rows, if the array idsName of the same .npz file did.
	IDs       []string
	idsName   string
	fortran   bool
	bigEndian bool
	data      []byte
}

// ReadArray reads the .npy format from a file of the given length.
func ReadArray(in io.Reader, fileBytes int64) (*Array, error) {
	a, err := describeArray(in)
	if err != nil {
		return nil, err
	}
	return a, a.readData(in, fileBytes)
}

// describeArray reads up to the data.
func describeArray(in io.Reader) (*Array, error) {
	header, err := readArrayHeader(in)
	if err != nil {
		return nil, err
	}
	dtype := plainDType.FindStringSubmatch(header.Descr.Type)
	if dtype == nil {
		return nil, pgerr.Invalid("the array has dtype %s, which is neither real numbers nor text", header.Descr.Type).
			WithHint("Save it after .astype(float) or .astype(str).")
	}
	a := &Array{Shape: header.Descr.Shape, Kind: dtype[2][0], fortran: header.Descr.Fortran, bigEndian: dtype[1] == ">"}
	if a.ItemSize, _ = strconv.Atoi(dtype[2][1:]); a.Kind == 'U' {
		a.ItemSize *= 4
	}
	if slices.ContainsFunc(a.Shape, func(length int) bool { return length < 1 }) {
		return nil, pgerr.Invalid("the array of shape %v is empty", a.Shape)
	}
	return a, nil
}

// byteCount is a float, which no shape can overflow.
func (a *Array) byteCount() float64 {
	size := float64(a.ItemSize)
	for _, length := range a.Shape {
		size *= float64(length)
	}
	return size
}

func (a *Array) cutOff(given int64) error {
	return fmt.Errorf("the file is cut off or damaged: it gives %d of the array's %.0f bytes", given, a.byteCount())
}

func (a *Array) readData(in io.Reader, fileBytes int64) error {
	size := a.byteCount()
	if size > maxArrayBytes {
		return pgerr.Invalid("the array of shape %v is larger than the limit of %d GB", a.Shape, maxArrayBytes>>30).
			WithHint("Save it as Parquet, which has no limit, or in parts for --append.")
	}
	// Memory follows what the file holds, not what its header claims.
	a.data = make([]byte, min(int64(size), max(fileBytes, 0)))
	if read, _ := io.ReadFull(in, a.data); read < int(size) {
		return a.cutOff(int64(read))
	}
	if a.Kind == 'S' && !utf8.Valid(a.data) {
		return pgerr.Invalid("the array's bytes are not UTF-8 text").WithHint("Save it after numpy.char.decode(array, ENCODING).")
	}
	// An archive checks its checksum at the end.
	_, err := io.Copy(io.Discard, in)
	return err
}

func readArrayHeader(in io.Reader) (header npy.Header, err error) {
	// npyio allocates whatever length the header claims, and panics on a damaged one.
	defer func() {
		if recover() != nil {
			err = errNotArray
		}
	}()
	start := make([]byte, 12)
	if _, err := io.ReadFull(in, start); err != nil || start[6] > 1 && binary.LittleEndian.Uint32(start[8:]) > maxHeaderBytes {
		return header, errNotArray
	}
	reader, err := npy.NewReader(io.MultiReader(bytes.NewReader(start), in))
	if errors.Is(err, npy.ErrInvalidNumPyFormat) {
		return header, errNotArray
	}
	if err != nil {
		return header, err
	}
	return reader.Header, nil
}

// IsText reports whether the elements are text.
func (a *Array) IsText() bool { return a.Kind == 'U' || a.Kind == 'S' }

// Index returns the position of the element with one coordinate an axis.
func (a *Array) Index(coordinates ...int) (index int) {
	for axis := range coordinates {
		if a.fortran {
			axis = len(coordinates) - 1 - axis
		}
		index = index*a.Shape[axis] + coordinates[axis]
	}
	return index
}

func (a *Array) bits(offset, size int) (bits uint64) {
	switch {
	case size == 1:
		return uint64(a.data[offset])
	case size == 4 && !a.bigEndian:
		return uint64(binary.LittleEndian.Uint32(a.data[offset:]))
	case size == 8 && !a.bigEndian:
		return binary.LittleEndian.Uint64(a.data[offset:])
	}
	for i, b := range a.data[offset : offset+size] {
		if a.bigEndian {
			i = size - 1 - i
		}
		bits |= uint64(b) << (8 * i)
	}
	return bits
}

// Int returns an element of an array of integers or truth values.
func (a *Array) Int(index int) int64 {
	bits := a.bits(index*a.ItemSize, a.ItemSize)
	if a.Kind == 'i' {
		unused := 64 - 8*a.ItemSize
		return int64(bits<<unused) >> unused
	}
	return int64(bits)
}

// Float returns an element of an array of numbers.
func (a *Array) Float(index int) float64 {
	bits := a.bits(index*a.ItemSize, a.ItemSize)
	switch {
	case a.Kind == 'i':
		return float64(a.Int(index))
	case a.Kind != 'f':
		return float64(bits)
	case a.ItemSize == 8:
		return math.Float64frombits(bits)
	case a.ItemSize == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return halfFloat(bits)
}

func halfFloat(bits uint64) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// Text returns any element as text.
func (a *Array) Text(index int) string {
	offset := index * a.ItemSize
	switch a.Kind {
	case 'S':
		return strings.ToValidUTF8(strings.TrimRight(string(a.data[offset:offset+a.ItemSize]), "\x00"), "\uFFFD")
	case 'U':
		runes := make([]rune, a.ItemSize/4)
		for i := range runes {
			runes[i] = rune(a.bits(offset+4*i, 4))
		}
		return strings.TrimRight(string(runes), "\x00")
	case 'f':
		return strconv.FormatFloat(a.Float(index), 'f', -1, 64)
	case 'u':
		return strconv.FormatUint(a.bits(offset, a.ItemSize), 10)
	}
	return strconv.FormatInt(a.Int(index), 10)
}
