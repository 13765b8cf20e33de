package session

import (
	"context"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/pgerr"
)

// DuckDB would checkpoint inside the commit that takes the log past its threshold, which can take
// longer than a large fit. So that threshold is raised, and a pause in the commits is used first.
const (
	longestLog       = "64MB"
	logForCheckpoint = 16 << 20
	pause            = time.Second
)

// checkpointer checkpoints while nobody is waiting for it.
type checkpointer struct {
	paused *time.Timer
	cancel context.CancelFunc
	ended  chan struct{}
}

func (db *Database) startCheckpointer() {
	ctx, cancel := context.WithCancel(context.Background())
	c := checkpointer{time.NewTimer(pause), cancel, make(chan struct{})}
	db.checkpointer = c
	go func() {
		defer close(c.ended)
		for {
			select {
			case <-ctx.Done():
				return
			case <-c.paused.C:
				// An open transaction can refuse it, and the next commit tries again.
				if err := db.checkpointIfDue(); err != nil {
					db.checkAfter(pgerr.From(err, pgerrcode.InternalError))
				}
			}
		}
	}()
}

func (db *Database) checkpointIfDue() error {
	if db.engine.LogSize() < logForCheckpoint {
		return nil
	}
	conn, err := db.engine.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return checkpoint(context.Background(), conn)
}

// checkpoint is never forced, which would stall every session behind an idle reader.
func checkpoint(ctx context.Context, conn *engine.Conn) error {
	return conn.Commit(ctx, "CHECKPOINT "+engine.Catalog)
}

func (c checkpointer) noteCommit() { c.paused.Reset(pause) }

func (c checkpointer) stop() {
	c.cancel()
	<-c.ended
}
