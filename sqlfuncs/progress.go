package sqlfuncs

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"catdb/engine"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/schema"
)

// The waits between notices start at the first and double up to the longest.
const (
	firstNoticeAfter = 2 * time.Second
	longestSilence   = 15 * time.Second
)

// jobs is the work that is running, and the source of models.progress.
type jobs struct {
	mu   sync.Mutex
	list []*job
}

// job is one long computation. Its status and timer are guarded by the mutex of all.
type job struct {
	status
	all   *jobs
	timer *time.Timer // nil once finished
	// noticing is held while a notice is sent, which a slow client can delay.
	noticing sync.Mutex
}

type status struct {
	fit, model, user string
	started          time.Time
	models.Progress
}

// start lists a job until it is finished, and sends the caller notices if it takes long.
func (all *jobs) start(call *session.Call, fit, model, stage string) *job {
	j := &job{all: all, status: status{fit, model, call.User(), time.Now(), models.Progress{Stage: stage}}}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = append(all.list, j)
	j.noticeAfter(call, firstNoticeAfter)
	return j
}

func (j *job) noticeAfter(call *session.Call, wait time.Duration) {
	j.timer = time.AfterFunc(wait, func() {
		j.noticing.Lock()
		defer j.noticing.Unlock()
		j.all.mu.Lock()
		now, finished := j.status, j.timer == nil
		if !finished {
			j.noticeAfter(call, min(2*wait, longestSilence))
		}
		j.all.mu.Unlock()
		if !finished {
			call.Notice("%s", now)
		}
	})
}

// report may be called from any goroutine.
func (j *job) report(progress models.Progress) {
	j.all.mu.Lock()
	defer j.all.mu.Unlock()
	j.Progress = progress
}

// finish returns once no notice is on its way.
func (j *job) finish() {
	j.noticing.Lock()
	defer j.noticing.Unlock()
	j.all.mu.Lock()
	defer j.all.mu.Unlock()
	j.timer.Stop()
	j.timer = nil
	j.all.list = slices.DeleteFunc(j.all.list, func(other *job) bool { return other == j })
}

func (s status) hasNLL() bool { return s.NLL != 0 && !math.IsNaN(s.NLL) }

func (s status) String() string {
	text := fmt.Sprintf("%s: %s", s.fit, s.Stage)
	if s.Total > 0 {
		text += fmt.Sprintf(", %d of %d", s.Done, s.Total)
	}
	if s.hasNLL() {
		text += fmt.Sprintf(", nll %.1f", s.NLL)
	}
	return fmt.Sprintf("%s (%s)", text, time.Since(s.started).Round(time.Second))
}

// publish puts the jobs behind models.progress for as long as db is open.
func (all *jobs) publish(ctx context.Context, db *engine.DB) error {
	conn, err := db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Script(ctx, "CREATE OR REPLACE VIEW "+schema.ProgressView+" AS SELECT * FROM "+db.Publish(all).SQL())
}

// Columns implements [engine.Source].
func (all *jobs) Columns() []engine.Column { return progressRows(nil).Columns() }

// Len implements [engine.Source].
func (all *jobs) Len() int { return 0 }

// Scan implements [engine.Source].
func (all *jobs) Scan() engine.Scan {
	all.mu.Lock()
	defer all.mu.Unlock()
	now := make([]status, len(all.list))
	for i, j := range all.list {
		now[i] = j.status
	}
	return progressRows(now).Scan()
}

func progressRows(now []status) *engine.Frame {
	return engine.NewFrame(len(now),
		engine.Texts("fit", func(i int) string { return now[i].fit }),
		engine.Texts("model", func(i int) string { return now[i].model }),
		store.OptionalTexts("stage", func(i int) string { return now[i].Stage }),
		engine.Ints("done", func(i int) int64 { return int64(now[i].Done) }),
		engine.Ints("total", func(i int) int64 { return int64(now[i].Total) }).NullWhere(func(i int) bool { return now[i].Total == 0 }),
		engine.Floats("nll", func(i int) float64 { return now[i].NLL }).NullWhere(func(i int) bool { return !now[i].hasNLL() }),
		engine.Floats("seconds", func(i int) float64 { return time.Since(now[i].started).Seconds() }),
		engine.Fixed("started_at", engine.TimestampTZ, func(i int) int64 { return now[i].started.UnixMicro() }),
		engine.Texts("started_by", func(i int) string { return now[i].user }))
}
