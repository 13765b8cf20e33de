package copyio

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// Source is an [engine.Source] of the rows in COPY data. It can be scanned once, by a query that reads every column.
type Source struct {
	records  *records
	columns  []engine.Column
	decoders []*codec.Decoder
}

// NewSource reads r, which is in the text, CSV or binary format.
func NewSource(r io.Reader, layout *Layout, types []pgtypes.Type, zone *time.Location) *Source {
	s := &Source{records: newRecords(r, layout)}
	for i, t := range types {
		decoder := codec.NewDecoder(t, layout.ValueFormat(), zone)
		s.decoders = append(s.decoders, decoder)
		s.columns = append(s.columns, engine.Column{Name: layout.names[i], Type: decoder.Layout()})
	}
	return s
}

// ValueFormat returns how single values are spelt.
func (l *Layout) ValueFormat() codec.Format {
	if l.Format == Binary {
		return codec.Binary
	}
	return codec.Text
}

// Columns implements [engine.Source]. Some are text, to be cast to the table's types.
func (s *Source) Columns() []engine.Column { return s.columns }

// Len implements [engine.Source].
func (s *Source) Len() int { return 0 }

// Scan implements [engine.Source].
func (s *Source) Scan() engine.Scan { return s.fill }

// chunkBytes ends a chunk of wide rows early. Their arrays could otherwise outgrow DuckDB's memory limit.
const chunkBytes = 2 << 20

func (s *Source) fill(out *engine.Chunk) (int, error) {
	bytes := 0
	for row := range engine.ChunkRows {
		if bytes >= chunkBytes {
			return row, nil
		}
		fields, err := s.records.next()
		if errors.Is(err, io.EOF) {
			return row, nil
		}
		if err != nil {
			return 0, s.locate(err, "")
		}
		for i, field := range fields {
			bytes += len(field)
			if err := s.decoders[i].Set(out.Vector(i), row, field); err != nil {
				return 0, s.locate(err, ", column "+s.columns[i].Name)
			}
		}
	}
	return engine.ChunkRows, nil
}

func (s *Source) locate(err error, column string) error {
	located := pgerr.From(err, pgerrcode.ConnectionFailure)
	located.Detail = fmt.Sprintf("COPY data, line %d%s.", s.records.line, column)
	return located
}
