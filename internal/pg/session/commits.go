package session

import (
	"slices"
	"sync"

	"catdb/internal/pg/dialect"
	"catdb/schema"
)

// writers is what the transactions of one database know of each other.
type writers struct {
	locks   tableLocks
	commits commitLog
	// references is held from the last check of foreign keys to the end of the commit:
	// shared by those who add children, and alone by those who remove parents.
	references sync.RWMutex
}

// mark is one kind of change to one table.
type mark struct {
	table dialect.RelationName
	kind  changeKind
}

type changeKind int

const (
	written   changeKind = iota // in any way
	rewritten                   // in any way but by adding rows
	redefined                   // altered or dropped
	freed                       // lost keys that a foreign key may refer to
	defined                     // the name, in any schema, was in a definition
)

var (
	anyCommit     = mark{}
	anyDefinition = mark{kind: defined}
	storedFits    = mark{table: dialect.RelationName{Schema: schema.Models}}
)

func definitionOf(name string) mark { return mark{dialect.RelationName{Name: name}, defined} }

// commitLog knows when each kind of change was last committed. Its time counts commits.
type commitLog struct {
	mu     sync.Mutex
	now    uint64
	last   map[mark]uint64
	making map[mark]int // by commits that are under way
}

// time is read before a snapshot is taken, which then has at least the commits up to it.
func (l *commitLog) time() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.now
}

// since finds one of the marks that may have been committed after a time.
func (l *commitLog) since(time uint64, marks ...mark) (found mark, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	after := func(m mark) bool { return l.last[m] > time || l.making[m] > 0 }
	at := slices.IndexFunc(marks, func(m mark) bool {
		schemaDropped := mark{dialect.RelationName{Schema: m.table.Schema}, redefined}
		return after(m) || after(schemaDropped)
	})
	if at < 0 {
		return mark{}, false
	}
	return marks[at], true
}

// begin announces a commit. Its end has to come before the client hears of it, and before its locks go.
func (l *commitLog) begin(marks map[mark]bool) (end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last, l.making = map[mark]uint64{}, map[mark]int{}
	}
	for m := range marks {
		l.making[m]++
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.now++
		for m := range marks {
			l.last[m] = l.now
			if l.making[m]--; l.making[m] == 0 {
				delete(l.making, m)
			}
		}
	}
}
