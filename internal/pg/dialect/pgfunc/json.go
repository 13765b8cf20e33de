package pgfunc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// node is a parsed JSON value that keeps its own spelling.
type node struct {
	raw     string
	keys    []string // of an object
	members []*node  // of an object or array
}

// maxJSONDepth keeps the functions that recurse on a value quick.
const maxJSONDepth = 1000

func parseJSON(s string) (*node, error) {
	if !json.Valid([]byte(s)) {
		return nil, pgerr.New(pgerrcode.InvalidTextRepresentation, "invalid input syntax for type json")
	}
	d := json.NewDecoder(strings.NewReader(s))
	d.UseNumber()
	return readNode(d, s, 0)
}

func readNode(d *json.Decoder, s string, depth int) (*node, error) {
	if depth > maxJSONDepth {
		return nil, pgerr.New(pgerrcode.StatementTooComplex, "JSON nests more than %d levels deep", maxJSONDepth)
	}
	start, n := d.InputOffset(), &node{}
	token, err := d.Token()
	if opening, nests := token.(json.Delim); nests {
		for err == nil && d.More() {
			err = n.readMember(d, s, depth+1, opening == '{')
		}
		if err == nil {
			_, err = d.Token()
		}
	}
	n.raw = strings.TrimLeft(s[start:d.InputOffset()], " \t\r\n,:")
	return n, err
}

func (n *node) readMember(d *json.Decoder, s string, depth int, hasKey bool) error {
	if hasKey {
		key, err := d.Token()
		if err != nil {
			return err
		}
		n.keys = append(n.keys, fmt.Sprint(key))
	}
	member, err := readNode(d, s, depth)
	n.members = append(n.members, member)
	return err
}

var jsonTypes = map[byte]string{'{': "object", '[': "array", '"': "string", 't': "boolean", 'f': "boolean", 'n': "null"}

func (n *node) typeName() string { return cmp.Or(jsonTypes[n.raw[0]], "number") }
func (n *node) isObject() bool   { return n.raw[0] == '{' }
func (n *node) isArray() bool    { return n.raw[0] == '[' }

// text is the value with a string's quotes and escapes removed, or nil for null.
func (n *node) text() *string {
	value := n.raw
	if n.raw == "null" || n.raw[0] == '"' && json.Unmarshal([]byte(n.raw), &value) != nil {
		return nil
	}
	return &value
}

var jsonEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// quoteJSON escapes only what PostgreSQL does. encoding/json also escapes line separators.
func quoteJSON(s string) string {
	var out strings.Builder
	for _, c := range s {
		switch {
		case c > '\\' || c >= ' ' && c != '"' && c != '\\':
			out.WriteRune(c)
		case jsonEscapes[c] != "":
			out.WriteString(jsonEscapes[c])
		default:
			fmt.Fprintf(&out, `\u%04x`, c)
		}
	}
	return `"` + out.String() + `"`
}

// normalize gives a value the form of jsonb: one member a key, short keys first, and plain scalars.
func (n *node) normalize() (err error) {
	switch n.typeName() {
	case "string":
		n.raw = quoteJSON(*n.text())
	case "number":
		n.raw, err = plainDecimal(n.raw)
	case "object":
		last := map[string]*node{}
		for i, key := range n.keys {
			last[key] = n.members[i]
		}
		slices.SortFunc(n.keys, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
		n.keys, n.members = slices.Compact(n.keys), n.members[:0]
		for _, key := range n.keys {
			n.members = append(n.members, last[key])
		}
	}
	for _, member := range n.members {
		err = cmp.Or(err, member.normalize())
	}
	return err
}

// layout is the white space of printed JSON.
type layout struct{ comma, colon, newline, indent string }

var (
	spaced  = layout{comma: ", ", colon: ": "}
	compact = layout{comma: ",", colon: ":"}
	pretty  = layout{comma: ",", colon: ": ", newline: "\n", indent: "    "}
)

func (n *node) print(l layout) string {
	if !n.isObject() && !n.isArray() {
		return n.raw
	}
	inner := l
	inner.newline += l.indent
	parts := make([]string, len(n.members))
	for i, member := range n.members {
		if parts[i] = inner.newline; n.isObject() {
			parts[i] += quoteJSON(n.keys[i]) + l.colon
		}
		parts[i] += member.print(inner)
	}
	return n.raw[:1] + strings.Join(parts, l.comma) + l.newline + n.raw[len(n.raw)-1:]
}

func (n *node) asJSONB(l layout) (string, error) {
	err := n.normalize()
	if err != nil {
		return "", err
	}
	return n.print(l), nil
}

func normalizeJSON(s string) (string, error) {
	n, err := parseJSON(s)
	if err != nil {
		return "", err
	}
	return n.asJSONB(spaced)
}
