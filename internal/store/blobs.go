package store

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"catdb/engine"
	"catdb/schema"
)

// pieceSize keeps a scan of 2,048 pieces small, and each piece inside DuckDB's string blocks.
const pieceSize = 2000

// manyPieces is the number from which a blob's memory is worth reclaiming at once.
const manyPieces = 8000

// blobs is the table of encoded data. It is never changed in a client's open
// transaction, so what this process knows of it is true whatever snapshot a client has.
// A blob stays while a committed fit names it or an unfinished one pins it.
type blobs struct {
	db *engine.DB

	mu    sync.Mutex
	known map[string]*blob
}

type blob struct {
	pins    int        // guarded by blobs.mu
	writing sync.Mutex // guards stored while there are pins
	stored  bool
}

func (b *blobs) connected(use func(*engine.Conn) error) error {
	conn, err := b.db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

// change runs a transaction. Closing the connection rolls back one that failed.
func (b *blobs) change(ctx context.Context, write func(*engine.Conn) error) error {
	return b.connected(func(conn *engine.Conn) error {
		if err := conn.Script(ctx, "BEGIN"); err != nil {
			return err
		}
		if err := write(conn); err != nil {
			return err
		}
		return conn.Commit(context.WithoutCancel(ctx), "COMMIT")
	})
}

// open learns what is stored.
func (b *blobs) open(ctx context.Context, db *engine.DB) error {
	b.db, b.known = db, map[string]*blob{}
	return b.connected(func(conn *engine.Conn) error {
		return conn.EachRow(ctx, "SELECT key FROM "+schema.BlobsTable+" WHERE piece = 0", func(row engine.Row) error {
			b.known[row.Text(0)] = &blob{stored: true}
			return nil
		})
	})
}

func (b *blobs) pin(key string) *blob {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.known[key] == nil {
		b.known[key] = &blob{}
	}
	b.known[key].pins++
	return b.known[key]
}

func (b *blobs) unpin(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.known[key].pins--
}

// pending is a pinned blob and its bytes.
type pending struct {
	*blob
	key   string
	parts [][]byte
}

// put stores, in a transaction of its own, those blobs that are not stored yet.
func (b *blobs) put(ctx context.Context, all []pending) error {
	return withUnstored(all, func(pieces *engine.Frame) error {
		if pieces.Len() == 0 {
			return nil
		}
		if pieces.Len() > manyPieces {
			defer engine.ReturnFreed() // the transaction's copy, as the model needs the memory
		}
		return b.change(ctx, func(conn *engine.Conn) error { return insert(ctx, conn, schema.BlobsTable, pieces) })
	})
}

// withUnstored lets commit store the rows of those blobs that are not stored yet. Callers
// list features before designs, which orders the locks.
func withUnstored(all []pending, commit func(pieces *engine.Frame) error) error {
	type piece struct {
		key   string
		index int32
		bytes []byte
	}
	var pieces []piece
	var unstored []*blob
	for _, p := range all {
		if p.writing.Lock(); p.stored {
			p.writing.Unlock()
			continue
		}
		defer p.writing.Unlock()
		unstored = append(unstored, p.blob)
		first := len(pieces)
		for _, part := range p.parts {
			for bytes := range slices.Chunk(part, pieceSize) {
				pieces = append(pieces, piece{p.key, int32(len(pieces) - first), bytes})
			}
		}
	}
	err := commit(engine.NewFrame(len(pieces),
		engine.Texts("key", func(i int) string { return pieces[i].key }),
		engine.Fixed("piece", engine.Integer, func(i int) int32 { return pieces[i].index }),
		engine.Blobs("bytes", func(i int) []byte { return pieces[i].bytes })))
	for _, blob := range unstored {
		blob.stored = err == nil
	}
	return err
}

// get returns nil for a blob that is not there whole.
func (b *blobs) get(ctx context.Context, keys []string) ([][]byte, error) {
	found, pieces := make([][]byte, len(keys)), make([][][]byte, len(keys))
	listed := engine.Literal(keys[0]) + ", " + engine.Literal(keys[1])
	sql := fmt.Sprintf("SELECT list_position([%[1]s], key) - 1, piece, bytes FROM %[2]s WHERE key IN (%[1]s)", listed, schema.BlobsTable)
	err := b.connected(func(conn *engine.Conn) error {
		return conn.EachRow(ctx, sql, func(row engine.Row) error {
			*entry(&pieces[row.Int(0)], int(row.Int(1))) = slices.Clone(row.Bytes(2))
			return nil
		})
	})
	for i, key := range keys {
		if whole := slices.Concat(pieces[i]...); hash(whole) == key {
			found[i] = whole
		}
	}
	return found, err
}

// entry lengthens a list as needed, for rows that come in any order.
func entry[T any](list *[]T, i int) *T {
	*list = append(*list, make([]T, max(0, i+1-len(*list)))...)
	return &(*list)[i]
}

// sweep removes the blobs that nothing names or pins.
func (b *blobs) sweep(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	named := map[string]bool{}
	err := b.connected(func(conn *engine.Conn) error {
		return conn.EachRow(ctx, "SELECT features_key, design_key FROM "+schema.FitsTable, func(row engine.Row) error {
			named[row.Text(0)], named[row.Text(1)] = true, true
			return nil
		})
	})
	if err != nil {
		return err
	}
	var unused []string
	for key, blob := range b.known {
		if blob.pins == 0 && !named[key] {
			unused = append(unused, key)
			delete(b.known, key)
		}
	}
	if unused == nil {
		return nil // even an empty commit would change the file's time
	}
	var pieces int64
	err = b.change(ctx, func(conn *engine.Conn) (err error) {
		pieces, err = conn.Exec(ctx, "DELETE FROM "+schema.BlobsTable+" WHERE list_contains($1, key)", engine.TextsValue(unused))
		return err
	})
	if err == nil && pieces > manyPieces {
		// Deleted rows stay in memory until a checkpoint, and for good if new ones have joined them by then.
		// If this one is refused, the next pause brings another.
		_ = b.connected(func(conn *engine.Conn) error { return conn.Checkpoint(ctx) })
	}
	return err
}
