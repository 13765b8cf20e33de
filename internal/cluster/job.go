// Package cluster runs one statement's groups or samples as a Slurm job array.
//
// A job is a folder on the shared file system, and that folder is all its state:
//
//	job.json          the statement, the number of tasks and what Slurm is asked for
//	snapshot.duckdb   the database as it was
//	catdb, task.sh    what each task runs
//	results/N         what task N computed
//	logs/N.log        its messages, and in N.slurm those of Slurm
//
// A task is done exactly when its result file exists. Slurm is only asked why the others are not.
package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/internal/disk"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

const (
	manifestFile   = "job.json"
	snapshotFile   = "snapshot.duckdb"
	programFile    = "catdb"
	scriptFile     = "task.sh"
	logFolder      = "logs"
	slurmLogEnding = ".slurm"
)

// script holds no text of the user's. The folder reaches it as an argument.
const script = `#!/bin/sh
exec "$1/` + programFile + `" cluster task -- "$1" "$SLURM_ARRAY_TASK_ID" >>"$1/` + logFolder + `/$SLURM_ARRAY_TASK_ID.log" 2>&1
`

// Job is a statement that is shared out among tasks, numbered from 1.
type Job struct {
	Folder    string `json:"-"`
	ID        string // its name in Slurm and in the database
	Statement string
	// Into is the table, as SQL, that takes the rows of a SELECT.
	Into      string
	Units     int
	Tasks     int
	Resources Resources
}

// Request is what a new job is to do.
type Request struct {
	Statement string
	Into      string // schema.table or table; by default cluster.FOLDER
	Tasks     int    // at most
	Resources Resources
	// Snapshot writes a copy of the database.
	Snapshot func(path string) error
}

// Create checks the statement and fills a new folder, or leaves nothing behind.
func Create(ctx context.Context, conn *pgx.Conn, folder string, request Request) (job *Job, err error) {
	job = &Job{ID: "catdb-" + strings.ToLower(rand.Text()[:12]), Resources: request.Resources}
	if job.Folder, err = filepath.Abs(folder); err != nil {
		return nil, err
	}
	if err := job.plan(ctx, conn, request); err != nil {
		return nil, err
	}
	if err := os.Mkdir(job.Folder, 0o700); errors.Is(err, os.ErrExist) {
		return nil, pgerr.Invalid("%s already exists", folder).WithHint("Name a new folder. To run a job's missing tasks again, submit its folder with no statement.")
	} else if err != nil {
		return nil, err
	}
	err = errors.Join(
		os.Mkdir(job.path("results"), 0o700), os.Mkdir(job.path(logFolder), 0o700),
		os.WriteFile(job.path(scriptFile), []byte(script), 0o700),
		copyProgram(job.path(programFile)), request.Snapshot(job.path(snapshotFile)), job.save())
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(job.Folder))
	}
	return job, nil
}

func (j *Job) plan(ctx context.Context, conn *pgx.Conn, request Request) error {
	statements, err := dialect.Parse(request.Statement)
	switch {
	case err != nil:
		return err
	case len(statements) != 1:
		return fmt.Errorf("a job runs one statement, and there are %d", len(statements))
	case request.Tasks < 1:
		return errors.New("a job needs at least one task")
	}
	j.Statement = statements[0].Text
	if query := statements[0].Tree.GetSelectStmt(); query != nil && query.IntoClause == nil {
		if err := j.chooseTable(ctx, conn, request.Into); err != nil {
			return err
		}
	} else if request.Into != "" {
		return errors.New("--into applies only to a SELECT")
	}
	err = conn.QueryRow(ctx, "SELECT units FROM cluster_task($1)", j.Statement).Scan(&j.Units)
	j.Tasks = min(request.Tasks, j.Units)
	return err
}

func (j *Job) chooseTable(ctx context.Context, conn *pgx.Conn, into string) error {
	name := pgx.Identifier{resultSchema, filepath.Base(j.Folder)}
	if into != "" {
		name = strings.SplitN(into, ".", 2)
	}
	j.Into = name.Sanitize()
	var taken bool
	if err := conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", j.Into).Scan(&taken); err != nil || !taken {
		return err
	}
	return pgerr.Invalid("the table %s already exists", j.Into).WithHint("Name another with --into.")
}

// copyProgram lets every node run the version that made the job.
func copyProgram(to string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return copyFile(self, to, 0o700)
}

func copyFile(from, to string, mode os.FileMode) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

func (j *Job) save() error {
	text, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return disk.WriteFile(j.path(manifestFile), text, disk.Private)
}

// Open reads a job's folder.
func Open(folder string) (job *Job, err error) {
	job = &Job{}
	if job.Folder, err = filepath.Abs(folder); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(job.path(manifestFile))
	if err == nil {
		err = json.Unmarshal(text, job)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not the folder of a job: %w", folder, err)
	}
	return job, nil
}

func (j *Job) path(parts ...string) string {
	return filepath.Join(append([]string{j.Folder}, parts...)...)
}

func (j *Job) resultFile(task int) string { return j.path("results", strconv.Itoa(task)) }

// Logs returns the folder of the tasks' messages.
func (j *Job) Logs() string { return j.path(logFolder) }
