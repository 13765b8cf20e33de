package pgfunc

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// onJSON makes a function whose first argument is JSON.
func onJSON[T any](name string, result kind[T], f func(*node, engine.Row) (T, error), more ...engine.Type) engine.Scalar {
	return strict(name, result, func(row engine.Row) (none T, err error) {
		n, err := parseJSON(row.Text(0))
		if err != nil {
			return none, err
		}
		return f(n, row)
	}, append([]engine.Type{text.typ}, more...)...)
}

// onJSONPair makes a function of two jsonb values.
func onJSONPair[T any](name string, result kind[T], f func(a, b *node) (T, error)) engine.Scalar {
	return onJSON(name, result, func(a *node, row engine.Row) (none T, err error) {
		b, err := parseJSON(row.Text(1))
		if err != nil {
			return none, err
		}
		return f(a, b)
	}, text.typ)
}

func jsonScalars() []engine.Scalar {
	return []engine.Scalar{
		strict("json_quote", text, func(row engine.Row) (string, error) { return quoteJSON(row.Text(0)), nil }, text.typ),
		onJSON("jsonb", jsonText, func(n *node, _ engine.Row) (string, error) { return n.asJSONB(spaced) }),
		onJSON("jsonb_pretty", text, func(n *node, _ engine.Row) (string, error) { return n.asJSONB(pretty) }),
		onJSON("jsonb_key", text, func(n *node, _ engine.Row) (string, error) {
			err := n.normalize()
			return n.trimZeros().print(compact), err
		}),
		onJSON("json_text", nullable(text), func(n *node, _ engine.Row) (*string, error) { return n.text(), nil }),
		onJSON("json_typeof", text, func(n *node, _ engine.Row) (string, error) { return n.typeName(), nil }),
		onJSON("json_keys", listOf(text), func(n *node, _ engine.Row) ([]string, error) { return n.keys, n.mustBe("object") }),
		onJSON("json_values", listOf(jsonText), jsonValues, text.typ),
		onJSON("json_get", nullable(jsonText), jsonGet, texts.typ, text.typ),
		onJSON("json_strip_nulls", jsonText, func(n *node, _ engine.Row) (string, error) { return n.stripNulls().print(compact), nil }),
		onJSON("jsonb_strings", listOf(text), func(n *node, _ engine.Row) ([]string, error) { return n.strings(), nil }),
		onJSON("jsonb_without", jsonText, jsonWithout, texts.typ),
		onJSON("jsonb_set", jsonText, jsonSet, texts.typ, text.typ, boolean.typ),
		onJSONPair("jsonb_concat", jsonText, jsonConcat),
		onJSONPair("jsonb_contains", boolean, func(a, b *node) (bool, error) {
			if a.isArray() && !b.isObject() {
				b = b.asArray()
			}
			return a.contains(b), nil
		}),
	}
}

func (n *node) mustBe(typeName string) error {
	if n.typeName() != typeName {
		return pgerr.Invalid("expected a JSON %s, and found one of type %s", typeName, n.typeName())
	}
	return nil
}

func jsonValues(n *node, row engine.Row) ([]string, error) {
	values := make([]string, len(n.members))
	for i, member := range n.members {
		values[i] = member.raw
	}
	return values, n.mustBe(row.Text(1))
}

// index finds the member for one step of a path. A negative number counts from an array's end.
func (n *node) index(step string) (i int, found bool) {
	for i, key := range slices.Backward(n.keys) {
		if key == step {
			return i, true
		}
	}
	i, err := strconv.Atoi(step)
	if i < 0 {
		i += len(n.members)
	}
	return i, n.isArray() && err == nil && i >= 0 && i < len(n.members)
}

// jsonGet follows a path, from a value that is of the named type if a type is named.
func jsonGet(n *node, row engine.Row) (*string, error) {
	if container := row.Text(2); container == "array or scalar" && !n.isObject() {
		n = n.asArray()
	} else if container != "" && container != n.typeName() {
		return nil, nil
	}
	for _, step := range textsAt(row, 1) {
		if step == nil {
			return nil, nil
		}
		i, found := n.index(*step)
		if !found {
			return nil, nil
		}
		n = n.members[i]
	}
	return &n.raw, nil
}

