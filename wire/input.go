package wire

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// watchDelay spares short statements the cost of being watched.
	watchDelay = 100 * time.Millisecond
	// maxReadAhead bounds what is held for a client that sends while its statement runs.
	maxReadAhead = 1 << 20
)

// input reads from a client. While a long statement runs and nobody else reads,
// it reads ahead, which is the only way to learn that the client has gone.
type input struct {
	conn  net.Conn
	gone  func()
	timer *time.Timer

	mu       sync.Mutex
	watching bool
	reading  chan struct{} // closed when the read-ahead ends; nil when there is none

	ahead bytes.Buffer
	err   error
	until context.Context // ends a Read that waits
}

func newInput(conn net.Conn, gone func()) *input {
	in := &input{conn: conn, gone: gone}
	in.timer = time.AfterFunc(time.Hour, in.readAhead)
	in.timer.Stop()
	return in
}

// watch calls gone if the client hangs up before the next Read or unwatch.
func (in *input) watch() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.watching {
		in.watching = true
		in.timer.Reset(watchDelay)
	}
}

func (in *input) unwatch() {
	in.mu.Lock()
	reading := in.reading
	in.watching, in.reading = false, nil
	in.timer.Stop()
	in.mu.Unlock()
	if reading != nil {
		in.interrupt()
		in.resumeAfter(reading)
	}
}

func (in *input) readAhead() {
	in.mu.Lock()
	if !in.watching || in.reading != nil {
		in.mu.Unlock()
		return
	}
	reading := make(chan struct{})
	in.reading = reading
	in.mu.Unlock()
	defer close(reading)

	block := make([]byte, 4096)
	for in.err == nil && in.ahead.Len() < maxReadAhead {
		n, err := in.conn.Read(block)
		in.ahead.Write(block[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		in.err = err
	}
	if in.err != nil {
		in.gone()
	}
}

func (in *input) Read(p []byte) (int, error) {
	in.unwatch()
	if in.ahead.Len() > 0 {
		return in.ahead.Read(p)
	}
	if in.err != nil {
		return 0, in.err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(in.until, func() {
		in.interrupt()
		close(interrupted)
	})
	n, err := in.conn.Read(p)
	if !stop() {
		in.resumeAfter(interrupted)
		if err != nil {
			err = context.Cause(in.until)
		}
	}
	return n, err
}

// Setting a deadline fails only on a closed connection, whose reads end anyway.
func (in *input) interrupt() { _ = in.conn.SetReadDeadline(time.Now()) }

func (in *input) resumeAfter(done <-chan struct{}) {
	<-done
	_ = in.conn.SetReadDeadline(time.Time{})
}
