package loaders

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/phrase"
	"catdb/schema"
)

// space is the one blank cell that can be a value: the name of the space bar.
const space = " "

// changes holds the first cell of a column that was changed in each way, or "".
type changes struct {
	trimmed, rewritten, missing, blank string
	keptSpace                          bool
	cell.Spelling
}

func (c *changes) add(other *changes) {
	c.trimmed, c.rewritten = cmp.Or(c.trimmed, other.trimmed), cmp.Or(c.rewritten, other.rewritten)
	c.missing, c.blank = cmp.Or(c.missing, other.missing), cmp.Or(c.blank, other.blank)
	c.keptSpace = c.keptSpace || other.keptSpace
	c.Add(other.Spelling)
}

// remember copies a cell out of its vector, if it is the first.
func remember(first *string, text string) {
	if *first == "" {
		*first = strings.Clone(text)
	}
}

// columnNote is one line of the summary, however many columns it holds for.
type columnNote struct {
	// format takes the columns, then the first one's example.
	format, example string
	columns         []string
}

func (p *plan) noteColumn(format, column, example string) {
	at := slices.IndexFunc(p.columnNotes, func(n columnNote) bool { return n.format == format })
	if at < 0 {
		p.columnNotes = append(p.columnNotes, columnNote{format, example, []string{column}})
	} else if !slices.Contains(p.columnNotes[at].columns, column) {
		p.columnNotes[at].columns = append(p.columnNotes[at].columns, column)
	}
}

func (n columnNote) String() string { return fmt.Sprintf(n.format, columnList(n.columns), n.example) }

func columnList(names []string) string {
	if len(names) == 1 {
		return "column " + names[0]
	}
	return "columns " + phrase.First(names, maxNamed)
}

// stored returns the fields that the table takes values from.
func (p *plan) stored() []*field {
	return slices.DeleteFunc(slices.Clone(p.input.fields), func(f *field) bool { return !p.used[f] && !p.isMapped(f) })
}

// noteChanges says what the conversions did to cells.
func (p *plan) noteChanges() {
	for _, f := range p.stored() {
		seen := p.cells.changesOf(f.name)
		note := func(format, example string) {
			if example != "" {
				p.noteColumn(format, p.nameOf(f), example)
			}
		}
		note("trimmed the spaces around cells such as %.40[2]q in %[1]s", seen.trimmed)
		note("read cells such as %[2]q as missing in %[1]s", cmp.Or(seen.missing, seen.blank))
		note("rounded numbers such as %.40[2]s to double precision in %[1]s; --text keeps every digit", seen.Rounded)
		// The earlier rows have lost their spelling, so 1.10 cannot be compared with them.
		if p.storedTypes[p.nameOf(f)] != "" && slices.Contains(p.inferred, f) && !seen.Measured && p.mayBeLabels() {
			note("read cells such as %[2]q as numbers in %[1]s, so zeros at the end do not set them apart from earlier rows; --text does", seen.Padded)
		}
		if f.Type.ID == engine.Varchar || f.Type.Elem != nil && f.Type.Elem.ID == engine.Varchar {
			note("read ids such as %[2]q as whole numbers in %[1]s", seen.rewritten)
		}
		if seen.keptSpace {
			note("kept the cells that are one space in %s; if they mean no value, give --missing '%s'", space)
		}
	}
}

// nameOf returns the name under which a field is stored, if it is stored alone.
func (p *plan) nameOf(f *field) string {
	for _, o := range p.outputs {
		if len(o.from) == 1 && o.from[0] == f {
			return o.name
		}
	}
	return f.name
}

// mayBeLabels reports whether a column's numbers are such only by their looks.
func (p *plan) mayBeLabels() bool { return p.Kind != schema.Features && p.Decimal == "" }

// findMerges looks for different cells that became one number. It reports whether a
// column must therefore be text, which needs a new plan.
func (p *plan) findMerges(ctx context.Context) (found bool, err error) {
	for _, f := range p.inferred {
		spelling := p.cells.changesOf(f.name).Spelling
		if !spelling.MayMerge() || !p.mayBeLabels() && (spelling.Rounded == "" || p.Kind == schema.Features) {
			continue
		}
		number, err := p.number(f, false)
		if err != nil {
			return false, err
		}
		query := fmt.Sprintf("SELECT x, list(text ORDER BY text) FROM (SELECT DISTINCT %s AS x, trim(%s) AS text FROM (%s)) WHERE x IS NOT NULL GROUP BY x HAVING count(*) > 1 ORDER BY x",
			number, f.ident, p.rows)
		err = p.conn.EachChunk(ctx, query, func(chunk *engine.Chunk) error {
			for row := 0; row < chunk.Len() && f.merging == ""; row++ {
				p.judgeMerge(f, chunk.Vector(1).Texts(row), chunk.Vector(0).Float(row), spelling.Measured)
			}
			return nil
		})
		if err != nil {
			return false, err
		}
		found = found || f.merging != ""
	}
	return found, nil
}

// judgeMerge lets zeros at the end mean nothing among measurements.
func (p *plan) judgeMerge(f *field, texts []string, x float64, measured bool) {
	for _, other := range texts[1:] {
		pair := fmt.Sprintf("%.40q and %.40q", texts[0], other)
		switch {
		case cell.PlainlySame(texts[0], other, x):
		case cell.IsRounded(texts[0], x) || cell.IsRounded(other, x) || !measured && p.mayBeLabels():
			f.merging = pair
		default:
			p.noteColumn("read cells such as %[2]s as one number in %[1]s; --text keeps them apart", p.nameOf(f), pair)
		}
	}
}
