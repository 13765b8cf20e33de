package catalog

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
)

// proc is a row of pg_proc.
type proc struct {
	Function
	oid              oid
	schema           *namespace
	kind, volatility string
	returnsSet       bool
	variadic         oid
}

func typeOf(id oid) pgtypes.Type { return pgtypes.Type{OID: uint32(id), Mod: pgtypes.NoMod} }

// builtinProcs has the functions that pg_type names, and those of PostgreSQL's that can be called here.
var builtinProcs = sync.OnceValue(func() (procs []*proc) {
	namedByType := map[string]bool{}
	for _, t := range builtinTypes() {
		for _, column := range []string{"typinput", "typoutput", "typreceive", "typsend", "typsubscript"} {
			namedByType[t[column]] = true
		}
	}
	for _, line := range builtin("pg_proc") {
		p := &proc{Function{Name: line["proname"], Returns: typeOf(line.oid("prorettype"))}, line.oid("oid"), pgCatalogNamespace,
			line["prokind"], line["provolatile"], line["proretset"] == "t", line.oid("provariadic")}
		known := builtinTypes()[line.oid("prorettype")] != nil
		for field := range strings.FieldsSeq(line["proargtypes"]) {
			id := must(strconv.ParseInt(field, 10, 64))
			p.Arguments = append(p.Arguments, Argument{Type: typeOf(id)})
			known = known && builtinTypes()[id] != nil
		}
		if namedByType[line["oid"]] || known && canCall(p.Name) {
			procs = append(procs, p)
		}
	}
	return procs
})

func canCall(name string) bool {
	return dialect.HasFunction(name) || inlineFunctions[name] != nil || slices.ContainsFunc(functions, func(f function) bool { return f.name == name })
}

// addProcs lists catdb's functions in public, where psql's \df looks.
func (o *objects) addProcs(functions []Function) {
	schema := &namespace{oid: publicOID, name: public}
	for _, f := range functions {
		p := &proc{Function: f, schema: schema, kind: "f", volatility: either(f.Writes, "v", "s"), returnsSet: len(f.Columns) > 0}
		if p.returnsSet {
			p.Returns = pgtypes.Record
		}
		p.oid = o.newOID("function", f.Name, p.argumentTypes())
		o.procs = append(o.procs, p)
	}
}

func (o *objects) allProcs() []*proc { return slices.Concat(builtinProcs(), o.procs) }

func (o *objects) proc(id oid) *proc {
	procs := either(id < firstFreeOID, builtinProcs(), o.procs)
	return find(procs, func(p *proc) bool { return p.oid == id })
}

// allArguments has the result's columns after the arguments, as pg_proc does.
func (p *proc) allArguments() []Argument {
	return slices.Concat(p.Arguments, each(p.Columns, func(c dialect.Column) Argument { return Argument{Name: c.Name, Type: c.Type} }))
}

func argumentOIDs(arguments []Argument) []oid {
	return each(arguments, func(a Argument) oid { return oid(a.Type.OID) })
}

func (o *objects) procRows() []row {
	return each(o.allProcs(), func(p *proc) row {
		built := row{
			"oid": p.oid, "proname": p.Name, "pronamespace": p.schema.oid, "proowner": adminOID, "prolang": internalLanguageOID,
			"procost": 1, "provariadic": p.variadic, "prokind": p.kind, "proretset": p.returnsSet, "provolatile": p.volatility,
			"proparallel": "s", "pronargs": len(p.Arguments), "prorettype": oid(p.Returns.OID), "proargtypes": argumentOIDs(p.Arguments),
			"prosrc":          p.Name,
			"pronargdefaults": len(slices.DeleteFunc(slices.Clone(p.Arguments), func(a Argument) bool { return a.Default == "" })),
		}
		all := p.allArguments()
		if p.schema != pgCatalogNamespace {
			built["proargnames"] = each(all, func(a Argument) string { return a.Name })
		}
		if len(p.Columns) > 0 {
			built["proallargtypes"] = argumentOIDs(all)
			built["proargmodes"] = slices.Concat(slices.Repeat([]string{"i"}, len(p.Arguments)), slices.Repeat([]string{"t"}, len(p.Columns)))
		}
		return built
	})
}

func (p *proc) argumentTypes() string {
	return strings.Join(each(p.Arguments, func(a Argument) string { return formatType(a.Type.Bare()) }), ",")
}

func declare(arguments []Argument, withDefaults bool) []string {
	return each(arguments, func(a Argument) string {
		text := formatType(a.Type.Bare())
		if a.Name != "" {
			text = quoteIdent(a.Name) + " " + text
		}
		if withDefaults && a.Default != "" {
			text += " DEFAULT " + a.Default
		}
		return text
	})
}

func (p *proc) argumentList(withDefaults bool) string {
	arguments := declare(p.Arguments, withDefaults)
	if p.variadic != 0 {
		arguments[len(arguments)-1] = "VARIADIC " + arguments[len(arguments)-1]
	}
	return strings.Join(arguments, ", ")
}

func (p *proc) result() string {
	if len(p.Columns) > 0 {
		return "TABLE(" + strings.Join(declare(p.allArguments()[len(p.Arguments):], false), ", ") + ")"
	}
	return either(p.returnsSet, "SETOF ", "") + formatType(p.Returns.Bare())
}

func (p *proc) definition() string {
	return "CREATE OR REPLACE FUNCTION " + p.schema.name + "." + quoteIdent(p.Name) + "(" + p.argumentList(true) + ")\n RETURNS " + p.result() +
		"\n LANGUAGE internal\nAS $function$" + p.Name + "$function$\n"
}
