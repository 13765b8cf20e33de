package engine

import (
	"fmt"
	"slices"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// TypeID is a kind of DuckDB type.
type TypeID uint32

// The kinds of type, with the Go type that [Values] reads where it is not obvious.
const (
	Invalid     = TypeID(duckdb.TypeInvalid)
	Boolean     = TypeID(duckdb.TypeBoolean)
	TinyInt     = TypeID(duckdb.TypeTinyInt)
	SmallInt    = TypeID(duckdb.TypeSmallInt)
	Integer     = TypeID(duckdb.TypeInteger)
	BigInt      = TypeID(duckdb.TypeBigInt)
	HugeInt     = TypeID(duckdb.TypeHugeInt) // Int128
	UTinyInt    = TypeID(duckdb.TypeUTinyInt)
	USmallInt   = TypeID(duckdb.TypeUSmallInt)
	UInteger    = TypeID(duckdb.TypeUInteger)
	UBigInt     = TypeID(duckdb.TypeUBigInt)
	UHugeInt    = TypeID(duckdb.TypeUHugeInt)
	Real        = TypeID(duckdb.TypeFloat)
	Double      = TypeID(duckdb.TypeDouble)
	Decimal     = TypeID(duckdb.TypeDecimal) // see Type.Storage
	Varchar     = TypeID(duckdb.TypeVarchar)
	Blob        = TypeID(duckdb.TypeBlob)
	Date        = TypeID(duckdb.TypeDate) // int32 days since 1970
	Time        = TypeID(duckdb.TypeTime) // int64 microseconds
	TimeTZ      = TypeID(duckdb.TypeTimeTZ)
	Timestamp   = TypeID(duckdb.TypeTimestamp) // int64 microseconds since 1970
	TimestampTZ = TypeID(duckdb.TypeTimestampTZ)
	TimestampS  = TypeID(duckdb.TypeTimestampS)
	TimestampMS = TypeID(duckdb.TypeTimestampMS)
	TimestampNS = TypeID(duckdb.TypeTimestampNS)
	Interval    = TypeID(duckdb.TypeInterval) // Span
	UUID        = TypeID(duckdb.TypeUUID)     // Int128 with its top bit flipped
	Enum        = TypeID(duckdb.TypeEnum)     // see Type.Storage
	List        = TypeID(duckdb.TypeList)
	Array       = TypeID(duckdb.TypeArray)
	Struct      = TypeID(duckdb.TypeStruct)
	Map         = TypeID(duckdb.TypeMap) // a list of key and value structs
	SQLNull     = TypeID(duckdb.TypeSQLNull)
)

// Int128 is the layout of DuckDB's 128-bit integers.
type Int128 struct {
	Lower uint64
	Upper int64
}

// Span is the layout of an interval.
type Span struct {
	Months, Days int32
	Micros       int64
}

// Type is a DuckDB type.
type Type struct {
	ID           TypeID
	Alias        string   // "JSON" for that kind of Varchar, or one of [Config.Types]
	Width, Scale uint8    // Decimal
	Storage      TypeID   // Decimal and Enum: the integer type that holds the values
	Labels       []string // Enum
	Elem         *Type    // List, Array and Map
	Size         int      // Array
	Fields       []Column // Struct
}

// Column is a named type.
type Column struct {
	Name string
	Type Type
}

// Type returns the type of a kind that needs no further detail.
func (id TypeID) Type() Type { return Type{ID: id} }

// ListOf returns the type of a list.
func ListOf(elem Type) Type { return Type{ID: List, Elem: &elem} }

// Equal reports whether values of the two types are laid out and read alike.
func (t Type) Equal(other Type) bool {
	if t.ID != other.ID || t.Width != other.Width || t.Scale != other.Scale || t.Size != other.Size {
		return false
	}
	if t.Elem != nil && !t.Elem.Equal(*other.Elem) {
		return false
	}
	return slices.Equal(t.Labels, other.Labels) &&
		slices.EqualFunc(t.Fields, other.Fields, func(a, b Column) bool { return a.Type.Equal(b.Type) })
}

// IsInteger reports whether the kind is one of the integers.
func (id TypeID) IsInteger() bool {
	switch id {
	case TinyInt, SmallInt, Integer, BigInt, HugeInt, UTinyInt, USmallInt, UInteger, UBigInt, UHugeInt:
		return true
	}
	return false
}

// IsNumber reports whether the kind is an integer, a float or a decimal.
func (id TypeID) IsNumber() bool {
	return id.IsInteger() || id == Real || id == Double || id == Decimal
}

// takeType converts a logical type and destroys it.
func takeType(logical duckdb.LogicalType) Type {
	if logical.Ptr == nil {
		return Type{}
	}
	defer duckdb.DestroyLogicalType(&logical)
	t := Type{ID: TypeID(duckdb.GetTypeId(logical))}
	switch t.ID {
	case Varchar, Double:
		t.Alias = duckdb.LogicalTypeGetAlias(logical)
	case Decimal:
		t.Alias = duckdb.LogicalTypeGetAlias(logical)
		t.Width, t.Scale = duckdb.DecimalWidth(logical), duckdb.DecimalScale(logical)
		t.Storage = TypeID(duckdb.DecimalInternalType(logical))
	case Enum:
		t.Storage = TypeID(duckdb.EnumInternalType(logical))
		for i := range duckdb.IdxT(duckdb.EnumDictionarySize(logical)) {
			t.Labels = append(t.Labels, duckdb.EnumDictionaryValue(logical, i))
		}
	case List, Map:
		t.Elem = new(takeType(duckdb.ListTypeChildType(logical)))
	case Array:
		t.Elem = new(takeType(duckdb.ArrayTypeChildType(logical)))
		t.Size = int(duckdb.ArrayTypeArraySize(logical))
	case Struct:
		for i := range duckdb.StructTypeChildCount(logical) {
			t.Fields = append(t.Fields, Column{duckdb.StructTypeChildName(logical, i), takeType(duckdb.StructTypeChildType(logical, i))})
		}
	}
	return t
}

func (c *Conn) registerTypes(types []Type) (err error) {
	for _, t := range types {
		t.withLogical(func(logical duckdb.LogicalType) {
			if duckdb.RegisterLogicalType(c.handle, logical, duckdb.CreateTypeInfo{}) != duckdb.StateSuccess {
				err = fmt.Errorf("could not register type %s", t.Alias)
			}
		})
	}
	return err
}

// withLogical lends t to use as a logical type.
func (t Type) withLogical(use func(duckdb.LogicalType)) {
	logical := t.logical()
	defer duckdb.DestroyLogicalType(&logical)
	use(logical)
}

func (t Type) logical() (logical duckdb.LogicalType) {
	switch t.ID {
	case Decimal:
		logical = duckdb.CreateDecimalType(t.Width, t.Scale)
	case Enum:
		logical = duckdb.CreateEnumType(t.Labels)
	case List:
		t.Elem.withLogical(func(elem duckdb.LogicalType) { logical = duckdb.CreateListType(elem) })
	case Array:
		t.Elem.withLogical(func(elem duckdb.LogicalType) { logical = duckdb.CreateArrayType(elem, duckdb.IdxT(t.Size)) })
	case Struct:
		names, fields := make([]string, len(t.Fields)), make([]duckdb.LogicalType, len(t.Fields))
		for i, field := range t.Fields {
			names[i], fields[i] = field.Name, field.Type.logical()
			defer duckdb.DestroyLogicalType(&fields[i])
		}
		logical = duckdb.CreateStructType(fields, names)
	case Map:
		panic(fmt.Sprintf("engine: Go cannot supply values of type %d", t.ID))
	default:
		logical = duckdb.CreateLogicalType(duckdb.Type(t.ID))
	}
	if t.Alias != "" {
		duckdb.LogicalTypeSetAlias(logical, t.Alias)
	}
	return logical
}
