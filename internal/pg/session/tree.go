package session

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

const noLocation = -1

// selectOf builds SELECT values FROM from.
func selectOf(values []*pg.Node, from ...*pg.Node) *pg.Node {
	if len(values) == 0 {
		values = []*pg.Node{pg.MakeAConstIntNode(1, noLocation)}
	}
	query := &pg.SelectStmt{FromClause: from, Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT}
	for _, value := range values {
		query.TargetList = append(query.TargetList, pg.MakeResTargetNodeWithVal(value, noLocation))
	}
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
}

func allColumns() []*pg.Node {
	return []*pg.Node{pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, noLocation)}
}

func castOf(value *pg.Node, to pgtypes.Type) *pg.Node {
	name := &pg.TypeName{Typemod: pgtypes.NoMod, Location: noLocation}
	if to.IsArray() {
		to, name.ArrayBounds = to.Elem(), []*pg.Node{pg.MakeIntNode(-1)}
	}
	name.Names = []*pg.Node{pg.MakeStrNode("pg_catalog"), pg.MakeStrNode(to.Info().Name)}
	return castTo(value, name)
}

func castTo(value *pg.Node, name *pg.TypeName) *pg.Node {
	return &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: value, TypeName: name, Location: noLocation}}}
}

// constantText spells the value of a SET or of an option.
func constantText(node *pg.Node) string {
	if cast := node.GetTypeCast(); cast != nil {
		node = cast.Arg
	}
	constant := node.GetAConst()
	switch {
	case node.GetInteger() != nil || constant.GetIval() != nil:
		return strconv.Itoa(int(node.GetInteger().GetIval() + constant.GetIval().GetIval()))
	case node.GetBoolean() != nil:
		return strconv.FormatBool(node.GetBoolean().Boolval)
	case node.GetAStar() != nil:
		return "*"
	}
	// At most one of these is set.
	return node.GetString_().GetSval() + node.GetFloat().GetFval() + constant.GetSval().GetSval() + constant.GetFval().GetFval()
}

// splitIdentifiers reads a list of SQL names, folding those without quotes to lower case.
func splitIdentifiers(text string, separator byte) (names []string, ok bool) {
	for text = strings.TrimSpace(text); text != ""; {
		var name string
		if text[0] == '"' {
			for strings.HasPrefix(text, `"`) {
				part, rest, closed := strings.Cut(text[1:], `"`)
				if !closed {
					return nil, false
				}
				name, text = name+part+`"`, rest
			}
			name = strings.TrimSuffix(name, `"`)
		} else {
			end := strings.IndexAny(text+" ", " \t\n"+string(separator))
			name, text = strings.ToLower(text[:end]), text[end:]
		}
		names = append(names, name)
		if text = strings.TrimSpace(text); text != "" {
			if text[0] != separator {
				return nil, false
			}
			text = strings.TrimSpace(text[1:])
		}
	}
	return names, true
}
