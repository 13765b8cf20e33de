package dialect

import (
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgtypes"
)

// castContext says how freely PostgreSQL applies a cast. Each allows those before it.
type castContext int

const (
	implicit castContext = iota
	assignment
	explicit
	never
)

// Along each of these, a cast is implicit upwards and an assignment downwards.
var ladders = [][]pgtypes.Type{
	{pgtypes.Int2, pgtypes.Int4, pgtypes.Int8, pgtypes.Numeric, pgtypes.Float4, pgtypes.Float8},
	{pgtypes.Date, pgtypes.Timestamp, pgtypes.Timestamptz},
	{pgtypes.Time, pgtypes.Interval},
	{pgtypes.Time, pgtypes.Timetz},
}

var otherCasts = map[[2]uint32]castContext{
	{pgtypes.Char.OID, pgtypes.Text.OID}:        implicit,
	{pgtypes.NodeTree.OID, pgtypes.Text.OID}:    implicit,
	{pgtypes.Text.OID, pgtypes.RegClass.OID}:    implicit,
	{pgtypes.Varchar.OID, pgtypes.RegClass.OID}: implicit,
	{pgtypes.Name.OID, pgtypes.Varchar.OID}:     assignment,
	{pgtypes.Name.OID, pgtypes.BPChar.OID}:      assignment,
	{pgtypes.Text.OID, pgtypes.Char.OID}:        assignment,
	{pgtypes.Timestamp.OID, pgtypes.Time.OID}:   assignment,
	{pgtypes.Timestamptz.OID, pgtypes.Time.OID}: assignment,
	{pgtypes.JSON.OID, pgtypes.JSONB.OID}:       assignment,
	{pgtypes.JSONB.OID, pgtypes.JSON.OID}:       assignment,
	{pgtypes.Int4.OID, pgtypes.Bool.OID}:        explicit,
	{pgtypes.Bool.OID, pgtypes.Int4.OID}:        explicit,
	{pgtypes.JSONB.OID, pgtypes.Bool.OID}:       explicit,
}

func isNumber(t pgtypes.Type) bool { return slices.ContainsFunc(ladders[0], t.Is) }

// castContextOf returns the freest context in which one type becomes the other.
func castContextOf(from, to pgtypes.Type) castContext {
	if from.Is(to) || from.Is(pgtypes.Unknown) {
		return implicit
	}
	for _, ladder := range ladders {
		if i, j := slices.IndexFunc(ladder, from.Is), slices.IndexFunc(ladder, to.Is); i >= 0 && j >= 0 {
			if i < j {
				return implicit
			}
			return assignment
		}
	}
	if context, ok := otherCasts[[2]uint32{from.OID, to.OID}]; ok {
		return context
	}
	source, target := valueType{Type: from}, valueType{Type: to}
	switch {
	case source.isString() && target.isString(), isOID(to) && (isOID(from) || source.isInteger()):
		return implicit
	case target.isString(), isOID(from) && target.isInteger() && !to.Is(pgtypes.Int2):
		return assignment
	case source.isString(), from.Is(pgtypes.JSONB) && isNumber(to):
		return explicit
	case from.IsArray() && to.IsArray():
		return castContextOf(from.Elem(), to.Elem())
	}
	return never
}

// isPreferred reports the type that its category turns to when there is a choice.
func isPreferred(t pgtypes.Type) bool {
	return t.Is(pgtypes.Float8) || t.Is(pgtypes.Text) || t.Is(pgtypes.Timestamptz) || t.Is(pgtypes.Bool) ||
		t.Is(pgtypes.Interval) || t.Is(pgtypes.OID)
}

// commonType finds the type that all the values can take, as for CASE or UNION.
func commonType(values []expr) (common valueType, clash *valueType) {
	common = unknownType
	for _, v := range values {
		switch next := v.typ; {
		case next.isUnknown() || next.Is(common.Type):
		case common.isUnknown():
			common = next
		case next.Info().Category != common.Info().Category:
			return common, &next
		case castContextOf(next.Type, common.Type) == implicit:
		case castContextOf(common.Type, next.Type) == implicit:
			common = next
		default:
			return common, &next
		}
	}
	if common.isUnknown() {
		return textType, nil
	}
	return common, nil
}

// unify converts values to their common type. construct names the syntax for an error.
func (t *translator) unify(construct string, values []expr) ([]expr, valueType) {
	common, clash := commonType(values)
	if clash != nil {
		panic(t.errorf(pgerrcode.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common.Bare(), clash.Bare()))
	}
	for _, v := range values {
		if v.typ.Type != common.Type && (!v.null || !common.Is(pgtypes.BPChar)) {
			common = common.bare()
		}
	}
	values = slices.Clone(values)
	for i, v := range values {
		if !v.null {
			values[i] = t.cast(v, common.Type)
		}
	}
	common = holding(common, values)
	return mapSlice(values, func(v expr) expr { return t.convert(v, common) }), common
}

// holding widens the digits and dimensions of a type until it holds each of the values.
func holding(common valueType, values []expr) valueType {
	whole, scale, isFloating := 0, 0, false
	for _, v := range values {
		if !v.null {
			whole, scale, isFloating = max(whole, v.typ.whole), max(scale, v.typ.scale), isFloating || v.typ.isFloating()
			common.nesting = max(common.nesting, v.typ.nesting)
		}
	}
	switch {
	case isFloating:
		common.whole, common.scale = 0, floating
	case whole+scale > 0:
		common.whole, common.scale = min(whole, pgtypes.MaxPrecision-scale), scale
	}
	return common
}

// resolved gives an untyped constant or parameter the type text.
func (t *translator) resolved(e expr) expr {
	if e.typ.isUnknown() {
		return t.convert(e, textType)
	}
	return e
}

// require converts the argument of a construct such as WHERE or LIMIT.
func (t *translator) require(construct string, e expr, to valueType) expr {
	if castContextOf(e.typ.Type, to.Type) > assignment {
		panic(t.errorf(pgerrcode.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, to.Type, e.typ.Bare()))
	}
	return t.convert(e, to)
}

// assign converts a value for storing in a column.
func (t *translator) assign(e expr, target Column) expr {
	if castContextOf(e.typ.Type, target.Type) > assignment {
		panic(t.hinted(pgerrcode.DatatypeMismatch, "You will need to rewrite or cast the expression.",
			"column %q is of type %s but expression is of type %s", target.Name, target.Type.Bare(), e.typ.Bare()))
	}
	to := typeOf(target.Type)
	elem := ifElse(to.IsArray(), to.elem(), to)
	length, isLimited := elem.MaxLength()
	if isLimited {
		to = to.bare() // a check refuses long text, which a cast would cut
	}
	if _, _, chosen := target.Type.ChosenDigits(); chosen {
		e = t.unrounded(e, to)
	}
	e = t.convert(e, to)
	if isLimited && target.Type.IsAliased() {
		e = t.eachElement(e, func(v expr) expr {
			return expr{sql: fill(fmt.Sprintf("CASE WHEN %s({1}, %d) THEN {1} END", charCheck, length), v.sql), typ: v.typ}
		})
	}
	if digits, ok := to.Decimals(); ok {
		e = t.roundSeconds(e, digits)
	}
	t.refuse(e.typ.nesting > 0, "storing an array of several dimensions")
	return e
}
