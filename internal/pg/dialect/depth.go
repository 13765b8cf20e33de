package dialect

import pg "github.com/pganalyze/pg_query_go/v6"

// bracket measures the tokens between one pair of brackets.
type bracket struct {
	clauses   int // joins and set operations, which nest across commas
	operators int // in the current list item
	inner     int // the deepest bracket in the current list item
	deepest   int // of the finished list items
	betweens  int // BETWEENs whose AND is still to come
}

func (b *bracket) endItem() {
	b.deepest = max(b.deepest, b.operators+b.inner)
	b.operators, b.inner = 0, 0
}

func (b *bracket) depth() int {
	b.endItem()
	return b.clauses + b.deepest
}

// depth bounds, up to a small factor, the height of the tree that the tokens parse to.
func depth(tokens []*pg.ScanToken) int {
	open := []bracket{{}}
	closeBracket := func() {
		last := len(open) - 1
		open[last-1].inner = max(open[last-1].inner, open[last].depth()+1)
		open = open[:last]
	}
	deepest := 0
	for i, token := range tokens {
		top := &open[len(open)-1]
		switch token.Token {
		case pg.Token_ASCII_40, pg.Token_ASCII_91, pg.Token_CASE:
			if open = append(open, bracket{}); len(open) > maxDepth {
				return len(open)
			}
		case pg.Token_ASCII_41, pg.Token_ASCII_93, pg.Token_END_P:
			if len(open) > 1 && !isLabel(tokens, i) {
				closeBracket()
			}
		case pg.Token_ASCII_59:
			deepest = max(deepest, top.depth())
			*top = bracket{}
		default:
			if !isLabel(tokens, i) {
				top.count(token.Token)
			}
		}
	}
	for len(open) > 1 {
		closeBracket()
	}
	return max(deepest, open[0].depth())
}

// isLabel reports whether a keyword is only a name, as in t.end.
func isLabel(tokens []*pg.ScanToken, i int) bool {
	if tokens[i].KeywordKind == pg.KeywordKind_NO_KEYWORD {
		return false
	}
	for i--; i >= 0; i-- {
		if previous := tokens[i].Token; previous != pg.Token_C_COMMENT && previous != pg.Token_SQL_COMMENT {
			return previous == pg.Token_ASCII_46
		}
	}
	return false
}

func (b *bracket) count(token pg.Token) {
	switch token {
	case pg.Token_AND:
		if b.betweens > 0 {
			b.betweens--
			return
		}
		b.endItem()
	case pg.Token_ASCII_44, pg.Token_OR, pg.Token_WHEN:
		b.endItem()
	case pg.Token_JOIN, pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT:
		b.clauses++
		b.endItem()
	case pg.Token_BETWEEN:
		b.betweens++
		b.operators++
	case pg.Token_Op, pg.Token_TYPECAST, pg.Token_LESS_EQUALS, pg.Token_GREATER_EQUALS, pg.Token_NOT_EQUALS,
		pg.Token_ASCII_37, pg.Token_ASCII_42, pg.Token_ASCII_43, pg.Token_ASCII_45, pg.Token_ASCII_47,
		pg.Token_ASCII_60, pg.Token_ASCII_61, pg.Token_ASCII_62, pg.Token_ASCII_94,
		pg.Token_NOT, pg.Token_IS, pg.Token_ISNULL, pg.Token_NOTNULL, pg.Token_IN_P, pg.Token_LIKE, pg.Token_ILIKE,
		pg.Token_SIMILAR, pg.Token_COLLATE, pg.Token_AT, pg.Token_OPERATOR, pg.Token_OVERLAPS:
		b.operators++
	}
}
