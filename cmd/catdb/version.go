package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"catdb/engine"
	"catdb/schema"
)

func version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of catdb and DuckDB",
		Example: "  catdb version",
		Args:    withUsage(cobra.NoArgs),
		Run: func(*cobra.Command, []string) {
			fmt.Printf("catdb %s (DuckDB %s, %s, %s/%s)\n", schema.Release, engine.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
