package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"catdb/engine"
	"catdb/internal/disk"
	"catdb/internal/pg/pgerr"
	"catdb/internal/server"
)

const (
	resultSchema = "cluster"
	// collectedTable changes in the transaction that stores a job's results, so that none is stored twice.
	collectedTable = resultSchema + ".collected"
)

// part is the result of one unit of work.
type part struct {
	Work   string
	Unit   int64
	Result []byte
}

// Run computes one task, on its own copy of the snapshot, since a database file has one owner at a time.
func (j *Job) Run(ctx context.Context, task int, onNotice func(*pgconn.Notice)) error {
	given := currentAllocation()
	given.enforce()
	onNotice(&pgconn.Notice{Severity: "NOTICE", Message: fmt.Sprintf("task %d of %d; %s", task, j.Tasks, given)})
	scratch, err := os.MkdirTemp("", "catdb-task-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, snapshotFile)
	if err := copyFile(j.path(snapshotFile), path, 0o600); err != nil {
		return err
	}
	conn, err := server.Dial(ctx, server.Target{Path: path, OnNotice: onNotice, MemoryLimit: engine.LimitWithin(int64(given.megabytes) << 20), Ceiling: true})
	if err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, "SELECT work, unit, result FROM cluster_task($1, $2, $3)", j.Statement, task, j.Tasks)
	parts, err := pgx.CollectRows(rows, pgx.RowToStructByPos[part])
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == pgerrcode.OutOfMemory {
		err = pgerr.New(failure.Code, "the task needs more memory than it was given").WithHint("Submit the folder again with a larger --mem.")
	}
	if err := errors.Join(err, conn.Close(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	var result bytes.Buffer
	if err := gob.NewEncoder(&result).Encode(parts); err != nil {
		return err
	}
	return disk.WriteFile(j.resultFile(task), result.Bytes(), disk.Private)
}

// Collect runs the statement with the tasks' results in place of its work, in
// one transaction. It reports false if that was done before.
func (j *Job) Collect(ctx context.Context, conn *pgx.Conn) (added bool, err error) {
	parts, err := j.readParts()
	if err != nil {
		return false, err
	}
	statement := j.Statement
	if j.Into != "" {
		statement = "CREATE TABLE " + j.Into + " AS " + statement
	}
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if added, err = j.claim(ctx, tx); err != nil || !added {
			return err
		}
		if _, err := tx.Exec(ctx, "CREATE TEMP TABLE cluster_parts (work text, unit bigint, result bytea); SET LOCAL catdb.parts = 'pg_temp.cluster_parts'"); err != nil {
			return err
		}
		rows := pgx.CopyFromSlice(len(parts), func(i int) ([]any, error) { return []any{parts[i].Work, parts[i].Unit, parts[i].Result}, nil })
		if _, err := tx.CopyFrom(ctx, pgx.Identifier{"cluster_parts"}, []string{"work", "unit", "result"}, rows); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, statement); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "DROP TABLE pg_temp.cluster_parts")
		return err
	})
	return added, err
}

func (j *Job) claim(ctx context.Context, tx pgx.Tx) (bool, error) {
	_, err := tx.Exec(ctx, "SET LOCAL client_min_messages = warning; CREATE SCHEMA IF NOT EXISTS "+resultSchema+
		"; CREATE TABLE IF NOT EXISTS "+collectedTable+" (job text PRIMARY KEY, folder text, statement text, collected_at timestamptz)")
	if err != nil {
		return false, err
	}
	tag, err := tx.Exec(ctx, "INSERT INTO "+collectedTable+" VALUES ($1, $2, $3, now()) ON CONFLICT DO NOTHING", j.ID, j.Folder, j.Statement)
	return tag.RowsAffected() > 0, err
}

func (j *Job) readParts() (all []part, err error) {
	var missing []int
	for task := 1; task <= j.Tasks; task++ {
		file, err := os.Open(j.resultFile(task))
		if errors.Is(err, os.ErrNotExist) {
			missing = append(missing, task)
			continue
		} else if err != nil {
			return nil, err
		}
		var parts []part
		if err := errors.Join(gob.NewDecoder(file).Decode(&parts), file.Close()); err != nil {
			return nil, fmt.Errorf("%s is damaged; remove it and submit again: %w", file.Name(), err)
		}
		all = append(all, parts...)
	}
	if missing != nil {
		return nil, pgerr.Invalid("there is no result of tasks %s", Ranges(missing)).WithHint("catdb cluster status says why. Nothing was stored.")
	}
	return all, nil
}
