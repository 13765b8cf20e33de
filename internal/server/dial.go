package server

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/rs/zerolog"

	"catdb/internal/pg/pgerr"
	"catdb/wire"
)

const (
	// A command waits this long for another to release the file.
	lockPatience = time.Minute
	lockRetry    = 50 * time.Millisecond
	// cancelPatience is how long a cancelled statement may take to stop before the connection is dropped.
	cancelPatience = 10 * time.Second

	// ownSettings override the PG… variables, which are meant for other servers.
	// Only the real server can finish SCRAM, so a stranger on its port gets no data.
	ownSettings = "&require_auth=scram-sha-256&channel_binding=prefer&sslnegotiation=postgres&sslrootcert=&sslcert=&sslkey=" +
		"&target_session_attrs=any&connect_timeout=35&options="
)

// Target says which database a command works on.
type Target struct {
	Path     string
	URL      string // a remote server; when set, Path is not used
	OnNotice func(*pgconn.Notice)
	// MemoryLimit is as in [Config], for a file that this process opens. With Ceiling, work that passes it fails, as in a server.
	MemoryLimit string
	Ceiling     bool
}

// Conn is a command's connection. When the context of a statement ends, the
// statement is cancelled and the connection stays open.
type Conn struct {
	*pgx.Conn
	closeServer func() error // nil unless the server is in this process
}

// Close disconnects, and releases the file if this process opened it.
func (c *Conn) Close(ctx context.Context) error {
	err := c.Conn.Close(ctx)
	if closeServer := c.closeServer; closeServer != nil {
		c.closeServer = nil
		return closeServer()
	}
	return err
}

// Dial connects to the URL if there is one, else to the server that has the
// file open, else to one that it starts in this process with no port. If
// another command has the file, it waits.
func Dial(ctx context.Context, target Target) (*Conn, error) {
	if target.URL != "" {
		return target.connect(ctx, target.URL, func(*pgconn.Config) {})
	}
	path, err := resolve(target.Path)
	if err != nil {
		return nil, err
	}
	for start, told := time.Now(), false; ; {
		conn, err := target.dialFile(ctx, path)
		if !pgerr.HasCode(err, pgerrcode.ObjectInUse) {
			return conn, err
		}
		if time.Since(start) > lockPatience {
			return nil, pgerr.New(pgerrcode.ObjectInUse, "%v; commands can share a file through catdb serve", err)
		}
		if time.Since(start) > time.Second && !told && target.OnNotice != nil {
			told = true
			target.OnNotice(&pgconn.Notice{Severity: "NOTICE", SeverityUnlocalized: "NOTICE", Code: pgerrcode.ObjectInUse, Message: "waiting: " + err.Error()})
		}
		select {
		case <-time.After(lockRetry):
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), err)
		}
	}
}

func (t Target) dialFile(ctx context.Context, path string) (*Conn, error) {
	var refusal error
	if entry, err := readPassfile(path); err == nil {
		var conn *Conn
		conn, refusal = t.connect(ctx, entry.url(path)+ownSettings+"&sslmode=prefer", func(config *pgconn.Config) { config.Password = entry.password })
		if refusal == nil {
			return conn, nil
		}
	}
	db, err := open(path, t.MemoryLimit)
	if err == nil {
		if t.Ceiling {
			db.Engine().WatchMemory()
		}
		return t.dialInProcess(ctx, db)
	}
	if pgerr.HasCode(err, pgerrcode.ObjectInUse) && isLasting(refusal) {
		return nil, refusal
	}
	return nil, err
}

// isLasting tells a live server's refusal from that of one that is stopping or has been replaced.
func isLasting(refusal error) bool {
	if answer, ok := errors.AsType[*pgconn.PgError](refusal); ok {
		return answer.Code != pgerrcode.AdminShutdown && answer.Code != pgerrcode.InvalidPassword
	}
	_, misconfigured := errors.AsType[*pgconn.ParseConfigError](refusal)
	return misconfigured
}

func (t Target) dialInProcess(ctx context.Context, db *database) (*Conn, error) {
	protocol := wire.NewServer(db.Database, nil, zerolog.Nop())
	closeServer := func() error {
		protocol.Shutdown(0)
		return db.close()
	}
	unused := passEntry{host: "127.0.0.1", port: "1"}
	conn, err := t.connect(ctx, unused.url(db.path)+ownSettings+"&sslmode=disable", func(config *pgconn.Config) {
		config.Password = db.localPassword
		config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
			clientEnd, serverEnd, err := socketPair()
			if err == nil {
				protocol.Serve(serverEnd)
			}
			return clientEnd, err
		}
	})
	if err != nil {
		return nil, errors.Join(err, closeServer())
	}
	conn.closeServer = closeServer
	return conn, nil
}

func (t Target) connect(ctx context.Context, url string, adjust func(*pgconn.Config)) (*Conn, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelPatience}
	}
	if t.OnNotice != nil {
		config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { t.OnNotice(notice) }
	}
	adjust(&config.Config)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: conn}, nil
}
