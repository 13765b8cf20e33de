package dataset

import (
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// partitions numbers the distinct values that a relation has in some columns.
// With no columns, all rows are in partition 0.
type partitions struct {
	of      *relation
	columns []string
	// watched are columns that must not vary within a partition.
	watched     []string
	firstVector int // where columns, then watched, start in a chunk

	keys   names
	values [][]string
	seen   [][]watchedValue
	key    []byte
}

type watchedValue struct {
	text   string
	isNull bool
}

// hasNull returns the first of the columns that is NULL in the row.
func (p *partitions) hasNull(chunk *engine.Chunk, row int) (string, bool) {
	for i, name := range p.columns {
		if chunk.Vector(p.firstVector + i).IsNull(row) {
			return name, true
		}
	}
	return "", false
}

// number returns the partition of a row that has no NULL in the columns.
func (p *partitions) number(chunk *engine.Chunk, row int) int32 {
	p.key = p.key[:0]
	for i := range p.columns {
		p.key = appendKey(p.key, chunk.Vector(p.firstVector+i).Bytes(row))
	}
	number := p.keys.intern(p.key)
	if int(number) == len(p.values) {
		var values []string
		for i := range p.columns {
			values = append(values, chunk.Vector(p.firstVector+i).Text(row))
		}
		p.values, p.seen = append(p.values, values), append(p.seen, nil)
	}
	return number
}

// place checks a row and returns its partition.
func (p *partitions) place(chunk *engine.Chunk, row int) (int32, error) {
	if len(p.values) == 1 && len(p.columns)+len(p.watched) == 0 {
		return 0, nil
	}
	if name, isNull := p.hasNull(chunk, row); isNull {
		return 0, p.of.nullIn(name)
	}
	number := p.number(chunk, row)
	for i, name := range p.watched {
		vector := chunk.Vector(p.firstVector + len(p.columns) + i)
		if i == len(p.seen[number]) {
			p.seen[number] = append(p.seen[number], watchedValue{vector.Text(row), vector.IsNull(row)})
		}
		first := p.seen[number][i]
		if first.isNull != vector.IsNull(row) || !first.isNull && first.text != string(vector.Bytes(row)) {
			return 0, p.pooling(name)
		}
	}
	return number, nil
}

func (p *partitions) pooling(column string) error {
	return pgerr.Invalid("column %q varies within a group of %s, and both the responses and the stimuli have it; fitting would pool them", column, p.of).
		WithHint("Give match_on => '%s' to pair each response with the rows that have its value, group_by => '%[1]s' for a fit each, or match_on => '' to pool.", column)
}

// ranks gives each partition's place in the order of their values.
func (p *partitions) ranks() []int32 { return ranksOf(p.values, compareValues) }

func compareValues(a, b []string) int { return slices.CompareFunc(a, b, compareIDs) }

// find returns the partition that agrees with values, which belong to a superset of p's columns.
func (p *partitions) find(columns, values []string) (int32, bool) {
	return p.keys.find([]byte(valuesKey(project(columns, values, p.columns))))
}

// describe words a value of some columns for a message, as " (participant 3)".
func describe(columns, values []string) string {
	if len(columns) == 0 {
		return ""
	}
	pairs := make([]string, len(columns))
	for i, column := range columns {
		pairs[i] = column + " " + values[i]
	}
	return " (" + strings.Join(pairs, ", ") + ")"
}

// sharedColumns lists the columns of stimuli that the responses have too, but
// for those whose meaning is known.
func sharedColumns(stimuli, responses *relation, known []string) []string {
	return slices.DeleteFunc(responses.having(stimuli.columnNames()), func(name string) bool {
		return isSpokenFor(name, known)
	})
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
