package engine

import (
	"encoding/binary"
	"errors"
	"io"
)

// A block starts with its checksum. One of metadata then has 64 pieces, each of which starts with a pointer to the next.
// A pointer has the piece's number in its top byte, and the block's below.
const (
	wordBytes     = 8
	piecesOfBlock = 64
	noPiece       = ^uint64(0)
)

// spoiltBlock has a wrong checksum.
type spoiltBlock struct {
	at               int64
	stored, computed uint64
}

// spoiltMetadata checks the metadata blocks of the last whole checkpoint.
func (f *dataFile) spoiltMetadata() (spoilt []spoiltBlock, err error) {
	ids, err := f.metadataBlocks()
	if err != nil {
		return nil, err
	}
	content := make([]byte, f.header.blockSize())
	for _, id := range ids {
		at := f.header.blockAt(id)
		if err := f.readAt(content, at); err != nil {
			return nil, err
		}
		if block := (spoiltBlock{at, binary.LittleEndian.Uint64(content), checksum(content[wordBytes:])}); block.stored != block.computed {
			spoilt = append(spoilt, block)
		}
	}
	return spoilt, nil
}

// metadataBlocks reads the file itself, since DuckDB lists them only once it has opened it and replayed the log.
func (f *dataFile) metadataBlocks() (ids []uint64, err error) {
	rest, err := f.readChain(f.header.freeList())
	if err != nil || rest == nil {
		return nil, err
	}
	// Three counted lists: of free blocks, of shared ones with their users, and of metadata blocks with their free pieces.
	var list []byte
	for _, entryBytes := range []uint64{wordBytes, wordBytes + 4, 2 * wordBytes} {
		if len(rest) < wordBytes || binary.LittleEndian.Uint64(rest) > uint64(len(rest)-wordBytes)/entryBytes {
			return nil, f.damagedAt(f.header.blockAt(f.header.freeList() << 8 >> 8))
		}
		end := wordBytes + binary.LittleEndian.Uint64(rest)*entryBytes
		list, rest = rest[wordBytes:end], rest[end:]
	}
	for ; len(list) > 0; list = list[2*wordBytes:] {
		ids = append(ids, binary.LittleEndian.Uint64(list))
	}
	return ids, nil
}

// readChain joins the pieces that follow from a pointer.
func (f *dataFile) readChain(pointer uint64) (joined []byte, err error) {
	piece := make([]byte, (f.header.blockSize()-wordBytes)/piecesOfBlock/wordBytes*wordBytes)
	for seen := map[uint64]bool{}; pointer != noPiece && !seen[pointer]; pointer = binary.LittleEndian.Uint64(piece) {
		seen[pointer] = true
		if err := f.readAt(piece, f.header.blockAt(pointer<<8>>8)+wordBytes+int64(pointer>>56)*int64(len(piece))); err != nil {
			return nil, err
		}
		joined = append(joined, piece[wordBytes:]...)
	}
	return joined, nil
}

func (f *dataFile) readAt(content []byte, at int64) error {
	_, err := f.file.ReadAt(content, at)
	if errors.Is(err, io.EOF) {
		return f.damagedAt(at)
	}
	return err
}

func (f *dataFile) writeChecksum(at int64, sum uint64) error {
	_, err := f.file.WriteAt(binary.LittleEndian.AppendUint64(nil, sum), at)
	return errors.Join(err, f.file.Sync())
}

// checksum is DuckDB's, for whole words.
func checksum(words []byte) uint64 {
	sum := uint64(5381)
	for ; len(words) > 0; words = words[wordBytes:] {
		sum ^= binary.LittleEndian.Uint64(words) * 0xbf58476d1ce4e5b9
	}
	return sum
}
