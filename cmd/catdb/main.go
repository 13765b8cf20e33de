// Catdb stores categorization and recognition data, fits models to them, and
// answers any PostgreSQL client.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"
	"github.com/rs/zerolog/log"
	"github.com/spf13/cobra"

	"catdb/internal/server"
)

const defaultFile = "catdb.duckdb"

// exitInterrupted is what a shell reports for a program that Ctrl-C ended.
const exitInterrupted = 130

// app holds the flags that every command takes, and the terminal.
type app struct {
	path, url string
	console   *console
	// memoryLimit is for a file that the command opens itself. "" is the default.
	memoryLimit string
}

func main() {
	prepareSystem()
	boundGarbage()
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	// The first signal asks the work to stop, and a second ends the process.
	context.AfterFunc(ctx, func() {
		// A closing terminal sends SIGHUP twice, and may take the reader of the log with it.
		signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
		stop()
	})
	a := &app{console: newConsole(os.Stderr)}
	if err := a.root().ExecuteContext(ctx); err != nil {
		a.console.fail(err)
		if ctx.Err() != nil || errors.Is(err, context.Canceled) {
			os.Exit(exitInterrupted)
		}
		os.Exit(1)
	}
}

// stopSignals has SIGHUP, which a closing terminal sends, unless nohup has asked to outlive that.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func (a *app) root() *cobra.Command {
	var level string
	root := &cobra.Command{
		Use:   "catdb",
		Short: "Fit models of categorization and recognition, in SQL",
		Long: `catdb keeps judgments, features and trials in one file, fits models of
categorization and recognition to them, and answers any PostgreSQL client.
Every command works whether or not a server has the file open.`,
		Example: `  catdb demo
  catdb load study1 data/study1/
  catdb sql -c "SELECT * FROM fit('gcm', model => 'gcm', dataset => 'study1')"
  catdb serve`,
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return a.startLog(level) },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.path, "db", cmp.Or(os.Getenv("CATDB_DB"), defaultFile), "the database `FILE`; CATDB_DB sets the default")
	flags.StringVar(&a.url, "url", "", "use the server at this postgres:// `URL` and not a file")
	flags.StringVar(&level, "log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
	root.MarkFlagsMutuallyExclusive("db", "url")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err) })
	root.AddCommand(a.serve(), a.load(), a.embed(), a.sql(), a.demo(), a.report(), a.user(), a.backup(), a.cluster(), version())
	return root
}

// startLog writes for people on a terminal, and JSON lines elsewhere.
func (a *app) startLog(name string) error {
	level, err := zerolog.ParseLevel(name)
	if err != nil {
		return fmt.Errorf("unknown log level %q; choose from debug, info, warn, error", name)
	}
	log.Logger = zerolog.New(os.Stderr).Level(level).With().Timestamp().Logger()
	if a.console.isTerminal {
		log.Logger = log.Output(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly})
	}
	return nil
}

// connected runs work on the database that the flags name.
func (a *app) connected(ctx context.Context, work func(*pgx.Conn) error) error {
	if a.path == "" {
		return errors.New("--db needs a file name")
	}
	if a.isNew() {
		if err := checkFolderOf(a.path); err != nil {
			return err
		}
		a.noteNew()
	}
	return a.connectedTo(ctx, a.path, work)
}

func (a *app) connectedTo(ctx context.Context, path string, work func(*pgx.Conn) error) error {
	conn, err := server.Dial(ctx, server.Target{Path: path, URL: a.url, OnNotice: a.console.notice, MemoryLimit: a.memoryLimit})
	if err != nil {
		return err
	}
	defer a.console.clear()
	return errors.Join(work(conn.Conn), conn.Close(context.WithoutCancel(ctx)))
}

// connectedToExisting is for work that a mistyped --db must not make a new database for.
func (a *app) connectedToExisting(ctx context.Context, work func(*pgx.Conn) error) error {
	if _, err := os.Stat(a.path); a.url == "" && errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("there is no database %s; name it with --db", a.path)
	}
	return a.connected(ctx, work)
}
