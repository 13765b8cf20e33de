package tests

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/xuri/excelize/v2"

	"catdb/internal/pg/dialect"
	"catdb/wire"
	"catdb/wire/copyio"
)

// A process that is past a limit must refuse within these.
const (
	capMB   = 1024
	capTime = time.Minute
)

// capped kills a process that outgrows the caps before the test ends.
func capped(t *testing.T, process *os.Process) {
	watched := make(chan struct{})
	t.Cleanup(func() { <-watched })
	go func() {
		defer close(watched)
		for start := time.Now(); t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if resident := residentMB(process.Pid); resident > capMB || time.Since(start) > capTime {
				t.Errorf("killed at %d MB after %v: %v", resident, time.Since(start), process.Kill())
				return
			}
		}
	}()
}

func TestLimitsOfStatements(t *testing.T) {
	repeat := strings.Repeat
	const million = "generate_series(1, 1000000) AS i"
	path := filepath.Join(t.TempDir(), "lab.duckdb")
	nested := "SELECT * FROM pca('lab.features', 1)"
	for range 8 {
		nested = "SELECT * FROM pca('" + strings.ReplaceAll(nested, "'", "''") + "', 1)"
	}
	s := startServerOn(t, path)
	simulateStudy(t, s.connect(t), "lab", 200)
	mustExec(t, s.connect(t), `SELECT * FROM fit('f', model => 'classic_prototype', dataset => 'lab');
		SELECT * FROM fit('groups', model => 'exemplar', dataset => 'lab', judgments => 'SELECT *, stimulus % 100 AS g FROM lab.judgments', group_by => 'g')`)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, sql, refusal string }{
		{"length", "SELECT '" + repeat("x", dialect.MaxLength) + "'", "longer than 8 MB"},
		{"tokens", "SELECT 1 IN (1" + repeat(",1", 500_000) + ")", "more than 1000000 words"},
		{"most tokens", "SELECT 1 IN (1" + repeat(",1", dialect.MaxLength/2-10) + ")", "more than 1000000 words"},
		{"columns", "SELECT 1" + repeat(",1", 32_767), "32767 columns"},
		{"starred columns", "SELECT *" + repeat(",*", 20_000) + " FROM (SELECT 1" + repeat(",1", 20_000) + ") AS wide", "32767 columns"},
		{"table columns", "CREATE TABLE wide AS VALUES (1" + repeat(",1", 32_767) + ")", "32767 columns"},
		{"repeated text", "SELECT repeat('x', 2000000000)", "1073741823 bytes"},
		{"repeated column", "SELECT repeat(i::text || 'xx', 400000000) FROM " + million, "1073741823 bytes"},
		{"padded text", "SELECT lpad('x', 2000000000)", "268435455 characters"},
		{"padded column", "SELECT rpad('x', 2000000000 - i, 'y') FROM " + million, "268435455 characters"},
		{"filled array", "SELECT array_fill(0.5::float8, ARRAY[2000000000])", "10000000 elements"},
		{"selected series", "SELECT generate_series(2000000000, 1, -1)", "10000000 steps"},
		{"selected times", "SELECT generate_series(now(), now() + interval '50 years', '1 s')", "10000000 steps"},
		{"numeric series", "SELECT count(*) FROM generate_series(0, 1, 0.000000001)", "10000000 steps"},
		{"operators", "SELECT 1" + repeat("+1", 50_000), "400 levels"},
		{"casts", "SELECT 1" + repeat("::int", 20_000), "400 levels"},
		{"brackets", "SELECT " + repeat("(", 50_000) + "1" + repeat(")", 50_000), "400 levels"},
		{"JSON", "SELECT (repeat('[', 1002) || repeat(']', 1002))::jsonb", "1000 levels"},
		{"functions", nested, "8 levels"},
		{"parameters", "SELECT $65536", "$65536"},
		{"query memory", "SELECT array_agg(i) FROM generate_series(1, 1000000000) AS i", "out of memory"},
		{"held rows", "BEGIN; DECLARE c CURSOR FOR SELECT repeat('x', 100) || i FROM generate_series(1, 10000000000000) AS i; FETCH c; SELECT 1; MOVE ALL c", "half the memory limit"},
		{"fit memory", `SELECT * FROM fit('big', model => 'exemplar', features => 'SELECT i AS stimulus, i AS x FROM generate_series(1, 20000) i',
			labels => 'SELECT i AS stimulus, i AS category FROM generate_series(1, 20000) i', judgments => 'SELECT i AS stimulus, i AS response FROM generate_series(1, 20000) i')`, "2 GiB"},
		{"count", "SELECT * FROM fit('big', model => 'exemplar', dataset => 'lab', judgments => 'SELECT *, 10000000001 AS n FROM lab.judgments')", "too large"},
		{"starts", "SELECT * FROM fit('big', model => 'exemplar', dataset => 'lab', starts => 100001)", "100000"},
		{"folds", "SELECT * FROM fit('big', model => 'exemplar', dataset => 'lab', folds => 1000001)", "1000000"},
		{"samples", "SELECT * FROM bootstrap('f', samples => 1000001)", "1000000"},
		{"sampled figures", "SELECT * FROM bootstrap('groups', samples => 1000000)", "100000000 figures"},
		{"simulated rows", "SELECT * FROM simulate('f', participants => 1000000)", "100000000"},
		{"study list", `SELECT * FROM fit('big', model => 'nemo', features => 'SELECT i AS stimulus, i AS x FROM generate_series(1, 201) i',
			trials => 'SELECT array_agg(i) AS study, 1 AS probe, true AS response FROM generate_series(1, 201) i')`, "at most 200"},
		{"scaled stimuli", "SELECT * FROM mds(pairs => 'SELECT i, i + 1, 1 FROM " + million + " LIMIT 3000', kind => 'distance')", "3000"},
		{"projected dimensions", "SELECT * FROM pca('SELECT s AS stimulus, array_agg(i * s) AS features FROM generate_series(1, 3) s, generate_series(1, 10001) i GROUP BY s', 1)", "10000"},
		{"pixels", "SELECT * FROM grating_images('SELECT i AS stimulus, 1 AS vertical, 1 AS horizontal, 0 AS phase FROM " + million + " LIMIT 70000')", "pixels in all"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := startProcess(t, path, "--memory-limit", "200MB")
			capped(t, p.cmd.Process)
			conn := p.connect(t)
			if _, err := conn.PgConn().Exec(t.Context(), c.sql).ReadAll(); !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("got %.300v, want a refusal with %q", err, c.refusal)
			}
			wantText(t, conn, "ROLLBACK; BEGIN; DECLARE c CURSOR FOR SELECT * FROM "+million+"; SELECT 1; MOVE 999999 c; FETCH c", "1000000")
		})
	}
}

