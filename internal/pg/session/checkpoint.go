package session

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

// A checkpoint waits for a pause in the commits, so that it seldom delays one.
const (
	pause        = time.Second
	lookInterval = 200 * time.Millisecond
)

// checkpointer keeps the file complete without its log, and notices when it is taken away.
type checkpointer struct {
	cancel context.CancelFunc
	ended  chan struct{}
}

func (db *Database) startCheckpointer() {
	ctx, cancel := context.WithCancel(db.usable)
	db.checkpointer = checkpointer{cancel, make(chan struct{})}
	go func() {
		defer close(db.checkpointer.ended)
		for looks := time.Tick(lookInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-looks:
				// An open transaction can refuse a checkpoint, until a later look.
				if err := db.engine.Maintain(ctx, pause); err != nil {
					db.checkAfter(pgerr.From(err, pgerrcode.InternalError))
				}
			}
		}
	}()
}

func (c checkpointer) stop() {
	c.cancel()
	<-c.ended
}

func isFull(stmt *pg.VacuumStmt) bool {
	return slices.ContainsFunc(stmt.Options, func(node *pg.Node) bool {
		option := node.GetDefElem()
		return option.Defname == "full" && (option.Arg == nil || !slices.Contains([]string{"false", "off", "0"}, constantText(option.Arg)))
	})
}

// vacuumFull rewrites the whole file, whichever tables it names.
func (s *Session) vacuumFull(ctx context.Context, p *portal) (result, error) {
	if err := s.mayWrite("VACUUM FULL"); err != nil {
		return result{}, err
	}
	if s.tx.explicit {
		return result{}, pgerr.New(pgerrcode.ActiveSQLTransaction, "VACUUM cannot run inside a transaction block")
	}
	if s.tx.open {
		return result{}, pgerr.New(pgerrcode.ActiveSQLTransaction, "VACUUM FULL cannot run in the same query as a change").WithHint("Send it by itself.")
	}
	// Planning checks the names of the tables.
	names, err := s.plan(ctx, p.statement.parsed, nil)
	if err != nil {
		return result{}, err
	}
	names.close()
	defer s.catalog.SchemaChanged()
	return result{tag: "VACUUM"}, s.conn.Compact(ctx, schema.Migrate)
}
