package tests

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"catdb/engine"
)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// overwrite does what cp does: the file keeps its inode.
func overwrite(t *testing.T, from, to string) {
	t.Helper()
	succeed(t, os.WriteFile(to, fileBytes(t, from), 0o600))
}

func awaitNoLog(t *testing.T, path string) {
	t.Helper()
	for deadline := time.Now().Add(capTime); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(path + ".wal"); err != nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("the log is still there")
		}
	}
}

// crashAfter commits through the engine, and leaves the files as a kill would.
func crashAfter(t *testing.T, path string, statements ...string) {
	t.Helper()
	db, err := engine.Open(engine.Config{Path: path})
	succeed(t, err)
	conn, err := db.Connect()
	succeed(t, err)
	for _, sql := range statements {
		if sql == "CHECKPOINT" {
			succeed(t, conn.Checkpoint(t.Context()))
			continue
		}
		succeed(t, conn.Script(t.Context(), "BEGIN", sql), conn.Commit(t.Context(), "COMMIT"))
	}
	conn.Close()
	succeed(t, db.Abandon())
}

func TestAnIdleFileIsComplete(t *testing.T) {
	s := startServer(t)
	conn, reader := s.connect(t), s.connect(t)
	mustExec(t, conn, "CREATE TABLE t AS SELECT i FROM generate_series(1, 1000000) AS i")
	// A checkpoint that is refused is tried again, and an unread cursor stalls nobody.
	mustExec(t, reader, "BEGIN; DECLARE c CURSOR FOR TABLE t; FETCH c")
	mustExec(t, conn, "UPDATE t SET i = 0 WHERE i = 1")
	time.Sleep(1500 * time.Millisecond)
	mustExec(t, conn, "INSERT INTO t VALUES (0)")
	mustExec(t, reader, "ROLLBACK")
	awaitNoLog(t, s.path)
	// Another process copies, since closing the file here would drop the server's lock.
	sh := newShell(t)
	succeed(t, exec.Command("cp", s.path, sh.db).Run())
	sh.holds("SELECT count(*) FROM t WHERE i = 0", "2")
}

func TestSIGHUPLeavesOneFile(t *testing.T) {
	s := newShell(t)
	p := startProcess(t, s.db)
	mustExec(t, p.connect(t), "CREATE TABLE t AS SELECT 1 AS n")
	succeed(t, p.cmd.Process.Signal(syscall.SIGHUP), p.wait())
	if left, _ := filepath.Glob(s.db + ".*"); left != nil {
		t.Errorf("the server left %v", left)
	}
	s.holds("TABLE t", "1")
}

func TestALogIsAppliedOnlyToItsFile(t *testing.T) {
	const add, large = "INSERT INTO public.t VALUES (%d)", "INSERT INTO public.t SELECT 10 FROM range(300000)"
	made := newShell(t)
	made.run("sql", "-c", "CREATE TABLE t AS SELECT 1 AS n")
	for name, c := range map[string]struct{ before, copied, after []string }{
		"an older state":       {after: []string{fmt.Sprintf(add, 2), "CHECKPOINT", fmt.Sprintf(add, 3)}},
		"the last checkpoint":  {after: []string{"DELETE FROM public.t"}},
		"a copy that was read": {copied: []string{"SELECT 1"}, after: []string{"DELETE FROM public.t"}},
		"a copy that went on":  {copied: []string{fmt.Sprintf(add, 0), "CHECKPOINT"}, after: []string{fmt.Sprintf(add, 2), "CHECKPOINT", fmt.Sprintf(add, 3)}},
		"a copy that crashed":  {copied: []string{fmt.Sprintf(add, 0)}, after: []string{fmt.Sprintf(add, 2)}},
		"a copy before a load": {before: []string{fmt.Sprintf(add, 0)}, after: []string{large}},
	} {
		t.Run(name, func(t *testing.T) {
			s, other := newShell(t), newShell(t)
			overwrite(t, made.db, s.db)
			crashAfter(t, s.db, c.before...)
			overwrite(t, s.db, other.db)
			crashAfter(t, other.db, c.copied...)
			crashAfter(t, s.db, c.after...)
			log := string(fileBytes(t, s.db+".wal"))
			time.Sleep(20 * time.Millisecond) // past the grain of a file's times
			overwrite(t, other.db, s.db)
			if c.before == nil {
				s.fails("move the log away", "sql", "-c", "TABLE t")
				succeed(t, os.Rename(s.db+".wal", s.db+".wal.aside"))
			}
			s.holds("SELECT sum(n) FROM t", "1")
			if kept, _ := filepath.Glob(s.db + ".wal.*"); len(kept) != 1 || string(fileBytes(t, kept[0])) != log {
				t.Errorf("the log was not kept whole: %v", kept)
			}
		})
	}
}

func TestALogFromBeforeTheLastCheckpointIsRefused(t *testing.T) {
	s := newShell(t)
	s.run("sql", "-c", "CREATE TABLE t AS SELECT 1 AS n")
	crashAfter(t, s.db, "INSERT INTO public.t VALUES (2)")
	log := string(fileBytes(t, s.db+".wal"))
	s.holds("SELECT sum(n) FROM t", "3")
	s.write(filepath.Base(s.db)+".wal", log)
	s.fails("move the log away", "sql", "-c", "TABLE t")
}