func TestLimitsOfConnections(t *testing.T) {
	p := startProcess(t, filepath.Join(t.TempDir(), "lab.duckdb"))
	capped(t, p.cmd.Process)
	conn := p.connect(t)
	mustExec(t, conn, "CREATE TABLE t (a text)")
	row := strings.NewReader(strings.Repeat("x", copyio.MaxRowBytes+1<<20))
	if _, err := conn.PgConn().CopyFrom(t.Context(), row, "COPY t FROM STDIN"); sqlState(err) != pgerrcode.ProgramLimitExceeded {
		t.Errorf("a long row gave %v", err)
	}

	long := p.connect(t).PgConn()
	if _, err := long.Conn().Write(binary.BigEndian.AppendUint32([]byte("Q"), wire.MaxMessageBytes+5)); err != nil {
		t.Fatal(err)
	}
	if _, err := long.ReceiveMessage(t.Context()); sqlState(err) != pgerrcode.ProgramLimitExceeded {
		t.Errorf("a long message gave %v", err)
	}

	for range wire.MaxSessions - 1 {
		p.connect(t)
	}
	if _, err := pgx.ConnectConfig(t.Context(), conn.Config()); sqlState(err) != pgerrcode.TooManyConnections {
		t.Errorf("a session too many gave %v", err)
	}
	var last net.Conn
	for range 2*wire.MaxSessions + 1 {
		socket, err := net.Dial("tcp", conn.PgConn().Conn().RemoteAddr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		last = socket
	}
	if err := last.SetDeadline(time.Now().Add(wire.LoginTimeout / 2)); err != nil {
		t.Fatal(err)
	}
	if _, err := last.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a socket too many gave %v", err)
	}
	wantText(t, conn, "SELECT count(*) FROM t", "0")
}

