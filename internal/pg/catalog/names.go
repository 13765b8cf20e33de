package catalog

import (
	"regexp"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/dialect/pgfunc"
	"catdb/internal/pg/pgerr"
)

// namePart matches a quoted or a bare name, and the dot after it.
var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^\s."]+))\s*(\.|$)`)

func quoteIdent(name string) string { return pgfunc.QuoteIdent(name) }

func keepCase(name string) string { return name }

// splitName splits a dotted name, passing the parts that are not quoted through fold.
func splitName(text string, fold func(string) string) (parts []string, err error) {
	for {
		match := namePart.FindStringSubmatch(text)
		if match == nil {
			return nil, pgerr.New(pgerrcode.InvalidName, "invalid name syntax")
		}
		parts = append(parts, strings.ReplaceAll(match[1], `""`, `"`)+fold(match[2]))
		if text = text[len(match[0]):]; match[3] == "" {
			return parts, nil
		}
	}
}

// parseName reads a name as a user writes it, with an optional schema and database.
func parseName(text string) (name dialect.RelationName, err error) {
	parts, err := splitName(text, pgfunc.FoldCase)
	if err != nil {
		return name, err
	}
	if len(parts) == 3 && parts[0] == engine.Catalog {
		parts = parts[1:]
	}
	switch len(parts) {
	case 1:
		return dialect.RelationName{Name: parts[0]}, nil
	case 2:
		return dialect.RelationName{Schema: innerName(parts[0]), Name: parts[1]}, nil
	}
	return name, pgerr.Unsupported(`cross-database references are not implemented: "%s"`, strings.Join(parts, "."))
}

func (r *relation) qualifiedName() string {
	return quoteIdent(r.schema.name) + "." + quoteIdent(r.name)
}

// onPath returns the relation that a bare name means, or nil.
func (v *viewpoint) onPath(name string) *relation {
	for _, schema := range v.path {
		if r := v.byName[dialect.RelationName{Schema: schema, Name: name}]; r != nil {
			return r
		}
	}
	return nil
}

// shortName leaves out the schema where the search path supplies it.
func (v *viewpoint) shortName(r *relation) string {
	if v.onPath(r.name) == r {
		return quoteIdent(r.name)
	}
	return r.qualifiedName()
}

func (v *viewpoint) parseRelation(text string) (*relation, error) {
	name, err := parseName(text)
	if err != nil {
		return nil, err
	}
	found, shown := v.onPath(name.Name), name.Name
	if name.Schema != "" {
		if _, err := v.requireNamespace(name.Schema); err != nil {
			return nil, err
		}
		found, shown = v.byName[name], name.Schema+"."+name.Name
	}
	if found == nil {
		return nil, pgerr.New(pgerrcode.UndefinedTable, `relation "%s" does not exist`, shown)
	}
	return found, nil
}

func (o *objects) requireNamespace(name string) (*namespace, error) {
	if n := o.namespace(name); n != nil {
		return n, nil
	}
	return nil, pgerr.New(pgerrcode.InvalidSchemaName, `schema "%s" does not exist`, name)
}

func (o *objects) requireRole(name string) (*role, error) {
	if r := o.role(name); r != nil {
		return r, nil
	}
	return nil, pgerr.New(pgerrcode.UndefinedObject, `role "%s" does not exist`, name)
}
