package engine

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

const (
	// programMemory is allowed on top of the limit, for the code and the sessions.
	programMemory = 200 << 20
	// smallAllocation is never refused, which lets ordinary queries and DuckDB's own blocks through.
	smallAllocation = 1 << 20
	// smallGrowth is too little to blame on any work.
	smallGrowth = 32 << 20

	// The next sample is due when memory taken at fastestGrowth could reach the ceiling, within these bounds.
	shortestWait, longestWait = 10 * time.Millisecond, 200 * time.Millisecond
	fastestGrowth             = 50 << 20 // bytes a millisecond
	// samplesAwake come between two checks for an idle server.
	samplesAwake = 20

	// reliefInterval spaces out the attempts to free memory, which are slow.
	reliefInterval = 100 * time.Millisecond
	// refusalPatience is how long refused allocations get to end a query, before one is cancelled.
	refusalPatience = time.Second
)

// largestAllocation is the most that one value may take now. Memory is the process's, not a database's.
var largestAllocation atomic.Int64

// checkpoints counts those under way, during which nothing is refused.
var checkpoints atomic.Int32

func init() { largestAllocation.Store(math.MaxInt64) }

func allowUpTo(bytes int64) {
	largestAllocation.Store(bytes)
	refuseAbove(bytes)
}

var errOutOfMemory = pgerr.New(pgerrcode.OutOfMemory, "out of memory: the statement needs more than the server's limit").WithHint(memoryHint)

const memoryHint = "catdb serve --memory-limit sets the memory for queries and fits."

// NeedMemory fails the query if a [Scalar] or [Scan] may not build a value of this size. It does so by a panic, so only they may call it.
func NeedMemory(bytes int) {
	if int64(bytes) > largestAllocation.Load() {
		panic(errOutOfMemory)
	}
}

// Work says whose memory a piece of work takes.
type Work int

// The kinds of work.
const (
	Statement Work = iota // that of the whole process
	GoCode                // Go's, as a fit does
)

// usage has the bytes in use, for each kind of work.
type usage [2]int64

type watched struct {
	kind   Work
	start  int64 // the usage of its kind when it began
	order  int64
	cancel context.CancelCauseFunc
}

// memoryWatch keeps the process near the memory limit, of which DuckDB counts only its own blocks.
type memoryWatch struct {
	db       *DB
	extra    atomic.Int64 // lent to backups, which have a DuckDB each
	wake     chan struct{}
	stop     func()
	relieved time.Time
	overFrom time.Time

	mu      sync.Mutex
	latest  usage
	asleep  bool
	running map[*watched]bool
	begun   int64
	stopped *watched // cancelled, and still holding its memory
}

// WatchMemory makes the work that takes the process past the memory limit fail,
// until [DB.Close]. Call it before any work, and only if the process does nothing else.
func (db *DB) WatchMemory() {
	hookAllocator()
	ctx, cancel := context.WithCancel(context.Background())
	var ended sync.WaitGroup
	w := &memoryWatch{db: db, wake: make(chan struct{}, 1), running: map[*watched]bool{}, stop: func() { cancel(); ended.Wait() }}
	db.watch = w
	w.sample()
	ended.Go(func() { w.run(ctx) })
}

// Watch returns a context that ends with SQLSTATE 53200 if the work is blamed for a lack of memory.
func (db *DB) Watch(ctx context.Context, kind Work) (_ context.Context, done func()) {
	w := db.watch
	if w == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.begun++
	work := &watched{kind, w.latest[kind], w.begun, cancel}
	w.running[work] = true
	if w.asleep {
		w.asleep = false
		w.wake <- struct{}{}
	}
	return ctx, func() {
		cancel(nil)
		if largestAllocation.Load() == smallAllocation && w.isSuspect(work) {
			// Otherwise the client's next statement would meet what this one left.
			debug.FreeOSMemory()
			ReturnFreed()
			w.sample()
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.running, work)
	}
}

func (w *memoryWatch) isSuspect(work *watched) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest[work.kind]-work.start > smallGrowth
}

