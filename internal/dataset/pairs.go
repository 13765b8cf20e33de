package dataset

import (
	"context"
	"errors"
	"slices"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/models/represent"
	"catdb/schema"
)

// Pairs are judgments of two stimuli each.
type Pairs struct {
	Stimuli []string // in order
	Pairs   []represent.Pair
	// Skipped counts the NULL values.
	Skipped int
	// ZeroHalf reports that a matrix had only zeros on one side of its diagonal, which were taken as missing.
	ZeroHalf bool
}

// ReadPairs reads the columns a, b and value, or the only three that there are, or a square matrix.
func ReadPairs(ctx context.Context, source Source, dataset, name string, kind represent.PairKind) (*Pairs, error) {
	from, err := open(ctx, source, dataset, "pairs", name)
	if err != nil {
		return nil, err
	}
	columns := []string{"a", "b", "value"}
	if len(from.having(columns)) == len(columns) {
		return readPairRows(ctx, from, columns)
	}
	columns = slices.DeleteFunc(from.columnNames(), schema.IsRowNumber)
	if len(from.columns) != 3 {
		// A matrix of three stimuli may have its ids where R and pandas put row numbers.
		m, err := readSquare(ctx, from)
		if err == nil && (len(columns) != 3 || m.namesMatch(from)) {
			return m.pairs(from, kind)
		} else if err != nil && !errors.Is(err, errNotSquare) {
			return nil, err
		}
	}
	if len(columns) != 3 {
		return nil, pgerr.Invalid("cannot tell the pairs in %s, whose columns are %s", from, phrase.First(columns, 20)).
			WithHint("Give three columns: two stimuli, then their rating, distance or count. Or name them a, b and value. Or give a square matrix.")
	}
	return readPairRows(ctx, from, columns)
}

func readPairRows(ctx context.Context, from *relation, columns []string) (*Pairs, error) {
	var r reading
	found := &Pairs{}
	expressions := []string{from.id(columns[0]), from.id(columns[1]), from.weight(columns[2])}
	err := from.scan(ctx, expressions, &partitions{}, func(chunk *engine.Chunk) error {
		a, b, values := chunk.Vector(0), chunk.Vector(1), chunk.Vector(2)
		for row := range chunk.Len() {
			switch {
			case values.IsNull(row):
				found.Skipped++
			case a.IsNull(row):
				return from.nullIn(columns[0])
			case b.IsNull(row):
				return from.nullIn(columns[1])
			default:
				found.Pairs = append(found.Pairs, represent.Pair{
					A: int(r.stimuli.intern(a.Bytes(row))), B: int(r.stimuli.intern(b.Bytes(row))), Value: values.Float(row),
				})
			}
		}
		return r.budget.spend(chunk.Len()*4*bytesPerRow, "rows of "+from.String())
	})
	return found.ordered(&r.stimuli), err
}

// ordered numbers the stimuli by their ids, in place of the order in which they were read.
func (p *Pairs) ordered(stimuli *names) *Pairs {
	ranks := stimuli.ranks()
	for i, pair := range p.Pairs {
		p.Pairs[i].A, p.Pairs[i].B = int(ranks[pair.A]), int(ranks[pair.B])
	}
	p.Stimuli = slices.SortedFunc(slices.Values(stimuli.list), compareIDs)
	return p
}
