package session

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/jackc/pgerrcode"
	"github.com/rs/zerolog/log"

	"catdb/engine"
	"catdb/internal/pg/catalog"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// Session is one client's connection. One goroutine uses it at a time. Each
// error that it returns is a [*pgerr.Error] and has aborted the transaction.
type Session struct {
	clockReads int // uses of now() that have been planned

	db       *Database
	id       uint32
	user     string
	since    int // that of the user who logged in
	client   Client
	conn     *engine.Conn
	catalog  *catalog.Session
	settings *settings
	tx       transaction

	statements map[string]*statement
	portals    map[string]*portal
	stored     columnLists
	engineZone string // the time zone that DuckDB has
	callDepth  int
}

// Start opens a session for a user who has logged in, with the parameters of the startup message.
func (db *Database) Start(user string, startup map[string]string, client Client) (*Session, error) {
	if name, given := startup["database"]; given && name != engine.Catalog {
		return nil, pgerr.New(pgerrcode.InvalidCatalogName, "database %q does not exist", name).WithHint("The database is called %s.", engine.Catalog)
	}
	account := db.users.find(user)
	settings, err := newSettings(user, account.role == admin, startup)
	if err != nil {
		return nil, err
	}
	conn, err := db.engine.Connect()
	if err != nil {
		db.checkAfter(pgerr.From(err, pgerrcode.InternalError))
		return nil, err
	}
	s := &Session{
		db: db, id: db.lastSession.Add(1), user: user, since: account.since, client: client, conn: conn, settings: settings,
		statements: map[string]*statement{}, portals: map[string]*portal{}, engineZone: defaultZone,
	}
	s.catalog = db.catalog.Open(conn, catalogClient{s})
	db.sessions.Store(s.id, s)
	return s, nil
}

// ID returns what pg_backend_pid() does.
func (s *Session) ID() uint32 { return s.id }

// Close rolls back what is open and frees the session.
func (s *Session) Close() {
	s.closeCursors()
	if err := s.endTransaction(false); err != nil {
		log.Error().Err(err).Msg("could not roll back a closing session")
	}
	for name := range s.statements {
		s.CloseStatement(name)
	}
	s.catalog.Close()
	s.conn.Close()
	s.db.sessions.Delete(s.id)
}

// Query runs a simple query. Its statements share one transaction unless they say otherwise.
func (s *Session) Query(ctx context.Context, sql string) error {
	s.CloseStatement("")
	s.ClosePortal("")
	var statements []*dialect.Statement
	err := s.guarded(ctx, func(context.Context) (err error) {
		statements, err = dialect.Parse(sql)
		return err
	})
	if err == nil && len(statements) == 0 {
		s.client.Complete("")
	}
	for i := 0; err == nil && i < len(statements); i++ {
		err = s.guarded(ctx, func(ctx context.Context) error { return s.simple(ctx, statements[i], i == len(statements)-1) })
	}
	return err
}

func (s *Session) simple(ctx context.Context, parsed *dialect.Statement, last bool) error {
	stmt := &statement{parsed: parsed}
	p := newPortal(stmt, nil, nil)
	defer p.close()
	p.describe = true
	tag, _, err := s.execute(ctx, p, 0)
	if err == nil && last {
		// The commit may fail, so it comes before the client hears of success.
		p.close()
		err = s.endImplicit()
	}
	if err == nil {
		s.client.Complete(tag)
	}
	return err
}

// guarded runs one step under the statement timeout. An error or a panic aborts the transaction.
func (s *Session) guarded(ctx context.Context, step func(context.Context) error) (err error) {
	if timeout := s.settings.statementTimeout(); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	ctx, done := s.db.engine.Watch(ctx, engine.Statement)
	defer done()
	defer func() {
		if cause := recover(); cause != nil {
			log.Error().Str("cause", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("panic in a statement")
			err = fmt.Errorf("internal error: %v", cause)
		}
		if err != nil {
			failure := pgerr.From(err, pgerrcode.InternalError)
			err = failure
			s.Fail()
			s.db.checkAfter(failure)
		}
	}()
	return step(ctx)
}

func (s *Session) notify(level messageLevel, notice *pgerr.Error) {
	if s.settings.wants(level) {
		s.client.Notice(string(level), notice)
	}
}

// catalogClient shows the catalog what it needs of a session.
type catalogClient struct{ s *Session }

func (c catalogClient) User() string                { return c.s.user }
func (c catalogClient) SearchPath() []string        { return c.s.settings.searchPath() }
func (c catalogClient) Settings() []catalog.Setting { return c.s.settings.all() }
