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

// convert sets a row of out from the trimmed text of a cell.
type convert func(text string, out *engine.Vector, row int) error

func (c *cellFunctions) scalars() []engine.Scalar {
	point, comma := cell.Notation{Mark: '.', Grouped: c.grouped}, cell.Notation{Mark: ',', Grouped: c.grouped}
	text := engine.Varchar.Type()
	return []engine.Scalar{
		c.scalar("cell_text", text, toText),
		c.scalar("cell_id", text, toID),
		c.scalar("cell_id_or_missing", text, orMissing(toID)),
		c.scalar("cell_integer", engine.BigInt.Type(), toInteger(point)),
		c.scalar("cell_integer_comma", engine.BigInt.Type(), toInteger(comma)),
		c.scalar("cell_double", engine.Double.Type(), toDouble(point)),
		c.scalar("cell_double_comma", engine.Double.Type(), toDouble(comma)),
		c.scalar("cell_boolean", engine.Boolean.Type(), toBoolean([]string{"true"}, []string{"false"}, "")),
		c.scalar("cell_response", engine.Boolean.Type(), toBoolean(c.yes, c.no,
			"Name other answers with --yes and --no, and cells that are no answer with --missing.")),
		c.scalar("cell_target", engine.Boolean.Type(), toBoolean(cell.Yes, cell.No,
			"The column says whether the probe was studied. If it means something else here, rename it: --map other="+schema.Target)),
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
	if text != "" && (!isGraphic(text[0]) || !isGraphic(text[len(text)-1])) {
		text = strings.TrimSpace(text)
	}
	if len(c.missing) > 0 && slices.Contains(c.missing, text) {
		return ""
	}
	return text
}

func isGraphic(b byte) bool { return ' ' < b && b <= '~' }

func (c *cellFunctions) view(cells *engine.Vector, row int) string {
	return c.trim(rawText(cells, row))
}

func (c *cellFunctions) test(name string, holds func(raw, trimmed string) bool) engine.Scalar {
	scalar := c.scalar(name, engine.Boolean.Type(), nil)
	scalar.Run = func(args *engine.Chunk, out *engine.Vector) error {
		cells, results := args.Vector(0), engine.Values[bool](out)
		for row := range args.Len() {
			raw := rawText(cells, row)
			results[row] = holds(raw, c.trim(raw))
		}
		return nil
	}
	return scalar
}

func (c *cellFunctions) scalar(name string, result engine.Type, convert convert) engine.Scalar {
	text := engine.Varchar.Type()
	return engine.Scalar{Name: name, Params: []engine.Type{text, text}, Result: result, Run: func(args *engine.Chunk, out *engine.Vector) error {
		cells := args.Vector(0)
		for row := range args.Len() {
			if text := c.view(cells, row); text == "" {
				out.SetNull(row)
			} else if err := convert(text, out, row); err != nil {
				return inColumn(args, err)
			}
		}
		return nil
	}}
}

func inColumn(args *engine.Chunk, err error) error {
	failure := pgerr.From(err, pgerr.Invalid("").Code)
	failure.Message = "column " + args.Vector(1).Text(0) + ": " + failure.Message
	return failure
}

func toText(text string, out *engine.Vector, row int) error {
	out.SetText(row, text)
	return nil
}

func toID(text string, out *engine.Vector, row int) error { return toText(cell.ID(text), out, row) }

func orMissing(convert convert) convert {
	return func(text string, out *engine.Vector, row int) error {
		if cell.IsMissing(text) {
			out.SetNull(row)
			return nil
		}
		return convert(text, out, row)
	}
}

const numberHint = "Give --missing for cells that mean no value, and --decimal . or --decimal , if thousands are grouped."

// missingOr accepts a cell that no conversion could read if it is a missing value.
func missingOr(text string, out *engine.Vector, row int, wanted, hint string) error {
	if !cell.IsMissing(text) {
		return pgerr.Invalid("%.80q is not %s", text, wanted).WithHint("%s", hint)
	}
	out.SetNull(row)
	return nil
}

func toInteger(notation cell.Notation) convert {
	return func(text string, out *engine.Vector, row int) error {
		value, ok := notation.Integer(text)
		if !ok {
			return missingOr(text, out, row, "a whole number", numberHint)
		}
		engine.Values[int64](out)[row] = value
		return nil
	}
}

func toDouble(notation cell.Notation) convert {
	return func(text string, out *engine.Vector, row int) error {
		value, ok := notation.Float(text)
		if !ok {
			return missingOr(text, out, row, "a number", numberHint)
		}
		engine.Values[float64](out)[row] = value
		return nil
	}
}

func toBoolean(yes, no []string, hint string) convert {
	wanted := "yes (" + commas(yes) + ") or no (" + commas(no) + ")"
	return func(text string, out *engine.Vector, row int) error {
		answer := cell.ID(text)
		isYes := cell.OneOf(answer, yes)
		if !isYes && !cell.OneOf(answer, no) {
			return missingOr(text, out, row, wanted, hint)
		}
		engine.Values[bool](out)[row] = isYes
		return nil
	}
}

// listScalar makes room for all the lists of a chunk at once.
func (c *cellFunctions) listScalar() engine.Scalar {
	scalar := c.scalar("cell_list", engine.ListOf(engine.Varchar.Type()), nil)
	scalar.Run = func(args *engine.Chunk, out *engine.Vector) (err error) {
		var ids []string
		for row := range args.Len() {
			start, text := len(ids), c.view(args.Vector(0), row)
			if ids, err = cell.AppendList(ids, text); err != nil {
				return inColumn(args, pgerr.Invalid("%.80q is not a list: %v", text, err))
			}
			out.SetList(row, start, len(ids)-start)
		}
		out.Extend(len(ids))
		items := out.Child()
		for i, id := range ids {
			items.SetText(i, id)
		}
		return nil
	}
	return scalar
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
