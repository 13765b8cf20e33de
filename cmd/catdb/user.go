package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"catdb/engine"
	"catdb/internal/pg/session"
	"catdb/internal/phrase"
)

var roles = []string{"admin", "analyst", "reader"}

const listUsers = `SELECT u.rolname::text AS "user", r.rolname::text AS role
	FROM pg_roles u JOIN pg_auth_members m ON m.member = u.oid JOIN pg_roles r ON r.oid = m.roleid
	WHERE u.rolcanlogin ORDER BY 1`

func (a *app) user() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "user",
		Short: "Add, list and remove users, and change passwords",
		Long: `A user has one role:

  admin    everything, including users and backups
  analyst  loads, fits and changes data
  reader   reads, predicts, evaluates and compares, but changes nothing

A password is asked for on a terminal, and is otherwise the first line of
standard input. Only its SCRAM verifier is sent and stored.`,
		Example: "  catdb user add metabase --role reader\n  catdb user list",
		Args:    withUsage(cobra.NoArgs),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.userAdd(), a.userList(), a.userPasswd(), a.userRemove())
	return cmd
}

func (a *app) userAdd() *cobra.Command {
	var role string
	cmd := &cobra.Command{
		Use:     "add NAME",
		Short:   "Add a user",
		Example: "  catdb user add student --role analyst\n  catdb user add metabase < password.txt",
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(roles, role) {
				return phrase.Unknown("role", role, roles)
			}
			verifier, err := askVerifier(cmd.Context())
			if err != nil {
				return err
			}
			sql := fmt.Sprintf("CREATE USER %s PASSWORD %s IN ROLE %s", engine.Ident(args[0]), engine.Literal(verifier), engine.Ident(role))
			return a.connected(cmd.Context(), execAndSay(cmd.Context(), sql, "added "+args[0]+" as "+role))
		},
	}
	cmd.Flags().StringVar(&role, "role", "reader", "the user's `ROLE`: "+strings.Join(roles, ", "))
	completeWith(cmd, "role", roles...)
	return cmd
}

func (a *app) userList() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the users and their roles",
		Example: "  catdb user list",
		Args:    withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.connectedToExisting(cmd.Context(), func(conn *pgx.Conn) error { return a.printQuery(cmd.Context(), conn, listUsers) })
		},
	}
}

func (a *app) userPasswd() *cobra.Command {
	return &cobra.Command{
		Use:     "passwd NAME",
		Short:   "Change a user's password",
		Example: "  catdb user passwd student",
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			verifier, err := askVerifier(cmd.Context())
			if err != nil {
				return err
			}
			sql := fmt.Sprintf("ALTER USER %s PASSWORD %s", engine.Ident(args[0]), engine.Literal(verifier))
			return a.connectedToExisting(cmd.Context(), execAndSay(cmd.Context(), sql, "changed the password of "+args[0]))
		},
	}
}

func (a *app) userRemove() *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove a user, and keep their tables and fits",
		Example: "  catdb user remove student",
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.connectedToExisting(cmd.Context(), execAndSay(cmd.Context(), "DROP USER "+engine.Ident(args[0]), "removed "+args[0]))
		},
	}
}

func execAndSay(ctx context.Context, sql, done string) func(*pgx.Conn) error {
	return func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql)
		if err == nil {
			fmt.Println(done)
		}
		return err
	}
}

func askVerifier(ctx context.Context) (string, error) {
	password, err := askPassword(ctx)
	if err != nil {
		return "", err
	}
	if password == "" {
		return "", errors.New("the password is empty; type it at the prompt, or send it on standard input")
	}
	return session.Verifier(password)
}

func askPassword(ctx context.Context) (string, error) {
	stdin := int(os.Stdin.Fd())
	if !term.IsTerminal(stdin) {
		line, err := bufio.NewReader(os.Stdin).ReadString('\n')
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimRight(line, "\r\n"), err
	}
	// In raw mode Ctrl-C ends the prompt, and the terminal gets its echo back.
	state, err := term.MakeRaw(stdin)
	if err != nil {
		return "", err
	}
	defer term.Restore(stdin, state) //nolint:errcheck // nothing is left to do if it fails
	prompt := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	var typed [2]string
	for i, question := range []string{"Password: ", "Again: "} {
		if typed[i], err = prompt.ReadPassword(question); err != nil {
			return "", context.Canceled
		}
	}
	if typed[0] != typed[1] {
		return "", errors.New("the two passwords differ")
	}
	return typed[0], ctx.Err()
}
