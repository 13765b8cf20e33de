package tests

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"catdb/internal/pg/pgtypes"
	"catdb/internal/pg/session"
)

var rewrite = flag.Bool("rewrite", false, "replace the expected output in testdata/*.txt with the server's")

// progressNotice ends in the time taken, and comes only on a slow machine.
var progressNotice = regexp.MustCompile(`\([0-9ms]+s\)$`)

const (
	outputMark = "----"
	inputMark  = "<<<<"
)

// TestScripts runs each testdata/*.txt on a new database. Blank lines part a
// script into blocks. A block is SQL, sent as one simple query; then, for COPY
// FROM STDIN, a line "<<<<" and the data; then a line "----" and the expected
// output. A block without "----" only has to succeed. Before its SQL it may have
// comments that start with "#", and these lines:
//
//	\session NAME [USER PASSWORD]   from here on, use this connection, opened at first use
//	\restart                        stop the server and start it again
//	\types                          show this block's column types
//	\notices                        show this block's notices
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) { runScript(t, startServer(t), path) })
	}
}

type scriptRun struct {
	t        *testing.T
	server   *testServer
	sessions map[string]*pgconn.PgConn
	current  *pgconn.PgConn

	showTypes, showNotices bool
}

// runScript runs one script, as [TestScripts] describes them, on a server that may already hold data.
func runScript(t *testing.T, server *testServer, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	run := &scriptRun{t: t, server: server}
	run.firstSession()
	blocks, line := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n\n"), 1
	for i, block := range blocks {
		request, want, checked := strings.Cut(block+"\n", "\n"+outputMark+"\n")
		got, failed := run.block(strings.TrimSuffix(request, "\n"))
		switch {
		case checked && *rewrite:
			blocks[i] = strings.TrimSuffix(request+"\n"+outputMark+"\n"+got, "\n")
		case checked && got != want:
			t.Errorf("%s:%d:\n%s\n--- got\n%s--- want\n%s", path, line, request, got, want)
		case !checked && failed:
			t.Fatalf("%s:%d:\n%s%s", path, line, request, got)
		}
		line += strings.Count(block, "\n") + 2
	}
	if *rewrite {
		if err := os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func (r *scriptRun) firstSession() {
	r.current = r.server.connect(r.t).PgConn()
	r.sessions = map[string]*pgconn.PgConn{"main": r.current}
}

func (r *scriptRun) block(request string) (output string, failed bool) {
	r.showTypes, r.showNotices = false, false
	for request != "" && strings.ContainsAny(request[:1], "#\\\n") {
		var line string
		if line, request, _ = strings.Cut(request, "\n"); strings.HasPrefix(line, `\`) {
			r.directive(strings.Fields(line))
		}
	}
	if request == "" {
		return "", false
	}
	sql, data, _ := strings.Cut(request+"\n", "\n"+inputMark+"\n")
	return r.query(sql, data)
}

func (r *scriptRun) directive(words []string) {
	switch name := words[0]; {
	case name == `\types`:
		r.showTypes = true
	case name == `\notices`:
		r.showNotices = true
	case name == `\restart`:
		r.server.restart(r.t)
		r.firstSession()
	case name != `\session` || len(words) != 2 && len(words) != 4:
		r.t.Fatalf("unknown directive %q", words)
	case r.sessions[words[1]] != nil:
		r.current = r.sessions[words[1]]
	default:
		login := append(words[2:], session.AdminUser, testPassword)
		r.current = r.server.connectAs(r.t, login[0], login[1]).PgConn()
		r.sessions[words[1]] = r.current
	}
}

func (r *scriptRun) send(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		r.current.Frontend().Send(message)
	}
	if err := r.current.Frontend().Flush(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *scriptRun) query(sql, data string) (output string, failed bool) {
	r.send(&pgproto3.Query{String: sql})
	var lines []string
	for hasRows := false; ; {
		message, err := r.current.ReceiveMessage(r.t.Context())
		if err != nil {
			r.t.Fatalf("%s: %v", sql, err)
		}
		switch m := message.(type) {
		case *pgproto3.RowDescription:
			lines, hasRows = append(lines, r.header(m)), true
		case *pgproto3.DataRow:
			lines = append(lines, rowText(m.Values))
		case *pgproto3.CopyInResponse:
			r.send(&pgproto3.CopyData{Data: []byte(data)}, &pgproto3.CopyDone{})
		case *pgproto3.CopyData:
			lines = append(lines, strings.TrimSuffix(string(m.Data), "\n"))
		case *pgproto3.CommandComplete:
			if !hasRows {
				lines = append(lines, string(m.CommandTag))
			}
			hasRows = false
		case *pgproto3.NoticeResponse:
			if r.showNotices && !progressNotice.MatchString(m.Message) {
				lines = append(lines, m.Severity+": "+m.Message)
			}
		case *pgproto3.ErrorResponse:
			lines, failed = append(lines, errorLines(m)...), true
		case *pgproto3.ReadyForQuery:
			return joinOutput(lines), failed
		}
	}
}

func (r *scriptRun) header(description *pgproto3.RowDescription) string {
	names := make([]string, len(description.Fields))
	for i, field := range description.Fields {
		if names[i] = string(field.Name); r.showTypes {
			names[i] += " " + pgtypes.Type{OID: field.DataTypeOID, Mod: field.TypeModifier}.String()
		}
	}
	return strings.Join(names, "|")
}

func errorLines(e *pgproto3.ErrorResponse) []string {
	lines := []string{fmt.Sprintf("ERROR %s: %s", e.Code, e.Message), "DETAIL: " + e.Detail, "HINT: " + e.Hint}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "DETAIL: " || line == "HINT: " })
}

// joinOutput leaves no blank line, which would end the block.
func joinOutput(lines []string) string {
	var output strings.Builder
	for _, line := range lines {
		if line == "" {
			line = "(empty)"
		}
		output.WriteString(strings.ReplaceAll(line, "\n", `\n`) + "\n")
	}
	return output.String()
}
