package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/rs/zerolog"

	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
)

var errGone = pgerr.New(pgerrcode.ConnectionFailure, "connection to client lost")

// conn is one client's connection.
type conn struct {
	server  *Server
	log     zerolog.Logger
	in      *input
	out     *output
	backend *pgproto3.Backend // only decodes
	session *session.Session

	// alive ends when the connection cannot go on, and its cause says why.
	alive context.Context
	end   context.CancelCauseFunc

	cancelKey [4]byte
	// cancelStep cancels the work on the latest message. Each message has a
	// context of its own, so a cancel that comes late finds nothing to stop.
	cancelStep atomic.Pointer[context.CancelFunc]

	idle     bool // the last message sent was ReadyForQuery
	skipping bool // an extended query failed, and Sync has not come yet
}

func newConn(server *Server, socket net.Conn) *conn {
	c := &conn{server: server, log: server.log.With().Stringer("client", socket.RemoteAddr()).Logger()}
	c.alive, c.end = context.WithCancelCause(server.aborting)
	c.use(socket)
	return c
}

// use starts afresh on a socket. Whatever was read ahead on the last one is
// dropped, so nothing sent before a TLS handshake counts as sent after it.
func (c *conn) use(socket net.Conn) {
	gone := func() { c.end(errGone) }
	c.in, c.out = newInput(socket, gone), &output{conn: socket, gone: gone}
	c.backend = pgproto3.NewBackend(c.in, io.Discard)
}

func (c *conn) serve() {
	socket := c.in.conn
	limitWrites := func() { _ = socket.SetWriteDeadline(time.Now().Add(farewellTimeout)) } // a closed socket needs no limit
	context.AfterFunc(c.alive, limitWrites)

	err := c.run()
	if fatal, ok := errors.AsType[*pgerr.Error](err); ok && fatal != errGone {
		limitWrites()
		c.sendError("FATAL", fatal)
	}
	c.in.unwatch()
	c.in.conn.Close()
	c.end(nil)
}

// run returns once the session has closed. A [*pgerr.Error] is for the client.
func (c *conn) run() (err error) {
	defer c.recoverInto(&err)
	startup, err := c.logIn()
	if startup == nil {
		return err
	}
	if c.session, err = c.server.db.Start(startup["user"], startup, client{c}); err != nil {
		return pgerr.From(err, pgerrcode.InternalError)
	}
	defer c.session.Close()
	if err := c.server.register(c); err != nil {
		return err
	}
	defer c.server.unregister(c)

	c.backend.SetMaxBodyLen(MaxMessageBytes)
	c.out.send(&pgproto3.BackendKeyData{ProcessID: c.session.ID(), SecretKey: c.cancelKey[:]})
	c.ready()
	return c.answerMessages()
}

func (c *conn) answerMessages() error {
	for c.alive.Err() == nil {
		until := c.alive
		if c.idle {
			until = c.server.draining
		}
		message, err := c.receive(until)
		if err != nil {
			return err
		}
		switch message.(type) {
		case *pgproto3.Terminate:
			return nil
		case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
			// What is left of a COPY that failed.
		default:
			c.answer(message)
		}
	}
	return context.Cause(c.alive)
}

// receive waits for a message while until lasts. Any other failure ends the connection.
func (c *conn) receive(until context.Context) (pgproto3.FrontendMessage, error) {
	if until.Err() != nil {
		return nil, context.Cause(until)
	}
	c.in.until = until
	message, err := c.backend.Receive()
	if err == nil {
		return message, nil
	}
	if cause := context.Cause(until); errors.Is(err, cause) {
		return nil, cause
	}
	c.end(receiveError(err))
	return nil, context.Cause(c.alive)
}

func receiveError(err error) error {
	if long, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return pgerr.New(pgerrcode.ProgramLimitExceeded, "a message of %d bytes is longer than the limit of %d", long.ActualBodyLen, long.MaxExpectedBodyLen)
	}
	if _, failed := errors.AsType[*net.OpError](err); failed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errGone
	}
	return pgerr.From(err, pgerrcode.ProtocolViolation)
}

func (c *conn) answer(message pgproto3.FrontendMessage) {
	endsExchange := false
	switch message.(type) {
	case *pgproto3.Sync:
		c.skipping, endsExchange = false, true
	case *pgproto3.Query, *pgproto3.FunctionCall:
		endsExchange = true
	}
	if c.skipping {
		return
	}
	c.idle = false
	err := c.step(message)
	if c.alive.Err() != nil {
		return
	}
	if err != nil {
		c.session.Fail()
		c.sendError("ERROR", err)
		c.skipping = !endsExchange
	}
	if endsExchange {
		c.ready()
	}
}

// step works on one message, in a context that a cancel request can end.
func (c *conn) step(message pgproto3.FrontendMessage) (err error) {
	ctx, cancel := context.WithCancel(c.alive)
	defer cancel()
	defer c.recoverInto(&err)
	c.cancelStep.Store(&cancel)
	c.in.watch()
	return c.dispatch(ctx, message)
}

func (c *conn) recoverInto(err *error) {
	if cause := recover(); cause != nil {
		c.log.Error().Str("cause", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("panic in a connection")
		*err = pgerr.New(pgerrcode.InternalError, "internal error: %v", cause)
	}
}

// sendError logs only the code, since a message may quote a password.
func (c *conn) sendError(severity string, err error) {
	e := pgerr.From(err, pgerrcode.InternalError)
	c.log.Debug().Str("severity", severity).Str("sqlstate", e.Code).Msg("error sent")
	c.out.sendNow(errorResponse(severity, e))
}

func (c *conn) ready() {
	for _, setting := range c.session.ChangedSettings() {
		c.out.send(&pgproto3.ParameterStatus{Name: setting.Name, Value: setting.Value})
	}
	c.out.sendNow(&pgproto3.ReadyForQuery{TxStatus: c.session.Status()})
	c.idle = true
}
