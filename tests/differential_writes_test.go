package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var (
	writeSeed         = flag.Uint64("write-seed", 1, "the seed of the generated writing statements")
	writeTransactions = flag.Int("write-transactions", 120, "the number of generated transactions")
)

var writtenTables = []string{
	"create table people (id int primary key, email text unique, boss int references people, n int default 0, tags int[])",
	"create table answers (person int references people, item int, n int default 7, unique (person, item))",
	"create index on answers (n)",
	"create table notes (id int, n int default 1)",
	"create table codes (code text, n int default 2)",
	"create unique index on codes (lower(code))",
	"create view busy as select id, n from people where n % 2 = 0",
}

// writeTemplates have one result in PostgreSQL whatever the order of its rows. # is a small number, and ? may be NULL too.
var writeTemplates = []string{
	"insert into people (id, email) values (#, 'e#')",
	"insert into people values (#, null, ?, #, array[#, ?]), (#, 'e#', ?, default, null) returning *",
	"insert into people (id, email) values (#, 'e#'), (#, 'e#'), (#, 'e#'), (#, null), (#, 'e#') on conflict do nothing returning id, email",
	"insert into people (id, email, n) select g / 2, 'e' || (g * # % 7), g from generate_series(1, 14) g on conflict do nothing",
	"insert into people (id, n) values (#, 1), (#, 2), (#, 3) on conflict (id) do nothing returning *",
	"insert into people (id, n) values (#, #), (#, default) on conflict (id) do update set n = people.n + excluded.n returning id, n",
	"insert into people (id, tags) values (#, array[#]) on conflict (id) do update set tags = people.tags || excluded.tags where people.n < #",
	"insert into people as p (id, n) select id, count(*) from notes where id = # group by id on conflict (id) do update set n = p.n + excluded.n",
	"insert into answers (person, item) values (?, #), (?, #), (?, ?) on conflict do nothing returning *",
	"insert into answers select id, # from people where id < # on conflict (item, person) do nothing",
	"insert into answers values (#, #, #) on conflict (person, item) do update set n = excluded.n returning n",
	"insert into answers values (?, #)",
	"insert into notes values (#, #), (#, default) on conflict do nothing",
	"insert into notes (id) values (#)",
	"insert into notes select id, n from busy where id > #",
	"insert into codes (code) values ('a#'), ('A#'), (null), ('A#') on conflict do nothing returning *",
	"insert into codes values ('A#') on conflict do nothing",
	"update people set n = n + # where id < # returning id, n",
	"update people set tags = array[n, #] where id > #",
	"update people set id = # where id = #",
	"update people set email = 'e#' where id = # returning email",
	"update people set boss = ? where id >= #",
	"update people set n = (select count(*) from answers where person = people.id) where id <> #",
	"update people set n = default from notes where notes.id = people.id and notes.n > # returning people.id",
	"update answers set person = ? where person = # and item = #",
	"update answers set n = n + 1 where item > #",
	"update notes set n = n + (random() * 0)::int + 1 where id < #",
	"delete from people where id = # returning *",
	"delete from people where id not in (select person from answers where person is not null) and id > #",
	"delete from answers where person = #",
	"delete from answers using people where person = id and people.n < #",
	"delete from answers",
	"delete from notes where id in (select id from busy) or id = #",
	"delete from codes where code like '%#'",
	"truncate notes",
	"with gone as (delete from notes where id > #) insert into codes (n) select id from notes where id > 6",
	"with gone as (delete from notes where id = # returning *) insert into notes select id + 1, n from gone",
	"with gone as (delete from answers where person = # returning person) delete from people where id in (select person from gone)",
	"with gone as (delete from people where id = # returning id) delete from answers where person in (select id from gone)",
	"with kept as (insert into notes select person, n from answers where item < 4) delete from answers where item < #",
	"with u as (update people set n = n + 1 where id < # returning id) select (select count(*) from u), (select sum(n) from people), (select count(*) from busy)",
	"with u as (update notes set n = 0 where id = # returning id) insert into notes select #, count(*) from notes where n = 0 and not exists (select from u)",
	"with p as (insert into people (id) values (#) returning id) insert into answers select id, (select count(*) from people) from p",
	"with a as (insert into answers values (#, 9) returning person) insert into people (id) select person from a",
	"with a as (insert into notes values (#, #)), b as (insert into notes select id, 9 from notes where id = #) select count(*) from notes",
	"with old as (select id from notes where n > #), d as (delete from notes where n > 1) update people set n = 1 where id in (select id from old)",
	"with d as (delete from codes where n < # returning n) select 1 limit 0",
	"with d as (delete from notes where id = # + (random() * 0)::int returning *) insert into notes select id + 1, n from d",
	"with u as (update notes set n = n + 1 + (random() * 0)::int where id < #), v as (update people set n = #, tags = null where id in (select id from busy)) select 1",
	"insert into people (id) values (#), (9) on conflict (id) do update set n = people.n + 1 + (random() * 0)::int",
	"select 1 / (# - 3)",
}

func randomWrite(r *rand.Rand) string {
	var sql strings.Builder
	for _, c := range writeTemplates[r.IntN(len(writeTemplates))] {
		switch {
		case c == '?' && r.IntN(3) == 0:
			sql.WriteString("null")
		case c == '?' || c == '#':
			fmt.Fprint(&sql, 1+r.IntN(8))
		default:
			sql.WriteRune(c)
		}
	}
	return sql.String()
}

// TestDifferentialWrites runs generated transactions on both servers, and compares each answer and then the tables.
func TestDifferentialWrites(t *testing.T) {
	both := twoServers{postgres: connectPostgres(t), catdb: startServer(t).connect(t)}
	r := rand.New(rand.NewPCG(*writeSeed, 0))
	var recent []string
	run := func(sql string) {
		recent = append(recent, sql)
		if difference := both.difference(t, comparison{sql: sql}); difference != "" {
			t.Fatalf("%s\n%s", strings.Join(recent, ";\n"), difference)
		}
	}
	for _, sql := range writtenTables {
		run(sql)
	}
	for range *writeTransactions {
		recent = nil
		if r.IntN(3) == 0 {
			run(randomWrite(r))
		} else {
			randomTransaction(r, run, func() bool { return both.postgres.PgConn().TxStatus() == 'E' })
		}
		for _, table := range []string{"people", "answers", "notes", "codes"} {
			run("table " + table)
		}
	}
}

func randomTransaction(r *rand.Rand, run func(string), failed func() bool) {
	run([]string{"begin", "begin", "begin isolation level repeatable read"}[r.IntN(3)])
	points := 0
	for range 2 + r.IntN(14) {
		switch choice := r.IntN(10); {
		case failed() && points == 0:
		case failed() || choice == 0 && points > 0:
			points = 1 + r.IntN(points)
			run(fmt.Sprint("rollback to p", points))
		case choice == 1 && points > 0:
			run(fmt.Sprint("release p", points))
			points--
		case choice < 4:
			points++
			run(fmt.Sprint("savepoint p", points))
		default:
			run(randomWrite(r))
		}
	}
	run([]string{"commit", "commit", "commit", "rollback"}[r.IntN(4)])
}
