package tests

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"catdb/internal/pg/session"
)

var (
	kills = flag.Int("kills", 3, "how often TestKills ends the server")
	soak  = flag.Duration("soak", 3*time.Second, "how long TestManyClients runs")
)

// process is catdb serve in a process of its own, which a test may kill or starve.
type process struct {
	cmd *exec.Cmd
	url string
	// wait returns how the process ended. Only then may log be read.
	wait func() error
	log  bytes.Buffer
}

func startProcess(t *testing.T, path string, flags ...string) *process {
	t.Helper()
	p := &process{cmd: exec.Command(catdbBinary(t), append([]string{"serve", "--db", path, "--listen", "127.0.0.1:0"}, flags...)...)}
	p.cmd.Env, p.cmd.Stderr, p.wait = append(os.Environ(), "CATDB_PASSWORD="+testPassword), &p.log, sync.OnceValue(p.cmd.Wait)
	output, err := p.cmd.StdoutPipe()
	if err := errors.Join(err, p.cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.kill)
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("the server did not start: %v\n%s", p.wait(), &p.log)
	}
	p.url = strings.TrimSpace(line)
	return p
}

func (p *process) connect(t *testing.T) *pgx.Conn {
	t.Helper()
	config, err := pgx.ParseConfig(p.url)
	if err != nil {
		t.Fatal(err)
	}
	config.User, config.Password = session.AdminUser, testPassword
	return connectWith(t, config)
}

// kill does nothing to a process that has ended.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.wait()
}

func (p *process) terminate(t *testing.T) {
	t.Helper()
	if err := errors.Join(p.cmd.Process.Signal(syscall.SIGTERM), p.wait()); err != nil {
		t.Fatalf("after SIGTERM: %v\n%s", err, &p.log)
	}
}

// residentMB is 0 for a process that has ended.
func residentMB(pid int) int {
	var virtual, resident int
	pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(pages), &virtual, &resident)
	return resident * os.Getpagesize() >> 20
}

func wantText(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := queryText(t, conn, sql); got != want {
		t.Errorf("%s gave\n%s\nwant\n%s", sql, got, want)
	}
}

func wantCode(t *testing.T, conn *pgx.Conn, sql, code string) {
	t.Helper()
	if _, err := conn.PgConn().Exec(t.Context(), sql).ReadAll(); sqlState(err) != code {
		t.Errorf("%.200s: got %.300v, want SQLSTATE %s", sql, err, code)
	}
}
