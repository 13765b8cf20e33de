package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// client is a connection to catdb or PostgreSQL.
type client struct {
	b    *bench
	url  string
	conn *pgx.Conn
}

func (b *bench) connect(url string) *client {
	conn := must(pgx.Connect(b.ctx, url))
	b.atEnd(func() { conn.Close(b.ctx) })
	return &client{b, url, conn}
}

// exec sends a simple query, as psql does, and reads all its rows.
func (c *client) exec(sql string) {
	if err := c.conn.PgConn().Exec(c.b.ctx, sql).Close(); err != nil {
		check(fmt.Errorf("%s: %w", sql, err))
	}
}

// number returns the one value of a simple query.
func (c *client) number(sql string) (x float64) {
	if err := c.conn.QueryRow(c.b.ctx, sql, pgx.QueryExecModeSimpleProtocol).Scan(&x); err != nil {
		check(fmt.Errorf("%s: %w", sql, err))
	}
	return x
}

// served is a catdb server on a new file, with a connection to it.
type served struct {
	*client
	file string
	pid  int
}

// serve starts catdb for the rest of the suite.
func (b *bench) serve() *served { return b.serveFile(filepath.Join(b.scratch(), "catdb.duckdb")) }

func (b *bench) serveFile(file string) *served {
	cmd := exec.Command(b.binary, "serve", "--db", file, "--listen", "127.0.0.1:0")
	printed := must(cmd.StdoutPipe())
	check(cmd.Start())
	b.atEnd(func() { _ = errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()) })
	url := regexp.MustCompile(`postgres(ql)?://[^\s"']+`)
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if found := url.FindString(lines.Text()); found != "" {
			go func() { _, _ = io.Copy(io.Discard, printed) }()
			return &served{b.connect(found), file, cmd.Process.Pid}
		}
	}
	panic(failure{errors.New("catdb serve printed no URL")})
}

// catdb runs a command on the served file.
func (s *served) catdb(args ...string) []byte {
	return s.b.command(s.b.binary, append(args, "--db", s.file)...)
}

// peakMemory returns the most that the server has had resident, in MB. It needs Linux.
func (s *served) peakMemory() float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid)))
	kilobytes := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]
	return must(strconv.ParseFloat(string(kilobytes), 64)) * 1024 / 1e6
}
