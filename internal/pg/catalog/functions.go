package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
	"catdb/schema"
)

// functions are the catalog functions that run in Go. Some of them read this list.
var functions []function

func init() {
	functions = slices.Concat(describingFunctions(), definitionFunctions(), regFunctions(), privilegeFunctions())
}

var schemaComments = map[string]string{
	public:        "The default schema.",
	schema.Models: "Stored fits and their results. Only catdb's functions change it.",
}

// define makes a function that cannot fail.
func define(name string, result pgtypes.Type, run func(*viewpoint, engine.Row) cell, args ...pgtypes.Type) function {
	return function{name, args, result, func(v *viewpoint, args engine.Row) (cell, error) { return run(v, args), nil }}
}

// ofRelation is NULL unless its first argument is the OID of a relation.
func ofRelation(run func(*viewpoint, *relation, engine.Row) cell) func(*viewpoint, engine.Row) cell {
	return func(v *viewpoint, args engine.Row) cell {
		if r := v.byOID[args.Int(0)]; r != nil {
			return run(v, r, args)
		}
		return nil
	}
}

func ofProc(describe func(*proc) string) func(*viewpoint, engine.Row) cell {
	return func(v *viewpoint, args engine.Row) cell {
		if p := v.proc(args.Int(0)); p != nil {
			return describe(p)
		}
		return nil
	}
}

func describingFunctions() []function {
	id, text, name := pgtypes.OID, pgtypes.Text, pgtypes.Name
	return []function{
		define("format_type", text, func(_ *viewpoint, args engine.Row) cell {
			return formatType(pgtypes.Type{OID: uint32(args.Int(0)), Mod: int32(args.Int(1))})
		}, id, pgtypes.Int4),
		define("pg_table_is_visible", pgtypes.Bool, ofRelation(func(v *viewpoint, r *relation, _ engine.Row) cell { return v.onPath(r.name) == r }), id),
		define("pg_get_userbyid", name, func(v *viewpoint, args engine.Row) cell {
			return cmp.Or(v.roleName(args.Int(0)), fmt.Sprintf("unknown (OID=%d)", args.Int(0)))
		}, id),
		define("pg_my_temp_schema", id, func(v *viewpoint, _ engine.Row) cell {
			return cmp.Or(v.namespace(dialect.TempSchema), &namespace{}).oid
		}),
		define("pg_encoding_to_char", name, func(_ *viewpoint, args engine.Row) cell { return either(args.Int(0) == utf8Encoding, "UTF8", "") }, pgtypes.Int4),
		define("pg_size_pretty", text, func(_ *viewpoint, args engine.Row) cell { return prettySize(args.Int(0)) }, pgtypes.Int8),
		// A sum of sizes is a numeric, which comes here.
		define("pg_size_pretty", text, func(_ *viewpoint, args engine.Row) cell { return prettySize(int64(args.Float(0))) }, pgtypes.Float8),
		define("pg_char_to_encoding", pgtypes.Int4, func(_ *viewpoint, args engine.Row) cell {
			return either(strings.EqualFold(strings.ReplaceAll(args.Text(0), "-", ""), "UTF8"), utf8Encoding, -1)
		}, name),
		define("oidvectortypes", text, typeList, pgtypes.OIDVector),

		define("obj_description", text, func(v *viewpoint, args engine.Row) cell { return orNull(v.comment(args.Int(0), args.Text(1))) }, id, name),
		define("obj_description", text, func(v *viewpoint, args engine.Row) cell {
			return orNull(cmp.Or(v.comment(args.Int(0), "pg_class"), v.comment(args.Int(0), "pg_namespace"), v.comment(args.Int(0), "pg_proc")))
		}, id),
		define("col_description", text, ofRelation(func(_ *viewpoint, r *relation, args engine.Row) cell {
			return orNull(cmp.Or(r.columnAt(args.Int(1)), &column{}).comment)
		}), id, pgtypes.Int4),

		define("pg_get_function_arguments", text, ofProc(func(p *proc) string { return p.argumentList(true) }), id),
		define("pg_get_function_identity_arguments", text, ofProc(func(p *proc) string { return p.argumentList(false) }), id),
		define("pg_get_functiondef", text, ofProc((*proc).definition), id),
		define("pg_get_function_result", text, ofProc((*proc).result), id),
		{"pg_get_serial_sequence", []pgtypes.Type{text, text}, text, serialSequence},
	}
}

func formatType(t pgtypes.Type) string {
	if _, supported := pgtypes.ByOID(t.OID); supported {
		return t.String()
	}
	if pseudo := builtinTypes()[oid(t.OID)]; pseudo != nil {
		return quoteIdent(pseudo["typname"])
	}
	return either(t.OID == 0, "-", "???")
}

func typeList(_ *viewpoint, args engine.Row) cell {
	list := args.Chunk.Vector(0)
	offset, length := list.List(args.Index)
	names := make([]string, length)
	for i := range names {
		names[i] = formatType(typeOf(list.Child().Int(offset + i)))
	}
	return strings.Join(names, ", ")
}

func (o *objects) comment(id oid, class string) string {
	switch class {
	case "pg_class":
		return cmp.Or(o.byOID[id], &relation{}).comment
	case "pg_namespace":
		return schemaComments[cmp.Or(o.namespaceByOID(id), &namespace{}).name]
	case "pg_proc":
		return cmp.Or(o.proc(id), &proc{}).Summary
	}
	return ""
}

func serialSequence(v *viewpoint, args engine.Row) (cell, error) {
	r, err := v.parseRelation(args.Text(0))
	if err != nil {
		return nil, err
	}
	c, err := r.requireColumn(args.Text(1))
	if err != nil || c.serial == nil {
		return nil, err
	}
	return c.serial.qualifiedName(), nil
}

func (r *relation) requireColumn(name string) (*column, error) {
	if c := r.column(name); c != nil {
		return c, nil
	}
	return nil, pgerr.New(pgerrcode.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, r.name)
}

// prettySize moves to the next unit at 10,240 of the present one, and rounds half away from zero.
func prettySize(bytes int64) string {
	const limit = 10 * 1024
	if -limit < bytes && bytes < limit {
		return fmt.Sprint(bytes, " bytes")
	}
	halves, units := bytes/512, []string{"kB", "MB", "GB", "TB", "PB"}
	for len(units) > 1 && max(halves, -halves) >= 2*limit-1 {
		halves, units = halves/1024, units[1:]
	}
	return fmt.Sprint((halves+either[int64](halves < 0, -1, 1))/2, " ", units[0])
}