func (n *node) remove(i int) {
	if n.members = slices.Delete(n.members, i, i+1); n.isObject() {
		n.keys = slices.Delete(n.keys, i, i+1)
	}
}

func (n *node) stripNulls() *node {
	for i := len(n.members) - 1; i >= 0; i-- {
		if n.members[i].stripNulls().raw == "null" && n.isObject() {
			n.remove(i)
		}
	}
	return n
}

// trimZeros spells equal numbers alike.
func (n *node) trimZeros() *node {
	if n.typeName() == "number" && strings.Contains(n.raw, ".") {
		n.raw = strings.TrimSuffix(strings.TrimRight(n.raw, "0"), ".")
	}
	for _, member := range n.members {
		member.trimZeros()
	}
	return n
}

func (n *node) asArray() *node {
	if n.isArray() {
		return n
	}
	return &node{raw: "[]", members: []*node{n}}
}

// strings lists what the ? operator finds: an object's keys, or else the strings.
func (n *node) strings() []string {
	found := n.keys
	for _, member := range n.asArray().members {
		if member.typeName() == "string" {
			found = append(found, *member.text())
		}
	}
	return found
}

var errJSONScalar = pgerr.Invalid("cannot change a part of a JSON scalar")

func jsonWithout(n *node, row engine.Row) (string, error) {
	if !n.isObject() && !n.isArray() {
		return "", errJSONScalar
	}
	unwanted := textsAt(row, 1)
	for i := len(n.members) - 1; i >= 0; i-- {
		if slices.ContainsFunc(unwanted, func(name *string) bool {
			if n.isObject() {
				return name != nil && n.keys[i] == *name
			}
			return name != nil && n.members[i].typeName() == "string" && *n.members[i].text() == *name
		}) {
			n.remove(i)
		}
	}
	return n.asJSONB(spaced)
}

// jsonSet replaces the value at a path, or removes it when the new one is empty text.
func jsonSet(root *node, row engine.Row) (_ string, err error) {
	if !root.isObject() && !root.isArray() {
		return "", errJSONScalar
	}
	var value *node
	if row.Text(2) != "" {
		if value, err = parseJSON(row.Text(2)); err != nil {
			return "", err
		}
	}
	path := row.Texts(1)
	for n := root; len(path) > 0; path = path[1:] {
		i, found := n.index(path[0])
		if _, notNumber := strconv.Atoi(path[0]); notNumber != nil && n.isArray() {
			return "", pgerr.New(pgerrcode.InvalidTextRepresentation, "path element %q is not an integer", path[0])
		}
		if len(path) == 1 {
			n.put(i, found, path[0], value, row.Bool(3))
		}
		if !found || len(path) == 1 {
			break
		}
		n = n.members[i]
	}
	return root.asJSONB(spaced)
}

func (n *node) put(i int, found bool, key string, value *node, create bool) {
	switch {
	case found && value == nil:
		n.remove(i)
	case found:
		n.members[i] = value
	case create && n.isObject():
		n.keys, n.members = append(n.keys, key), append(n.members, value)
	case create && n.isArray():
		n.members = slices.Insert(n.members, min(max(i, 0), len(n.members)), value)
	}
}

func jsonConcat(a, b *node) (string, error) {
	if !a.isObject() || !b.isObject() {
		a, b = a.asArray(), b.asArray()
	}
	a.keys, a.members = append(a.keys, b.keys...), append(a.members, b.members...)
	return a.asJSONB(spaced)
}

func (n *node) contains(part *node) bool {
	switch kind := n.typeName(); {
	case kind != part.typeName():
		return false
	case kind == "number":
		a, _ := new(big.Rat).SetString(n.raw)
		b, _ := new(big.Rat).SetString(part.raw)
		return a != nil && b != nil && a.Cmp(b) == 0
	case kind == "string":
		return *n.text() == *part.text()
	case kind == "boolean":
		return n.raw == part.raw
	}
	for i, wanted := range part.members {
		candidates := n.members
		if n.isObject() {
			at, found := n.index(part.keys[i])
			if !found {
				return false
			}
			candidates = n.members[at : at+1]
		}
		if !slices.ContainsFunc(candidates, func(member *node) bool { return member.contains(wanted) }) {
			return false
		}
	}
	return true
}
