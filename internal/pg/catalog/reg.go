package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/dialect/pgfunc"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// regType is a kind of OID that is written as a name.
type regType struct {
	pgtypes.Type
	parse func(v *viewpoint, text string) (oid, error)
	print func(v *viewpoint, id oid) string // "" for an unknown OID
}

var regTypes = []regType{
	{pgtypes.RegClass, parseClass, printClass},
	{pgtypes.RegType, parseType, printType},
	{pgtypes.RegProc, parseProc, printProc},
	{pgtypes.RegProcedure, parseProcedure, printProcedure},
	{pgtypes.RegNamespace, parseNamespace, printNamespace},
	{pgtypes.RegRole, parseRole, printRole},
}

// regFunctions gives each type the casts from and to text, and the lookup that does not fail.
func regFunctions() (all []function) {
	for _, t := range regTypes {
		name := t.Info().Name
		all = append(all,
			function{name + "in", []pgtypes.Type{pgtypes.Text}, t.Type, t.input},
			define(name+"out", pgtypes.Text, t.output, pgtypes.OID),
			define("to_"+name, t.Type, t.lookUp, pgtypes.Text))
	}
	return all
}

func (t regType) input(v *viewpoint, args engine.Row) (cell, error) {
	text := args.Text(0)
	if text == "-" {
		return 0, nil
	}
	if id, err := strconv.ParseUint(text, 10, 32); err == nil {
		return oid(id), nil
	}
	return t.parse(v, text)
}

func (t regType) output(v *viewpoint, args engine.Row) cell {
	id := args.Int(0)
	if id == 0 {
		return "-"
	}
	if name := t.print(v, id); name != "" {
		return name
	}
	return strconv.FormatInt(id, 10)
}

func (t regType) lookUp(v *viewpoint, args engine.Row) cell {
	id, err := t.parse(v, args.Text(0))
	return either[cell](err == nil, id, nil)
}

func parseClass(v *viewpoint, text string) (oid, error) {
	r, err := v.parseRelation(text)
	if err != nil {
		return 0, err
	}
	return r.oid, nil
}

func printClass(v *viewpoint, id oid) string {
	if r := v.byOID[id]; r != nil {
		return v.shortName(r)
	}
	return ""
}

// parseType lets the grammar turn spellings such as "double precision" into pg_type's names.
func parseType(_ *viewpoint, text string) (oid, error) {
	statements, err := dialect.Parse("DROP TYPE " + text)
	if err != nil || len(statements) != 1 || len(statements[0].Tree.GetDropStmt().GetObjects()) != 1 {
		return 0, pgerr.New(pgerrcode.SyntaxError, `invalid type name "%s"`, text)
	}
	written := statements[0].Tree.GetDropStmt().Objects[0].GetTypeName()
	name := written.Names[len(written.Names)-1].GetString_().GetSval()
	if len(written.Names) == 1 || written.Names[0].GetString_().GetSval() == pgCatalog {
		for id, t := range builtinTypes() {
			if t["typname"] == name {
				return either(len(written.ArrayBounds) > 0, oid(typeOf(id).Array().OID), id), nil
			}
		}
	}
	return 0, pgerr.New(pgerrcode.UndefinedObject, `type "%s" does not exist`, text)
}

func printType(_ *viewpoint, id oid) string {
	return either(builtinTypes()[id] == nil, "", formatType(typeOf(id)))
}

func (v *viewpoint) procsNamed(text string) ([]*proc, error) {
	name, err := parseName(text)
	return slices.DeleteFunc(v.allProcs(), func(p *proc) bool {
		return p.Name != name.Name || name.Schema != "" && name.Schema != p.schema.name
	}), err
}

func noSuchFunction(text string) error {
	return pgerr.New(pgerrcode.UndefinedFunction, `function "%s" does not exist`, text)
}

func parseProc(v *viewpoint, text string) (oid, error) {
	procs, err := v.procsNamed(text)
	switch {
	case err != nil:
		return 0, err
	case len(procs) == 0:
		return 0, noSuchFunction(text)
	case len(procs) > 1:
		return 0, pgerr.New(pgerrcode.AmbiguousFunction, `more than one function named "%s"`, text)
	}
	return procs[0].oid, nil
}

func printProc(v *viewpoint, id oid) string {
	p := v.proc(id)
	if p == nil {
		return ""
	}
	sameName := func(other *proc) bool { return other != p && other.Name == p.Name }
	overloaded := slices.ContainsFunc(builtinProcs(), sameName) || slices.ContainsFunc(v.procs, sameName)
	return either(overloaded, p.schema.name+".", "") + quoteIdent(p.Name)
}

func parseProcedure(v *viewpoint, text string) (oid, error) {
	name, list, opened := strings.Cut(text, "(")
	list, closed := strings.CutSuffix(strings.TrimSpace(list), ")")
	if !opened || !closed {
		return 0, pgerr.New(pgerrcode.InvalidTextRepresentation, "expected a list of types in parentheses")
	}
	var types []oid
	for written := range strings.FieldsFuncSeq(strings.TrimSpace(list), func(r rune) bool { return r == ',' }) {
		id, err := parseType(v, written)
		if err != nil {
			return 0, err
		}
		types = append(types, id)
	}
	procs, err := v.procsNamed(name)
	if err != nil {
		return 0, err
	}
	if p := find(procs, func(p *proc) bool { return slices.Equal(argumentOIDs(p.Arguments), types) }); p != nil {
		return p.oid, nil
	}
	return 0, noSuchFunction(text)
}

func printProcedure(v *viewpoint, id oid) string {
	if p := v.proc(id); p != nil {
		return quoteIdent(p.Name) + "(" + p.argumentTypes() + ")"
	}
	return ""
}

func parseBareName(text string) (string, error) {
	parts, err := splitName(text, pgfunc.FoldCase)
	if err != nil || len(parts) > 1 {
		return "", pgerr.New(pgerrcode.InvalidName, "invalid name syntax")
	}
	return parts[0], nil
}

func parseNamespace(v *viewpoint, text string) (oid, error) {
	name, err := parseBareName(text)
	if err != nil {
		return 0, err
	}
	n, err := v.requireNamespace(name)
	if err != nil {
		return 0, err
	}
	return n.oid, nil
}

func printNamespace(v *viewpoint, id oid) string {
	if n := v.namespaceByOID(id); n != nil {
		return quoteIdent(listedName(n.name))
	}
	return ""
}

func parseRole(v *viewpoint, text string) (oid, error) {
	name, err := parseBareName(text)
	if err != nil {
		return 0, err
	}
	r, err := v.requireRole(name)
	if err != nil {
		return 0, err
	}
	return r.oid, nil
}

func printRole(v *viewpoint, id oid) string {
	if r := v.roleByOID(id); r != nil {
		return quoteIdent(r.Name)
	}
	return ""
}
