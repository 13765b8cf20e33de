package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

func appendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 't')
	}
	return append(dst, 'f')
}

// appendDouble is [appendFloat] with a short cut for values of a few decimals, as
// measurements have. Text of at most 15 digits that reads back as v is the shortest.
func appendDouble(dst []byte, v float64) []byte {
	const scale = 1e7
	abs := math.Abs(v)
	if abs < 1e-4 || !(abs < 1e8) {
		return appendFloat(dst, v, 64)
	}
	scaled := int64(abs*scale + 0.5)
	if float64(scaled)/scale != abs {
		return appendFloat(dst, v, 64)
	}
	if v < 0 {
		dst = append(dst, '-')
	}
	dst = appendInt(dst, scaled/scale)
	digits := eightDigits(uint64(scaled % scale)) // the first is a zero, which the point replaces
	return appendFirstBytes(dst, digits|asciiZeros&^0xff|'.', 8-bits.LeadingZeros64(digits)/8)
}

const asciiZeros = 0x3030303030303030

// eightDigits returns the decimal digits of n < 10^8, one a byte, the first in the lowest.
// It halves the number three times, dividing all the parts with one multiplication.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f
	return high | (twos-10*high)<<8
}

func appendFirstBytes(dst []byte, word uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+count]
}

func appendInt(dst []byte, n int64) []byte {
	if n == 0 {
		return append(dst, '0')
	}
	if n < 0 || n >= 1e8 {
		return strconv.AppendInt(dst, n, 10)
	}
	digits := eightDigits(uint64(n))
	zeros := bits.TrailingZeros64(digits) / 8
	return appendFirstBytes(dst, (digits|asciiZeros)>>(8*zeros), 8-zeros)
}

// appendFloat writes the shortest text that reads back as v, a float of size bits.
func appendFloat(dst []byte, v float64, size int) []byte {
	plainFrom, plainBelow := 1e-4, 1e15
	if size == 32 {
		plainFrom, plainBelow = float64(float32(plainFrom)), 1e6
	}
	switch abs := math.Abs(v); {
	case abs >= plainFrom && abs < plainBelow, v == 0:
		return strconv.AppendFloat(dst, v, 'f', -1, size)
	case math.IsNaN(v) || math.IsInf(v, 0):
		return appendNonFinite(dst, v)
	}
	text := strconv.AppendFloat(dst, v, 'e', -1, size)
	for decimals := 1; onRoundingEdge(text[len(dst):], v, size); decimals++ {
		if longer := strconv.AppendFloat(nil, v, 'e', decimals, size); readsBack(longer, v, size) {
			text = append(text[:len(dst)], longer...)
		}
	}
	return text
}

func readsBack(text []byte, v float64, size int) bool {
	read, err := strconv.ParseFloat(view(text), size)
	return err == nil && read == v
}

// onRoundingEdge reports whether text lies exactly halfway between v and the
// next float. Go may choose such a text for its shortness; PostgreSQL never does.
func onRoundingEdge(text []byte, v float64, size int) bool {
	precision := uint(53)
	if size == 32 {
		precision = 24
	}
	if abs := math.Abs(v); abs < float64(uint64(1)<<precision) || abs > 1e42 {
		return false
	}
	exact, _, err := big.ParseFloat(view(text), 10, 256, big.ToNearestEven)
	return err == nil && exact.MinPrec() == precision+1
}

func appendNonFinite(dst []byte, v float64) []byte {
	switch {
	case v > 0:
		return append(dst, "Infinity"...)
	case v < 0:
		return append(dst, "-Infinity"...)
	}
	return append(dst, "NaN"...)
}

// appendFloatAsNumeric writes v with no exponent, to the given number of
// decimals, or to as many as it takes when that is negative.
func appendFloatAsNumeric(dst []byte, v float64, size, decimals int) []byte {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return appendNonFinite(dst, v)
	}
	text := strconv.AppendFloat(dst, v, 'f', decimals, size)
	if number := text[len(dst):]; number[0] == '-' && len(bytes.Trim(number, "-0.")) == 0 {
		return append(text[:len(dst)], number[1:]...)
	}
	return text
}

