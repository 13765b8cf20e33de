package loaders

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/source"
)

// sampleCells is how many cells suggest the columns' types.
const sampleCells = 60_000

const (
	// quickParquet leaves out what only pays in a file that is kept.
	quickParquet = "FORMAT parquet, PARQUET_VERSION v2, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT 256"
	// groupRows stays under DuckDB's own 122,880, past which the server would store each row group twice.
	groupRows = 118_000
	// groupValues bounds the memory that a row group of wide rows takes.
	groupValues = 8_000_000
)

var (
	errSampleTooSmall = errors.New("the sample is too small")
	errNoRows         = pgerr.Invalid("there are no rows to load")
)

// staged is a table that is ready to send.
type staged struct {
	*workspace
	target *dataset
	// storedTypes are those of the table that the rows are appended to, by column.
	storedTypes map[string]string
	columns     []engine.Column
	// path is the Parquet file to send, and sent names its columns in their order.
	path string
	sent []string
	// rows is a query that reads that file as the table will hold it.
	rows    string
	summary Summary
}

func (d *dataset) newTable(w *workspace) *staged {
	return &staged{workspace: w, target: d, summary: Summary{Table: displayName(d.name) + "." + displayName(w.tableName())}}
}

func (s *staged) fill(ctx context.Context) error { return source.Explain(s.input.name, s.convert(ctx)) }

func (s *staged) inspect(ctx context.Context) error {
	return source.Explain(s.input.name, s.kind.inspect(s, ctx))
}

// convert plans from a sample, which nearly always holds. Every conversion
// fails on a cell that does not fit, and then the plan is made from all rows.
func (s *staged) convert(ctx context.Context) error {
	if err := s.checkNames(); err != nil {
		return err
	}
	p, err := s.attempt(ctx, true)
	if err != nil && p.guessed && ctx.Err() == nil {
		p, err = s.attempt(ctx, false)
	}
	if err != nil {
		return err
	}
	s.input.numbered = s.input.numbered && !p.positionsUnused
	s.summary.Notes = slices.Concat(s.input.notes, p.notes, each(p.columnNotes, columnNote.String))
	if s.summary.Rows == 0 {
		failure := *errNoRows
		failure.Detail = strings.Join(s.summary.Notes, "; ")
		return &failure
	}
	return nil
}

// attempt makes a plan and writes its rows: again, if that shows a column to be no numbers.
func (s *staged) attempt(ctx context.Context, sample bool) (*plan, error) {
	p := &plan{workspace: s.workspace, target: s.target, used: map[*field]bool{}, sample: sample, storedTypes: s.storedTypes}
	if err := s.write(ctx, p); err != nil {
		return p, err
	}
	p.noteChanges()
	p.notes = append(p.notes, s.skipped()...)
	merged, err := p.findMerges(ctx)
	if merged {
		return s.attempt(ctx, sample)
	}
	return p, err
}

func (s *staged) write(ctx context.Context, p *plan) error {
	query, err := p.build(ctx)
	if err != nil {
		return err
	}
	stmt, err := s.conn.Prepare(ctx, query)
	if err != nil {
		return err
	}
	s.columns = stmt.Columns()
	stmt.Close()
	if done, err := s.passThrough(ctx, p); done || err != nil {
		return err
	}
	s.cells.reset()
	s.path = filepath.Join(s.conn.DB().SpoolDir(), "staged.parquet")
	s.sent = each(s.columns, func(c engine.Column) string { return c.Name })
	s.rows = "SELECT * FROM read_parquet(" + engine.Literal(s.path) + ", hive_partitioning = false)"
	group := max(engine.ChunkRows, min(groupRows, groupValues/p.input.width()/engine.ChunkRows*engine.ChunkRows))
	rows, err := s.conn.Exec(ctx, fmt.Sprintf("COPY (%s) TO %s (%s, ROW_GROUP_SIZE %d)", query, engine.Literal(s.path), quickParquet, group))
	s.summary.Rows = int(rows)
	return err
}

func (s *staged) skipped() (notes []string) {
	if s.input.emptyRows > 0 {
		notes = append(notes, "skipped "+counted(s.input.emptyRows, "empty row"))
	}
	if n := int(s.cells.rows[notWhere].Load()); n > 0 {
		notes = append(notes, "skipped "+counted(n, "row")+" that --where leaves out")
	}
	if n := int(s.cells.rows[noID].Load()); n > 0 {
		notes = append(notes, "skipped "+counted(n, "row")+" with no "+s.idColumn())
	}
	return notes
}

// compareRows points out a matrix that cannot have one row for each of the dataset's stimuli.
func (s *staged) compareRows(ctx context.Context) error {
	if !s.input.numbered {
		return nil
	}
	s.note("the rows are the stimuli 0, 1, …; --ids FILE gives them other names")
	if s.summary.Stimuli == 0 {
		return nil // a plain table, which need not have a row for each stimulus
	}
	table, stimuli, err := s.target.countStimuli(ctx, s.tableName())
	if err == nil && table != "" && stimuli != s.summary.Stimuli {
		s.note("warning: the matrix has %s, but %s has %s", counted(s.summary.Stimuli, "row"), table, counted(stimuli, "stimulus"))
	}
	return err
}

// displayName quotes a name only if SQL needs it.
func displayName(name string) string {
	if name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == "" && name[0] > '9' {
		return name
	}
	return pgx.Identifier{name}.Sanitize()
}
