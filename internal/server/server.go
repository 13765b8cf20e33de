package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"catdb/internal/pg/session"
	"catdb/wire"
)

// DefaultListen is the address of a server that is given none.
const DefaultListen = "127.0.0.1:5433"

// drainTime is how long running statements get to finish at shutdown.
const drainTime = 5 * time.Second

// Config says what to serve, and where.
type Config struct {
	Path   string
	Listen string
	// MemoryLimit is the memory for queries, such as "4GB". "" is 40% of the machine's.
	MemoryLimit string
	// Password, unless empty, lets the admin catdb log in during this run.
	Password string
	// CertFile and KeyFile are PEM files. With them, or beyond loopback, TLS is required.
	CertFile, KeyFile string
	Log               zerolog.Logger
}

// Server is a running server.
type Server struct {
	url    string
	stop   func() error
	usable context.Context
}

// Start opens the file, listens, writes FILE.pgpass, and serves in the background.
func Start(config Config) (_ *Server, err error) {
	if config.Path, err = resolve(config.Path); err != nil {
		return nil, err
	}
	db, err := open(config.Path, config.MemoryLimit)
	if err != nil {
		return nil, err
	}
	db.Engine().WatchMemory()
	s, err := serve(db, config)
	if err != nil {
		return nil, errors.Join(err, db.close())
	}
	return s, nil
}

func serve(db *database, config Config) (*Server, error) {
	if config.Password != "" {
		if err := db.SetRunPassword(session.AdminUser, config.Password); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", cmp.Or(config.Listen, DefaultListen))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen HOST:PORT", err)
	}
	address := listener.Addr().(*net.TCPAddr)
	entry := passEntry{host: address.IP.String(), port: strconv.Itoa(address.Port), password: db.localPassword}
	if address.IP.IsUnspecified() {
		entry.host = "127.0.0.1"
	}
	certificate, err := certificate(config, address)
	if err == nil {
		err = writePassfile(db.path, entry)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	protocol := wire.NewServer(db.Database, certificate, config.Log)
	protocol.Listen(listener)
	config.Log.Info().Str("file", db.path).Stringer("address", address).Bool("tls", certificate != nil).Msg("listening")

	return &Server{url: entry.url(db.path), usable: db.Usable(), stop: sync.OnceValue(func() error {
		config.Log.Info().Msg("shutting down")
		var err error
		// If the file was replaced, its name may have another server by now.
		if found, _ := readPassfile(db.path); found == entry {
			err = removePassfile(db.path)
		}
		protocol.Shutdown(drainTime)
		return errors.Join(err, db.close())
	})}, nil
}

// URL returns the address that this machine's clients connect to. It holds no secret.
func (s *Server) URL() string { return s.url }

// Wait serves until ctx ends or the database can do no more, and then closes s.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-s.usable.Done():
	}
	return errors.Join(context.Cause(s.usable), s.Close())
}

// Close lets running statements finish for a few seconds, rolls back what is
// open, and checkpoints. It may be called again.
func (s *Server) Close() error { return s.stop() }
