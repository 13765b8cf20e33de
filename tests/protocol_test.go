package tests

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

type messages = []pgproto3.FrontendMessage

// exchange sends raw messages, and returns a line for each answer up to that of a closing query.
func exchange(t *testing.T, conn *pgconn.PgConn, sent messages) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for _, message := range sent {
		conn.Frontend().Send(message)
	}
	conn.Frontend().Send(&pgproto3.Query{String: "ROLLBACK; SELECT 1 AS the_end"})
	if err := conn.Frontend().Flush(); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for ending := false; ; {
		message, err := conn.ReceiveMessage(ctx)
		if err != nil {
			t.Fatalf("%v, after:\n%s", err, strings.Join(lines, "\n"))
		}
		line := summarize(message)
		if _, ready := message.(*pgproto3.ReadyForQuery); ready && ending {
			return strings.Join(lines, "\n")
		}
		if ending = ending || strings.Contains(line, "the_end"); !ending {
			lines = append(lines, line)
		}
	}
}

// summarize leaves out what may differ from PostgreSQL: wording, and the tables that columns come from.
func summarize(message pgproto3.BackendMessage) string {
	switch m := message.(type) {
	case *pgproto3.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.RowDescription:
		line := "RowDescription"
		for _, f := range m.Fields {
			line += fmt.Sprintf(" (%s %d %d %d %d)", f.Name, f.DataTypeOID, f.DataTypeSize, f.TypeModifier, f.Format)
		}
		return line
	}
	encoded, _ := message.Encode(nil)
	return fmt.Sprintf("%T %q", message, encoded[5:])
}

func simpleQuery(sql string) *pgproto3.Query { return &pgproto3.Query{String: sql} }

func parseMessage(name, sql string, oids ...uint32) *pgproto3.Parse {
	return &pgproto3.Parse{Name: name, Query: sql, ParameterOIDs: oids}
}

func bindMessage(portal, statement string, args ...string) *pgproto3.Bind {
	bind := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, arg := range args {
		bind.Parameters = append(bind.Parameters, []byte(arg))
	}
	return bind
}

