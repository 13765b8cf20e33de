package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"catdb/internal/phrase"
)

func (a *app) sql() *cobra.Command {
	var commands, files []string
	var format string
	formatNames := slices.Sorted(maps.Keys(formats))
	cmd := &cobra.Command{
		Use:   "sql [-c SQL | -f FILE]",
		Short: "Run SQL and print the results",
		Long: `Runs statements from -c, from -f or from standard input, one after another,
and stops at the first that fails. Ctrl-C cancels the one that is running.

In CSV, text that a spreadsheet would run as a formula gets a ' in front.
COPY … TO STDOUT writes cells exactly.`,
		Example: `  catdb sql -c "SELECT * FROM fit('gcm', model => 'gcm', dataset => 'study1')"
  catdb sql -c "SELECT * FROM models.parameters" --format csv > parameters.csv
  catdb sql -f analysis.sql`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if formats[format] == nil {
				return phrase.Unknown("format", format, formatNames)
			}
			statements, err := readStatements(cmd, commands, files)
			if err != nil {
				return err
			}
			return a.connected(cmd.Context(), func(conn *pgx.Conn) error {
				return a.runAll(cmd.Context(), conn.PgConn(), statements, format)
			})
		},
	}
	cmd.Flags().StringArrayVarP(&commands, "command", "c", nil, "run this `SQL`")
	cmd.Flags().StringArrayVarP(&files, "file", "f", nil, "run the statements in this `FILE`")
	cmd.Flags().StringVar(&format, "format", tableFormat, "print as `FORMAT`: "+strings.Join(formatNames, ", "))
	cmd.MarkFlagsMutuallyExclusive("command", "file")
	completeWith(cmd, "format", formatNames...)
	return cmd
}

func readStatements(cmd *cobra.Command, commands, files []string) (statements []statement, err error) {
	if len(commands)+len(files) == 0 {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return nil, usageError(cmd, errors.New("give SQL with -c or -f; for a prompt, run catdb serve and use psql"))
		}
		files = []string{"-"}
	}
	for _, command := range commands {
		statements = append(statements, splitScript("", command)...)
	}
	for _, file := range files {
		script, err := readScript(file)
		if err != nil {
			return nil, err
		}
		statements = append(statements, splitScript(file, script)...)
	}
	return statements, nil
}

func readScript(file string) (script string, err error) {
	in := os.Stdin
	if file != "-" {
		if in, err = os.Open(file); err != nil {
			return "", err
		}
		defer in.Close()
	}
	text, err := io.ReadAll(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	if slices.Contains(text, 0) {
		return "", fmt.Errorf("%s is not a text file", file)
	}
	return string(text), err
}

func (a *app) runAll(ctx context.Context, conn *pgconn.PgConn, statements []statement, format string) error {
	for _, s := range statements {
		if err := a.run(ctx, conn, s, format); err != nil {
			return s.locate(err)
		}
	}
	if conn.TxStatus() != 'I' {
		return errors.New("the SQL ended without COMMIT, so its open transaction was rolled back")
	}
	return nil
}

func (a *app) run(ctx context.Context, conn *pgconn.PgConn, s statement, format string) (err error) {
	out := bufio.NewWriterSize(os.Stdout, 1<<16)
	var tag pgconn.CommandTag
	switch {
	case s.copiesOut:
		_, err = conn.CopyTo(ctx, out, s.text)
	case s.copiesIn && s.file == "-":
		err = errors.New("COPY cannot read standard input, which holds the SQL; give the SQL with -c or -f")
	case s.copiesIn:
		tag, err = conn.CopyFrom(ctx, os.Stdin, s.text)
	default:
		tag, err = a.query(ctx, conn, s.text, formats[format](out))
	}
	a.console.clear()
	if err == nil && format == tableFormat && tag.String() != "" {
		fmt.Fprintln(out, tag)
	}
	return errors.Join(err, out.Flush())
}

// query prints a statement's rows, or returns its tag if it has no columns.
func (a *app) query(ctx context.Context, conn *pgconn.PgConn, sql string, out printer) (pgconn.CommandTag, error) {
	result := conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	more := result.NextRow()
	columns := slices.Clone(result.FieldDescriptions())
	if !more {
		if tag, err := result.Close(); err != nil || len(columns) == 0 {
			return tag, err
		}
	}
	a.console.clear()
	out.start(columns)
	for ; more; more = result.NextRow() {
		out.row(result.Values())
	}
	_, err := result.Close()
	if err == nil {
		out.end()
	}
	return pgconn.CommandTag{}, err
}

// printQuery prints one statement's rows as a table.
func (a *app) printQuery(ctx context.Context, conn *pgx.Conn, sql string) error {
	return a.run(ctx, conn.PgConn(), statement{text: sql}, tableFormat)
}
