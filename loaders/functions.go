package loaders

import (
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"catdb/cell"
	"catdb/engine"
	"catdb/pgerr"
	"catdb/schema"
)

// The reasons to skip a row.
const (
	kept = iota
	notWhere
	noID
	reasons
)

// cellFunctions brings package cell into SQL. Each function takes a cell and the
// name of its column, and gives NULL for one that is empty or among --missing.
type cellFunctions struct {
	missing []string
	yes, no []string
	grouped bool
	// rows counts what tally saw, by reason.
	rows [reasons]atomic.Int64
}

const numberHint = "Give --missing for cells that mean no value, and --decimal . or --decimal , if thousands are grouped."

func (c *cellFunctions) scalars() []engine.Scalar {
	point, comma := cell.Notation{Mark: '.', Grouped: c.grouped}, cell.Notation{Mark: ',', Grouped: c.grouped}
	return []engine.Scalar{
		c.rewriting("cell_text", func(text string) string { return text }),
		c.rewriting("cell_id", cell.ID),
		c.rewriting("cell_id_or_missing", idOrMissing),
		parsing(c, "cell_integer", engine.BigInt, point.Integer, "a whole number", numberHint),
		parsing(c, "cell_integer_comma", engine.BigInt, comma.Integer, "a whole number", numberHint),
		parsing(c, "cell_double", engine.Double, point.Float, "a number", numberHint),
		parsing(c, "cell_double_comma", engine.Double, comma.Float, "a number", numberHint),
		c.yesOrNo("cell_boolean", []string{"true"}, []string{"false"}, ""),
		c.yesOrNo("cell_response", c.yes, c.no, "Name other answers with --yes and --no, and cells that are no answer with --missing."),
		c.yesOrNo("cell_target", cell.Yes, cell.No,
			"The column says whether the probe was studied. If it means something else here, rename it: --map other="+schema.Target),
		c.listScalar(),
		c.test("cell_is_blank", func(_, text string) bool { return text == "" }),
		c.test("cell_is_plain", func(raw, text string) bool { return len(raw) == len(text) && cell.IsPlain(text) }),
		{Name: "tally", Params: []engine.Type{engine.Integer.Type()}, Result: engine.Boolean.Type(), Volatile: true, Run: c.tally},
	}
}

// rawText returns a cell, or "" for NULL. It is valid as long as the vector.
func rawText(cells *engine.Vector, row int) string {
	if cells.IsNull(row) {
		return ""
	}
	bytes := cells.Bytes(row)
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

// trim returns "" for a cell that is among --missing.
func (c *cellFunctions) trim(text string) string {
	if text != "" && isGraphic(text[0]) && isGraphic(text[len(text)-1]) && c.missing == nil {
		return text
	}
	if text = strings.TrimSpace(text); slices.Contains(c.missing, text) {
		return ""
	}
	return text
}

func isGraphic(b byte) bool { return ' ' < b && b <= '~' }

func (c *cellFunctions) view(cells *engine.Vector, row int) string {
	return c.trim(rawText(cells, row))
}

func cellScalar(name string, result engine.Type, run func(cells, out *engine.Vector, rows int) *pgerr.Error) engine.Scalar {
	text := engine.Varchar.Type()
	return engine.Scalar{Name: name, Params: []engine.Type{text, text}, Result: result, Run: func(args *engine.Chunk, out *engine.Vector) error {
		if failure := run(args.Vector(0), out, args.Len()); failure != nil {
			failure.Message = "column " + args.Vector(1).Text(0) + ": " + failure.Message
			return failure
		}
		return nil
	}}
}

func (c *cellFunctions) test(name string, holds func(raw, trimmed string) bool) engine.Scalar {
	return cellScalar(name, engine.Boolean.Type(), func(cells, out *engine.Vector, rows int) *pgerr.Error {
		results := engine.Values[bool](out)
		for row := range rows {
			raw := rawText(cells, row)
			results[row] = holds(raw, c.trim(raw))
		}
		return nil
	})
}

// rewriting gives NULL where rewrite gives "".
func (c *cellFunctions) rewriting(name string, rewrite func(string) string) engine.Scalar {
	return cellScalar(name, engine.Varchar.Type(), func(cells, out *engine.Vector, rows int) *pgerr.Error {
		for row := range rows {
			if text := rewrite(c.view(cells, row)); text == "" {
				out.SetNull(row)
			} else {
				out.SetText(row, text)
			}
		}
		return nil
	})
}

func idOrMissing(text string) string {
	if cell.IsMissing(text) {
		return ""
	}
	return cell.ID(text)
}

// parsing accepts a cell that parse cannot read only if it is a missing value.
func parsing[T int64 | float64 | bool](c *cellFunctions, name string, result engine.TypeID, parse func(string) (T, bool), wanted, hint string) engine.Scalar {
	return cellScalar(name, result.Type(), func(cells, out *engine.Vector, rows int) *pgerr.Error {
		values := engine.Values[T](out)
		for row := range rows {
			text := c.view(cells, row)
			switch value, ok := parse(text); {
			case ok && text != "":
				values[row] = value
			case cell.IsMissing(text):
				out.SetNull(row)
			default:
				return pgerr.Invalid("%.80q is not %s", text, wanted).WithHint("%s", hint)
			}
		}
		return nil
	})
}

func (c *cellFunctions) yesOrNo(name string, yes, no []string, hint string) engine.Scalar {
	return parsing(c, name, engine.Boolean, func(text string) (isYes, ok bool) {
		answer := cell.ID(text)
		isYes = cell.OneOf(answer, yes)
		return isYes, isYes || cell.OneOf(answer, no)
	}, "yes ("+commas(yes)+") or no ("+commas(no)+")", hint)
}

// listScalar makes room for all the lists of a chunk at once.
func (c *cellFunctions) listScalar() engine.Scalar {
	return cellScalar("cell_list", engine.ListOf(engine.Varchar.Type()), func(cells, out *engine.Vector, rows int) *pgerr.Error {
		var ids []string
		var err error
		for row := range rows {
			start, text := len(ids), c.view(cells, row)
			if ids, err = cell.AppendList(ids, text); err != nil {
				return pgerr.Invalid("%.80q is not a list: %v", text, err)
			}
			out.SetList(row, start, len(ids)-start)
		}
		out.Extend(len(ids))
		items := out.Child()
		for i, id := range ids {
			items.SetText(i, id)
		}
		return nil
	})
}

// tally counts each row under its reason and keeps those that have none, so
// that one pass over a file also says what it skipped.
func (c *cellFunctions) tally(args *engine.Chunk, out *engine.Vector) error {
	var counts [reasons]int64
	keep := engine.Values[bool](out)
	for row, reason := range engine.Values[int32](args.Vector(0))[:args.Len()] {
		counts[reason]++
		keep[row] = reason == kept
	}
	for reason, n := range counts {
		c.rows[reason].Add(n)
	}
	return nil
}

func (c *cellFunctions) resetTally() {
	for reason := range c.rows {
		c.rows[reason].Store(0)
	}
}