func protocolCases() map[string]messages {
	query, parse, bind := simpleQuery, parseMessage, bindMessage
	sync, run := &pgproto3.Sync{}, &pgproto3.Execute{}
	statement, portal := &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Describe{ObjectType: 'P'}
	fetch := func(portal string, rows uint32) *pgproto3.Execute {
		return &pgproto3.Execute{Portal: portal, MaxRows: rows}
	}
	data := func(text string) *pgproto3.CopyData { return &pgproto3.CopyData{Data: []byte(text)} }
	const all = "SELECT id, name, pay FROM t ORDER BY id"
	return map[string]messages{
		"simple":            {query(all + "; SELECT 1 WHERE false; UPDATE t SET id = id WHERE id > 9")},
		"empty":             {query(" "), parse("", "-- nothing"), statement, bind("", ""), portal, run, sync},
		"error ends a list": {query("SELECT 1; SELECT nope; SELECT 2")},
		"describe":          {parse("", "SELECT name FROM t WHERE id = $1 AND name <> $2"), statement, bind("", "", "2", ""), portal, run, sync},
		"describe a write":  {parse("", "DELETE FROM t WHERE id = $1"), statement, bind("", "", "99"), portal, run, sync},
		"declared types":    {parse("", "SELECT $1, $2", 20, 0), statement, bind("", "", "5", "x"), run, sync},
		"mixed formats":     {parse("", all), &pgproto3.Bind{ResultFormatCodes: []int16{1, 0, 1}}, portal, run, sync},
		"binary and null": {
			parse("", "SELECT $1::int4 AS a, $2::text AS b"),
			&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 1, 0}, nil}, ResultFormatCodes: []int16{1}}, portal, run, sync,
		},
		"suspension":        {parse("", all), bind("", ""), fetch("", 2), fetch("", 1), fetch("", 1), fetch("", 1), sync},
		"two portals":       {query("BEGIN"), parse("s1", all), bind("a", "s1"), bind("b", "s1"), fetch("a", 1), fetch("b", 2), sync, query("SELECT 7"), fetch("a", 0), fetch("b", 5), sync},
		"portal ends":       {parse("", all), bind("p", ""), fetch("p", 1), sync, fetch("p", 1), sync},
		"closed statement":  {parse("s2", all), &pgproto3.Close{ObjectType: 'S', Name: "s2"}, &pgproto3.Close{ObjectType: 'P', Name: "none"}, bind("", "s2"), sync},
		"name in use":       {parse("s3", all), parse("s3", all), sync},
		"two statements":    {parse("", "SELECT 1; SELECT 2"), sync},
		"skips until sync":  {parse("", "SELEC"), bind("", ""), run, query("SELECT 1"), sync, query("SELECT 2")},
		"too few arguments": {parse("", "SELECT $1::int"), bind("", ""), sync},
		"bad argument":      {query("BEGIN"), parse("", "SELECT $1::int"), bind("", "", "x"), run, sync, query("SELECT 1")},
		"not UTF-8":         {parse("", "SELECT $1::text"), bind("", "", "\xff"), sync, query("SELECT '\xff'")},
		"too many formats":  {parse("", all), &pgproto3.Bind{ResultFormatCodes: []int16{0, 0}}, sync},
		"unknown format":    {parse("", "SELECT $1::int"), &pgproto3.Bind{ParameterFormatCodes: []int16{2}, Parameters: [][]byte{{'1'}}}, sync},
		"unknown object":    {&pgproto3.Describe{ObjectType: 'X'}, sync, &pgproto3.Close{ObjectType: 'X'}, sync},
		"rolls back to sync": {
			parse("", "INSERT INTO t (id) VALUES ($1)"), bind("", "", "4"), run, bind("", "", "1"), run, sync, query("SELECT count(*) FROM t"),
		},
		"settings": {query("SET application_name = 'lab'"), query("BEGIN; SET TIME ZONE 'Asia/Tokyo'"), query("SELECT timestamptz '2024-01-01 00:00Z' AS at"), query("ROLLBACK")},
		"notice":   {query("DROP TABLE IF EXISTS absent")},
		"copy in pieces": {
			query("BEGIN"), query("COPY t FROM STDIN"), data("4\t\xc3"), &pgproto3.Flush{}, data(""), sync, data("\xa9\t1\n5\tb"), data("\t2"), &pgproto3.CopyDone{}, query(all),
		},
		"copy extended":   {query("BEGIN"), parse("", "COPY t (id) FROM STDIN"), bind("", ""), portal, run, sync, data("4\n"), &pgproto3.CopyDone{}, sync},
		"copy given up":   {query("COPY t (id) FROM STDIN"), data("4\n"), &pgproto3.CopyFail{Message: "no"}, query("SELECT count(*) FROM t")},
		"copy fails":      {query("COPY t (id) FROM STDIN"), data("1\n"), data(strings.Repeat("1\n", 100_000)), &pgproto3.CopyDone{}, query("SELECT count(*) FROM t")},
		"copy out":        {query("COPY (" + all + ") TO STDOUT (FORMAT csv, HEADER)"), query("COPY (" + all + ") TO STDOUT (FORMAT binary)")},
		"copy out none":   {query("COPY (SELECT 1 WHERE false) TO STDOUT (FORMAT binary)")},
		"stray copy data": {data("x"), &pgproto3.CopyDone{}, query("SELECT 1")},
	}
}

func TestProtocolMatchesPostgreSQL(t *testing.T) {
	theirs, ours := connectPostgres(t), startServer(t).connect(t)
	const setup = `CREATE TABLE t (id int PRIMARY KEY, name text, pay numeric(6,2)); INSERT INTO t VALUES (1, 'a', 1.5), (2, '', NULL), (3, NULL, -20)`
	mustExec(t, theirs, setup)
	mustExec(t, ours, setup)
	for name, sent := range protocolCases() {
		t.Run(name, func(t *testing.T) {
			if got, want := exchange(t, ours.PgConn(), sent), exchange(t, theirs.PgConn(), sent); got != want {
				t.Errorf("--- got\n%s\n--- want\n%s", got, want)
			}
		})
	}
}

func TestFlushSendsAnswersBeforeSync(t *testing.T) {
	conn := startServer(t).connect(t).PgConn()
	conn.Frontend().Send(parseMessage("", "SELECT 1"))
	conn.Frontend().Send(&pgproto3.Flush{})
	if err := conn.Frontend().Flush(); err != nil {
		t.Fatal(err)
	}
	message, err := conn.ReceiveMessage(t.Context())
	if _, ok := message.(*pgproto3.ParseComplete); !ok {
		t.Fatalf("got %T, %v", message, err)
	}
}

func TestResultsStream(t *testing.T) {
	conn := startServer(t).connect(t).PgConn()
	// No machine could hold this result.
	rows := conn.ExecParams(t.Context(), "SELECT x FROM generate_series(1, 1000000000000) AS s(x)", nil, nil, nil, nil)
	for want := 1; want <= 100_000; want++ {
		if !rows.NextRow() || string(rows.Values()[0]) != fmt.Sprint(want) {
			t.Fatalf("row %d is %q", want, rows.Values())
		}
	}
	if err := conn.CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := rows.Close(); sqlState(err) != "57014" {
		t.Errorf("got %v", err)
	}
}
