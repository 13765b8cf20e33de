package schema

import (
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// Release is the version of catdb, which each fit records.
const Release = "0.2.0"

// The internal tables, as SQL.
const (
	formatTable = "catdb.catdb_meta.format"
	// UsersTable has the columns name, role and verifier.
	UsersTable  = "catdb.catdb_meta.users"
	FitsTable   = "catdb.catdb_fits.fits"
	GroupsTable = "catdb.catdb_fits.groups"
	ItemsTable  = "catdb.catdb_fits.items"
	TermsTable  = "catdb.catdb_fits.terms"
	BlobsTable  = "catdb.catdb_fits.blobs"
)

// FitsView is models.fits, whose rows fit returns.
const FitsView = "catdb.models.fits"

// ProgressView is what models.progress reads. It is not stored: [Migrate] makes
// it empty, and whoever runs fits replaces it.
const ProgressView = "memory.main.catdb_progress"

const noProgress = "CREATE VIEW IF NOT EXISTS " + ProgressView + ` AS
	SELECT '' AS fit, '' AS model, '' AS stage, 0::BIGINT AS done, 0::BIGINT AS total, 0::DOUBLE AS nll,
	       0::DOUBLE AS seconds, NULL::TIMESTAMPTZ AS started_at, '' AS started_by
	WHERE false`

//go:embed format1.sql
var format1 string

//go:embed format2.sql
var format2 string

// migrations[i] takes a file from format i to the next, and records that.
var migrations = [...]func(context.Context, *engine.Conn) error{
	func(ctx context.Context, conn *engine.Conn) error { return conn.Script(ctx, format1) },
	func(ctx context.Context, conn *engine.Conn) error {
		before, after, err := aroundViews(ctx, conn)
		if err != nil {
			return err
		}
		return conn.Script(ctx, slices.Concat(before, []string{format2}, after)...)
	},
}

// Format is the version of the file format that this program writes.
const Format = len(migrations)

// Migrate brings a new or older file to the current format, in one transaction.
// It writes nothing to a file of a newer format, or to one that is not catdb's.
func Migrate(ctx context.Context, conn *engine.Conn) error {
	format, err := storedFormat(ctx, conn)
	if err != nil {
		return err
	}
	if format > Format {
		return pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, "the database has format %d, and catdb %s reads formats up to %d", format, Release, Format).
			WithHint("Open it with a newer catdb. The file was not changed.")
	}
	if err := conn.Script(ctx, noProgress); err != nil || format == Format {
		return err
	}
	err = conn.Script(ctx, "BEGIN")
	for ; format < Format && err == nil; format++ {
		err = migrations[format](ctx, conn)
	}
	if err != nil {
		return errors.Join(err, conn.Script(context.WithoutCancel(ctx), "ROLLBACK"))
	}
	return conn.Script(ctx, "COMMIT")
}

// storedFormat is 0 for a file that holds nothing.
func storedFormat(ctx context.Context, conn *engine.Conn) (int, error) {
	format, err := queryNumber(ctx, conn, "SELECT max(version) FROM "+formatTable)
	if !pgerr.HasCode(err, pgerrcode.UndefinedTable) && !pgerr.HasCode(err, pgerrcode.InvalidSchemaName) {
		return format, err
	}
	objects, err := queryNumber(ctx, conn, `SELECT count(*) FROM (
		SELECT database_name FROM duckdb_tables()
		UNION ALL SELECT database_name FROM duckdb_views()
		UNION ALL SELECT database_name FROM duckdb_sequences()
		UNION ALL SELECT database_name FROM duckdb_schemas() WHERE schema_name <> 'main'
	) WHERE database_name = `+engine.Literal(engine.Catalog))
	if err == nil && objects > 0 {
		err = pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, "the file is a DuckDB database that catdb did not make").
			WithHint("Name another file, and load these tables into it from Parquet or CSV. The file was not changed.")
	}
	return 0, err
}

func queryNumber(ctx context.Context, conn *engine.Conn, sql string) (number int, err error) {
	err = conn.EachRow(ctx, sql, func(row engine.Row) error {
		number = int(row.Int(0))
		return nil
	})
	return number, err
}
