package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"catdb/engine"
	"catdb/internal/disk"
)

func (a *app) backup() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a consistent copy of the database",
		Long: `Copies the database as it is at one moment, also while it is served and in use.
The copy is a database file, with the users and the fits, and with nothing that
was deleted. To restore it, name it with --db.
It needs an admin, and never overwrites a file.`,
		Example: "  catdb backup lab-monday.duckdb\n  catdb serve --db lab-monday.duckdb",
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(checkFolderOf(args[0]), checkUnused(args[0])); err != nil {
				return err
			}
			err := a.connectedToExisting(cmd.Context(), func(conn *pgx.Conn) error { return writeBackup(cmd.Context(), conn, args[0]) })
			if err == nil {
				fmt.Println("wrote", args[0])
			}
			return err
		},
	}
}

// checkUnused also refuses a leftover log, beside which the copy would not open.
func checkUnused(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists; choose another name, or remove it", path)
	}
	return engine.CheckNoLog(path)
}

// writeBackup gives the file its name only once it is whole and on disk.
func writeBackup(ctx context.Context, conn *pgx.Conn, path string) error {
	copied, err := disk.Create(path, disk.Private)
	if err != nil {
		return err
	}
	defer copied.Discard()
	if _, err := conn.PgConn().CopyTo(ctx, copied, "COPY catdb TO STDOUT (FORMAT duckdb)"); err != nil {
		return err
	}
	if err := checkUnused(path); err != nil {
		return err
	}
	if err := copied.Commit(); err != nil {
		return err
	}
	return disk.SyncFolder(filepath.Dir(path))
}
