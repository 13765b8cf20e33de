package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"regexp"
	"strconv"

	"github.com/rs/zerolog/log"
)

// A checkpoint rewrites metadata blocks in place, but changes only their unused parts. If such a write is cut short,
// the data in use are intact and only the block's checksum is wrong. So when the log shows an unfinished
// checkpoint, those checksums are corrected.

// mismatch is anchored: DuckDB puts other words before it for a block of rows, which must never be mended.
var mismatch = regexp.MustCompile(`^Corrupt database file: computed checksum (\d+) does not match stored checksum (\d+) in block at location (\d+)`)

// attachTorn is ATTACH for a file whose checkpoint was cut short.
func (f *dataFile) attachTorn(c *Conn) error {
	former := map[int64]uint64{}
	for {
		refused := c.Script(context.Background(), attachSQL(f.stem, Catalog))
		if refused == nil {
			return f.mendMetadata(c, len(former))
		}
		// DuckDB has closed the file, which dropped the lock.
		if err := lock(f.file); err != nil {
			return err
		}
		found := mismatch.FindStringSubmatch(refused.Error())
		if found == nil {
			return f.unmend(former, refused)
		}
		sum, _ := strconv.ParseUint(found[1], 10, 64)
		at, _ := strconv.ParseInt(found[3], 10, 64)
		if _, again := former[at]; again || at < int64(len(f.header)) {
			return f.unmend(former, refused)
		}
		former[at], _ = strconv.ParseUint(found[2], 10, 64)
		if err := f.writeChecksum(at, sum); err != nil {
			return err
		}
	}
}

// unmend restores the checksums of a file that would not open even so, since its damage is real.
func (f *dataFile) unmend(former map[int64]uint64, cause error) error {
	for at, sum := range former {
		cause = errors.Join(cause, f.writeChecksum(at, sum))
	}
	return cause
}

// mendMetadata checks the blocks that DuckDB reads only when they are needed.
func (f *dataFile) mendMetadata(c *Conn, mended int) error {
	sql := "SELECT block_id, block_size FROM pragma_metadata_info(" + Literal(Catalog) + "), pragma_database_size() WHERE database_name = " + Literal(Catalog)
	err := c.EachRow(context.Background(), sql, func(row Row) error {
		block := make([]byte, row.Int(1))
		at := int64(len(f.header)) + row.Int(0)*row.Int(1)
		if _, err := f.file.ReadAt(block, at); err != nil {
			return err
		}
		if sum := checksum(block[8:]); sum != binary.LittleEndian.Uint64(block) {
			mended++
			return f.writeChecksum(at, sum)
		}
		return nil
	})
	if err == nil && mended > 0 {
		log.Warn().Str("file", f.path).Int("blocks", mended).
			Msg("a checkpoint was cut short, and the checksums that it spoilt were mended; if the disk itself is failing, restore a backup")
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
	for ; len(words) > 0; words = words[8:] {
		sum ^= binary.LittleEndian.Uint64(words) * 0xbf58476d1ce4e5b9
	}
	return sum
}
