// Package pgtypes names PostgreSQL's built-in types and maps them to and from DuckDB's.
package pgtypes

import (
	"fmt"
	"strings"
)

// Type is a PostgreSQL type with its modifier. The zero Type is "not known".
type Type struct {
	OID uint32
	Mod int32 // as in pg_attribute.atttypmod; NoMod when there is none

	keeping keeping
}

// NoMod is the modifier of a type that has no length, precision or scale.
const NoMod = -1

// modHeader is what PostgreSQL adds to a length or precision to make a modifier.
const modHeader = 4

// An exact numeric has at most MaxPrecision digits. Format 1 stored one that stated
// none as DECIMAL(MaxPrecision, FormerScale), which is printed without trailing zeros.
const (
	MaxPrecision = 38
	FormerScale  = 18
)

// Info describes a type as pg_type does.
type Info struct {
	OID      uint32
	Name     string // typname, such as int4 or _int4
	SQLName  string // as format_type prints it, such as integer or integer[]
	Length   int16  // bytes, or negative when it varies
	Category byte   // typcategory
	Array    uint32 // the array type over this one, or 0
	Elem     uint32 // the element type of an array or vector, or 0
	duckDB   string
}

var (
	all    []Info
	byOID  = map[uint32]Info{}
	byName = map[string]Type{}
)

func register(info Info) Type {
	t := Type{OID: info.OID, Mod: NoMod}
	all = append(all, info)
	byOID[info.OID], byName[info.Name] = info, t
	return t
}

// define registers a type and the array type over it.
func define(oid, array uint32, name, sqlName string, length int16, category byte, duckDB string) Type {
	t := register(Info{OID: oid, Name: name, SQLName: sqlName, Length: length, Category: category, Array: array, duckDB: duckDB})
	if array != 0 {
		register(Info{OID: array, Name: "_" + name, SQLName: sqlName + "[]", Length: -1, Category: 'A', Elem: oid})
	}
	return t
}

// vector registers one of the catalog's arrays that count from zero.
func vector(oid, array uint32, name string, elem Type) Type {
	register(Info{OID: array, Name: "_" + name, SQLName: name + "[]", Length: -1, Category: 'A', Elem: oid})
	return register(Info{OID: oid, Name: name, SQLName: name, Length: -1, Category: 'A', Array: array, Elem: elem.OID})
}

// All lists every built-in type, arrays included. Callers must not change it.
func All() []Info { return all }

// ByOID returns the type with no modifier, and whether it is built in.
func ByOID(oid uint32) (Type, bool) {
	_, ok := byOID[oid]
	return Type{OID: oid, Mod: NoMod}, ok
}

// ByName finds a type by its name in pg_type, such as int4 or _text.
func ByName(name string) (Type, bool) {
	t, ok := byName[name]
	return t, ok
}

// NumericOf returns numeric(precision, scale).
func NumericOf(precision, scale int) Type {
	return Type{OID: Numeric.OID, Mod: int32(precision<<16|scale) + modHeader}
}

// WithLength returns varchar(n) or char(n).
func (t Type) WithLength(n int) Type { return Type{OID: t.OID, Mod: int32(n) + modHeader} }

// WithDecimals returns time(p), timestamp(p) or timestamptz(p).
func (t Type) WithDecimals(p int) Type { return Type{OID: t.OID, Mod: int32(p)} }

// Decimals unpacks the modifier of a time or timestamp.
func (t Type) Decimals() (p int, ok bool) { return int(t.Mod), t.Info().Category == 'D' && t.Mod >= 0 }

// Info describes the type. It is zero for a type that is not built in.
func (t Type) Info() Info { return byOID[t.OID] }

// Is reports whether the types are the same but for their modifiers.
func (t Type) Is(other Type) bool { return t.OID == other.OID }

// Bare returns the type without its modifier.
func (t Type) Bare() Type { return Type{OID: t.OID, Mod: NoMod} }

// IsArray reports whether the type has elements.
func (t Type) IsArray() bool { return t.Info().Elem != 0 }

// Elem returns an array's element type.
func (t Type) Elem() Type { return Type{t.Info().Elem, t.Mod, t.keeping} }

// Array returns the array type over t. An array of arrays has the type of its elements.
func (t Type) Array() Type {
	if array := t.Info().Array; array != 0 {
		return Type{array, t.Mod, t.keeping}
	}
	return t
}

// PrecisionScale unpacks the modifier of a numeric.
func (t Type) PrecisionScale() (precision, scale int, ok bool) {
	if !t.Is(Numeric) || t.Mod < modHeader {
		return 0, 0, false
	}
	return int(t.Mod-modHeader) >> 16, int(t.Mod-modHeader) & 0xffff, true
}

// MaxLength unpacks the modifier of a varchar or char.
func (t Type) MaxLength() (length int, ok bool) {
	if (!t.Is(Varchar) && !t.Is(BPChar)) || t.Mod < modHeader {
		return 0, false
	}
	return int(t.Mod - modHeader), true
}

// String spells the type as format_type does.
func (t Type) String() string {
	info, ok := byOID[t.OID]
	if !ok {
		return "???"
	}
	if strings.HasPrefix(info.Name, "_") {
		return t.Elem().String() + "[]"
	}
	if precision, scale, ok := t.PrecisionScale(); ok {
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	}
	if length, ok := t.MaxLength(); ok {
		return fmt.Sprintf("%s(%d)", info.SQLName, length)
	}
	if p, ok := t.Decimals(); ok {
		return strings.Replace(info.SQLName, " ", fmt.Sprintf("(%d) ", p), 1)
	}
	return info.SQLName
}

// DuckDB names the DuckDB type that holds values of t.
func (t Type) DuckDB() string {
	if t.IsArray() {
		return t.Elem().DuckDB() + "[]"
	}
	if t.IsAliased() {
		return t.alias()
	}
	if precision, scale, ok := t.ChosenDigits(); ok {
		t = NumericOf(precision, scale)
	}
	if precision, scale, ok := t.PrecisionScale(); ok {
		return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
	}
	if name := t.Info().duckDB; name != "" {
		return name
	}
	return "VARCHAR"
}
