package loaders

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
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

	mu sync.Mutex
	// By the name of the column: whether a cell of one space is a value, and what was done to cells.
	spaces  map[string]bool
	changes map[string]*changes
}

// batch is some cells of one column, and the results for them.
type batch struct {
	cells, out *engine.Vector
	rows       int
	keepsSpace bool
	changes
}

func (c *cellFunctions) keepSpace(column string, keep bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spaces[column] = keep
}

func (c *cellFunctions) changesOf(column string) changes {
	c.mu.Lock()
	defer c.mu.Unlock()
	if seen := c.changes[column]; seen != nil {
		return *seen
	}
	return changes{}
}

const numberHint = "Give --missing for cells that mean no value, and --decimal . or --decimal , if thousands are grouped."

func (c *cellFunctions) scalars() []engine.Scalar {
	point, comma := cell.Notation{Mark: '.', Grouped: c.grouped}, cell.Notation{Mark: ',', Grouped: c.grouped}
	return []engine.Scalar{
		c.rewriting("cell_text", asWritten),
		c.rewriting("cell_id", cell.ID),
		c.rewriting("cell_id_or_missing", idOrMissing),
		parsing(c, "cell_integer", engine.BigInt, point.Integer, nil, "a whole number", numberHint),
		parsing(c, "cell_integer_comma", engine.BigInt, comma.Integer, nil, "a whole number", numberHint),
		parsing(c, "cell_double", engine.Double, point.Float, (*cell.Spelling).See, "a number", numberHint),
		parsing(c, "cell_double_comma", engine.Double, comma.Float, (*cell.Spelling).See, "a number", numberHint),
		c.yesOrNo("cell_boolean", []string{"true"}, []string{"false"}, ""),
		c.yesOrNo("cell_response", c.yes, c.no, "Name other answers with --yes and --no, and cells that are no answer with --missing."),
		c.yesOrNo("cell_target", cell.Yes, cell.No,
			"The column says whether the probe was studied. If it means something else here, rename it: --map other="+schema.Target),
		c.listScalar("cell_list", cell.ID),
		c.listScalar("cell_items", asWritten),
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
	if text = strings.TrimSpace(text); c.missing != nil && (slices.Contains(c.missing, text) || !c.grouped && slices.Contains(c.missing, cell.ID(text))) {
		return ""
	}
	return text
}

func isGraphic(b byte) bool { return ' ' < b && b <= '~' }

func (c *cellFunctions) scalar(name string, result engine.Type, run func(*batch) *pgerr.Error) engine.Scalar {
	text := engine.Varchar.Type()
	return engine.Scalar{Name: name, Params: []engine.Type{text, text}, Result: result, Run: func(args *engine.Chunk, out *engine.Vector) error {
		if args.Len() == 0 {
			return nil
		}
		column := args.Vector(1).Text(0)
		c.mu.Lock()
		b := &batch{cells: args.Vector(0), out: out, rows: args.Len(), keepsSpace: c.spaces[column]}
		c.mu.Unlock()
		if failure := run(b); failure != nil {
			failure.Message = "column " + column + ": " + failure.Message
			return failure
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.changes[column] == nil {
			c.changes[column] = &changes{}
		}
		c.changes[column].add(&b.changes)
		return nil
	}}
}

func (c *cellFunctions) test(name string, holds func(raw, trimmed string) bool) engine.Scalar {
	return c.scalar(name, engine.Boolean.Type(), func(b *batch) *pgerr.Error {
		results := engine.Values[bool](b.out)
		for row := range b.rows {
			raw := rawText(b.cells, row)
			results[row] = holds(raw, c.trim(raw))
		}
		return nil
	})
}

// setMissing records a cell that held something, unless --missing names it.
func (c *cellFunctions) setMissing(b *batch, row int, raw, text string) {
	b.out.SetNull(row)
	if text != "" {
		remember(&b.missing, text)
	} else if raw != "" && strings.TrimSpace(raw) == "" && !slices.Contains(c.missing, raw) {
		remember(&b.blank, raw)
	}
}

// rewriting gives NULL where rewrite gives "".
func (c *cellFunctions) rewriting(name string, rewrite func(string) string) engine.Scalar {
	return c.scalar(name, engine.Varchar.Type(), func(b *batch) *pgerr.Error {
		for row := range b.rows {
			raw := rawText(b.cells, row)
			text := c.trim(raw)
			result := rewrite(text)
			switch {
			case raw == space && b.keepsSpace:
				result, b.keptSpace = raw, true
			case result == "":
				c.setMissing(b, row, raw, text)
				continue
			case result != text:
				remember(&b.rewritten, text)
			}
			if text != "" && text != raw {
				remember(&b.trimmed, raw)
			}
			b.out.SetText(row, result)
		}
		return nil
	})
}

func asWritten(text string) string { return text }

func idOrMissing(text string) string {
	if cell.IsMissing(text) {
		return ""
	}
	return cell.ID(text)
}

// parsing accepts a cell that parse cannot read only if it is a missing value. see may be nil.
func parsing[T int64 | float64 | bool](c *cellFunctions, name string, result engine.TypeID, parse func(string) (T, bool), see func(*cell.Spelling, string, T), wanted, hint string) engine.Scalar {
	return c.scalar(name, result.Type(), func(b *batch) *pgerr.Error {
		values := engine.Values[T](b.out)
		for row := range b.rows {
			raw := rawText(b.cells, row)
			text := c.trim(raw)
			if raw == space {
				if value, ok := parse(raw); ok { // by --yes or --no
					values[row] = value
					continue
				}
			}
			switch value, ok := parse(text); {
			case ok && text != "":
				if values[row] = value; see != nil {
					see(&b.Spelling, text, value)
				}
			case cell.IsMissing(text):
				c.setMissing(b, row, raw, text)
			default:
				return pgerr.Invalid("%.80q is not %s", text, wanted).WithHint("%s", hint)
			}
		}
		return nil
	})
}

func (c *cellFunctions) yesOrNo(name string, yes, no []string, hint string) engine.Scalar {
	return parsing(c, name, engine.Boolean, func(text string) (isYes, ok bool) {
		answer := cmp.Or(cell.ID(text), text)
		isYes = cell.OneOf(answer, yes)
		return isYes, isYes || cell.OneOf(answer, no)
	}, nil, "yes ("+commas(yes)+") or no ("+commas(no)+")", hint)
}

// listScalar makes room for all the lists of a chunk at once.
func (c *cellFunctions) listScalar(name string, rewrite func(string) string) engine.Scalar {
	return c.scalar(name, engine.ListOf(engine.Varchar.Type()), func(b *batch) *pgerr.Error {
		out := b.out
		var ids []string
		var err error
		for row := range b.rows {
			start, text := len(ids), c.trim(rawText(b.cells, row))
			if ids, err = cell.AppendItems(ids, text); err != nil {
				return pgerr.Invalid("%.80q is not a list: %v", text, err)
			}
			out.SetList(row, start, len(ids)-start)
		}
		out.Extend(len(ids))
		items := out.Child()
		for i, text := range ids {
			id := rewrite(text)
			if id != text {
				remember(&b.rewritten, text)
			}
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

// reset forgets what earlier queries saw.
func (c *cellFunctions) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.changes)
	for reason := range c.rows {
		c.rows[reason].Store(0)
	}
}
