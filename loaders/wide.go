package loaders

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/schema"
)

// countColumn is a column of counts, with the values that its header stands for.
type countColumn struct {
	*field
	values map[string]string
}

// Headers that tell a table of counts from a table of trials.
var (
	groupColumn = regexp.MustCompile(`^(condition|cond|group|block|session|phase|experiment|category|label)$`)
	totalColumn = regexp.MustCompile(`^(n|total|sum)$`)
	trialColumn = regexp.MustCompile(`(^|[_.])(rt|trial|keys?|choice|answer|resp|response|correct|acc|accuracy|time|count)($|[_.])`)
	placeholder = regexp.MustCompile(`\{[^{}]+\}`)
)

const wideHint = "Say which it is with --map response=COLUMN. For counts with a column a category, name those columns with --wide A,B."

// wideCounts turns a column a category into a row a category.
func (p *plan) wideCounts(ctx context.Context) error {
	names, columns, err := p.countColumns(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		values := each(columns, func(c countColumn) string { return engine.Literal(c.values[name]) })
		p.add(name, "unnest(["+commas(values)+"])")
	}
	counts := make([]string, len(columns))
	for i, column := range columns {
		if counts[i], err = p.number(column.field, true); err != nil {
			return err
		}
		p.used[column.field] = true
	}
	p.add(schema.Count, "unnest(["+commas(counts)+"])")
	p.keep = schema.Count + " <> 0"
	for _, f := range p.unused() {
		if totalColumn.MatchString(f.name) {
			p.used[f] = true
			p.note("left out the totals in %s", f.name)
		}
	}
	p.note("read %s of counts, and stored those above zero", counted(len(columns), "column"))
	absent := each(counts, func(count string) string { return "count(*) - count(" + count + ")" })
	missing, err := p.count(ctx, fmt.Sprintf("SELECT CAST(list_sum([%s]) AS BIGINT) FROM (%s)", commas(absent), p.rows))
	if missing > 0 {
		p.note("took %s for 0", counted(missing, "missing count"))
	}
	return err
}

// countColumns also returns the names that the headers give values for.
func (p *plan) countColumns(ctx context.Context) (names []string, columns []countColumn, err error) {
	if len(p.Wide) > 0 {
		return p.matchWide()
	}
	fields := p.matrixFields()
	if len(fields) > 0 && len(p.Columns) == 0 {
		return nil, nil, pgerr.Invalid("the columns of this matrix of counts have no names").WithHint("List the categories in order with --columns A,B,…")
	}
	if len(fields) == 0 {
		if fields, err = p.guessCounts(ctx); err != nil {
			return nil, nil, err
		}
	}
	for _, f := range fields {
		columns = append(columns, countColumn{f, map[string]string{schema.Response: cell.ID(f.Label)}})
	}
	return []string{schema.Response}, columns, nil
}

// guessCounts takes the columns that are named for the dataset's categories, or
// while it has none, all the whole numbers of a file with one row a stimulus and group.
func (p *plan) guessCounts(ctx context.Context) ([]*field, error) {
	categories, err := p.target.categories(ctx)
	if err != nil {
		return nil, err
	}
	var counts []*field
	keys, named, ofTrials := []string{p.outputs[0].sql}, 0, false
	for _, f := range p.unused() {
		switch at := slices.IndexFunc(categories, func(c string) bool { return cell.Name(c) == cell.Name(cell.ID(f.Label)) }); {
		case at >= 0:
			if !slices.Contains(categories, f.Label) {
				f.Label = categories[at]
			}
			counts, named = append(counts, f), named+1
		case f.isEmpty(), p.isRowNames(f), totalColumn.MatchString(f.name):
		case trialColumn.MatchString(f.name):
			ofTrials = true
		case f.numbers == 0 && !f.isNumeric(), p.isText(f), personColumn.MatchString(f.name), groupColumn.MatchString(f.name):
			keys = append(keys, f.ident)
		default:
			counts = append(counts, f)
		}
	}
	if named > 1 && named == len(counts) {
		return counts, nil
	}
	for _, m := range p.mappings {
		keys = append(keys, p.joinedID(p.sources(m.target)))
	}
	repeated, err := p.count(ctx, fmt.Sprintf("SELECT count(*) - count(DISTINCT (%s)) FROM (%s)", commas(keys), p.rows))
	foreign := named == 0 && (len(categories) > 0 || slices.ContainsFunc(counts, isFractional))
	if err == nil && (len(counts) < 2 || ofTrials || foreign || repeated > 0) {
		err = p.lacks(schema.Response).WithHint(wideHint)
	}
	return counts, err
}

// isFractional leaves out a column such as 1,500, whose error should ask for --decimal.
func isFractional(f *field) bool {
	return f.class.Has(cell.Fraction) && !f.class.Has(cell.MaybePoint|cell.MaybeComma)
}

// matchWide applies the patterns of --wide. One without braces is a whole header.
func (p *plan) matchWide() (names []string, columns []countColumn, err error) {
	fields := p.unused()
	for _, text := range p.Wide {
		pattern, parts := compileWide(text)
		if names != nil && !slices.Equal(slices.Sorted(slices.Values(parts)), slices.Sorted(slices.Values(names))) {
			return nil, nil, pgerr.Invalid("the patterns of --wide must have the same names in braces")
		}
		if !slices.Contains(parts, schema.Response) || slices.Contains(parts, schema.Stimulus) || slices.Contains(parts, schema.Count) {
			return nil, nil, pgerr.Invalid("--wide %q must hold {response}, and neither {stimulus} nor {n}", text)
		}
		before := len(columns)
		fields = slices.DeleteFunc(fields, func(f *field) bool {
			match := pattern.FindStringSubmatch(f.Label)
			if match == nil || f.added {
				return false
			}
			column := countColumn{f, map[string]string{}}
			for i, name := range parts {
				column.values[name] = cell.ID(match[i+1])
			}
			columns = append(columns, column)
			return true
		})
		if names = parts; len(columns) == before {
			labels := slices.DeleteFunc(each(fields, func(f *field) string { return f.Label }), func(label string) bool { return label == "" })
			return nil, nil, pgerr.Invalid("--wide %q matches no column; the headers are %s", text, phrase.First(labels, 40))
		}
	}
	return names, columns, nil
}

func compileWide(text string) (pattern *regexp.Regexp, names []string) {
	literals := each(placeholder.Split(text, -1), regexp.QuoteMeta)
	if len(literals) == 1 {
		return regexp.MustCompile("(?i)^(" + literals[0] + ")$"), []string{schema.Response}
	}
	expression := "(?i)^" + literals[0]
	for i, name := range placeholder.FindAllString(text, -1) {
		names = append(names, cell.Name(name[1:len(name)-1]))
		expression += "(.+?)" + literals[i+1]
	}
	return regexp.MustCompile(expression + "$"), names
}
