package wire

import (
	"sync"
	"time"
)

const (
	firstPenalty   = 100 * time.Millisecond
	longestPenalty = 2 * time.Second
	forgetAfter    = 5 * time.Minute
	maxRemembered  = 10_000
)

// A suspect is a user name tried from one host.
type suspect struct{ host, user string }

type record struct {
	penalty time.Duration
	until   time.Time
}

// throttle slows failed logins. Every attempt waits for the failures before it,
// so hanging up early or trying in parallel gains nothing.
type throttle struct {
	mu      sync.Mutex
	records map[suspect]record
}

// admit books an attempt and returns when its verdict may be given. It reports
// false, and books nothing, if its turn would come after the deadline.
func (t *throttle) admit(who suspect, valid bool, now, deadline time.Time) (time.Time, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.records[who]
	if now.Sub(r.until) > forgetAfter {
		r = record{}
	}
	turn := now
	if r.until.After(now) {
		turn = r.until
	}
	if turn.After(deadline) {
		return now, false
	}
	if !valid {
		r.penalty = min(max(2*r.penalty, firstPenalty), longestPenalty)
		r.until = turn.Add(r.penalty)
		t.remember(who, r)
		turn = r.until
	}
	return turn, true
}

func (t *throttle) remember(who suspect, r record) {
	if t.records == nil {
		t.records = map[suspect]record{}
	}
	if _, known := t.records[who]; !known && len(t.records) >= maxRemembered {
		for other := range t.records {
			delete(t.records, other)
			break
		}
	}
	t.records[who] = r
}
