package dialect

import (
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

func defineWindows() {
	const plain = "@{name}({*})@"
	defineCalls(windowKind, "row_number rank dense_rank() int8", plain)
	defineCalls(windowKind, "percent_rank cume_dist() float8", plain)
	defineCalls(windowKind, "ntile(int4) int4", "CAST(@ntile({1})@ AS INTEGER)")
	defineCalls(windowKind, "lag lead first_value last_value(anyelement) same", plain)
	defineCalls(windowKind, "lag lead nth_value(anyelement, int4) same", plain)
	defineCalls(windowKind, "lag lead(anyelement, int4, anyelement) same", plain)
}

// The bits of WindowDef.FrameOptions.
const (
	frameStated = 1 << iota
	frameRange
	frameRows
	frameGroups
	_
	startUnboundedPreceding
	_
	_
	endUnboundedFollowing
	_
	_
	startPreceding
	endPreceding
	startFollowing
	endFollowing
	excludeCurrentRow
	excludeGroup
	excludeTies
)

// window spells out a window, with what it takes from named ones.
func (t *translator) window(w *pg.WindowDef) string {
	if w.Name != "" {
		w = t.namedWindow(w.Name, t.scope.windows)
	}
	partition, order := w.PartitionClause, w.OrderClause
	for base, earlier := w, t.scope.windows; base.Refname != ""; {
		base = t.namedWindow(base.Refname, earlier)
		earlier = earlier[:slices.Index(earlier, base)]
		if partition != nil || order != nil && base.OrderClause != nil || base.FrameOptions&frameStated != 0 {
			panic(t.errorf(pgerrcode.WindowingError, "cannot override a clause of window %q", base.Name))
		}
		if partition = base.PartitionClause; order == nil {
			order = base.OrderClause
		}
	}
	groups := mapSlice(partition, func(node *pg.Node) string { return identity(t.windowKey(node)) })
	key := t.windowKey
	if w.FrameOptions&frameRange != 0 && (w.StartOffset != nil || w.EndOffset != nil) {
		key = func(node *pg.Node) expr { return t.exactBound(t.windowKey(node)) }
	}
	return strings.TrimSpace(clause("PARTITION BY", groups) + clause("ORDER BY", t.sortList(order, key)) + t.frame(w, order))
}

func (t *translator) namedWindow(name string, windows []*pg.WindowDef) *pg.WindowDef {
	i := slices.IndexFunc(windows, func(w *pg.WindowDef) bool { return w.Name == name })
	if i < 0 {
		panic(t.errorf(pgerrcode.UndefinedObject, "window %q does not exist", name))
	}
	return windows[i]
}

func (t *translator) frame(w *pg.WindowDef, order []*pg.Node) string {
	// first returns the word of the first bit that is set.
	first := func(otherwise string, words map[int32]string) string {
		for bit, word := range words {
			if w.FrameOptions&bit != 0 {
				return word
			}
		}
		return otherwise
	}
	if w.FrameOptions&frameStated == 0 {
		return ""
	}
	unit := first("RANGE", map[int32]string{frameRows: "ROWS", frameGroups: "GROUPS"})
	start := first("CURRENT ROW", map[int32]string{startUnboundedPreceding: "UNBOUNDED PRECEDING", startPreceding: " PRECEDING", startFollowing: " FOLLOWING"})
	end := first("CURRENT ROW", map[int32]string{endUnboundedFollowing: "UNBOUNDED FOLLOWING", endPreceding: " PRECEDING", endFollowing: " FOLLOWING"})
	exclusion := first("", map[int32]string{excludeCurrentRow: " EXCLUDE CURRENT ROW", excludeGroup: " EXCLUDE GROUP", excludeTies: " EXCLUDE TIES"})
	return " " + unit + " BETWEEN " + t.frameOffset(w, w.StartOffset, order) + start + " AND " + t.frameOffset(w, w.EndOffset, order) + end + exclusion
}

func (t *translator) frameOffset(w *pg.WindowDef, node *pg.Node, order []*pg.Node) string {
	if node == nil {
		return ""
	}
	offset := t.expr(node)
	if offset.literal != nil && strings.HasPrefix(*offset.literal, "-") {
		panic(t.errorf(pgerrcode.InvalidPrecedingOrFollowingSize, "frame offset must not be negative"))
	}
	if w.FrameOptions&frameRange == 0 {
		return t.require("ROWS", offset, int8Type).sql
	}
	if len(order) != 1 {
		panic(t.errorf(pgerrcode.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column"))
	}
	typ := t.value(order[0].GetSortBy().Node).typ.Bare()
	if !isNumber(typ) {
		typ = pgtypes.Interval
	} else if offset.typ.isInteger() {
		return offset.sql
	}
	t.refuse(castContextOf(offset.typ.Type, typ) != implicit, "RANGE with an offset of this type")
	return t.exactBound(t.cast(offset, typ)).sql
}

// exactBound makes a floating numeric exact for a frame's RANGE, since as doubles 0.4 - 0.1 is above 0.3.
func (t *translator) exactBound(e expr) expr {
	if !e.typ.isFloating() {
		return e
	}
	return t.unrounded(e, typeOf(pgtypes.FormerNumeric))
}
