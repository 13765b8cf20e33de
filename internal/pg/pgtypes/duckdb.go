package pgtypes

import "catdb/engine"

var ofKind = map[engine.TypeID]Type{
	engine.Boolean: Bool, engine.Blob: Bytea, engine.UUID: UUID, engine.Struct: Record,
	engine.TinyInt: Int2, engine.UTinyInt: Int2, engine.SmallInt: Int2,
	engine.USmallInt: Int4, engine.Integer: Int4,
	engine.UInteger: Int8, engine.BigInt: Int8,
	engine.UBigInt: NumericOf(20, 0), engine.HugeInt: NumericOf(MaxPrecision, 0), engine.UHugeInt: NumericOf(MaxPrecision, 0),
	engine.Real: Float4, engine.Double: Float8,
	engine.Date: Date, engine.Time: Time, engine.TimeTZ: Timetz, engine.Interval: Interval,
	engine.Timestamp: Timestamp, engine.TimestampS: Timestamp, engine.TimestampMS: Timestamp, engine.TimestampNS: Timestamp,
	engine.TimestampTZ: Timestamptz,
}

// Of returns the PostgreSQL type that stands for a DuckDB type. One with no counterpart is text.
func Of(t engine.Type) Type {
	switch {
	case t.Elem != nil:
		return Of(*t.Elem).Array()
	case t.Alias == "JSON":
		return JSONB
	case t.ID == engine.Decimal:
		return NumericOf(int(t.Width), int(t.Scale))
	}
	if known, ok := ofKind[t.ID]; ok {
		return known
	}
	return Text
}
