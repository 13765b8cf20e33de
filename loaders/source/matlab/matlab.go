// Package matlab reads the MAT-files of MATLAB's versions 5 to 7, which Octave
// and SciPy also write. MathWorks describes them in "MAT-File Format".
package matlab

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"

	"catdb/internal/pg/pgerr"
	"catdb/loaders/source/variable"
)

// The types of data element.
const (
	miInt8       = 1
	miUint8      = 2
	miInt16      = 3
	miUint16     = 4
	miInt32      = 5
	miUint32     = 6
	miSingle     = 7
	miDouble     = 9
	miInt64      = 12
	miUint64     = 13
	miMatrix     = 14
	miCompressed = 15
	miUTF8       = 16
	miUTF16      = 17
	miUTF32      = 18
)

const (
	headerBytes = 128
	tagBytes    = 8
	maxDepth    = 100
	resave      = "In MATLAB or Octave, load it and then save('new.mat', '-v7')."
)

// decoder keeps its first error, after which it returns empty elements.
type decoder struct {
	order binary.ByteOrder
	variable.Guard
}

// Read reads all of a file's variables, within a budget such as [variable.MaxBytes].
func Read(file io.Reader, budget variable.Budget) (*variable.File, error) {
	in := bufio.NewReader(file)
	order, err := readHeader(in)
	if err != nil {
		return nil, err
	}
	d := &decoder{order: order, Guard: variable.Guard{Budget: budget}}
	var names []string
	var values []*variable.Value
	for {
		if _, err := in.Peek(1); err == io.EOF {
			return variable.NewFile(names, values, d.Budget), nil
		}
		data, err := d.readVariable(in, true)
		if err != nil {
			return nil, err
		}
		name, value := d.matrix(data, 0)
		if d.Err != nil {
			return nil, d.Err
		}
		d.Budget += variable.Budget(len(data))
		// The variable with no name holds the insides of objects.
		if name != "" {
			names, values = append(names, name), append(values, value)
		}
	}
}

func readHeader(in io.Reader) (binary.ByteOrder, error) {
	header := make([]byte, headerBytes)
	if _, err := io.ReadFull(in, header); err != nil && bytes.HasPrefix(header, []byte("MATLAB")) {
		return nil, variable.Damaged(err)
	}
	switch version := string(header[headerBytes-4:]); {
	case version == "\x00\x01IM":
		return binary.LittleEndian, nil
	case version == "\x01\x00MI":
		return binary.BigEndian, nil
	case version == "\x00\x02IM", version == "\x02\x00MI":
		return nil, pgerr.Invalid("this is a MAT-file of version 7.3, which is HDF5, and catdb reads versions 5 to 7").WithHint(resave)
	case bytes.HasPrefix(header, []byte("# Created by Octave")):
		return nil, pgerr.Invalid("this is Octave's own text format, not a MAT-file").WithHint(resave)
	}
	return nil, pgerr.Invalid("this is not a MAT-file of version 5 to 7").
		WithHint("If it was saved with -ascii, rename it to end in .txt. If with -v4, save it again with -v7.")
}

// readVariable returns the contents of the next matrix element.
func (d *decoder) readVariable(in io.Reader, mayBeCompressed bool) ([]byte, error) {
	tag, err := variable.ReadFull(in, tagBytes)
	if err != nil {
		return nil, err
	}
	switch kind, length := d.order.Uint32(tag), int(d.order.Uint32(tag[4:])); {
	case kind == miMatrix:
		if err := d.Budget.Spend(length, 1); err != nil {
			return nil, err
		}
		return variable.ReadFull(in, length)
	case kind == miCompressed && mayBeCompressed:
		return d.inflate(io.LimitReader(in, int64(length)))
	}
	return nil, variable.ErrDamaged
}

func (d *decoder) inflate(packed io.Reader) ([]byte, error) {
	in, err := zlib.NewReader(packed)
	if err != nil {
		return nil, variable.Damaged(err)
	}
	data, err := d.readVariable(in, false)
	if err != nil {
		return nil, err
	}
	// The checksum comes after any padding.
	if _, err := io.CopyN(io.Discard, in, tagBytes); err == nil {
		return nil, variable.ErrDamaged
	} else if !errors.Is(err, io.EOF) {
		return nil, variable.Damaged(err)
	}
	_, err = io.Copy(io.Discard, packed)
	return data, err
}

type element struct {
	kind uint32
	data []byte
}

// next takes an element off the front of rest.
func (d *decoder) next(rest *[]byte) element {
	data := *rest
	if !d.Require(len(data) >= tagBytes) {
		return element{}
	}
	kind, start, length := d.order.Uint32(data), tagBytes, int(d.order.Uint32(data[4:]))
	end := start + (length+7)&^7
	if kind>>16 != 0 { // up to four bytes fit inside the tag
		kind, start, length, end = kind&0xffff, 4, int(kind>>16), tagBytes
	}
	end = min(end, len(data))
	if !d.Require(start+length <= end) {
		return element{}
	}
	*rest = data[end:]
	return element{kind, data[start : start+length]}
}