func (w *memoryWatch) run(ctx context.Context) {
	defer allowUpTo(math.MaxInt64)
	for seen, room := int64(0), int64(0); ; {
		for range samplesAwake {
			select {
			case <-ctx.Done():
				return
			case <-time.After(min(max(time.Duration(room/fastestGrowth)*time.Millisecond, shortestWait), longestWait)):
				var now usage
				room, now = w.sample()
				w.react(room, now)
			}
		}
		w.mu.Lock()
		asleep := len(w.running) == 0 && w.begun == seen
		w.asleep, seen = asleep, w.begun
		w.mu.Unlock()
		if asleep {
			select {
			case <-ctx.Done():
				return
			case <-w.wake:
			}
		}
	}
}

// ceiling leaves a margin, so that a query that DuckDB keeps within the limit is not touched.
func (w *memoryWatch) ceiling() int64 {
	return w.db.memoryLimit*5/4 + programMemory + w.extra.Load()
}

// LimitWithin returns a [Config.MemoryLimit] whose ceiling lies a little below so many bytes, or the default for 0.
func LimitWithin(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return fmt.Sprintf("%dB", max((bytes-programMemory)*3/4, minMemory))
}

// sample returns the bytes left below the ceiling, and limits allocations by them.
func (w *memoryWatch) sample() (room int64, now usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest = usage{Statement: resident(), GoCode: goMemory()}
	for work := range w.running {
		work.start = min(work.start, w.latest[work.kind])
	}
	room = w.ceiling() - w.latest[Statement]
	switch {
	case checkpoints.Load() > 0:
		allowUpTo(math.MaxInt64)
	case room < 0:
		allowUpTo(smallAllocation)
	default:
		// DuckDB frees blocks to make room for a large allocation, which the last sample cannot know.
		allowUpTo(room + w.db.memoryLimit/2)
	}
	return room, w.latest
}

// react frees what it can near the ceiling, and cancels work past it.
func (w *memoryWatch) react(room int64, now usage) {
	if room > w.db.memoryLimit/8 {
		w.overFrom = time.Time{}
		return
	}
	if time.Since(w.relieved) < reliefInterval && (room >= 0 || !w.overFrom.IsZero()) {
		return
	}
	inGo := now[GoCode] > w.db.memoryLimit/4+programMemory/2
	if inGo {
		w.db.shedBlocks()
		debug.FreeOSMemory()
	}
	ReturnFreed()
	room, now = w.sample()
	w.relieved = time.Now()
	switch {
	case room >= 0:
		w.overFrom = time.Time{}
		return
	case w.overFrom.IsZero():
		w.overFrom = time.Now()
	}
	// A query's values are refused first, so that it is not a fit beside it that ends.
	if now[GoCode] > now[Statement]/2 && w.cancelOne(GoCode) {
		return
	}
	if time.Since(w.overFrom) > refusalPatience || -room > w.ceiling()/4 {
		w.cancelOne(Statement)
	}
}

// cancelOne ends the latest work that has seen half as much growth as any.
// Nothing tells whose memory is whose, and what ran before the growth has seen it too.
func (w *memoryWatch) cancelOne(kind Work) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running[w.stopped] {
		return true
	}
	enough := int64(smallGrowth)
	for work := range w.running {
		if work.kind == kind {
			enough = max(enough, (w.latest[kind]-work.start)/2)
		}
	}
	w.stopped = nil
	for work := range w.running {
		if work.kind == kind && w.latest[kind]-work.start >= enough && (w.stopped == nil || work.order > w.stopped.order) {
			w.stopped = work
		}
	}
	if w.stopped != nil {
		w.stopped.cancel(errOutOfMemory)
	}
	return w.stopped != nil
}

// lendMemory makes room for a second DuckDB.
func (db *DB) lendMemory() (giveBack func()) {
	if db.watch == nil {
		return func() {}
	}
	db.watch.extra.Add(db.memoryLimit)
	return func() {
		ReturnFreed()
		db.watch.extra.Add(-db.memoryLimit)
	}
}

// shedBlocks has DuckDB drop or spill blocks down to half its limit, if they are not in use.
func (db *DB) shedBlocks() {
	if !db.commits.TryAcquire(1) {
		return // a checkpoint may need them
	}
	defer db.commits.Release(1)
	conn, err := db.connect()
	if err != nil {
		return
	}
	defer conn.Close()
	conn.entered = 1 // settings do not use the file
	for _, bytes := range []int64{db.memoryLimit / 2, db.memoryLimit} {
		_ = conn.Script(context.Background(), fmt.Sprintf("SET memory_limit = '%dB'", bytes)) // the first fails if they are in use
	}
}

// goMemory is what Go's runtime holds of the system's.
func goMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
