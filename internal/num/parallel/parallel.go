// Package parallel runs cancellable loops on all cores.
//
// Loops nest freely. The calling goroutine always works, and helpers join only
// while a core is spare, so an inner loop runs serially under a busy outer one
// and spreads out as the outer one drains. A panic in a loop's body comes back
// as an error.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// PanicError is a panic in a loop's body.
type PanicError struct {
	Message string
	Stack   []byte
}

func (e *PanicError) Error() string { return "internal error: " + e.Message }

// helpers counts the goroutines at work in all loops, beyond the outermost callers.
var helpers atomic.Int64

// For calls body(0) … body(n−1), each once. It stops early when ctx ends or a
// call fails, and then returns the error of the lowest index.
func For(ctx context.Context, n int, body func(i int) error) error {
	if n == 1 {
		return call(ctx, 0, body)
	}
	l := &loop{ctx: ctx, n: n, body: body, cores: int64(runtime.GOMAXPROCS(0)), failedAt: n}
	l.working.Store(1)
	l.work()
	if l.working.Add(-1) > 0 {
		l.wait()
	}
	return l.err
}

// Ranges calls body on consecutive ranges of the given size that cover [0, n).
func Ranges(ctx context.Context, n, size int, body func(first, end int)) error {
	return For(ctx, (n+size-1)/size, func(i int) error {
		body(i*size, min(n, (i+1)*size))
		return nil
	})
}

type loop struct {
	ctx   context.Context
	n     int
	body  func(int) error
	cores int64

	next, working atomic.Int64
	helping       sync.WaitGroup

	mu       sync.Mutex
	failedAt int
	err      error
}

func (l *loop) work() {
	for {
		i := int(l.next.Add(1) - 1)
		if i >= l.n {
			return
		}
		if i+1 < l.n {
			l.recruit()
		}
		if err := call(l.ctx, i, l.body); err != nil {
			l.fail(i, err)
		}
	}
}

// recruit starts one helper if a core is spare.
func (l *loop) recruit() {
	busy := helpers.Load()
	if busy+1 >= l.cores || !helpers.CompareAndSwap(busy, busy+1) {
		return
	}
	l.working.Add(1)
	l.helping.Go(func() {
		l.work()
		// The last to finish hands its core back to the waiting caller.
		if l.working.Add(-1) > 0 {
			helpers.Add(-1)
		}
	})
}

// wait lends the caller's core to other loops until the helpers have finished.
func (l *loop) wait() {
	helpers.Add(-1)
	l.helping.Wait()
}

func (l *loop) fail(i int, err error) {
	l.next.Store(int64(l.n))
	l.mu.Lock()
	defer l.mu.Unlock()
	if i < l.failedAt {
		l.failedAt, l.err = i, err
	}
}

func call(ctx context.Context, i int, body func(int) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &PanicError{Message: fmt.Sprint(cause), Stack: debug.Stack()}
		}
	}()
	if err := ctx.Err(); err != nil {
		return err
	}
	return body(i)
}
