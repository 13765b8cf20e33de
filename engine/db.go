package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"golang.org/x/sync/semaphore"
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
	// Setup runs before the file is attached, to change settings.
	Setup []string
}

// NoPrefetch is for [Config.Setup]. It spares a local Parquet file a copy in memory.
const NoPrefetch = "SET GLOBAL disable_parquet_prefetching = true"

// DB is an open database.
type DB struct {
	handle duckdb.Database
	config Config
	// file is kept open for backups, since closing any descriptor of it would drop DuckDB's lock.
	file     *os.File
	commits  *semaphore.Weighted
	spoolDir string
	slots    sync.Map // id → *Slot
	lastSlot atomic.Int64
	held     heldRows
}

// Open opens a database. The file is attached last, because replaying its log
// fails if that names a function that is not registered yet.
func Open(config Config) (*DB, error) {
	db := &DB{config: config, commits: semaphore.NewWeighted(allCommits)}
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
	if err := conn.registerScalars(config.Scalars); err != nil {
		return err
	}
	if err := conn.registerTables(config.Tables); err != nil {
		return err
	}
	path := ":memory:"
	if config.Path != "" {
		// An absolute path cannot be mistaken for a URL or another database's prefix.
		if path, err = filepath.Abs(config.Path); err != nil {
			return err
		}
		// DuckDB makes its log and spill files as it goes, with no option for their mode.
		syscall.Umask(0o077)
	}
	attach := fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb)", Literal(path), Catalog)
	if err := conn.Script(context.Background(), append(config.Setup[:len(config.Setup):len(config.Setup)], attach)...); err != nil {
		return err
	}
	if err := db.makeSpoolDir(config.Path, path); err != nil {
		return err
	}
	if config.Path != "" {
		if db.file, err = os.Open(path); err != nil {
			return err
		}
	}
	settings := []string{"SET temp_directory = " + Literal(filepath.Join(db.spoolDir, "spill"))}
	if config.Sandbox {
		settings = append(settings, "SET allowed_directories = ["+Literal(db.spoolDir)+"]", "SET enable_external_access = false")
	}
	return conn.Script(context.Background(), settings...)
}

// makeSpoolDir runs once the file's lock is held, so what it clears was left by a crash.
func (db *DB) makeSpoolDir(given, absolute string) (err error) {
	if given == "" {
		db.spoolDir, err = os.MkdirTemp("", "catdb-")
		return err
	}
	db.spoolDir = absolute + ".spool"
	if err := os.RemoveAll(db.spoolDir); err != nil {
		return err
	}
	return os.Mkdir(db.spoolDir, 0o700)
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
func (db *DB) Close() error {
	// Once the lock is released, the folder may belong to the next process.
	err := os.RemoveAll(db.spoolDir)
	duckdb.Close(&db.handle)
	if db.file != nil {
		err = errors.Join(err, db.file.Close())
	}
	return err
}

// Abandon releases the file without a checkpoint, so that a refused file stays untouched.
func (db *DB) Abandon() error {
	return errors.Join(db.script("PRAGMA disable_checkpoint_on_shutdown"), db.Close())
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
