package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"catdb/internal/demo"
	"catdb/internal/pg/pgerr"
	"catdb/internal/server"
)

func (a *app) demo() *cobra.Command {
	var config server.Config
	var noServe bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Simulate a study, compare models on it, and serve it",
		Long: `Simulates a categorization study, fits four models to it, prints how they
compare, and serves the database until Ctrl-C.

It adds the dataset ` + demo.Dataset + ` and fits named demo_…, and changes nothing
that is already in the database.`,
		Example: "  catdb demo\n  catdb demo --db /tmp/try.duckdb --no-serve",
		Args:    withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if err := a.connected(ctx, func(conn *pgx.Conn) error { return a.showDemo(ctx, conn) }); err != nil {
				return err
			}
			if noServe || a.url != "" {
				a.suggestSQL()
				return nil
			}
			return a.serveDemo(ctx, config, !cmd.Flags().Changed("listen"))
		},
	}
	addListenFlag(cmd, &config)
	cmd.Flags().BoolVar(&noServe, "no-serve", false, "stop after the tables")
	return cmd
}

func (a *app) showDemo(ctx context.Context, conn *pgx.Conn) error {
	stored, err := demo.Store(ctx, conn)
	if err != nil {
		return err
	}
	fmt.Println(demo.Description)
	if !stored {
		fmt.Printf("The dataset %s is already there, and is used as it is.\n", demo.Dataset)
	}
	fmt.Println("\nFitting:")
	for _, sql := range demo.Fits() {
		fmt.Printf("  %s;\n", sql)
		if _, err := conn.Exec(ctx, sql); err != nil {
			return fmt.Errorf("%w (to start afresh, name a new file with --db)", err)
		}
	}
	fmt.Print("\nThe models, best first:\n\n")
	// compare would advise freeing gamma, which was fixed in making these data.
	if _, err := conn.Exec(ctx, "SET client_min_messages = warning"); err != nil {
		return err
	}
	if err := a.printQuery(ctx, conn, demo.Comparison()); err != nil {
		return err
	}
	fmt.Print(demo.Reading, "\n\nThe GCM's estimates, beside the values that made the data:\n\n")
	return a.printQuery(ctx, conn, demo.Recovery())
}

func (a *app) serveDemo(ctx context.Context, config server.Config, anyPort bool) error {
	running, err := a.start(config)
	if anyPort && errors.Is(err, errAddressInUse) {
		config.Listen = "127.0.0.1:0"
		running, err = a.start(config)
	}
	if pgerr.HasCode(err, pgerrcode.ObjectInUse) {
		fmt.Println("A server already has this database open.")
		a.suggestSQL()
		return nil
	}
	if err != nil {
		return err
	}
	fmt.Printf("Serving until Ctrl-C. In another terminal, go on with:\n\n  psql %s\n\n  %s;\n\n", shellQuoted(running.URL()), demo.Suggestion)
	return running.Wait(ctx)
}

// suggestSQL leaves out the URL, which may hold a password.
func (a *app) suggestSQL() {
	database := "--url URL"
	if a.url == "" {
		database = "--db " + shellQuoted(a.path)
	}
	fmt.Printf("Go on with:\n\n  catdb report %[1]s %s\n  catdb sql %[1]s -c %[3]q\n", database, demo.Dataset, demo.Suggestion)
}
