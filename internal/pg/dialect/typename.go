package dialect

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

// absentTypes are PostgreSQL's, but not catdb's.
var absentTypes = wordSet(`bit varbit money inet cidr macaddr macaddr8 xml tsvector tsquery point line lseg box path polygon circle
	int4range int8range numrange tsrange tstzrange daterange jsonpath pg_lsn regoper regoperator regconfig regdictionary regcollation`)

// informationSchemaTypes are the domains of information_schema.
var informationSchemaTypes = map[string]pgtypes.Type{
	"sql_identifier": pgtypes.Name, "character_data": pgtypes.Varchar, "yes_or_no": pgtypes.Varchar, "cardinal_number": pgtypes.Int4,
}

func wordSet(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// typeName resolves a type. The precision of a time or interval is not part of the result.
func (t *translator) typeName(n *pg.TypeName) pgtypes.Type {
	t.location = n.Location
	name := lastWord(n.Names)
	typ, ok := pgtypes.ByName(name)
	if !ok {
		typ, ok = informationSchemaTypes[name]
	}
	t.refuse(absentTypes[name], "type "+name)
	if !ok {
		panic(t.errorf(pgerrcode.UndefinedObject, "type %q does not exist", name))
	}
	if mods := t.modifiers(n); len(mods) > 0 {
		typ = t.modified(typ, mods)
	}
	if len(n.ArrayBounds) > 0 {
		t.refuse(dropsMicroseconds(typ, t.modifiers(n)), "an array of times or intervals with a precision or fields")
		return typ.Array()
	}
	return typ
}

func (t *translator) modifiers(n *pg.TypeName) []int {
	return mapSlice(n.Typmods, func(node *pg.Node) int {
		value := node.GetAConst().GetIval()
		if value == nil {
			panic(t.errorf(pgerrcode.SyntaxError, "type modifiers must be integer constants"))
		}
		return int(value.Ival)
	})
}

// maxTextLength is the greatest n of varchar(n).
const maxTextLength = 10 << 20

func (t *translator) modified(typ pgtypes.Type, mods []int) pgtypes.Type {
	switch {
	case typ.Is(pgtypes.Numeric):
		precision, scale := mods[0], append(mods, 0)[1]
		if precision < 1 || len(mods) > 2 {
			panic(t.errorf(pgerrcode.InvalidParameterValue, "invalid NUMERIC type modifier"))
		}
		t.refuse(precision > pgtypes.MaxPrecision, fmt.Sprint("a numeric precision over ", pgtypes.MaxPrecision))
		t.refuse(scale < 0 || scale > precision, "a numeric scale outside 0 to the precision")
		return pgtypes.NumericOf(precision, scale)
	case typ.Is(pgtypes.Varchar), typ.Is(pgtypes.BPChar):
		if mods[0] < 1 || mods[0] > maxTextLength {
			panic(t.errorf(pgerrcode.InvalidParameterValue, "length for type %s must be from 1 to %d", typ, maxTextLength))
		}
		return typ.WithLength(mods[0])
	case hasPrecision(typ):
		return typ
	}
	panic(t.errorf(pgerrcode.SyntaxError, "type modifier is not allowed for type %q", typ.Info().Name))
}

func hasPrecision(typ pgtypes.Type) bool {
	return typ.Is(pgtypes.Interval) || typ.Info().Category == 'D' && !typ.Is(pgtypes.Date)
}

func dropsMicroseconds(typ pgtypes.Type, mods []int) bool {
	return hasPrecision(typ) && len(mods) > 0 && mods[len(mods)-1] != 6
}

func (t *translator) typeCast(c *pg.TypeCast) expr {
	to := t.typeName(c.TypeName)
	if a := c.Arg.GetAArrayExpr(); a != nil && to.IsArray() {
		return t.array(a, to.Elem())
	}
	e := t.expr(c.Arg)
	mods := t.modifiers(c.TypeName)
	switch {
	case len(mods) == 0 || !hasPrecision(to):
		return t.explicitCast(e, to)
	case to.Is(pgtypes.Interval):
		return t.intervalWithUnit(e, mods)
	}
	return t.roundSeconds(t.explicitCast(e, to), mods[0])
}

func (t *translator) explicitCast(e expr, to pgtypes.Type) expr {
	if e.typ.Type == to && !e.typ.Is(pgtypes.Numeric) {
		return e
	}
	t.refuse(to.Is(pgtypes.Unknown) || to.Is(pgtypes.Record) || to.Is(pgtypes.Record.Array()), "a cast to "+to.String())
	if castContextOf(e.typ.Type, to) == never {
		panic(t.errorf(pgerrcode.CannotCoerce, "cannot cast type %s to %s", e.typ.Bare(), to.Bare()))
	}
	return t.cast(e, to)
}

// intervalUnits has the grammar's bit for each unit of INTERVAL '1' DAY.
var intervalUnits = map[int]string{1 << 1: "month", 1 << 2: "year", 1 << 3: "day", 1 << 10: "hour", 1 << 11: "minute", 1 << 12: "second"}

func (t *translator) intervalWithUnit(e expr, mods []int) expr {
	unit := intervalUnits[mods[0]]
	t.refuse(unit == "" || len(mods) > 1, "an interval with a range of fields or a precision")
	if e.typ.isUnknown() && e.literal != nil && strings.Trim(*e.literal, "+-.0123456789 ") == "" {
		e = stringConstant(*e.literal + " " + unit)
	}
	e = t.explicitCast(e, pgtypes.Interval)
	if unit == "second" {
		return e
	}
	return expr{sql: "date_trunc('" + unit + "', " + e.sql + ")", typ: e.typ}
}

// roundSeconds rounds a time to some digits after the seconds' point.
func (t *translator) roundSeconds(e expr, digits int) expr {
	if digits >= 6 {
		return e
	}
	t.refuse(e.typ.Is(pgtypes.Timetz), "a precision of time with time zone")
	micros := "(microsecond({1}) % 1000000)"
	return expr{sql: fill(fmt.Sprintf("({1} + to_microseconds(coalesce(round(%s, %d) - %[1]s, 0)))", micros, digits-6), e.sql), typ: e.typ}
}
