package loaders

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

// profile is what the text cells of a field hold.
type profile struct {
	class cell.Class
	// numbers and words count the cells that are numbers, and that cannot be.
	numbers, words int
	// hasUnmarked reports a number with no decimal mark.
	hasUnmarked bool
	// The first examples, for messages.
	word, missing, doubtful, comma string
	spelling                       cell.Spelling
	// filled counts the cells with more than spaces, and padded those of them with spaces around.
	filled, padded int
	hasSpace       bool
	// keepsSpace marks a column in which a cell of one space is a value.
	keepsSpace bool
	// appendsToText marks a field for a column that is text, or will be.
	appendsToText bool
}

func (p *profile) see(raw, text string, notation cell.Notation) {
	x, class := notation.Read(text)
	p.class |= class
	p.hasSpace = p.hasSpace || raw == space
	if text != "" {
		if p.filled++; len(raw) > len(text) {
			p.padded++
		}
	}
	switch {
	case class.Has(cell.Number):
		if p.spelling.See(text, x); class.Has(cell.Comma) {
			remember(&p.comma, text)
		}
		p.hasUnmarked = p.hasUnmarked || class == cell.Whole
		if p.numbers++; p.doubtful == "" && class.Has(cell.MaybePoint|cell.MaybeComma) {
			p.doubtful = strings.Clone(text)
		}
	case class == cell.Missing && p.missing == "":
		p.missing = strings.Clone(text)
	case class.Has(cell.Text | cell.Code | cell.Boolean):
		if p.words++; p.word == "" {
			p.word = strings.Clone(text)
		}
	}
}

// study profiles the text fields over the rows of a query, or over a sample.
func (p *plan) study(ctx context.Context, rows string) error {
	var fields []*field
	for _, f := range p.input.fields {
		if f.profile = (profile{}); f.Type.ID == engine.Varchar {
			fields = append(fields, f)
		}
	}
	if len(fields) == 0 {
		return nil
	}
	query := fmt.Sprintf("SELECT %s FROM (%s)", commas(each(fields, func(f *field) string { return f.ident })), rows)
	limit := max(sampleCells/len(fields), engine.ChunkRows)
	if p.sample {
		query += fmt.Sprint(" LIMIT ", limit)
	}
	seen := 0
	err := p.conn.EachChunk(ctx, query, func(chunk *engine.Chunk) error {
		seen += chunk.Len()
		for i, f := range fields {
			for row, cells := 0, chunk.Vector(i); row < chunk.Len(); row++ {
				raw := rawText(cells, row)
				f.see(raw, p.cells.trim(raw), p.notation)
			}
		}
		return nil
	})
	p.guessed = p.guessed || p.sample && seen == limit
	p.marks = 0
	for _, f := range fields {
		if f.Untyped && f.words == 0 {
			p.marks |= f.class & (cell.Point | cell.Comma)
		}
	}
	p.settleSpaces(fields)
	return err
}

// settleSpaces takes a cell of one space for the space bar, but not among numbers,
// where SPSS writes it for no value, nor where cells are padded.
func (p *plan) settleSpaces(fields []*field) {
	isPadded := func(f *field) bool { return 2*f.padded > f.filled }
	anyPadded := slices.ContainsFunc(fields, isPadded)
	for _, f := range fields {
		switch {
		case slices.Contains(p.Missing, space):
		case slices.Contains(p.Text, f.name), !f.Untyped:
			f.keepsSpace = true
		case f.filled == 0:
			f.keepsSpace = !anyPadded && f.Label != ""
		default:
			f.keepsSpace = !isPadded(f) && (f.words > 0 || f.numbers == 0)
		}
		p.cells.keepSpace(f.name, f.keepsSpace)
	}
}

// isEmpty reports whether a column of a text file holds nothing at all.
func (f *field) isEmpty() bool { return f.Untyped && f.class == 0 && (!f.hasSpace || !f.keepsSpace) }

