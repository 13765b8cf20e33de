package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

const (
	// everyone is the weight in a semaphore that keeps all others waiting.
	everyone = math.MaxInt64
	// longestLog is the size at which a commit checkpoints without waiting for a pause.
	longestLog = 64 << 20
	// noCheckpoints keeps DuckDB from checkpoints of its own, during which commits would go to a second log.
	noCheckpoints = "SET checkpoint_threshold = '1000TB'"
)

// Commit runs COMMIT, and fails if the file is no longer where the next start
// would look. No change that a client hears of may reach the file by another route.
func (c *Conn) Commit(ctx context.Context, sql string) error {
	f := c.db.file
	if f == nil {
		return c.Script(ctx, sql)
	}
	c.setStreamAside(ctx)
	if err := c.db.commits.Acquire(ctx, 1); err != nil {
		return err
	}
	err := f.locked(f.beforeCommit)
	if err != nil {
		err = errors.Join(err, c.Script(ctx, "ROLLBACK"))
	} else {
		err = cmp.Or(c.Script(ctx, sql), f.locked(f.afterCommit))
	}
	lostLog := f.lostLog()
	c.db.commits.Release(1)
	now := time.Now()
	c.db.lastCommit.Store(&now)
	switch {
	case err == nil && lostLog:
		if err := c.Checkpoint(ctx); err != nil {
			return pgerr.New(pgerrcode.IOError, "the log %s was removed while it was open, so the commit is not safe until a checkpoint: %v", f.stem+logSuffix, err)
		}
	case err == nil && c.db.logSize() >= longestLog:
		// The commit stands whether or not this works, and DB.Maintain meets a lasting failure again.
		_ = c.Checkpoint(ctx)
	}
	return err
}

// Checkpoint moves the log into the file, while commits wait. It is never
// forced, which would stall every session behind an idle one.
func (c *Conn) Checkpoint(ctx context.Context) error {
	f := c.db.file
	if f == nil {
		return nil
	}
	c.setStreamAside(ctx)
	if err := c.enter(ctx); err != nil {
		return err
	}
	defer c.leave()
	if err := c.db.commits.Acquire(ctx, everyone); err != nil {
		return err
	}
	defer c.db.commits.Release(everyone)
	if err := f.locked(f.checkForCheckpoint); err != nil {
		return err
	}
	// DuckDB does not survive a checkpoint that is interrupted or short of memory.
	checkpoints.Add(1)
	defer checkpoints.Add(-1)
	if c.db.watch != nil {
		c.db.watch.sample()
	}
	err := c.Script(context.WithoutCancel(ctx), "CHECKPOINT "+Catalog)
	return errors.Join(err, f.locked(func() error {
		f.torn = err != nil && !pgerr.HasCode(err, pgerrcode.ObjectInUse) // which refuses it before it begins
		return f.afterCheckpoint()
	}))
}

// Maintain checks that the file is in place, and checkpoints if commits have paused for so long.
func (db *DB) Maintain(ctx context.Context, pause time.Duration) error {
	f := db.file
	if f == nil || !db.commits.TryAcquire(1) {
		return nil
	}
	err := f.locked(f.checkInPlace)
	due := f.lostLog() || db.logSize() > 0 && time.Since(*db.lastCommit.Load()) >= pause
	db.commits.Release(1)
	// During a checkpoint nothing would hold back the query that has taken the memory.
	if err != nil || !due || largestAllocation.Load() == smallAllocation {
		return err
	}
	conn, err := db.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Checkpoint(ctx)
}

// Fault returns the reason, once the file takes no more commits.
func (db *DB) Fault() error {
	if db.file == nil {
		return nil
	}
	return db.file.locked(func() error { return nil })
}

func (db *DB) logSize() int64 {
	info, err := os.Stat(db.file.stem + logSuffix)
	if err != nil {
		return 0
	}
	return info.Size()
}
