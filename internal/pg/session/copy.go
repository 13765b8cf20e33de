package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

func (s *Session) copy(ctx context.Context, p *portal) (result, error) {
	parsed := p.statement.parsed
	stmt := parsed.Tree.GetCopyStmt()
	if stmt.Filename != "" || stmt.IsProgram {
		return result{}, pgerr.New(pgerrcode.InsufficientPrivilege, "the server does not read or write files").
			WithHint(`Use psql's \copy, or catdb load.`)
	}
	if stmt.WhereClause != nil {
		return result{}, pgerr.Unsupported("COPY with WHERE is not supported")
	}
	if err := s.beginQuery(ctx); err != nil {
		return result{}, err
	}
	var (
		rows int64
		err  error
	)
	switch options := copyOptions(stmt); {
	case stmt.IsFrom:
		rows, err = s.copyIn(ctx, stmt, options)
	case hasFormat(options, "duckdb"):
		err = s.backup(ctx, stmt)
	default:
		rows, err = s.copyOut(ctx, parsed.Inner(copyQuery(stmt)), options)
	}
	return result{tag: "COPY", counted: true, changed: rows}, err
}

func copyOptions(stmt *pg.CopyStmt) []CopyOption {
	options := make([]CopyOption, len(stmt.Options))
	for i, node := range stmt.Options {
		option := node.GetDefElem()
		values := option.Arg.GetList().GetItems()
		if values == nil && option.Arg != nil {
			values = []*pg.Node{option.Arg}
		}
		options[i].Name = option.Defname
		for _, value := range values {
			options[i].Values = append(options[i].Values, constantText(value))
		}
	}
	return options
}

func hasFormat(options []CopyOption, format string) bool {
	return len(options) == 1 && options[0].Name == "format" && slices.Equal(options[0].Values, []string{format})
}

func copyQuery(stmt *pg.CopyStmt) *pg.Node {
	if stmt.Query != nil {
		return stmt.Query
	}
	var columns []*pg.Node
	for _, name := range stmt.Attlist {
		columns = append(columns, pg.MakeColumnRefNode([]*pg.Node{name}, noLocation))
	}
	if columns == nil {
		columns = allColumns()
	}
	return selectOf(columns, &pg.Node{Node: &pg.Node_RangeVar{RangeVar: stmt.Relation}})
}

func (s *Session) copyOut(ctx context.Context, query *dialect.Statement, options []CopyOption) (int64, error) {
	st := &statement{parsed: query}
	defer st.dropPlan()
	if err := s.ready(ctx, st, nil); err != nil {
		return 0, err
	}
	p := st.plan
	if !p.ReturnsRows {
		return 0, pgerr.Unsupported("COPY query must have a RETURNING clause")
	}
	r, err := s.runForResult(ctx, p, nil)
	if err != nil {
		return 0, err
	}
	defer r.rows.close()
	writer, err := s.client.StartCopyOut(p.Columns, options)
	if err != nil {
		return 0, err
	}
	sent, err := r.rows.send(ctx, writer, -1)
	if err != nil {
		return 0, err
	}
	return sent, writer.Close()
}

func (s *Session) copyIn(ctx context.Context, stmt *pg.CopyStmt, options []CopyOption) (int64, error) {
	table, columns, err := s.copyTarget(ctx, stmt)
	if err != nil {
		return 0, err
	}
	if err := s.mayChange("COPY FROM", dialect.RelationName{Schema: table.Schema, Name: table.Name}); err != nil {
		return 0, err
	}
	if err := s.beginWrite(); err != nil {
		return 0, err
	}
	change := dialect.Change{Table: table}
	sequences, err := s.sequencesOfDefaults(ctx, table, columns)
	if err != nil {
		return 0, err
	}
	rows, err := s.receiveRows(ctx, table, columns, options)
	if err != nil {
		return 0, err
	}
	s.noteRows(&step{tag: "COPY", marks: marksOf(change), sequences: sequences}, table, rows)
	return rows, s.checkReferences(ctx, rows, change)
}

// sequencesOfDefaults lists those that the columns which are not given will advance.
func (s *Session) sequencesOfDefaults(ctx context.Context, table *dialect.Relation, given []Column) ([]string, error) {
	if len(given) == len(table.Columns) {
		return nil, nil
	}
	var access dialect.Access
	stored, err := s.storedColumns(ctx, table)
	for _, c := range stored {
		if !slices.ContainsFunc(given, func(other Column) bool { return other.Name == c.name }) {
			access.Evaluates(c.byDefault)
		}
	}
	return access.Sequences, err
}

func (s *Session) receiveRows(ctx context.Context, table *dialect.Relation, columns []Column, options []CopyOption) (int64, error) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = engine.Ident(column.Name)
	}
	target := table.SQL + " (" + strings.Join(names, ", ") + ")"
	if hasFormat(options, "parquet") {
		return s.copyParquet(ctx, target, columns)
	}
	source, err := s.client.StartCopyIn(ctx, columns, options)
	if err != nil {
		return 0, err
	}
	return s.conn.Insert(ctx, target, source)
}

func (s *Session) copyTarget(ctx context.Context, stmt *pg.CopyStmt) (*dialect.Relation, []Column, error) {
	table, err := s.relation(ctx, stmt.Relation.Schemaname, stmt.Relation.Relname)
	switch {
	case err != nil:
		return nil, nil, err
	case table == nil:
		return nil, nil, missingRelation("", strings.TrimPrefix(stmt.Relation.Schemaname+"."+stmt.Relation.Relname, "."))
	case table.Kind != dialect.Table:
		return nil, nil, pgerr.New(pgerrcode.WrongObjectType, "cannot copy to %q, which is not a table", table.Name)
	case stmt.Attlist == nil:
		return table, table.Columns, nil
	}
	var columns []Column
	for _, node := range stmt.Attlist {
		name := constantText(node)
		at := slices.IndexFunc(table.Columns, func(c Column) bool { return c.Name == name })
		if at < 0 {
			return nil, nil, pgerr.New(pgerrcode.UndefinedColumn, "column %q of relation %q does not exist", name, table.Name)
		}
		if slices.Contains(columns, table.Columns[at]) {
			return nil, nil, pgerr.New(pgerrcode.DuplicateColumn, "column %q specified more than once", name)
		}
		columns = append(columns, table.Columns[at])
	}
	return table, columns, nil
}

// copyParquet takes the columns by position. Parquet is read from its end, so it is spooled first.
func (s *Session) copyParquet(ctx context.Context, target string, columns []Column) (int64, error) {
	file, err := os.CreateTemp(s.db.engine.SpoolDir(), "copy-*.parquet")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(s.client.ReceiveFile(ctx, file), file.Close()); err != nil {
		return 0, err
	}
	return s.conn.Exec(ctx, "INSERT INTO "+target+" "+dialect.CheckedRows(readParquet(file.Name()), columns))
}

// backup answers COPY catdb TO STDOUT (FORMAT duckdb) with a database file of what is committed.
func (s *Session) backup(ctx context.Context, stmt *pg.CopyStmt) error {
	if stmt.Relation.GetRelname() != engine.Catalog || stmt.Relation.Schemaname != "" {
		return pgerr.Invalid("FORMAT duckdb copies the whole database: COPY %s TO STDOUT (FORMAT duckdb)", engine.Catalog)
	}
	if err := s.needAdmin("a backup"); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(s.db.engine.SpoolDir(), "backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "backup.duckdb")
	if err := s.db.engine.CopyTo(ctx, path, schema.Migrate); err != nil {
		return fmt.Errorf("backup: %w", err)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.client.SendFile(ctx, file)
}
