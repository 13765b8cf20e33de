package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// What a column's declaration says beyond its DuckDB type is kept as a check on it, which calls one of these.
const (
	varcharCheck   = "catdb_varchar"
	charCheck      = "catdb_column_char"
	precisionCheck = "catdb_column_precision"
	jsonCheck      = "catdb_column_json"
	identityCheck  = "catdb_column_identity"
)

// Declaration is one such check.
type Declaration struct {
	check  string
	number int
}

// ReadDeclaration reads the expression of a stored check. It reports false for a user's own.
func ReadDeclaration(expression string) (Declaration, bool) {
	check, _, _ := strings.Cut(expression, "(")
	number, _ := strconv.Atoi(strings.TrimSuffix(expression[strings.LastIndex(expression, " ")+1:], ")"))
	return Declaration{check, number}, slices.Contains([]string{varcharCheck, charCheck, precisionCheck, jsonCheck, identityCheck}, check)
}

// IsIdentity reports GENERATED ALWAYS AS IDENTITY.
func (d Declaration) IsIdentity() bool { return d.check == identityCheck }

// Type returns the declared type of a column. The zero Declaration leaves it as it is stored.
func (d Declaration) Type(stored pgtypes.Type) pgtypes.Type {
	switch d.check {
	case varcharCheck:
		return pgtypes.Varchar.WithLength(d.number)
	case charCheck:
		return pgtypes.BPChar.WithLength(d.number)
	case precisionCheck:
		return stored.WithDecimals(d.number)
	case jsonCheck:
		return pgtypes.JSON
	}
	return stored
}

// typeChecks returns the constraint that keeps a column's type, if it needs one.
func typeChecks(c Column) []string {
	name := engine.Ident(c.Name)
	if c.Type.IsAliased() {
		return nil
	}
	if length, ok := c.Type.MaxLength(); ok {
		return []string{fmt.Sprintf("CHECK (%s(%s, %d))", ifElse(c.Type.Is(pgtypes.BPChar), charCheck, varcharCheck), name, length)}
	}
	if digits, ok := c.Type.Decimals(); ok {
		return []string{fmt.Sprintf("CHECK (%s(microsecond(%s), %d))", precisionCheck, name, digits)}
	}
	if c.Type.Is(pgtypes.JSON) {
		return []string{marker(jsonCheck, c)}
	}
	return nil
}

func marker(check string, c Column) string {
	return "CHECK (" + check + "(" + engine.Ident(c.Name) + " IS NULL))"
}

// undeclared gives a column of ALTER TABLE a type that needs no check, because DuckDB cannot add one to a table.
func (t *translator) undeclared(c Column) Column {
	_, rounds := c.Type.Decimals()
	t.refuse(rounds, "a precision of time in ALTER TABLE")
	c.Type = c.Type.Kept()
	if t.checkKept(c.Type); typeChecks(c) != nil {
		t.notice("column %q is text: only CREATE TABLE can make it %s", c.Name, c.Type)
		c.Type = pgtypes.Text
	}
	return c
}

// keepIdentity fails if a column that is GENERATED ALWAYS AS IDENTITY is given a value.
func (t *translator) keepIdentity(r *Relation, c Column, value expr) {
	if value.sql != defaultSQL && slices.Contains(r.Identities, c.Name) {
		panic(t.hinted(pgerrcode.GeneratedAlways, "It is GENERATED ALWAYS AS IDENTITY. An INSERT can say OVERRIDING SYSTEM VALUE.",
			"column %q can only be given DEFAULT", c.Name))
	}
}
