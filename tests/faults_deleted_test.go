package tests

import (
	"bytes"
	"context"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jackc/pgerrcode"
	"golang.org/x/sync/errgroup"
)

// withdrawn is short enough for a column's statistics to hold it whole.
const withdrawn = "zzGONE7"

func TestDeletedMeansGone(t *testing.T) {
	s := newShell(t)
	conn := startProcess(t, s.db).connect(t)
	stock(t, conn)
	mustExec(t, conn, `
		CREATE TABLE people (code text PRIMARY KEY, note text, tags text[], dropped text);
		CREATE INDEX ON people (note);
		INSERT INTO people VALUES ('a', 'a', '{a}', 'a'), ('`+withdrawn+`', '`+withdrawn+`', '{`+withdrawn+`}', 'b');
		CREATE TABLE edited AS SELECT '`+withdrawn+`' AS note, '`+withdrawn+`' AS dropped;
		CREATE TABLE "`+withdrawn+`" AS SELECT md5(i::text) FROM generate_series(1, 300000) AS i;
		CREATE VIEW progress AS TABLE models.progress;
		COMMENT ON VIEW study.counted IS 'layered';
		CREATE TABLE answers AS SELECT *, CASE WHEN stimulus % 2 = 0 THEN 'a' ELSE '`+withdrawn+`' END AS participant FROM lab.judgments`)
	mustExec(t, conn, "SELECT * FROM fit('each', model => 'exemplar', dataset => 'lab', judgments => 'answers', group_by => 'participant')")
	mustExec(t, conn, "CHECKPOINT")
	before := fileBytes(t, s.db)
	for _, sql := range []string{
		"DELETE FROM people WHERE code <> 'a'", "DELETE FROM answers WHERE participant <> 'a'", `DROP TABLE "` + withdrawn + `"`,
		"UPDATE edited SET note = 'a'", "ALTER TABLE edited DROP dropped",
	} {
		mustExec(t, conn, sql)
	}
	wantText(t, conn, "SELECT DISTINCT fit FROM models.groups WHERE value = '"+withdrawn+"'", "each")
	mustExec(t, conn, "SELECT drop_fit('each')")
	s.run("backup", "b.duckdb")
	mustExec(t, conn, "VACUUM FULL")
	if !bytes.Contains(before, []byte(withdrawn)) {
		t.Error("the text was never in the file")
	}
	for _, path := range []string{s.db, filepath.Join(s.folder, "b.duckdb")} {
		after := fileBytes(t, path)
		if bytes.Contains(after, []byte(withdrawn)) || len(after) > len(before)-3<<20 {
			t.Errorf("%s has %d of %d bytes, and the text %d times", path, len(after), len(before), bytes.Count(after, []byte(withdrawn)))
		}
		copied := filepath.Join(t.TempDir(), "copy.duckdb")
		overwrite(t, path, copied)
		restored := startServerOn(t, copied)
		checkEveryKindOfObject(t, restored)
		other := restored.connect(t)
		wantText(t, other, "SELECT obj_description('study.counted'::regclass), (SELECT count(*) FROM progress)", "layered|0")
		wantCode(t, other, "DROP VIEW study.slow", pgerrcode.DependentObjectsStillExist)
		wantCode(t, other, "DROP SEQUENCE study.answers_id_seq", pgerrcode.DependentObjectsStillExist)
	}
	s.fails("in use", "serve", "--listen", "127.0.0.1:0")
}

func TestSessionsOutliveVacuumFull(t *testing.T) {
	s := startServer(t)
	conn, idle, writer := s.connect(t), s.connect(t), s.connect(t)
	mustExec(t, conn, "CREATE TABLE t (id serial PRIMARY KEY)")
	mustExec(t, idle, "CREATE TEMP TABLE mine AS SELECT 7; CREATE TEMP VIEW seen AS TABLE t; PREPARE n AS SELECT count(*) FROM t; EXECUTE n")
	writing, stop := context.WithCancel(t.Context())
	var group errgroup.Group
	written := 0
	group.Go(func() (err error) {
		for ; err == nil && writing.Err() == nil; written++ {
			_, err = writer.Exec(t.Context(), "INSERT INTO t SELECT nextval('t_id_seq') WHERE $1", true)
		}
		return err
	})
	for range 3 {
		mustExec(t, conn, "VACUUM (FULL, ANALYZE) t")
		mustExec(t, idle, "EXECUTE n")
	}
	stop()
	succeed(t, group.Wait())
	wantText(t, idle, "EXECUTE n", strconv.Itoa(written))
	wantText(t, idle, "SELECT (TABLE mine), count(*) FROM seen", "7|"+strconv.Itoa(written))

	wantCode(t, conn, "VACUUM FULL missing", pgerrcode.UndefinedTable)
	wantCode(t, idle, "BEGIN; VACUUM FULL", pgerrcode.ActiveSQLTransaction)
	mustExec(t, idle, "ROLLBACK; BEGIN; INSERT INTO t DEFAULT VALUES")
	wantCode(t, conn, "SET statement_timeout = 200; VACUUM FULL", pgerrcode.QueryCanceled)
	mustExec(t, idle, "COMMIT")
	s.restart(t)
	wantText(t, s.connect(t), "SELECT count(*) FROM t", strconv.Itoa(written+1))
}