func TestLimitsOfFiles(t *testing.T) {
	var sparse, swollen bytes.Buffer
	book, archive := excelize.NewFile(), zip.NewWriter(&swollen)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: 1<<30 + 1})
	if err := errors.Join(err, archive.Close(), book.SetCellValue("Sheet1", "A2000", 1), book.SetCellValue("Sheet1", "XFD1", "a"), book.Write(&sparse)); err != nil {
		t.Fatal(err)
	}
	const header = "{'descr': '<f8', 'fortran_order': False, 'shape': (536870913, 1), }\n"
	long := strings.Repeat("x", 40<<20)
	for _, c := range []struct{ file, content, refusal string }{
		{"line.csv", "a,b\n1," + long, "16 MB"},
		{"object.jsonl", `{"a": "` + long + `"}`, "exceeded"},
		{"array.npy", "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header, "4 GB"},
		{"sparse.xlsx", sparse.String(), "20000000 cells"},
		{"swollen.xlsx", swollen.String(), "unzip size exceeds"},
	} {
		t.Run(c.file, func(t *testing.T) {
			s := newShell(t)
			s.write(c.file, c.content)
			var problems strings.Builder
			cmd := s.command("load", "lab", "table", c.file)
			if cmd.Stderr = &problems; cmd.Start() != nil {
				t.Fatal("catdb load did not start")
			}
			capped(t, cmd.Process)
			if cmd.Wait() == nil || !strings.Contains(problems.String(), c.refusal) {
				t.Errorf("got %.300s, want a refusal with %q", &problems, c.refusal)
			}
		})
	}
}

func TestTheMemoryLimitIsChecked(t *testing.T) {
	for _, size := range []string{"lots", "8", "1MB", "-1GB"} {
		newShell(t).fails("such as 500MB", "serve", "--listen", "127.0.0.1:0", "--memory-limit", size)
	}
}

// TestALongFitLeavesRoomForOthers counts on no clock: the short work has to end while the fit goes on.
func TestALongFitLeavesRoomForOthers(t *testing.T) {
	s := startServer(t)
	fitter, other := s.connect(t), s.connect(t)
	simulateStudy(t, other, "big", 30000)
	simulateStudy(t, other, "small", 20)
	fitter.PgConn().Frontend().Send(simpleQuery("SELECT * FROM fit('slow', model => 'exemplar_attention', dataset => 'big', folds => 1000)"))
	if err := fitter.PgConn().Frontend().Flush(); err != nil {
		t.Fatal(err)
	}
	awaitFits(t, other, "1")
	var waits []time.Duration
	for range 50 {
		start := time.Now()
		wantText(t, other, "SELECT count(*) FROM small.judgments", "80")
		waits = append(waits, time.Since(start))
	}
	slices.Sort(waits)
	t.Logf("a short query took %v at the median and %v at most", waits[len(waits)/2], waits[len(waits)-1])
	wantText(t, other, "SELECT n FROM fit('quick', model => 'exemplar', dataset => 'small')", "80")
	wantText(t, other, "SELECT fit FROM models.progress", "slow")

	// A fit ends when its client vanishes.
	fitter.PgConn().Conn().Close()
	awaitFits(t, other, "0")
	wantText(t, other, "SELECT fit FROM models.fits", "quick")
}

func awaitFits(t *testing.T, conn *pgx.Conn, count string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), capTime)
	defer cancel()
	for ; queryText(t, conn, "SELECT count(*) FROM models.progress") != count; time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("models.progress never had %s rows", count)
		}
	}
}
