package engine

import (
	"context"
	"errors"

	"github.com/jackc/pgerrcode"
	"github.com/rs/zerolog/log"

	"catdb/internal/pg/pgerr"
)

// A checkpoint rewrites metadata blocks in place, but changes only their unused parts. If such a write is cut short,
// the data in use are intact and only the block's checksum is wrong. So when the log shows an unfinished
// checkpoint, those checksums are corrected. No checkpoint begins while one is wrong, or damage would pass for a tear.

// checkForCheckpoint fails if a checkpoint would harm the file, or hide harm to it.
func (f *dataFile) checkForCheckpoint() error {
	if err := f.checkInPlace(); err != nil || f.torn || !exists(f.stem+logSuffix) {
		return err
	}
	spoilt, err := f.spoiltMetadata()
	if err != nil || spoilt == nil {
		return err
	}
	log.Warn().Str("file", f.path).Msg("the file is damaged, so the latest commits stay in its log; copy out what can be read, and restore a backup")
	return f.damagedAt(spoilt[0].at)
}

func (f *dataFile) damagedAt(offset int64) error {
	return pgerr.New(pgerrcode.DataCorrupted, "%s is damaged in the block at byte %d", f.path, offset).WithHint(damageHint)
}

// attachTorn is ATTACH for a file whose checkpoint was cut short.
func (f *dataFile) attachTorn(c *Conn) error {
	spoilt, err := f.spoiltMetadata()
	if err != nil {
		return err
	}
	for _, block := range spoilt {
		if err := f.writeChecksum(block.at, block.computed); err != nil {
			return err
		}
	}
	if err := c.Script(context.Background(), attachSQL(f.stem, Catalog)); err != nil {
		return f.unmend(spoilt, err)
	}
	if spoilt != nil {
		log.Warn().Str("file", f.path).Int("blocks", len(spoilt)).
			Msg("a checkpoint was cut short, and the checksums that it spoilt were mended; if the disk itself is failing, restore a backup")
	}
	return nil
}

// unmend restores the checksums of a file that would not open even so, since its damage may be real.
func (f *dataFile) unmend(spoilt []spoiltBlock, cause error) error {
	// DuckDB has closed the file, which dropped the lock, so another process may have written to it.
	if spoilt == nil || lock(f.file) != nil || f.checkInPlace() != nil {
		return cause
	}
	for _, block := range spoilt {
		if err := f.writeChecksum(block.at, block.stored); err != nil {
			return errors.Join(cause, err)
		}
	}
	return cause
}