func TestALogOutlivesItsFilesName(t *testing.T) {
	s := newShell(t)
	s.run("sql", "-c", "CREATE TABLE t AS SELECT 1 AS n")
	crashAfter(t, s.db, "INSERT INTO public.t SELECT 1 FROM range(300000)")
	renamed := filepath.Join(s.folder, "renamed.duckdb")
	succeed(t, os.Rename(s.db, renamed))
	s.fails("do the same to this log", "sql", "-c", "SELECT 1")
	s.fails("do the same to this log", "--db", renamed, "backup", s.db)
	s.fails("Rename that log", "--db", renamed, "sql", "-c", "SELECT 1")
	succeed(t, os.Rename(s.db+".wal", renamed+".wal"))
	wantText(t, startServerOn(t, renamed).connect(t), "SELECT count(*) FROM t", "300001")
}

// The first release did not stamp its files, and neither does a change that goes around Commit.
func TestAnUnstampedLogIsAppliedUnlessTheFileIsNewer(t *testing.T) {
	for _, restored := range []bool{false, true} {
		s := unpackFormat(t, 1)
		db, err := engine.Open(engine.Config{Path: s.db})
		succeed(t, err)
		conn, err := db.Connect()
		succeed(t, err, conn.Script(t.Context(), "CREATE TABLE public.t AS FROM range(300000)"))
		conn.Close()
		succeed(t, db.Abandon())
		if restored {
			time.Sleep(20 * time.Millisecond)
			overwrite(t, s.db, s.db)
			s.fails("touch the log", "sql", "-c", "SELECT 1")
			succeed(t, os.Chtimes(s.db+".wal", time.Now(), time.Now()))
		}
		s.holds("SELECT count(*) FROM t", "300000")
	}
}

func TestAServerWhoseFileIsTakenStops(t *testing.T) {
	for name, take := range map[string]func(path, backup string) error{
		"replaced":    func(path, backup string) error { return os.Rename(backup, path) },
		"overwritten": func(path, backup string) error { return os.WriteFile(path, fileBytes(t, backup), 0o600) },
		"moved": func(path, backup string) error {
			return errors.Join(os.Rename(path, path+".old"), os.Link(backup, path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			p := startProcess(t, s.db)
			conn := p.connect(t)
			mustExec(t, conn, "CREATE TABLE t AS SELECT 1 AS n")
			mustExec(t, conn, "CHECKPOINT")
			s.run("backup", "b.duckdb")
			mustExec(t, conn, "BEGIN; INSERT INTO t VALUES (2)")
			succeed(t, take(s.db, filepath.Join(s.folder, "b.duckdb")))
			if _, err := conn.Exec(t.Context(), "COMMIT"); err == nil {
				t.Error("the commit was acknowledged")
			}
			defer time.AfterFunc(capTime, p.kill).Stop()
			if _ = p.wait(); p.cmd.ProcessState.ExitCode() != 1 || !strings.Contains(p.log.String(), "while it was open") {
				t.Errorf("the server ended with %v\n%s", p.cmd.ProcessState, &p.log)
			}
			s.holds("SELECT sum(n) FROM t", "1")
		})
	}
}

func TestRemovingTheLogOfAServerLosesNothing(t *testing.T) {
	s := newShell(t)
	p := startProcess(t, s.db)
	conn := p.connect(t)
	mustExec(t, conn, "CREATE TABLE t AS SELECT 1 AS n")
	succeed(t, os.RemoveAll(s.db+".wal"))
	mustExec(t, conn, "INSERT INTO t VALUES (2)")
	p.kill()
	s.holds("SELECT sum(n) FROM t", "3")
}

func TestAnyPathWorks(t *testing.T) {
	for _, name := range []string{"what?.duckdb", "which?/lab.duckdb", `a\b/c\d`, "[a]*/it's #1 %41 \"é\"\n.db", "caf\xe9/\xff", strings.Repeat("n", 255)} {
		s := newShell(t)
		path := filepath.Join(s.folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); errors.Is(err, syscall.EILSEQ) {
			continue
		}
		s.write("rows.csv", "n\n1\n")
		p := startProcess(t, path)
		s.run("--db", path, "load", "lab", "table", "rows.csv")
		conn := p.connect(t)
		mustExec(t, conn, "VACUUM FULL")
		mustExec(t, conn, "INSERT INTO lab.rows VALUES (2)")
		p.kill()
		s.run("--db", path, "backup", "b?.duckdb")
		succeed(t, os.Rename(path, s.db))
		s.holds("SELECT sum(n) FROM lab.rows", "3")
		wantText(t, startServerOn(t, filepath.Join(s.folder, "b?.duckdb")).connect(t), "SELECT sum(n) FROM lab.rows", "3")
	}
}

// Damage to a block of rows makes the checkpoint fail, so the log that is left looks like that of a torn write.
func TestAnUnfinishedCheckpointHidesNoDamagedRows(t *testing.T) {
	s := newShell(t)
	s.run("sql", "-c", "CREATE TABLE words AS SELECT 'word' || i AS word FROM generate_series(100, 300) i")
	s.run("sql", "-c", "CREATE TABLE names AS SELECT 'name' || i AS name FROM generate_series(100, 300) i")
	spoil := func(text string) {
		succeed(t, os.WriteFile(s.db, bytes.ReplaceAll(fileBytes(t, s.db), []byte(text), []byte(strings.ToUpper(text))), 0o600))
	}
	spoil("word200")
	s.run("sql", "-c", "UPDATE names SET name = 'other' WHERE name = 'name150'; INSERT INTO words VALUES ('last')")
	if len(fileBytes(t, s.db+".wal")) == 0 {
		t.Fatal("the checkpoint did not fail")
	}
	s.fails("The file is damaged", "sql", "-c", "TABLE words")
	spoil("name200") // which the log's replay reads
	s.fails("Corrupt database file", "sql", "-c", "TABLE names")
}
