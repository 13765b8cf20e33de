package catalog

import (
	"embed"
	"encoding/csv"
	"strconv"
	"strings"
	"sync"

	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
)

// builtinFiles hold PostgreSQL 15's names, OIDs and column lists, as builtin/dump.sql wrote them.
//
//go:embed builtin/*.csv
var builtinFiles embed.FS

var (
	pgCatalogNamespace   = &namespace{pgCatalogOID, adminOID, pgCatalog}
	informationNamespace = &namespace{informationSchemaOID, adminOID, informationSchema}
)

// record is a line of a built-in file, by column name.
type record map[string]string

func (r record) oid(column string) oid { return must(strconv.ParseInt(r[column], 10, 64)) }

// must is for reading the embedded files, which the tests cover in full.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func builtin(name string) []record {
	lines := must(csv.NewReader(must(builtinFiles.Open("builtin/" + name + ".csv"))).ReadAll())
	return each(lines[1:], func(line []string) record {
		r := record{}
		for i, column := range lines[0] {
			r[column] = line[i]
		}
		return r
	})
}

var systemRelations = sync.OnceValue(func() relationSet {
	set := newRelationSet()
	for _, line := range builtin("relations") {
		schema := either(line["schema"] == pgCatalog, pgCatalogNamespace, informationNamespace)
		r := set.add(&relation{oid: line.oid("oid"), schema: schema, name: line["name"], kind: relkind(line["kind"])})
		for field := range strings.FieldsSeq(line["columns"]) {
			field, notNull := strings.CutSuffix(field, "!")
			name, typeOID, _ := strings.Cut(field, ":")
			t, known := pgtypes.ByOID(uint32(must(strconv.Atoi(typeOID))))
			r.addColumn(column{Column: dialect.Column{Name: name, Type: either(known, t, pgtypes.Text)}, notNull: notNull})
		}
	}
	return set
})

// systemRow types a record by the columns of a relation of pg_catalog.
func systemRow(relation string, line record) row {
	typed := row{}
	for _, c := range systemRelations().byName[dialect.RelationName{Schema: pgCatalog, Name: relation}].columns {
		text, ok := line[c.Name]
		switch {
		case !ok:
		case c.Type.Is(pgtypes.Bool):
			typed[c.Name] = text == "t"
		case c.Type.Info().Category == 'N':
			typed[c.Name] = line.oid(c.Name)
		default:
			typed[c.Name] = text
		}
	}
	return typed
}

// builtinTypes has the types that catdb supports, and the pseudo-types that signatures name.
var builtinTypes = sync.OnceValue(func() map[oid]record {
	types := map[oid]record{}
	for _, line := range builtin("pg_type") {
		if _, supported := pgtypes.ByOID(uint32(line.oid("oid"))); supported || line["typtype"] == "p" {
			types[line.oid("oid")] = line
		}
	}
	return types
})

// operatorClasses lists the default B-tree classes.
var operatorClasses = sync.OnceValue(func() []record { return builtin("pg_opclass") })

// keywords lists the words of PostgreSQL's grammar.
var keywords = sync.OnceValue(func() []record { return builtin("keywords") })
