package catalog

import (
	"fmt"
	"strings"
	"testing"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
)

type client struct{ path []string }

func (*client) User() string           { return "ann" }
func (c *client) SearchPath() []string { return c.path }
func (*client) Settings() []Setting    { return []Setting{{Name: "TimeZone", Value: "UTC"}} }

type database struct {
	t       *testing.T
	catalog *Catalog
	engine  *engine.DB
}

func ok[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func open(t *testing.T) database {
	c := New(Config{
		Users: func() []User { return []User{{"ann", analyst}, {"bi", reader}} },
		Functions: []Function{{Name: "fit", Summary: "Fits.", Arguments: []Argument{{"name", pgtypes.Text, ""}},
			Columns: []dialect.Column{{Name: "nll", Type: pgtypes.Float8}}}},
	})
	db := database{t, c, ok(engine.Open(engine.Config{Scalars: c.Scalars()}))(t)}
	t.Cleanup(func() { db.engine.Close() })
	db.session().ddl("CREATE SCHEMA public", "CREATE SCHEMA lab", "CREATE SCHEMA catdb_meta",
		"CREATE TABLE catdb_meta.users (verifier TEXT)", "CREATE TABLE catdb.main.hidden (a INT)")
	return db
}

type testSession struct {
	*Session
	t *testing.T
}

func (db database) session(path ...string) testSession {
	conn := ok(db.engine.Connect())(db.t)
	s := db.catalog.Open(conn, &client{append(path, "$user", public)})
	db.t.Cleanup(func() { s.Close(); conn.Close() })
	return testSession{s, db.t}
}

func (s testSession) run(statements ...string) {
	s.t.Helper()
	if err := s.conn.Script(s.t.Context(), statements...); err != nil {
		s.t.Fatal(err)
	}
}

func (s testSession) ddl(statements ...string) { s.t.Helper(); s.run(statements...); s.SchemaChanged() }
func (s testSession) begin()                   { s.Begin(); s.run("BEGIN") }
func (s testSession) end(how string)           { s.run(how); s.End() }

// sees checks a lookup, written as "schema.name(column type, …)", or "" for none.
func (s testSession) sees(schema, name, want string) {
	s.t.Helper()
	got := ""
	if r := ok(s.Relation(s.t.Context(), schema, name))(s.t); r != nil {
		columns := each(r.Columns, func(c dialect.Column) string { return fmt.Sprint(c.Name, " ", c.Type) })
		got = r.Schema + "." + r.Name + "(" + strings.Join(columns, ", ") + ")"
	}
	if got != want {
		s.t.Errorf("%s.%s is %q, want %q", schema, name, got, want)
	}
}

func TestNamesFollowTheSearchPath(t *testing.T) {
	db := open(t)
	s := db.session()
	s.ddl("CREATE TABLE public.t (a INT PRIMARY KEY)", "CREATE TABLE lab.t (b DOUBLE[])", "CREATE TABLE public.pg_am (a INT)")
	s.sees("", "t", "public.t(a integer)")
	s.sees("", "T", "")
	s.sees("", "pg_am", `pg_catalog.pg_am(oid oid, amname name, amhandler regproc, amtype "char")`)
	db.session("absent", "lab").sees("", "t", "lab.t(b double precision[])")
	if key := ok(s.Relation(t.Context(), "", "t"))(t).Key; len(key) != 1 || key[0] != "a" {
		t.Errorf("key is %v", key)
	}
}

func TestInternalSchemasAreNeverFound(t *testing.T) {
	s := open(t).session("catdb_meta", "main")
	for _, schema := range []string{"", "catdb_meta", "CATDB_META", "main"} {
		s.sees(schema, "users", "")
		s.sees(schema, "hidden", "")
	}
	if got := ok(s.CreationSchema(t.Context()))(t); got != public {
		t.Errorf("creates in %s", got)
	}
}

func TestTemporaryTablesStayInTheirSession(t *testing.T) {
	db := open(t)
	a, b := db.session(), db.session()
	a.ddl("CREATE TABLE public.t (a INT)", "CREATE TEMP TABLE t (b TEXT)")
	a.sees("", "t", "pg_temp.t(b text)")
	b.sees("", "t", "public.t(a integer)")
	b.ddl("CREATE TABLE public.u (a INT)")
	b.sees("", "u", "public.u(a integer)")
	a.sees("", "t", "pg_temp.t(b text)")

	a.begin()
	a.ddl("DROP TABLE temp.main.t")
	a.sees("", "t", "public.t(a integer)")
	a.end("ROLLBACK")
	b.sees("", "t", "public.t(a integer)")
	a.sees("", "t", "pg_temp.t(b text)")
}

func TestUncommittedChangesStayInTheirTransaction(t *testing.T) {
	db := open(t)
	a, b := db.session(), db.session()
	for _, c := range []struct{ end, after string }{{"ROLLBACK", ""}, {"COMMIT", "public.t(a integer)"}} {
		a.begin()
		a.ddl("CREATE TABLE public.t (a INT)")
		a.sees("", "t", "public.t(a integer)")
		b.sees("", "t", "")
		a.end(c.end)
		a.sees("", "t", c.after)
		b.sees("", "t", c.after)
	}
}

func TestAnOldTransactionKeepsItsView(t *testing.T) {
	db := open(t)
	a, b := db.session(), db.session()
	a.ddl("CREATE TABLE public.t (a INT)")
	b.begin()
	b.run("FROM public.t")
	a.ddl("ALTER TABLE public.t ADD b TEXT")
	b.sees("", "t", "public.t(a integer)")
	a.sees("", "t", "public.t(a integer, b text)")
	b.end("COMMIT")
	b.sees("", "t", "public.t(a integer, b text)")
}

func TestAViewIsFoundWithoutItsTable(t *testing.T) {
	s := open(t).session()
	s.ddl("CREATE TABLE public.t (a INT)", "CREATE VIEW public.v AS FROM public.t", "DROP TABLE public.t")
	s.sees("", "v", "public.v(a integer)")
}

// A misspelt column would otherwise be NULL without complaint.
func TestEverySystemRelationFitsItsColumns(t *testing.T) {
	s := open(t).session()
	s.ddl("CREATE SEQUENCE public.t_a_seq",
		"CREATE TABLE public.t (a INT PRIMARY KEY DEFAULT nextval('public.t_a_seq'), b DECIMAL(6, 2) UNIQUE CHECK (b > 0), m ENUM('x'), s STRUCT(x INT))",
		`CREATE TABLE public.u ("A b" INT REFERENCES public.t (a), g INT AS ("A b" + 1))`, `CREATE INDEX i ON public.u ("A b", ("A b" + 1))`,
		"CREATE VIEW public.v AS FROM public.t")
	objects := ok(s.objects(t.Context()))(t)
	built := 0
	for _, r := range systemRelations().relations {
		found := ok(s.Relation(t.Context(), r.schema.name, r.name))(t)
		s.run("FROM " + found.SQL)
		if systemRows[r.name] == nil {
			continue
		}
		built++
		rows := systemRows[r.name](objects)
		if len(rows) == 0 {
			t.Errorf("%s is empty", r.name)
		}
		for _, row := range rows {
			for name := range row {
				if r.column(name) == nil {
					t.Fatalf("%s has no column %s", r.name, name)
				}
			}
		}
	}
	if built != len(systemRows) {
		t.Errorf("built %d relations of %d", built, len(systemRows))
	}
	if got, want := objects.byName[dialect.RelationName{Schema: public, Name: "i"}].indexDefinition("u"), `CREATE INDEX i ON u USING btree ("A b", (("A b" + 1)))`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
