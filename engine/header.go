package engine

import (
	"encoding/binary"
	"os"
)

const headerBytes = 4096

// header is the start of a DuckDB file: a part that never changes, and two that checkpoints write in turn.
type header [3 * headerBytes]byte

// fileID is what DuckDB writes into a log to name its file. Copies of a file share it.
type fileID [16]byte

func readHeader(file *os.File) (h header, err error) {
	_, err = file.ReadAt(h[:], 0)
	return h, err
}

func (h *header) word(at int) uint64 { return binary.LittleEndian.Uint64(h[at:]) }

func (h *header) isDuckDB() bool { return string(h[8:12]) == "DUCK" }

func (h *header) id() fileID { return fileID(h[124:]) }

// checkpoints counts those that the file has had.
func (h *header) checkpoints() uint64 { return max(h.word(headerBytes+8), h.word(2*headerBytes+8)) }

// latest is a word of the part that the last checkpoint wrote.
func (h *header) latest(at int) uint64 {
	if h.word(headerBytes+8) == h.checkpoints() {
		return h.word(headerBytes + at)
	}
	return h.word(2*headerBytes + at)
}

// freeList points to DuckDB's record of how the blocks are used.
func (h *header) freeList() uint64 { return h.latest(24) }

// blockSize is kept to DuckDB's range, as the header may be damaged.
func (h *header) blockSize() int64 { return int64(min(max(h.latest(40), 16<<10), 256<<10) &^ 4095) }

func (h *header) blockAt(id uint64) int64 { return int64(len(h)) + int64(id)*h.blockSize() }

// stamp is the file's own record of its latest log. DuckDB's id and count of
// checkpoints cannot tell a file from a copy that is older or has gone its own way.
type stamp struct {
	log   uint64 // one more than the checkpoints before that log; 0 if catdb never stamped the file
	first uint64 // the digest of the log's first commit; 0 until that is on disk
	holds uint64 // the file has the blocks that the log names, up to this offset in it
}

// The stamp lies in padding. DuckDB's checksum is an exclusive or over the words, so a word written twice leaves it valid.
const stampOffset = headerBytes - 3*16

func (h *header) stamp() stamp {
	return stamp{h.word(stampOffset), h.word(stampOffset + 16), h.word(stampOffset + 32)}
}

func (h *header) writeStamp(file *os.File, s stamp) error {
	var words []byte
	for _, word := range []uint64{s.log, s.log, s.first, s.first, s.holds, s.holds} {
		words = binary.LittleEndian.AppendUint64(words, word)
	}
	if _, err := file.WriteAt(words, stampOffset); err != nil {
		return err
	}
	copy(h[stampOffset:], words)
	return nil
}
