// Package variable holds what MATLAB and R save, in one form for both, and
// finds the tables in it. Packages matlab and rdata read the files.
package variable

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"time"

	"catdb/internal/pg/pgerr"
)

// Kind is the type of a vector's elements.
type Kind int

// The kinds, by the slice of a [Vector] that holds them.
const (
	Double Kind = iota // Floats
	Single             // Floats that came from float32
	Int                // Ints
	Bool               // Ints, 0 or 1
	Date               // Ints, days since 1970
	Time               // Ints, microseconds since 1970 in UTC
	Text               // Texts, valid UTF-8
)

// Vector is a run of elements of one kind.
type Vector struct {
	Kind   Kind
	Floats []float64
	Ints   []int64
	Texts  []string
	// Missing is nil, or marks the missing elements. Among Floats, those are NaN instead.
	Missing []bool
}

// Len returns the number of elements.
func (v *Vector) Len() int { return len(v.Floats) + len(v.Ints) + len(v.Texts) }

// IsFloat reports whether the elements are in Floats.
func (v *Vector) IsFloat() bool { return v.Kind == Double || v.Kind == Single }

// IsMissing reports whether an element is NA or NaN.
func (v *Vector) IsMissing(i int) bool {
	if v.IsFloat() {
		return math.IsNaN(v.Floats[i])
	}
	return v.Missing != nil && v.Missing[i]
}

// Float returns an element of any kind but Text. A missing one is NaN.
func (v *Vector) Float(i int) float64 {
	switch {
	case v.IsMissing(i):
		return math.NaN()
	case v.IsFloat():
		return v.Floats[i]
	}
	return float64(v.Ints[i])
}

// Text returns any element as text. A missing one is empty.
func (v *Vector) Text(i int) string {
	if v.IsMissing(i) {
		return ""
	}
	switch v.Kind {
	case Double:
		return strconv.FormatFloat(v.Floats[i], 'f', -1, 64)
	case Single:
		return strconv.FormatFloat(v.Floats[i], 'f', -1, 32)
	case Bool:
		return strconv.FormatBool(v.Ints[i] != 0)
	case Date:
		return time.Unix(v.Ints[i]*24*60*60, 0).UTC().Format(time.DateOnly)
	case Time:
		return time.UnixMicro(v.Ints[i]).UTC().Format(time.RFC3339Nano)
	case Text:
		return v.Texts[i]
	}
	return strconv.FormatInt(v.Ints[i], 10)
}

// Strings returns every element as text.
func (v *Vector) Strings() []string {
	texts := make([]string, v.Len())
	for i := range texts {
		texts[i] = v.Text(i)
	}
	return texts
}

// add appends an element of another vector, as v's own kind.
func (v *Vector) add(from *Vector, i int) {
	switch missing := from.IsMissing(i); {
	case v.IsFloat() && missing:
		v.Floats = append(v.Floats, math.NaN())
	case v.IsFloat():
		v.Floats = append(v.Floats, from.Float(i))
	case v.Kind == Text:
		v.Texts, v.Missing = append(v.Texts, from.Text(i)), append(v.Missing, missing)
	case missing:
		v.Ints, v.Missing = append(v.Ints, 0), append(v.Missing, true)
	default:
		v.Ints, v.Missing = append(v.Ints, from.Ints[i]), append(v.Missing, false)
	}
}

func (v *Vector) slice(from, to int) Vector {
	return Vector{v.Kind, part(v.Floats, from, to), part(v.Ints, from, to), part(v.Texts, from, to), part(v.Missing, from, to)}
}

func part[T any](values []T, from, to int) []T {
	if len(values) == 0 {
		return nil
	}
	return values[from:to]
}

// Form says how a value is put together.
type Form int

const (
	// Array has a Shape, and a Vector whose first index varies fastest.
	Array Form = iota
	// List has a Shape and Items: a cell array, a struct array, or R's list without names.
	List
	// Record has Items with Names: a struct, or R's named list.
	Record
	// Frame is a Record whose items are columns of Shape[0] rows.
	Frame
	// Unreadable is data that Err says how to save in another way.
	Unreadable
	// Code is a function or the like, which nobody means to load.
	Code
)

// Value is a variable, or a part of one.
type Value struct {
	Form  Form
	Shape []int
	Vector
	Items []*Value
	Names []string
	// RowNames and ColumnNames are nil, or as long as the first and second axis.
	RowNames, ColumnNames []string
	// Note completes a sentence that starts with the value's name.
	Note string
	// Err does so too.
	Err *pgerr.Error
}

// NewArray returns an array with one axis.
func NewArray(elements Vector) *Value { return &Value{Shape: []int{elements.Len()}, Vector: elements} }

// Refuse returns an unreadable value, as in Refuse("holds complex numbers", "Save its real part.").
func Refuse(cause, cure string) *Value {
	return &Value{Form: Unreadable, Err: pgerr.Invalid("%s", cause).WithHint("%s", cure)}
}

// Elements returns the size of a shape, or -1 if that is negative or absurd.
func Elements(shape []int) int {
	size := 1.0
	for _, length := range shape {
		if size *= float64(length); length < 0 || size > 1<<48 {
			return -1
		}
	}
	return int(size)
}

// MaxBytes limits the memory for a file's variables, which are all read at once.
const MaxBytes = 4 << 30

// ValueBytes is roughly the memory of a [Value] without its elements.
const ValueBytes = 320

// Errors that both formats share.
var (
	ErrDamaged  = pgerr.Invalid("the file is cut off or damaged")
	ErrTooLarge = pgerr.Invalid("the file's variables need more memory than the limit of %d GB", MaxBytes>>30).
			WithHint("Save only the one to load, or save it as Parquet, which has no limit.")
)

// Budget is the bytes of memory that a file may still take. Compression, sparse
// matrices and sequences let a small file stand for any amount.
type Budget int

// Spend takes the memory for count elements, before they are allocated.
func (b *Budget) Spend(count, size int) error {
	if count < 0 {
		return ErrDamaged
	}
	if count > int(*b)/size {
		return ErrTooLarge
	}
	*b -= Budget(count * size)
	return nil
}

// ReadFull reads a length that a file claims, with memory that follows what it really holds.
func ReadFull(in io.Reader, length int) ([]byte, error) {
	if length <= 1<<16 {
		data := make([]byte, length)
		_, err := io.ReadFull(in, data)
		return data, Damaged(err)
	}
	var data bytes.Buffer
	_, err := io.CopyN(&data, in, int64(length))
	return data.Bytes(), Damaged(err)
}

// Damaged words an error from reading or unpacking a file.
func Damaged(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrDamaged
	}
	return pgerr.Invalid("%v: %v", ErrDamaged, err)
}
