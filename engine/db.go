package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"golang.org/x/sync/semaphore"

	"catdb/internal/disk"
)

// Config says what to open.
type Config struct {
	// Path is the database file, made if it is missing. "" keeps all in memory.
	Path string
	// Sandbox keeps SQL from every file outside [DB.SpoolDir].
	Sandbox bool
	// MemoryLimit is in DuckDB's notation, such as "4GB". "" is 40% of the machine's memory.
	MemoryLimit string
	Scalars     []Scalar
	Tables      []Table
	// Types are known to SQL by their aliases.
	Types []Type
	// Setup runs before the file is attached, to change settings.
	Setup []string
}

// NoPrefetch is for [Config.Setup]. It spares a local Parquet file a copy in memory.
const NoPrefetch = "SET GLOBAL disable_parquet_prefetching = true"

// DB is an open database.
type DB struct {
	handle duckdb.Database
	config Config
	file   *dataFile // nil in memory
	// A connection has a share of users while it uses the file, and of commits while it commits.
	users, commits *semaphore.Weighted
	lastCommit     atomic.Pointer[time.Time]
	spoolDir       string
	slots          sync.Map // id → *Slot
	lastSlot       atomic.Int64
	memoryLimit    int64
	watch          *memoryWatch // nil unless [DB.WatchMemory] has run
	held           heldRows
}

// Open opens a database. The file is attached last, because replaying its log
// fails if that names a function that is not registered yet.
func Open(config Config) (*DB, error) {
	db := &DB{config: config, users: semaphore.NewWeighted(everyone), commits: semaphore.NewWeighted(everyone)}
	db.lastCommit.Store(new(time.Now()))
	if err := db.start(); err != nil {
		return nil, err
	}
	if err := db.attach(config); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) start() error {
	options := map[string]string{
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		// Otherwise an idle DuckDB keeps what it has freed, while a fit needs the memory.
		"allocator_background_threads": "true",
	}
	var settings duckdb.Config
	duckdb.CreateConfig(&settings)
	defer duckdb.DestroyConfig(&settings)
	for name, value := range options {
		if duckdb.SetConfig(settings, name, value) != duckdb.StateSuccess {
			return fmt.Errorf("invalid %s %q", name, value)
		}
	}
	var failure string
	if duckdb.OpenExt(":memory:", &db.handle, settings, &failure) != duckdb.StateSuccess {
		return translate(failure)
	}
	return nil
}

func (db *DB) attach(config Config) error {
	conn, err := db.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.limitMemory(config.MemoryLimit); err != nil {
		return err
	}
	if err := conn.registerTypes(config.Types); err != nil {
		return err
	}
	if err := conn.registerScalars(config.Scalars); err != nil {
		return err
	}
	if err := conn.registerTables(config.Tables); err != nil {
		return err
	}
	if err := conn.Script(context.Background(), append([]string{noCheckpoints}, config.Setup...)...); err != nil {
		return err
	}
	if config.Path == "" {
		err = conn.attachMemory()
	} else {
		err = conn.attachFile(config.Path)
	}
	if err != nil {
		return err
	}
	settings := []string{"SET temp_directory = " + Literal(filepath.Join(db.spoolDir, "spill"))}
	if config.Sandbox {
		// DuckDB adds the attached file and its logs, which [Conn.Compact] attaches again.
		settings = append(settings, "SET allowed_directories = ["+Literal(db.spoolDir)+"]", "SET enable_external_access = false")
	}
	return conn.Script(context.Background(), settings...)
}

func attachSQL(path, alias string) string {
	return fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb)", Literal(path), alias)
}

func (c *Conn) attachMemory() (err error) {
	if c.db.spoolDir, err = os.MkdirTemp("", "catdb-"); err != nil {
		return err
	}
	return c.Script(context.Background(), attachSQL(":memory:", Catalog))
}

func (c *Conn) attachFile(given string) error {
	// An absolute path cannot be mistaken for a URL or another database's prefix.
	path, err := filepath.Abs(given)
	if err != nil {
		return err
	}
	if err := keepFilesPrivate(); err != nil {
		return err
	}
	f, err := c.openFile(path)
	if err != nil {
		return err
	}
	if err := f.attach(c); err != nil {
		return errors.Join(err, f.file.Close())
	}
	// The lock is held, so what this clears was left by a crash.
	c.db.file, c.db.spoolDir = f, f.stem+".spool"
	if err := os.RemoveAll(c.db.spoolDir); err != nil {
		return err
	}
	return disk.MakePrivateFolder(c.db.spoolDir)
}

// SpoolDir is a private folder for temporary files, removed at [DB.Close].
func (db *DB) SpoolDir() string { return db.spoolDir }

// Connect opens a connection whose default catalog is the file.
func (db *DB) Connect() (*Conn, error) {
	conn, err := db.connect()
	if err != nil {
		return nil, err
	}
	// A small buffer keeps memory flat when the client reads slowly.
	if err := conn.Script(context.Background(), "USE "+Catalog+".main", "SET streaming_buffer_size = '1MB'"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (db *DB) connect() (*Conn, error) {
	conn := &Conn{db: db}
	if duckdb.Connect(db.handle, &conn.handle) != duckdb.StateSuccess {
		return nil, errors.New("could not connect to DuckDB")
	}
	return conn, nil
}

// Close checkpoints and releases the file. Close every connection first.
func (db *DB) Close() (err error) {
	if db.watch != nil {
		db.watch.stop()
	}
	f := db.file
	if f != nil && f.locked(f.checkForCheckpoint) != nil {
		// A checkpoint would write into a damaged file or another's, or remove a log that the old one needs.
		err = db.script(keepLog)
	}
	// Once the lock is released, these names may belong to the next process.
	err = errors.Join(err, os.RemoveAll(db.spoolDir))
	if f != nil {
		err = errors.Join(err, f.unlink())
	}
	duckdb.Close(&db.handle)
	if f != nil {
		err = errors.Join(err, f.closeLog(), f.file.Close())
	}
	return err
}

const keepLog = "PRAGMA disable_checkpoint_on_shutdown"

// Abandon releases the file without a checkpoint, so that a refused file stays untouched.
func (db *DB) Abandon() error {
	return errors.Join(db.script(keepLog), db.Close())
}

func (db *DB) script(sql string) error {
	conn, err := db.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Script(context.Background(), sql)
}

// Version returns DuckDB's version.
func Version() string { return duckdb.LibraryVersion() }
