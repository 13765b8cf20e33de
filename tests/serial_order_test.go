package tests

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
)

var (
	orderSeed   = flag.Uint64("order-seed", 1, "the seed of the concurrent writes")
	orderRounds = flag.Int("order-rounds", 25, "their rounds for each kind of table")
)

// modelRow and modelTable are a table (id, n, tags) in plain Go.
type (
	modelRow struct {
		n    int
		tags string
	}
	modelTable map[int]modelRow
)

func (m modelTable) String() string {
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(m)) {
		lines = append(lines, fmt.Sprintf("%d|%d|%s", id, m[id].n, m[id].tags))
	}
	return strings.Join(lines, "\n")
}

// modelWrite is a statement with its meaning: apply returns the new n of each row that it changes, or false if it fails.
type modelWrite struct {
	sql   string
	apply func(modelTable) ([]int, bool)

	count    int64 // as acknowledged
	returned []int // nil without RETURNING
}

const modulus = 1_000_003

// randomModelWrite uses updates that do not commute, so that a lost or stale one shows.
func randomModelWrite(r *rand.Rand, keyed bool, freshID func() int) modelWrite {
	id, k := r.IntN(3), 1+r.IntN(9)
	next := func(row modelRow) modelRow { return modelRow{(row.n*31 + k) % modulus, row.tags} }
	setN := fmt.Sprintf("n = (t.n * 31 + %d) %% %d", k, modulus)
	each := func(matches func(int) bool, change func(modelTable, int) int) func(modelTable) ([]int, bool) {
		return func(m modelTable) (changed []int, _ bool) {
			for _, id := range slices.Sorted(maps.Keys(m)) {
				if matches(id) {
					changed = append(changed, change(m, id))
				}
			}
			return changed, true
		}
	}
	one, all := func(other int) bool { return other == id }, func(int) bool { return true }
	update := func(m modelTable, id int) int { m[id] = next(m[id]); return m[id].n }
	insert := func(m modelTable) ([]int, bool) {
		if _, taken := m[id]; taken {
			return nil, false
		}
		m[id] = modelRow{n: k}
		return []int{k}, true
	}
	values := func() string { return fmt.Sprintf("INSERT INTO t (id, n, tags) VALUES (%d, %d, '{}')", id, k) }
	switch choice := r.IntN(9); {
	case choice == 0:
		return modelWrite{sql: "UPDATE t SET " + setN, apply: each(all, update)}
	case choice == 1:
		return modelWrite{sql: fmt.Sprintf("UPDATE t SET tags = tags[2:] || (n %% 10) WHERE id = %d", id), apply: each(one, func(m modelTable, id int) int {
			m[id] = modelRow{m[id].n, fmt.Sprint(m[id].n % 10)}
			return m[id].n
		})}
	case choice == 2:
		return modelWrite{sql: fmt.Sprintf("DELETE FROM t WHERE id = %d OR id > 2", id), apply: each(func(other int) bool { return other == id || other > 2 },
			func(m modelTable, id int) int { defer delete(m, id); return m[id].n })}
	case choice == 3 || choice == 4 && !keyed:
		if !keyed {
			id = freshID()
		}
		return modelWrite{sql: values(), apply: insert}
	case choice == 4:
		return modelWrite{sql: values() + " ON CONFLICT DO NOTHING", apply: func(m modelTable) ([]int, bool) {
			changed, _ := insert(m)
			return changed, true
		}}
	case choice < 7 && keyed:
		return modelWrite{sql: values() + " ON CONFLICT (id) DO UPDATE SET " + setN, apply: func(m modelTable) ([]int, bool) {
			if changed, ok := insert(m); ok {
				return changed, true
			}
			return []int{update(m, id)}, true
		}}
	}
	return modelWrite{sql: fmt.Sprintf("UPDATE t SET %s WHERE id = %d", setN, id), apply: each(one, update)}
}

// hasSerialOrder searches the interleavings of each client's acknowledged writes for one that gives their answers and the final table.
func hasSerialOrder(table modelTable, clients [][]modelWrite, final string) (modelTable, bool) {
	if !slices.ContainsFunc(clients, func(writes []modelWrite) bool { return len(writes) > 0 }) {
		return table, table.String() == final
	}
	for i, writes := range clients {
		if len(writes) == 0 {
			continue
		}
		after, w := maps.Clone(table), writes[0]
		changed, ok := w.apply(after)
		if slices.Sort(changed); !ok || int64(len(changed)) != w.count || w.returned != nil && !slices.Equal(changed, w.returned) {
			continue
		}
		rest := slices.Clone(clients)
		rest[i] = writes[1:]
		if end, found := hasSerialOrder(after, rest, final); found {
			return end, true
		}
	}
	return nil, false
}

// acknowledged runs writes in turn, and returns those that succeeded, with their answers.
func acknowledged(t *testing.T, conn *pgx.Conn, writes []modelWrite) (done []modelWrite) {
	for _, w := range writes {
		rows, _ := conn.Query(t.Context(), w.sql, pgx.QueryExecModeSimpleProtocol)
		returned, err := pgx.CollectRows(rows, pgx.RowTo[int])
		if err != nil {
			if sqlState(err) != pgerrcode.UniqueViolation || !strings.HasPrefix(w.sql, "INSERT") {
				t.Errorf("%s: %v", w.sql, err)
			}
			continue
		}
		if w.count = rows.CommandTag().RowsAffected(); strings.Contains(w.sql, "RETURNING") {
			slices.Sort(returned)
			w.returned = returned
		}
		done = append(done, w)
	}
	return done
}

func TestConcurrentWritesHaveASerialOrder(t *testing.T) {
	s := startServer(t)
	conns := []*pgx.Conn{s.connect(t), s.connect(t), s.connect(t), s.connect(t)}
	r := rand.New(rand.NewPCG(*orderSeed, 0))
	for _, definition := range []string{
		"(id int PRIMARY KEY, n int, tags int[])",
		"(id int UNIQUE, n int, tags int[]); CREATE INDEX ON t (n)",
		"(id int, n int, tags int[]); INSERT INTO t VALUES (0, 0, '{}'), (1, 0, '{}'), (2, 0, '{}')",
	} {
		mustExec(t, conns[0], "DROP TABLE IF EXISTS t; CREATE TABLE t "+definition)
		table, keyed := modelTable{}, !strings.Contains(definition, "INSERT")
		var lastID atomic.Int64
		for round := range *orderRounds {
			for id := range 3 {
				if _, there := table[id]; !keyed && !there {
					if table[id] = (modelRow{}); round > 0 {
						mustExec(t, conns[0], "INSERT INTO t VALUES ($1, 0, '{}')", id)
					}
				}
			}
			clients := make([][]modelWrite, len(conns))
			var running sync.WaitGroup
			for i, conn := range conns {
				writes := make([]modelWrite, 3)
				for j := range writes {
					if writes[j] = randomModelWrite(r, keyed, func() int { return 2 + int(lastID.Add(1)) }); r.IntN(2) == 0 {
						writes[j].sql += " RETURNING n"
					}
				}
				running.Go(func() { clients[i] = acknowledged(t, conn, writes) })
			}
			running.Wait()
			final := queryText(t, conns[0], "SELECT id, n, array_to_string(tags, '') FROM t ORDER BY id")
			after, found := hasSerialOrder(table, clients, final)
			if !found {
				t.Fatalf("%s, round %d: no order of\n%v\nleads from\n%v\nto\n%s", definition, round, clients, table, final)
			}
			table = after
		}
	}
}
