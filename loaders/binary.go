package loaders

import (
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgtype"
)

// COPY's binary format is written here, as pgx boxes every element of an array.
const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
)

func appendRow(rows []byte, cells ...[]byte) []byte {
	rows = binary.BigEndian.AppendUint16(rows, uint16(len(cells)))
	for _, cell := range cells {
		rows = append(binary.BigEndian.AppendUint32(rows, uint32(len(cell))), cell...)
	}
	return rows
}

func binaryReal(value float32) []byte {
	return binary.BigEndian.AppendUint32(nil, math.Float32bits(value))
}

func binaryReals(values []float32) []byte {
	array := make([]byte, 0, 20+8*len(values))
	// One axis, no NULLs, the element type, the length and the first index.
	for _, word := range []uint32{1, 0, pgtype.Float4OID, uint32(len(values)), 1} {
		array = binary.BigEndian.AppendUint32(array, word)
	}
	for _, value := range values {
		array = binary.BigEndian.AppendUint64(array, 4<<32|uint64(math.Float32bits(value)))
	}
	return array
}
