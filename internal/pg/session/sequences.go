package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/dialect"
)

// sequence is the state of one. DuckDB's transactions do not cover it.
type sequence struct {
	name             string // as nextval takes it
	oid, start, next int64
	hasNext          bool
}

// sequences lists them by their [dialect.SequenceKey].
func (s *Session) sequences(ctx context.Context) (map[string]sequence, error) {
	all := map[string]sequence{}
	err := s.conn.EachRow(ctx, `SELECT database_name, schema_name, sequence_name, sequence_oid, start_value,
		CAST(regexp_extract(sql, ' START (-?\d+) (NO )?CYCLE;$', 1) AS BIGINT) AS next, next BETWEEN min_value AND max_value
		FROM duckdb_sequences()`, func(row engine.Row) error {
		name := engine.Ident(row.Text(0), row.Text(1), row.Text(2))
		all[dialect.SequenceKey(name)] = sequence{name, row.Int(3), row.Int(4), row.Int(5), row.Bool(6)}
		return nil
	})
	return all, err
}

func (s *Session) setNext(ctx context.Context, seq sequence, next int64) error {
	return s.conn.Script(ctx, fmt.Sprintf("SELECT setval(%s, %d, false)", engine.Literal(seq.name), next))
}

// restoreNewSequences gives those that the journal has just made again the values that they had reached.
func (s *Session) restoreNewSequences(ctx context.Context, before map[string]sequence) error {
	now, err := s.sequences(ctx)
	for key, seq := range now {
		if old, existed := before[key]; existed && old.oid != seq.oid && old.hasNext && err == nil {
			err = s.setNext(ctx, seq, old.next)
			s.tx.unlogged = slices.DeleteFunc(s.tx.unlogged, func(other string) bool { return other == key })
		}
	}
	return err
}

// restartSequences is the RESTART IDENTITY of TRUNCATE. It returns the next values that they had.
func (s *Session) restartSequences(ctx context.Context, keys []string) (map[string]int64, error) {
	all, err := s.sequences(ctx)
	before := map[string]int64{}
	for _, key := range keys {
		if seq, exists := all[key]; exists && err == nil {
			if err = s.setNext(ctx, seq, seq.start); seq.hasNext {
				before[key] = seq.next
			}
		}
	}
	return before, err
}

// undoRestarts follows a rollback, so that the rows which are back keep their numbers to themselves.
func (s *Session) undoRestarts(undone []*step) error {
	before := map[string]int64{}
	for _, st := range slices.Backward(undone) {
		for key, next := range st.restarted {
			before[key] = next
		}
	}
	if len(before) == 0 {
		return nil
	}
	ctx := context.Background()
	if err := s.conn.Script(ctx, "BEGIN"); err != nil {
		return err
	}
	all, err := s.sequences(ctx)
	for key, next := range before {
		if seq, exists := all[key]; exists && err == nil {
			err = s.setNext(ctx, seq, next)
		}
	}
	// The file has the earlier values still, since no commit has used the later.
	return errors.Join(err, s.conn.Script(ctx, "ROLLBACK"))
}

// logSequences takes one value from each sequence that only a rolled-back DuckDB transaction has advanced.
// DuckDB logs a sequence with the commit that used it, and after a crash would give out those values again.
func (s *Session) logSequences(ctx context.Context) error {
	if len(s.tx.unlogged) == 0 {
		return nil
	}
	all, err := s.sequences(ctx)
	for _, key := range s.tx.unlogged {
		if seq := all[key]; seq.hasNext && !strings.HasPrefix(key, "temp.") && err == nil {
			err = s.conn.Script(ctx, "SELECT nextval("+engine.Literal(seq.name)+")")
		}
	}
	return err
}
