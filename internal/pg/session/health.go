package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// Usable ends, with the reason as its cause, once DuckDB refuses all further work.
// It does so after a fault of its own or a checkpoint that failed, to protect the file.
func (db *Database) Usable() context.Context { return db.usable }

// checkAfter finds out whether an error was DuckDB's last. Its text cannot say, since it may quote a user's.
func (db *Database) checkAfter(failure *pgerr.Error) {
	if err := db.engine.Fault(); err != nil {
		db.fail(fmt.Errorf("the database has stopped: %w", err))
	}
	if !slices.Contains([]string{pgerrcode.InternalError, pgerrcode.DiskFull, pgerrcode.IOError}, failure.Code) {
		return
	}
	conn, err := db.engine.Connect()
	if err == nil {
		err = conn.Script(context.Background(), touchFile)
		conn.Close()
	}
	if err != nil && !pgerr.HasCode(err, pgerrcode.OutOfMemory) {
		db.fail(fmt.Errorf("the database has stopped, and will have every commit when it is opened again: %w", failure))
	}
}
