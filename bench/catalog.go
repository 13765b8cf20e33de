package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"catdb/internal/testenv"
)

func init() { suites["catalog"] = catalogSuite }

const syncedTables = 100

func catalogSuite(b *bench) {
	ours, peer := b.serve().client, b.postgres()
	var tables strings.Builder
	for i := range syncedTables {
		fmt.Fprintf(&tables, `CREATE TABLE study%d (id integer PRIMARY KEY, earlier integer REFERENCES study0 (id), participant text NOT NULL,
			condition text, stimulus text, response text, rt double precision, correct boolean DEFAULT false, pay numeric(6,2), seen_at timestamptz);
			INSERT INTO study%[1]d (id, participant, rt, pay, seen_at) SELECT i, 'p' || i %% 40, random(), 1.5, now() FROM generate_series(1, 1000) i;`, i)
	}
	ours.exec(tables.String())
	peer.exec(tables.String() + "ANALYZE")

	compare := func(work string, runs int, measure func(*client) time.Duration) {
		if b.wants(work) {
			timeOn := func(c *client) time.Duration { return median(runs, func() time.Duration { return measure(c) }) }
			b.atMost(work, timeOn(ours), timeOn(peer), 3, "")
		}
	}
	describe := func(c *client) time.Duration {
		return timeOf(func() { b.command("psql", "-X", c.url, "-c", `\d study50`) })
	}
	compare("a whole `psql -c '\\d table'`", 21, describe)
	compare("the same, just after a change of schema", 21, func(c *client) time.Duration {
		c.exec("CREATE TABLE changed (a integer); DROP TABLE changed")
		return describe(c)
	})
	for _, way := range []struct{ work, mode string }{
		{"SQLAlchemy reflects 100 tables at once", "bulk"},
		{"SQLAlchemy reflects 100 tables one by one", "each"},
	} {
		compare(way.work, 3, func(c *client) time.Duration {
			return b.script(filepath.Join(testenv.Root(), "bench", "peers", "reflect.py"), c.url, way.mode).time()
		})
	}
	compare("a sync of 100 tables in Metabase's manner", 7, func(c *client) time.Duration {
		return timeOf(func() { b.connect(c.url).sync() })
	})
}

// sync lists the readable tables, then all their columns and keys, then reads each table's first rows.
func (c *client) sync() {
	defer c.conn.Close(c.b.ctx)
	c.exec(`SELECT schemaname, tablename FROM pg_tables WHERE schemaname !~ '^pg_|^information_schema$'
		AND has_schema_privilege(current_user, schemaname, 'usage')
		AND has_any_column_privilege(current_user, format('%I.%I', schemaname, tablename), 'select')`)
	c.exec(`SELECT n.nspname, c.relname, d.description, nullif(s.n_live_tup, 0)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_description d ON d.objoid = c.oid AND d.objsubid = 0 AND d.classoid = 'pg_class'::regclass
		LEFT JOIN pg_stat_user_tables s ON s.schemaname = n.nspname AND s.relname = c.relname
		WHERE n.nspname = 'public' AND c.relkind IN ('r', 'v')`)
	c.exec(`SELECT c.table_name, c.column_name, c.udt_name, c.is_nullable, c.column_default, k.column_name IS NOT NULL,
			col_description(format('%I.%I', c.table_schema, c.table_name)::regclass::oid, c.ordinal_position)
		FROM information_schema.columns c LEFT JOIN (
			SELECT table_schema, table_name, column_name
			FROM information_schema.table_constraints JOIN information_schema.key_column_usage USING (table_schema, table_name, constraint_name)
			WHERE constraint_type = 'PRIMARY KEY') k USING (table_schema, table_name, column_name)
		WHERE c.table_schema = 'public' ORDER BY c.table_name, c.ordinal_position`)
	c.exec(`SELECT k.conrelid::regclass, a.attname, k.confrelid::regclass, b.attname FROM pg_constraint k
		JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
		JOIN pg_attribute b ON b.attrelid = k.confrelid AND b.attnum = ANY (k.confkey) WHERE k.contype = 'f'`)
	for i := range syncedTables {
		c.exec(fmt.Sprintf("SELECT substring(participant, 1, 1234), rt, pay, seen_at FROM public.study%d LIMIT 10000", i))
	}
}
