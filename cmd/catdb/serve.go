package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/rs/zerolog/log"
	"github.com/spf13/cobra"

	"catdb/internal/server"
)

func (a *app) serve() *cobra.Command {
	var config server.Config
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Answer PostgreSQL clients",
		Long: `Serves the database until Ctrl-C, and prints the URL to connect with.

The URL names a password file that only you can read, so psql, R and Python
connect with nothing to type. CATDB_PASSWORD, if set, is the password of the
admin "catdb". "catdb user add" makes other users.`,
		Example: `  catdb serve
  catdb serve --db lab.duckdb --listen 0.0.0.0:5433 --tls-cert lab.crt --tls-key lab.key`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			running, err := a.start(config)
			if err != nil {
				return err
			}
			fmt.Println(running.URL())
			if a.console.isTerminal {
				fmt.Fprintf(os.Stderr, "Connect with: psql %s\nCtrl-C stops the server.\n", shellQuoted(running.URL()))
			}
			return running.Wait(cmd.Context())
		},
	}
	addListenFlag(cmd, &config)
	cmd.Flags().StringVar(&config.MemoryLimit, "memory-limit", "", "the `SIZE` of the memory for queries and fits, such as 8GB (default 40% of the machine's)")
	cmd.Flags().StringVar(&config.CertFile, "tls-cert", "", "the certificate `FILE`; beyond loopback one is made if none is given")
	cmd.Flags().StringVar(&config.KeyFile, "tls-key", "", "the `FILE` of the certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func addListenFlag(cmd *cobra.Command, config *server.Config) {
	cmd.Flags().StringVar(&config.Listen, "listen", server.DefaultListen, "the `HOST:PORT` to listen on; port 0 takes a free one")
}

func (a *app) start(config server.Config) (*server.Server, error) {
	if a.url != "" || a.path == "" {
		return nil, errors.New("a server needs a file: name it with --db")
	}
	config.Path, config.Password, config.Log = a.path, os.Getenv("CATDB_PASSWORD"), log.Logger
	return server.Start(config)
}
