package pgtypes

import (
	"fmt"
	"sync"

	"catdb/engine"
)

// DuckDB holds some types alike that PostgreSQL tells apart, such as numeric and double precision. A column of
// a table or view keeps the difference in an alias of its DuckDB type. The aliases are part of the file format.

// keeping is how a column holds its type. It is zero where DuckDB's plain type says all.
type keeping struct {
	aliased bool
	// precision and scale are those of a DECIMAL that catdb chose for a numeric that states none.
	precision, scale int
}

// MaxKeptLength is the longest char(n) that has an alias.
const MaxKeptLength = 255

// keptPrecisions are the steps at which decimals become slower to compute with.
var keptPrecisions = []int{9, 15, 18, MaxPrecision}

// FormerNumeric is a numeric column that format 1 made.
var FormerNumeric = Type{Numeric.OID, NoMod, keeping{precision: MaxPrecision, scale: FormerScale}}

// Kept returns the type as a column holds it, if that takes an alias.
func (t Type) Kept() Type {
	if t.IsArray() && !t.Is(Int2Vector) && !t.Is(OIDVector) {
		return t.Elem().Kept().Array()
	}
	if length, _ := t.MaxLength(); t == Numeric || t == JSON || t.Is(BPChar) && length <= MaxKeptLength {
		t.keeping.aliased = true
	}
	return t
}

// KeptDecimal returns a numeric that states no digits, and is held exactly in at least these.
func KeptDecimal(precision, scale int) Type {
	step := 0
	for keptPrecisions[step] < precision {
		step++
	}
	return Type{Numeric.OID, NoMod, keeping{true, keptPrecisions[step], scale}}
}

// IsAliased reports whether DuckDB's functions need a column of the type cast to [Type.Plain].
func (t Type) IsAliased() bool { return t.keeping.aliased }

// Plain returns the type as an expression has it.
func (t Type) Plain() Type { return Type{OID: t.OID, Mod: t.Mod} }

// ChosenDigits returns the digits of a column, or of its elements, that must not round because it states none.
func (t Type) ChosenDigits() (precision, scale int, ok bool) {
	return t.keeping.precision, t.keeping.scale, t.keeping.precision > 0
}

func (t Type) alias() string {
	name := "catdb_" + t.Info().Name
	if precision, scale, ok := t.ChosenDigits(); ok {
		return fmt.Sprintf("%s_%d_%d", name, precision, scale)
	}
	if length, ok := t.MaxLength(); ok {
		return fmt.Sprintf("%s_%d", name, length)
	}
	return name
}

var byAlias = sync.OnceValue(func() map[string]Type {
	types := []Type{Numeric.Kept(), JSON.Kept(), BPChar.Kept()}
	for length := range MaxKeptLength {
		types = append(types, BPChar.WithLength(length+1).Kept())
	}
	for _, precision := range keptPrecisions {
		for scale := range precision + 1 {
			types = append(types, KeptDecimal(precision, scale))
		}
	}
	named := make(map[string]Type, len(types))
	for _, t := range types {
		named[t.alias()] = t
	}
	return named
})

// Aliases returns the types to register when a database is opened.
func Aliases() (natives []engine.Type) {
	for alias, t := range byAlias() {
		native := engine.Type{ID: engine.Varchar, Alias: alias}
		if precision, scale, ok := t.ChosenDigits(); ok {
			native.ID, native.Width, native.Scale = engine.Decimal, uint8(precision), uint8(scale)
		} else if t.Is(Numeric) {
			native.ID = engine.Double
		}
		natives = append(natives, native)
	}
	return natives
}

// OfColumn is [Of] for a column of a table or view.
func OfColumn(t engine.Type) Type {
	switch {
	case t.Elem != nil:
		return OfColumn(*t.Elem).Array()
	case t.Alias != "" && t.Alias != "JSON":
		if kept, ok := byAlias()[t.Alias]; ok {
			return kept
		}
	case t.ID == engine.Decimal && t.Width == MaxPrecision && t.Scale == FormerScale:
		return FormerNumeric
	}
	return Of(t)
}
