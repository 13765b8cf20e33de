package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const cores = 4

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(cores)
	goleak.VerifyTestMain(m)
}

func TestNestedLoopsShareTheCores(t *testing.T) {
	var calls, running, excess atomic.Int64
	err := For(t.Context(), 7, func(int) error {
		return Ranges(t.Context(), 50, 4, func(first, end int) {
			if running.Add(1) > cores {
				excess.Add(1)
			}
			time.Sleep(100 * time.Microsecond)
			calls.Add(int64(end - first))
			running.Add(-1)
		})
	})
	if err != nil || calls.Load() != 350 || excess.Load() > 0 {
		t.Fatalf("error %v, %d calls, %d beyond the cores", err, calls.Load(), excess.Load())
	}
}

func TestTheLowestFailureIsReturned(t *testing.T) {
	err := For(t.Context(), 100, func(i int) error {
		if i < 10 {
			return nil
		}
		time.Sleep(time.Duration(14-i) * time.Millisecond)
		return fmt.Errorf("call %d", i)
	})
	if err == nil || err.Error() != "call 10" {
		t.Fatal(err)
	}
}

func TestOrderedMergesInOrder(t *testing.T) {
	var order []int
	err := Ordered(t.Context(), 200, func(i int) (func(), error) {
		if i%50 == 0 {
			time.Sleep(2 * time.Millisecond)
		}
		return func() { order = append(order, i) }, nil
	})
	if err != nil || len(order) != 200 || !slices.IsSorted(order) {
		t.Fatal(err, order)
	}
}

// The first call is slow, so that the others are waiting for their turn when it ends.
func TestOrderedStops(t *testing.T) {
	run := func(ctx context.Context, n int, first func() func()) error {
		return Ordered(ctx, n, func(i int) (func(), error) {
			if i > 0 {
				return nil, nil
			}
			time.Sleep(5 * time.Millisecond)
			return first(), nil
		})
	}
	for _, n := range []int{1, 500} {
		for _, first := range []func() func(){
			func() func() { panic("boom") },
			func() func() { return func() { panic("boom") } },
		} {
			if cause, ok := errors.AsType[*PanicError](run(t.Context(), n, first)); !ok || cause.Message != "boom" {
				t.Fatalf("got %v, want the panic", cause)
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := run(ctx, 500, func() func() { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
