package copyio

import (
	"bytes"
	"encoding/binary"
)

// The binary format is a signature, flags, an extension with its length, tuples, and a trailer.
const (
	binarySignature = "PGCOPY\n\xff\r\n\x00"
	binaryHeader    = binarySignature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer   = "\xff\xff"
)

// cutTuple is the bufio.SplitFunc of the binary format. The header is its first record.
func (rs *records) cutTuple(data []byte, atEOF bool) (int, []byte, error) {
	measure := tupleSize
	if !rs.sawHeader {
		measure = headerSize
	}
	size, err := measure(data)
	switch {
	case rs.ended && len(data) > 0:
		return len(data), data, nil
	case err != nil:
		return 0, nil, err
	case size <= len(data):
		return size, data[:size], nil
	case atEOF && (len(data) > 0 || !rs.sawHeader):
		return 0, nil, malformed("unexpected EOF in COPY data")
	}
	return 0, nil, nil
}

// headerSize returns more than len(data) when data holds only a part of the header.
func headerSize(data []byte) (int, error) {
	if len(data) < len(binaryHeader) {
		return len(binaryHeader), nil
	}
	rest, signed := bytes.CutPrefix(data, []byte(binarySignature))
	if !signed {
		return 0, malformed("COPY file signature not recognized")
	}
	if binary.BigEndian.Uint16(rest) != 0 {
		return 0, malformed("unrecognized critical flags in COPY file header")
	}
	return len(binaryHeader) + int(binary.BigEndian.Uint32(rest[4:])), nil
}

// tupleSize returns more than len(data) when data holds only a part of the tuple.
func tupleSize(data []byte) (int, error) {
	size := 2
	if len(data) < size || string(data[:size]) == binaryTrailer {
		return size, nil
	}
	for range binary.BigEndian.Uint16(data) {
		if size += 4; size > len(data) {
			break
		}
		length := int32(binary.BigEndian.Uint32(data[size-4:]))
		if length < -1 {
			return 0, malformed("invalid field size")
		}
		size += max(int(length), 0)
	}
	return size, nil
}

// splitTuple fills fields, and reports whether the record is a row of data.
func (rs *records) splitTuple(record []byte) bool {
	switch {
	case !rs.sawHeader:
		rs.sawHeader, rs.line = true, 0
		return false
	case string(record) == binaryTrailer:
		rs.ended = true
		return false
	}
	for rest := record[2:]; len(rest) > 0; {
		length := int32(binary.BigEndian.Uint32(rest))
		rest = rest[4:]
		var field []byte
		if length >= 0 {
			field, rest = rest[:length], rest[length:]
		}
		rs.fields = append(rs.fields, field)
	}
	return true
}
