package main

import (
	"github.com/spf13/cobra"

	"catdb/internal/pg/pgerr"
)

func usageError(cmd *cobra.Command, err error) error {
	return pgerr.Invalid("%v", err).WithHint("Usage: %s. See %s --help.", cmd.UseLine(), cmd.CommandPath())
}

// withUsage makes a check of the arguments say how the command is called.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}

// completeWith offers the values of a flag to the shell.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
