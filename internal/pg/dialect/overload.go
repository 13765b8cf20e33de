package dialect

import (
	"slices"
	"strings"

	"catdb/internal/pg/pgtypes"
)

type callKind int

const (
	scalarKind callKind = iota
	setKind             // its SQL is a list, and its type that of the members
	aggregateKind
	orderedSetKind // takes the expression of WITHIN GROUP as its last argument
	windowKind
)

// overload is one signature of a function or operator.
type overload struct {
	params   []valueType
	variadic bool // the last parameter repeats
	kind     callKind
	build    func(c *call) expr
}

// builtins holds PostgreSQL's functions and operators by name.
var builtins = map[string][]overload{}

func init() {
	defineArithmetic()
	defineMath()
	defineStrings()
	definePatterns()
	defineTimes()
	defineArrays()
	defineJSON()
	defineAggregates()
	defineWindows()
	defineSystem()
}

// HasFunction reports whether the dialect gives a function of this name PostgreSQL's meaning.
func HasFunction(name string) bool { return builtins[name] != nil }

// Stand-ins in signatures, under the OIDs of PostgreSQL's pseudo-types.
var (
	anyValue    = valueType{Type: pgtypes.Type{OID: 2276}}
	anyArray    = valueType{Type: pgtypes.Type{OID: 2277}} // these two share one element type
	anyElement  = valueType{Type: pgtypes.Type{OID: 2283}}
	anyNonArray = valueType{Type: pgtypes.Type{OID: 2776}}
)

var signatureTypes = map[string]valueType{
	"any": anyValue, "anyarray": anyArray, "anyelement": anyElement, "anynonarray": anyNonArray, "floating": floatingType,
	"numeric": {Type: pgtypes.Numeric}, // held in any way
}

func signatureType(name string) valueType {
	if elem, isArray := strings.CutSuffix(name, "[]"); isArray {
		return signatureType(elem).array()
	}
	if typ, ok := signatureTypes[name]; ok {
		return typ
	}
	typ, ok := pgtypes.ByName(name)
	if !ok {
		panic("dialect: no type " + name)
	}
	return typeOf(typ)
}

// defineWith adds an overload such as "left(text, int4)" under each of its space-separated names.
func defineWith(kind callKind, signature string, build func(c *call) expr) {
	names, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	o := overload{kind: kind, build: build}
	params, o.variadic = strings.CutSuffix(params, "...")
	o.params = mapSlice(strings.Fields(strings.ReplaceAll(params, ",", "")), signatureType)
	for name := range strings.FieldsSeq(names) {
		builtins[name] = append(builtins[name], o)
	}
}

func defineFunc(signature string, build func(c *call) expr) { defineWith(scalarKind, signature, build) }

// define adds a function such as "left(text, int4) text" from a template for [fill].
// The result "same" is the first argument's type, and "setof" before a result makes a set.
func define(signature, template string) {
	signature, result, _ := strings.Cut(signature, ") ")
	kind := scalarKind
	if member, isSet := strings.CutPrefix(result, "setof "); isSet {
		kind, result = setKind, member
	}
	typ := resultType(result)
	defineWith(kind, signature, func(c *call) expr { return expr{sql: c.fill(template), typ: typ(c)} })
}

// defineEach defines a function for each of some types, which stand for T.
func defineEach(types, signature, template string) {
	for name := range strings.FieldsSeq(types) {
		define(strings.ReplaceAll(signature, "T", name), strings.ReplaceAll(template, "{T}", signatureType(name).duckDB()))
	}
}

func resultType(name string) func(*call) valueType {
	if name == "same" {
		return func(c *call) valueType { return c.args[0].typ.picked() }
	}
	typ := signatureType(name)
	return func(*call) valueType { return typ }
}

func asInt4(sql string) string { return castSQL(sql, int4Type) }

func (o *overload) param(i int) valueType { return o.params[min(i, len(o.params)-1)] }

// fit ranks how well arguments suit an overload, in the order of PostgreSQL's rules. It is nil when they do not.
func (o *overload) fit(args []expr, isOperator bool) []int {
	if len(args) != len(o.params) && (!o.variadic || len(args) < len(o.params)) {
		return nil
	}
	if !o.elementsAgree(args) {
		return nil
	}
	var exact, preferred, asString, asPreferred, asOther int
	for i, arg := range args {
		switch param := o.param(i); {
		case param.Is(anyNonArray.Type) && arg.typ.IsArray():
			return nil
		case param.Info().OID == 0:
		case arg.typ.isUnknown():
			asString += count(param.isString())
			asPreferred += count(isPreferred(param.Type))
			asOther += count(isOperator && len(args) == 2 && args[1-i].typ.Is(param.Type) && o.param(1-i).Is(param.Type))
		case arg.typ.Is(param.Type):
			exact++
		case castContextOf(arg.typ.Type, param.Type) != implicit:
			return nil
		default:
			preferred += count(isPreferred(param.Type) && arg.typ.Info().Category == param.Info().Category)
		}
	}
	return []int{asOther, exact, preferred, asString, asPreferred}
}

func count(condition bool) int { return ifElse(condition, 1, 0) }

// elements returns a value of the element type for each anyarray or anyelement argument.
func (o *overload) elements(args []expr) (elements []expr, ok bool) {
	for i, arg := range args {
		switch param := o.param(i); {
		case param.Is(anyElement.Type):
			elements = append(elements, arg)
		case !param.Is(anyArray.Type) || arg.typ.isUnknown():
		case !arg.typ.IsArray():
			return nil, false
		default:
			elements = append(elements, expr{typ: arg.typ.elem()})
		}
	}
	return elements, true
}

// elementsAgree reports whether the anyarray and anyelement arguments have a common element type.
func (o *overload) elementsAgree(args []expr) bool {
	elements, ok := o.elements(args)
	if !ok {
		return false
	}
	common, clash := commonType(elements)
	takesArray := slices.ContainsFunc(o.params, func(p valueType) bool { return p.Is(anyArray.Type) })
	return clash == nil && (!takesArray || len(elements) > 0 && !common.IsArray())
}

// choose returns the best overload, the first among equals, or nil.
func choose(overloads []overload, args []expr, isOperator bool) *overload {
	var best *overload
	var bestFit []int
	for i := range overloads {
		if fit := overloads[i].fit(args, isOperator); slices.Compare(fit, bestFit) > 0 {
			best, bestFit = &overloads[i], fit
		}
	}
	return best
}

// arguments converts the arguments to an overload's parameters.
func (t *translator) arguments(o *overload, args []expr) []expr {
	var element valueType
	if elements, _ := o.elements(args); elements != nil {
		_, element = t.unify("argument", elements)
	}
	converted := make([]expr, len(args))
	for i, arg := range args {
		switch param := o.param(i); {
		case param.Is(anyElement.Type):
			converted[i] = t.convert(arg, element)
		case param.Is(anyArray.Type) && arg.typ.isVector():
			converted[i] = arg
		case param.Is(anyArray.Type):
			converted[i] = t.convert(arg, element.array())
		case param.Info().OID == 0:
			converted[i] = t.resolved(arg)
		case param.isFloating():
			converted[i] = t.approximate(arg)
		default:
			converted[i] = t.cast(arg, param.Type)
		}
	}
	return converted
}
