// Package wire speaks version 3.0 of PostgreSQL's protocol to clients, and
// hands their statements to package session.
package wire

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/rs/zerolog"

	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
)

// The limits on clients.
const (
	MaxMessageBytes = 128 << 20
	MaxSessions     = 200
	LoginTimeout    = 30 * time.Second

	// maxSockets leaves room beside the sessions for logins and cancel requests.
	maxSockets = 3 * MaxSessions
	// farewellTimeout bounds the wait for a client to take its last message.
	farewellTimeout = time.Second
)

var (
	errShutdown = pgerr.New(pgerrcode.AdminShutdown, "terminating connection due to administrator command")
	errTooMany  = pgerr.New(pgerrcode.TooManyConnections, "sorry, too many clients already").WithHint("The limit is %d.", MaxSessions)
)

// Server serves one database to any number of clients.
type Server struct {
	db       *session.Database
	tls      *tls.Config // when set, every login must use it
	log      zerolog.Logger
	throttle throttle
	decoyKey string // makes the salts of users that do not exist

	// draining ends idle connections, and aborting all of them.
	draining, aborting context.Context
	drain, abort       context.CancelCauseFunc
	running            sync.WaitGroup

	mu       sync.Mutex
	sockets  int
	sessions map[uint32]*conn
}

// NewServer returns a server that requires TLS if it is given a certificate.
func NewServer(db *session.Database, certificate *tls.Certificate, log zerolog.Logger) *Server {
	s := &Server{db: db, log: log, decoyKey: rand.Text(), sessions: map[uint32]*conn{}}
	if certificate != nil {
		s.tls = &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12}
	}
	s.draining, s.drain = context.WithCancelCause(context.Background())
	s.aborting, s.abort = context.WithCancelCause(context.Background())
	return s
}

// Listen serves the listener's clients in the background, and closes it at shutdown.
func (s *Server) Listen(listener net.Listener) {
	s.running.Go(func() {
		<-s.draining.Done()
		listener.Close()
	})
	s.running.Go(func() {
		for {
			socket, err := listener.Accept()
			switch {
			case err == nil:
				s.Serve(socket)
			case errors.Is(err, net.ErrClosed):
				return
			default: // such as a lack of file descriptors, which passes
				s.log.Warn().Err(err).Msg("could not accept a connection")
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
}

// Serve serves one client in the background, and closes its socket.
func (s *Server) Serve(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sockets >= maxSockets || s.draining.Err() != nil {
		socket.Close()
		return
	}
	s.sockets++
	s.running.Go(func() {
		newConn(s, socket).serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sockets--
	})
}

// Shutdown lets running statements finish within patience, cancels the rest,
// and returns once every session has rolled back and closed.
func (s *Server) Shutdown(patience time.Duration) {
	s.mu.Lock()
	s.drain(errShutdown)
	s.mu.Unlock()
	timer := time.AfterFunc(patience, func() { s.abort(errShutdown) })
	defer timer.Stop()
	s.running.Wait()
}

func (s *Server) register(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= MaxSessions {
		return errTooMany
	}
	s.sessions[c.session.ID()] = c
	return nil
}

func (s *Server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.session.ID())
}

// cancel has taken effect when it returns. A client that waits for its cancel
// connection to close therefore never has a later statement hit.
func (s *Server) cancel(id uint32, key []byte) {
	s.mu.Lock()
	c := s.sessions[id]
	s.mu.Unlock()
	if c == nil || subtle.ConstantTimeCompare(key, c.cancelKey[:]) != 1 {
		return
	}
	if cancel := c.cancelStep.Load(); cancel != nil {
		(*cancel)()
	}
}
