package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"regexp"
	"strconv"
)

// A checkpoint rewrites metadata blocks in place, but changes only their unused parts. If such a write is cut short,
// the data in use are intact and only the block's checksum is wrong. So when the log shows an unfinished
// checkpoint, it is safe to correct those checksums.

var mismatch = regexp.MustCompile(`^Corrupt database file: computed checksum (\d+) does not match stored checksum \d+ in block at location (\d+)`)

// attachTorn is ATTACH for a file whose checkpoint was cut short.
func (f *dataFile) attachTorn(c *Conn) error {
	mended := map[int64]bool{}
	for {
		err := c.Script(context.Background(), attachSQL(f.stem, Catalog))
		if err == nil {
			return f.mendMetadata(c)
		}
		found := mismatch.FindStringSubmatch(err.Error())
		if found == nil {
			return err
		}
		sum, _ := strconv.ParseUint(found[1], 10, 64)
		at, _ := strconv.ParseInt(found[2], 10, 64)
		if mended[at] || at < int64(len(f.header)) {
			return err
		}
		mended[at] = true
		// DuckDB has closed the file, which dropped the lock.
		if err := lock(f.file); err != nil {
			return err
		}
		if err := f.writeChecksum(at, sum); err != nil {
			return err
		}
	}
}

// mendMetadata checks the blocks that DuckDB reads only when they are needed.
func (f *dataFile) mendMetadata(c *Conn) error {
	sql := "SELECT block_id, block_size FROM pragma_metadata_info(" + Literal(Catalog) + "), pragma_database_size() WHERE database_name = " + Literal(Catalog)
	return c.EachRow(context.Background(), sql, func(row Row) error {
		block := make([]byte, row.Int(1))
		at := int64(len(f.header)) + row.Int(0)*row.Int(1)
		if _, err := f.file.ReadAt(block, at); err != nil {
			return err
		}
		if sum := checksum(block[8:]); sum != binary.LittleEndian.Uint64(block) {
			return f.writeChecksum(at, sum)
		}
		return nil
	})
}

func (f *dataFile) writeChecksum(at int64, sum uint64) error {
	_, err := f.file.WriteAt(binary.LittleEndian.AppendUint64(nil, sum), at)
	return errors.Join(err, f.file.Sync())
}

// checksum is DuckDB's, for whole words.
func checksum(words []byte) uint64 {
	sum := uint64(5381)
	for ; len(words) > 0; words = words[8:] {
		sum ^= binary.LittleEndian.Uint64(words) * 0xbf58476d1ce4e5b9
	}
	return sum
}