// wide is an integer of up to 128 bits and a sign.
type wide struct {
	high, low uint64
	negative  bool
}

func signedWide(high int64, low uint64) wide {
	if high >= 0 {
		return wide{high: uint64(high), low: low}
	}
	low, borrow := bits.Sub64(0, low, 0)
	return wide{high: -uint64(high) - borrow, low: low, negative: true}
}

// appendScaled writes w divided by 10^scale, with scale decimals.
func (w wide) appendScaled(dst []byte, scale int) []byte {
	if w.negative {
		dst = append(dst, '-')
	}
	var room [40]byte
	digits := appendUint128(room[:0], w.high, w.low)
	whole := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...)
	case whole > 0:
		dst = append(append(dst, digits[:whole]...), '.')
		return append(dst, digits[whole:]...)
	}
	dst = append(dst, '0', '.')
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

func appendUint128(dst []byte, high, low uint64) []byte {
	const groupDigits, group = 18, 1e18
	var groups [2]uint64
	n := 0
	for ; high != 0; n++ {
		low, groups[n] = bits.Div64(high%group, low, group)
		high /= group
	}
	dst = strconv.AppendUint(dst, low, 10)
	for n--; n >= 0; n-- {
		dst = appendPadded(dst, groups[n], groupDigits)
	}
	return dst
}

// appendPadded writes v in at least width digits.
func appendPadded(dst []byte, v uint64, width int) []byte {
	var room [20]byte
	at := len(room)
	for ; v > 0 || width > 0; width-- {
		at--
		room[at] = '0' + byte(v%10)
		v /= 10
	}
	return append(dst, room[at:]...)
}

// The sign field of a binary numeric.
const (
	numericNegative         = 0x4000
	numericNaN              = 0xC000
	numericInfinity         = 0xD000
	numericNegativeInfinity = 0xF000
)

func appendNumericHeader(dst []byte, groups, weight int, sign uint16, scale int) []byte {
	for _, field := range [...]uint16{uint16(groups), uint16(weight), sign, uint16(scale)} {
		dst = binary.BigEndian.AppendUint16(dst, field)
	}
	return dst
}

// appendBinaryNumeric regroups the text of a number with no exponent into digits of base 10,000.
func appendBinaryNumeric(dst, text []byte) []byte {
	const scaleOfInfinity = 32 // what PostgreSQL happens to send
	switch string(text) {
	case "NaN":
		return appendNumericHeader(dst, 0, 0, numericNaN, 0)
	case "Infinity":
		return appendNumericHeader(dst, 0, 0, numericInfinity, scaleOfInfinity)
	case "-Infinity":
		return appendNumericHeader(dst, 0, 0, numericNegativeInfinity, scaleOfInfinity)
	}
	var sign uint16
	text, negative := bytes.CutPrefix(text, []byte("-"))
	if negative {
		sign = numericNegative
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	group := func(weight int) (value uint16) {
		for power := 4*weight + 3; power >= 4*weight; power-- {
			value *= 10
			if power >= 0 && power < len(whole) {
				value += uint16(whole[len(whole)-1-power] - '0')
			} else if power < 0 && -power <= len(fraction) {
				value += uint16(fraction[-power-1] - '0')
			}
		}
		return value
	}
	first, last := (len(whole)-1)/4, -(len(fraction)+3)/4
	for first >= last && group(first) == 0 {
		first--
	}
	if first < last {
		return appendNumericHeader(dst, 0, 0, 0, len(fraction))
	}
	for group(last) == 0 {
		last++
	}
	dst = appendNumericHeader(dst, first-last+1, first, sign, len(fraction))
	for weight := first; weight >= last; weight-- {
		dst = binary.BigEndian.AppendUint16(dst, group(weight))
	}
	return dst
}
