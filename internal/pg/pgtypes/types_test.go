package pgtypes

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"catdb/engine"
)

func TestOIDsAgreeWithPgx(t *testing.T) {
	known, compared := pgtype.NewMap(), 0
	for _, info := range All() {
		if theirs, ok := known.TypeForName(info.Name); ok {
			if compared++; theirs.OID != info.OID {
				t.Errorf("%s has OID %d, want %d", info.Name, info.OID, theirs.OID)
			}
		}
	}
	if compared < 50 {
		t.Errorf("only %d types were compared", compared)
	}
}

func TestDuckDBTypesMapThereAndBack(t *testing.T) {
	decimal := func(width, scale uint8) engine.Type {
		return engine.Type{ID: engine.Decimal, Width: width, Scale: scale}
	}
	for _, c := range []struct {
		native           engine.Type
		postgres, duckDB string
	}{
		{engine.Integer.Type(), "integer", "INTEGER"},
		{engine.UInteger.Type(), "bigint", "BIGINT"},
		{decimal(6, 2), "numeric(6,2)", "DECIMAL(6,2)"},
		{decimal(MaxPrecision, FormerScale), "numeric", "DECIMAL(38,18)"},
		{engine.ListOf(decimal(6, 2)), "numeric(6,2)[]", "DECIMAL(6,2)[]"},
		{engine.Type{ID: engine.Varchar, Alias: "JSON"}, "jsonb", "JSON"},
		{engine.Type{ID: engine.Double, Alias: "catdb_numeric"}, "numeric", "catdb_numeric"},
		{engine.ListOf(engine.Type{ID: engine.Varchar, Alias: "catdb_bpchar_3"}), "character(3)[]", "catdb_bpchar_3[]"},
		{engine.Enum.Type(), "text", "VARCHAR"},
	} {
		if got := OfColumn(c.native); got.String() != c.postgres || got.DuckDB() != c.duckDB {
			t.Errorf("got %s and %s, want %s and %s", got, got.DuckDB(), c.postgres, c.duckDB)
		}
	}
}
