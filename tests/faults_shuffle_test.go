package tests

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"catdb/internal/pg/pgerr"
	"catdb/internal/server"
)

// history is a tree of states. A step adds a number of its own to the ledger, so the ledger spells out the way to its state.
type history struct {
	parent       []int // of each step, whether or not it was acknowledged
	acknowledged int
}

// isLarge marks the steps that DuckDB writes to the file, with only a pointer in the log.
func isLarge(step int) bool { return step%4 == 0 }

// write commits until the server dies.
func (h *history) write(t *testing.T, conn *pgx.Conn, random *rand.Rand) error {
	for {
		step := len(h.parent)
		h.parent = append(h.parent, h.acknowledged)
		sql := fmt.Sprintf("INSERT INTO ledger VALUES (%d)", step)
		if isLarge(step) {
			sql += fmt.Sprintf("; DROP TABLE loaded; CREATE TABLE loaded AS SELECT %d AS step, i FROM generate_series(1, 130000) AS i", step)
		}
		_, err := conn.Exec(t.Context(), sql)
		if err == nil {
			h.acknowledged = step
			if upkeep := map[int]string{0: "CHECKPOINT", 1: "CHECKPOINT", 2: "VACUUM FULL"}[random.IntN(24)]; upkeep != "" {
				_, err = conn.Exec(t.Context(), upkeep)
			}
		}
		if _, sent := errors.AsType[*pgconn.PgError](err); sent {
			return err
		} else if err != nil {
			return nil
		}
	}
}

// open returns the step whose state a file is in, or the advice with which it is refused.
func (h *history) open(t *testing.T, path string) (step int, advice string) {
	t.Helper()
	running, err := server.Start(server.Config{Path: path, Listen: "127.0.0.1:0", Password: testPassword, Log: zerolog.Nop()})
	if refusal, ok := errors.AsType[*pgerr.Error](err); ok && refusal.Hint != "" {
		return 0, refusal.Hint
	}
	succeed(t, err)
	defer func() { succeed(t, running.Close()) }()
	conn := (&testServer{running, path}).connect(t)
	step, _ = strconv.Atoi(queryText(t, conn, "SELECT max(step) FROM ledger"))
	var steps []string
	loaded := 0
	for at := step; at > 0; at = h.parent[at] {
		if steps = append(steps, strconv.Itoa(at)); isLarge(at) {
			loaded = max(loaded, at)
		}
	}
	wantText(t, conn, "SELECT step FROM ledger ORDER BY step DESC", strings.Join(steps, "\n"))
	wantText(t, conn, "SELECT step, sum(i) FROM loaded GROUP BY step", fmt.Sprint(loaded, "|8450065000"))
	return step, ""
}

// snapshot copies a file, if it is there, as it is at one moment.
func (p *process) snapshot(t *testing.T, from, to string) {
	t.Helper()
	var status syscall.WaitStatus
	succeed(t, p.cmd.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	if content, missing := os.ReadFile(from); missing == nil {
		succeed(t, os.WriteFile(to, content, 0o600))
	}
	succeed(t, err, p.cmd.Process.Signal(syscall.SIGCONT))
}

func TestTheFileIsCopiedRenamedAndRestored(t *testing.T) {
	random := rand.New(rand.NewPCG(1, uint64(*kills)))
	wait := func() { time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond) }
	folder, names := t.TempDir(), 0
	newName := func() string { names++; return filepath.Join(folder, fmt.Sprint(names, ".duckdb")) }
	path, h := newName(), &history{parent: []int{0}}
	s := startServerOn(t, path)
	mustExec(t, s.connect(t), "CREATE TABLE ledger (step int); CREATE TABLE loaded AS SELECT 0 AS step, i FROM generate_series(1, 130000) AS i")
	succeed(t, s.Close())
	var copies []string
	refusals := 0
	for round := range 2 * *kills {
		p := startProcess(t, path)
		conn, steps := p.connect(t), rand.New(rand.NewPCG(random.Uint64(), 0))
		var writer errgroup.Group
		writer.Go(func() error { return h.write(t, conn, steps) })
		// A sync tool takes the file and its log at different moments.
		alone, pair := newName(), filepath.Join(t.TempDir(), "pair.duckdb")
		for _, i := range random.Perm(3) {
			wait()
			p.snapshot(t, []string{path, path, path + ".wal"}[i], []string{alone, pair, pair + ".wal"}[i])
		}
		copies = append(copies, alone)
		wait()
		p.kill()
		succeed(t, writer.Wait())
		if _, advice := h.open(t, pair); advice != "" {
			refusals++
		}

		// mend follows the advice of a refusal, where there may be one.
		var mend func() error
		whole, old := true, path
		switch round % 6 {
		case 1, 2: // renamed, with or without its log
			path = newName()
			succeed(t, os.Rename(old, path))
			if mend = func() error { return os.Rename(old+".wal", path+".wal") }; round%6 == 1 {
				_, mend = mend(), nil
			}
		case 3, 4, 5: // restored from the latest copy or any, by cp or mv
			from := alone
			if round%6 == 5 {
				from = copies[random.IntN(len(copies))]
			}
			if round%6 == 4 {
				succeed(t, os.Remove(path))
			}
			overwrite(t, from, path)
			whole, mend = false, func() error { return os.Remove(path + ".wal") }
		}
		step, advice := h.open(t, path)
		if advice != "" && mend != nil {
			refusals++
			succeed(t, mend())
			step, advice = h.open(t, path)
		}
		if advice != "" || whole && step != h.acknowledged && step != len(h.parent)-1 {
			t.Fatalf("round %d: step %d was acknowledged, and the file has %d. %s", round, h.acknowledged, step, advice)
		}
		h.acknowledged = step
	}
	t.Logf("%d kills during %d commits, and %d refusals", 2**kills, len(h.parent), refusals)
}

func TestHalfAFileIsNamedAsDamaged(t *testing.T) {
	s := unpackFormat(t, 1)
	succeed(t, os.Truncate(s.db, 20000))
	s.fails("Restore a backup", "sql", "-c", "SELECT 1")
}