// isNumeric reports whether a field's values are numbers, in one notation.
func (f *field) isNumeric() bool {
	if !f.Untyped {
		return f.Type.ID.IsNumber()
	}
	return f.words == 0 && f.class != 0 && !f.mixesMarks()
}

func (f *field) mixesMarks() bool {
	return f.class.Has(cell.Point|cell.MaybePoint) && f.class.Has(cell.Comma|cell.MaybeComma)
}

// usesComma settles a field's decimal mark, by the other fields if its own cells leave it open.
func (p *plan) usesComma(f *field) (bool, error) {
	switch {
	case p.notation.Mark != 0:
		return p.notation.Mark == ',', nil
	case f.mixesMarks():
	case f.class.Has(cell.Comma), f.class.Has(cell.MaybeComma) && p.marks == cell.Comma:
		return true, nil
	case f.class.Has(cell.MaybeComma), f.class.Has(cell.MaybePoint) && !f.class.Has(cell.Point) && p.marks == cell.Comma:
	default:
		return false, nil
	}
	return false, f.markError()
}

func (f *field) markError() error {
	cause := fmt.Sprintf("%q may be a decimal number or thousands", f.doubtful)
	if f.doubtful == "" {
		cause = "some numbers have a decimal point and some a decimal comma"
	}
	failure := pgerr.Invalid("column %s: %s", f.name, cause)
	if schema.IsContractColumn(f.name) {
		return failure.WithHint("Name the decimal mark with --decimal . or --decimal ,")
	}
	return failure.WithHint("Name the decimal mark with --decimal . or --decimal , or keep the column as text with --text %s.", f.name)
}

// call applies one of the cellFunctions.
func (f *field) call(function string) string {
	return fmt.Sprintf("%s(CAST(%s AS VARCHAR), %s)", function, f.ident, engine.Literal(f.name))
}

// text applies a function that leaves most cells as they are. Those are not
// copied, which would take a call into DuckDB for each.
func (f *field) text(function string) string {
	if f.Type.ID != engine.Varchar {
		return f.call(function)
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", f.call("cell_is_plain"), f.ident, f.call(function))
}

// id is the SQL for a field as an id or a category.
func (p *plan) id(f *field) string {
	if f.Type.ID.IsInteger() && len(p.Missing) == 0 {
		return "CAST(" + f.ident + " AS VARCHAR)"
	}
	return f.text("cell_id")
}

// number is the SQL for a field that must hold numbers, or whole ones.
func (p *plan) number(f *field, whole bool) (string, error) {
	if (f.Type.ID.IsInteger() || f.Type.ID.IsNumber() && !whole) && len(p.Missing) == 0 {
		if whole {
			return "CAST(" + f.ident + " AS BIGINT)", nil
		}
		return f.ident, nil
	}
	function := "cell_double"
	if whole {
		function = "cell_integer"
		// Beside 950, a count of 1.000 is hardly 1.
		if p.notation.Mark == 0 && f.hasUnmarked && f.class.Has(cell.MaybePoint) {
			return "", f.markError()
		}
	}
	comma, err := p.usesComma(f)
	if comma && f.Type.ID == engine.Varchar {
		function += "_comma"
	}
	return f.call(function), err
}

// value is the SQL for a field in the narrowest type that loses nothing.
func (p *plan) value(f *field) (string, error) {
	switch {
	case p.isText(f):
		return f.text("cell_text"), nil
	case f.isNumeric() && f.Untyped:
		return p.number(f, f.class.Has(cell.Whole) && !f.class.Has(cell.Fraction))
	case f.isNumeric() && len(p.Missing) > 0:
		return p.number(f, f.Type.ID.IsInteger())
	case !f.Untyped && f.Type.ID == engine.Varchar && len(p.Missing) > 0:
		return fmt.Sprintf("CASE WHEN %[1]s NOT IN (%s) THEN %[1]s END", f.ident, commas(each(p.Missing, engine.Literal))), nil
	case !f.Untyped:
		return f.ident, nil
	case f.class&^cell.Missing == cell.Boolean:
		return f.call("cell_boolean"), nil
	}
	return f.text("cell_text"), nil
}
