package loaders

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/cell"
	"catdb/engine"
	"catdb/loaders/source"
	"catdb/pgerr"
	"catdb/schema"
)

// sampleCells is how many cells suggest the columns' types.
const sampleCells = 60_000

const (
	// quickParquet leaves out what only pays in a file that is kept.
	quickParquet = "FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT 256"
	// groupRows stays under DuckDB's own 122,880, past which the server would store each row group twice.
	groupRows = 118_000
	// groupValues bounds the memory that a row group of wide rows takes.
	groupValues = 8_000_000
)

var (
	errSampleTooSmall = errors.New("the sample is too small")
	errNoRows         = pgerr.Invalid("there are no rows to load")
)

// workspace is a request with the in-memory engine that reads its files.
type workspace struct {
	Request
	kind     kind
	mappings []mapping
	notation cell.Notation
	target   *dataset
	cells    *cellFunctions
	conn     *engine.Conn
}

// staged is a table that is ready to send.
type staged struct {
	*workspace
	input   *input
	columns []engine.Column
	// path is the Parquet file to send, and sent names its columns in their order.
	path string
	sent []string
	// rows is a query that reads that file as the table will hold it.
	rows    string
	summary Summary
}

func stage(ctx context.Context, request Request, target *dataset) (*staged, error) {
	w, err := newWorkspace(request, target)
	if err != nil {
		return nil, err
	}
	s := &staged{workspace: w}
	s.summary = Summary{Table: displayName(target.name) + "." + displayName(request.tableName())}
	if err := s.fill(ctx); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return s, nil
}

func newWorkspace(request Request, target *dataset) (w *workspace, err error) {
	w = &workspace{Request: request, target: target}
	if w.kind, err = findKind(request.Kind); err != nil {
		return nil, err
	}
	if w.mappings, err = parseMappings(request.Map); err != nil {
		return nil, err
	}
	if err := w.readFlags(); err != nil {
		return nil, err
	}
	db, err := engine.Open(engine.Config{Scalars: w.cells.scalars()})
	if err != nil {
		return nil, err
	}
	if w.conn, err = db.Connect(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return w, nil
}

func (w *workspace) readFlags() error {
	switch {
	case len(w.Files) == 0:
		return pgerr.Invalid("there are no files to load")
	case w.Decimal != "" && w.Decimal != "." && w.Decimal != ",":
		return pgerr.Invalid("--decimal takes . or , and not %q", w.Decimal)
	case w.Kind == Images:
		return pgerr.Invalid("images need a load of their own")
	case w.Size != "":
		return pgerr.Invalid("--size applies only to images")
	case len(w.Wide) > 0 && w.Kind != schema.Judgments:
		return pgerr.Invalid("--wide applies only to judgments")
	case len(w.Yes) > 0 != (len(w.No) > 0), len(w.Yes) > 0 && w.Kind != schema.Trials:
		return pgerr.Invalid("--yes and --no go together, and apply only to trials")
	case w.Decimal != "":
		w.notation = cell.Notation{Mark: w.Decimal[0], Grouped: true}
	}
	w.Drop, w.Text = each(w.Drop, cell.Name), each(w.Text, cell.Name)
	w.cells = &cellFunctions{missing: w.Missing, grouped: w.notation.Grouped, yes: cell.Yes, no: cell.No}
	if len(w.Yes) > 0 {
		w.cells.yes, w.cells.no = w.Yes, w.No
	}
	for _, answer := range w.Yes {
		if cell.OneOf(answer, w.No) {
			return pgerr.Invalid("%q cannot be both yes and no", answer)
		}
	}
	return nil
}

func (w *workspace) close() error {
	db := w.conn.DB()
	w.conn.Close()
	return db.Close()
}

func (w *workspace) count(ctx context.Context, query string) (n int, err error) {
	err = w.conn.EachRow(ctx, query, func(row engine.Row) error {
		n = int(row.Int(0))
		return nil
	})
	return n, err
}

func (s *staged) fill(ctx context.Context) (err error) {
	if s.input, err = s.readInput(ctx); err != nil {
		return err
	}
	return source.Explain(s.input.name, s.convert(ctx, s.input))
}

func (s *staged) inspect(ctx context.Context) error {
	return source.Explain(s.input.name, s.kind.inspect(s, ctx))
}

// convert plans from a sample, which nearly always holds. Every conversion
// fails on a cell that does not fit, and then the plan is made from all rows.
func (s *staged) convert(ctx context.Context, in *input) error {
	if err := s.checkNames(in); err != nil {
		return err
	}
	p := &plan{workspace: s.workspace, input: in, used: map[*field]bool{}, sample: true}
	err := s.write(ctx, p)
	if err != nil && p.guessed && ctx.Err() == nil {
		p = &plan{workspace: s.workspace, input: in, used: map[*field]bool{}}
		err = s.write(ctx, p)
	}
	if err != nil {
		return err
	}
	s.summary.Notes = append(in.notes, p.notes...)
	s.noteSkipped(in)
	if s.summary.Rows == 0 {
		failure := *errNoRows
		failure.Detail = strings.Join(s.summary.Notes, "; ")
		return &failure
	}
	return nil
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
	s.cells.resetTally()
	s.path = filepath.Join(s.conn.DB().SpoolDir(), "staged.parquet")
	s.sent = each(s.columns, func(c engine.Column) string { return c.Name })
	s.rows = "SELECT * FROM read_parquet(" + engine.Literal(s.path) + ", hive_partitioning = false)"
	group := max(engine.ChunkRows, min(groupRows, groupValues/p.input.width()/engine.ChunkRows*engine.ChunkRows))
	rows, err := s.conn.Exec(ctx, fmt.Sprintf("COPY (%s) TO %s (%s, ROW_GROUP_SIZE %d)", query, engine.Literal(s.path), quickParquet, group))
	s.summary.Rows = int(rows)
	return err
}

func (s *staged) noteSkipped(in *input) {
	if in.emptyRows > 0 {
		s.note("skipped %s", counted(in.emptyRows, "empty row"))
	}
	if n := int(s.cells.rows[notWhere].Load()); n > 0 {
		s.note("skipped %s that --where leaves out", counted(n, "row"))
	}
	if n := int(s.cells.rows[noID].Load()); n > 0 {
		s.note("skipped %s with no %s", counted(n, "row"), s.idColumn())
	}
}

// compareRows points out a matrix that cannot have one row for each of the dataset's stimuli.
func (s *staged) compareRows(ctx context.Context) error {
	if !s.input.numbered {
		return nil
	}
	s.note("the rows are the stimuli 0, 1, …; --ids FILE gives them other names")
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
