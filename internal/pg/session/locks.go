package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// tableLocks let one transaction at a time change the rows that a table has. DuckDB
// misses the conflict when one of two updates becomes a delete and an insert.
type tableLocks struct {
	mu      sync.Mutex
	queues  map[dialect.RelationName][]*request // the holder's comes first
	waiting map[uint32]dialect.RelationName     // by session
}

type request struct {
	session uint32
	granted chan struct{}
}

// acquire waits for a table's turn, and calls slow if that takes long. The session must not hold it already.
func (l *tableLocks) acquire(ctx context.Context, session uint32, table dialect.RelationName, slow func()) error {
	r, err := l.enqueue(session, table)
	if r == nil {
		return err
	}
	for long := time.After(longWait); ; {
		select {
		case <-r.granted:
			return nil
		case <-long:
			slow()
		case <-ctx.Done():
			l.release(session, table)
			return context.Cause(ctx)
		}
	}
}

const longWait = 2 * time.Second

// enqueue returns a request only if it has to wait.
func (l *tableLocks) enqueue(session uint32, table dialect.RelationName) (*request, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues == nil {
		l.queues, l.waiting = map[dialect.RelationName][]*request{}, map[uint32]dialect.RelationName{}
	}
	if len(l.queues[table]) == 0 {
		l.queues[table] = []*request{{session: session}}
		return nil, nil
	}
	// Each session waits for at most one table, so only a new wait can close a circle.
	for next, waits := table, true; waits; {
		holder := l.queues[next][0].session
		if holder == session {
			failure := pgerr.New(pgerrcode.DeadlockDetected, "deadlock detected").WithHint("Try the transaction again, and change tables in the same order everywhere.")
			failure.Detail = "The transaction that is changing table " + table.Name + " waits for this one to finish with table " + next.Name + "."
			return nil, failure
		}
		next, waits = l.waiting[holder]
	}
	r := &request{session, make(chan struct{})}
	l.queues[table], l.waiting[session] = append(l.queues[table], r), table
	return r, nil
}

// release gives up a lock, or a place in its queue.
func (l *tableLocks) release(session uint32, table dialect.RelationName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.queues[table][0].session == session
	queue := slices.DeleteFunc(l.queues[table], func(r *request) bool { return r.session == session })
	delete(l.waiting, session)
	if len(queue) == 0 {
		delete(l.queues, table)
		return
	}
	if l.queues[table] = queue; held {
		delete(l.waiting, queue[0].session)
		close(queue[0].granted)
	}
}

var errLockTimeout = pgerr.New(pgerrcode.LockNotAvailable, "canceling statement due to lock timeout").
	WithHint("Another transaction has updated, deleted from or altered the table, and has not ended.")

// lock holds a table until the transaction ends, or goes back to an earlier savepoint.
func (s *Session) lock(ctx context.Context, table dialect.RelationName) error {
	if table.Schema == dialect.TempSchema || slices.Contains(s.tx.locks, table) {
		return nil
	}
	if timeout := s.lockTimeout(); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errLockTimeout)
		defer cancel()
	}
	explain := func() {
		s.notify(noticeLevel, pgerr.New(pgerrcode.SuccessfulCompletion, "waiting for another session to commit or roll back its changes to table %q", table.Name))
	}
	if err := s.db.writers.locks.acquire(ctx, s.id, table, explain); err != nil {
		return err
	}
	s.tx.locks = append(s.tx.locks, table)
	return nil
}

func (s *Session) lockTimeout() time.Duration {
	timeout, _ := parseDuration(s.settings.get("lock_timeout"))
	return timeout
}

// unlockAfter keeps only the first locks that the transaction took.
func (s *Session) unlockAfter(kept int) {
	for _, table := range s.tx.locks[kept:] {
		s.db.writers.locks.release(s.id, table)
	}
	s.tx.locks = s.tx.locks[:kept]
}
