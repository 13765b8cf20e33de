package loaders

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/schema"
)

// ratingColumn stands in for the response of trials that have none.
const ratingColumn = "rating"

func (p *plan) trials(ctx context.Context) error {
	if err := p.addQuestion(ctx); err != nil {
		return err
	}
	ratings := p.sources(ratingColumn)
	if p.sources(schema.Response) == nil && ratings != nil && ratings[0].isEmpty() {
		return pgerr.Invalid("the %s column is empty, and there is no %s column", ratings[0].name, schema.Response)
	}
	if p.sources(schema.Response) != nil || ratings == nil {
		response, err := p.single(schema.Response)
		if err != nil {
			return err
		}
		p.add(schema.Response, p.answer(response), response)
	}
	if err := p.addCount(); err != nil {
		return err
	}
	return p.addOptional(schema.Target, func(f *field) (string, error) { return f.call("cell_target"), nil })
}

// addQuestion adds the list and the probe. Signal detection needs neither, if a column says which probes are targets.
func (p *plan) addQuestion(ctx context.Context) error {
	if p.sources(schema.Target) != nil && p.sources(schema.Study) == nil && p.numberedItems() == nil {
		p.note("there are no study lists, so only equal_variance and unequal_variance can fit these trials; --map study=COLUMN names them")
		if p.sources(schema.Probe) == nil {
			return nil
		}
	} else if err := p.addStudy(ctx); err != nil {
		return err
	}
	return p.addID(schema.Probe)
}

func (p *plan) answer(f *field) string {
	if f.Type.ID == engine.Boolean && len(p.Yes) == 0 {
		return f.ident
	}
	return f.call("cell_response")
}

func (p *plan) addStudy(ctx context.Context) error {
	items := p.sources(schema.Study)
	if len(items) == 1 {
		list := items[0].call("cell_list")
		if items[0].Type.Elem != nil {
			list = fmt.Sprintf("list_transform(%s, lambda item: cell_id(CAST(item AS VARCHAR), %s))", items[0].ident, engine.Literal(items[0].name))
		}
		p.add(schema.Study, list, items[0])
		p.noteSpelling(schema.Study, items[0])
		return nil
	}
	if items == nil {
		if items = p.numberedItems(); items == nil {
			return p.lacks(schema.Study).WithHint("Say which it is with --map study=COLUMN, or list the items in order with --map study=FIRST+SECOND+…")
		}
		p.note("the study lists are the columns %s", phrase.First(each(items, func(f *field) string { return f.name }), 12))
	}
	known, err := p.target.stimuliSpeltMissing(ctx)
	if err != nil {
		return err
	}
	if probe := p.sources(schema.Probe); len(probe) == 1 && probe[0].missing != "" && probe[0].words > 0 {
		known = append(known, probe[0].missing)
	}
	for _, f := range items {
		p.cells.keepSpace(f.name, false)
	}
	ids := each(items, func(f *field) string { return idUnlessMissing(f, known) })
	p.add(schema.Study, "list_filter(["+commas(ids)+"], lambda item: item IS NOT NULL)", items...)
	return nil
}

var itemColumn = regexp.MustCompile(`^((?:study_?)?(?:item|study|stimulus|stim|word|s)[_.]?)(\d{1,4})$`)

// numberedItems returns item1, item2, … in order, if the file has one such series.
func (p *plan) numberedItems() (items []*field) {
	prefix, positions := "", map[*field]int{}
	for _, f := range p.unused() {
		parts := itemColumn.FindStringSubmatch(f.name)
		if parts == nil {
			continue
		}
		if prefix != "" && parts[1] != prefix {
			return nil
		}
		prefix, items = parts[1], append(items, f)
		positions[f], _ = strconv.Atoi(parts[2])
	}
	slices.SortFunc(items, func(a, b *field) int { return cmp.Compare(positions[a], positions[b]) })
	return items
}
