package parallel

import (
	"context"
	"runtime"
	"sync"
)

// Ordered is [For] with a reduction. Each call of body returns a function that
// adds its share to the result, or nil. Those run one at a time in the order of
// i, so a floating-point sum does not depend on the number of threads. Only a
// few shares a core wait at once.
func Ordered(ctx context.Context, n int, body func(i int) (merge func(), err error)) error {
	if n == 1 {
		return call(ctx, 0, func(int) error {
			merge, err := body(0)
			if err == nil && merge != nil {
				merge()
			}
			return err
		})
	}
	q := &queue{window: 8 * runtime.GOMAXPROCS(0), waiting: map[int]func(){}}
	q.moved.L = &q.mu
	return For(ctx, n, func(i int) error {
		if !q.admit(ctx, i) {
			return ctx.Err()
		}
		merged := false
		defer func() {
			if !merged {
				q.abandon()
			}
		}()
		merge, err := body(i)
		if err == nil {
			q.submit(i, merge)
			merged = true
		}
		return err
	})
}

// queue holds the shares that finished ahead of their turn.
type queue struct {
	mu        sync.Mutex
	moved     sync.Cond
	window    int
	turn      int
	waiting   map[int]func()
	abandoned bool
}

// admit waits until i is near its turn, and reports whether it is still wanted.
func (q *queue) admit(ctx context.Context, i int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i < q.turn+q.window {
		return true
	}
	defer context.AfterFunc(ctx, q.abandon)()
	for i >= q.turn+q.window && !q.abandoned {
		q.moved.Wait()
	}
	return !q.abandoned
}

func (q *queue) submit(i int, merge func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting[i] = merge
	for {
		merge, ready := q.waiting[q.turn]
		if !ready {
			break
		}
		delete(q.waiting, q.turn)
		if merge != nil {
			merge()
		}
		q.turn++
	}
	q.moved.Broadcast()
}

func (q *queue) abandon() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.abandoned = true
	q.moved.Broadcast()
}
