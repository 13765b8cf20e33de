package engine

import (
	"context"
	"errors"
	"fmt"
)

// CopyTo writes one snapshot of the database to a new file, while others go on writing.
func (db *DB) CopyTo(ctx context.Context, path string) error {
	conn, err := db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	alias := fmt.Sprintf("catdb_copy_%d", db.lastSlot.Add(1))
	if err := conn.Script(ctx, fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb)", Literal(path), alias)); err != nil {
		return err
	}
	err = conn.Script(ctx, fmt.Sprintf("COPY FROM DATABASE %s TO %s", Catalog, alias), "CHECKPOINT "+alias)
	return errors.Join(err, conn.Script(context.WithoutCancel(ctx), "DETACH "+alias))
}
