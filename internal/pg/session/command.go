package session

import (
	"context"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// command runs a statement that concerns the session rather than the data.
type command func(ctx context.Context, p *portal) (result, error)

// command returns nil for a statement that goes through the dialect.
func (s *Session) command(tree *pg.Node) command {
	switch node := tree.Node.(type) {
	case *pg.Node_TransactionStmt:
		return tagged(node.TransactionStmt, s.transactionCommand)
	case *pg.Node_VariableSetStmt:
		return tagged(node.VariableSetStmt, s.setCommand)
	case *pg.Node_DiscardStmt:
		return tagged(node.DiscardStmt, s.discard)
	case *pg.Node_DeallocateStmt:
		return tagged(node.DeallocateStmt, s.deallocate)
	case *pg.Node_ClosePortalStmt:
		return tagged(node.ClosePortalStmt, s.closeCursor)
	case *pg.Node_CreateRoleStmt:
		return tagged(node.CreateRoleStmt, s.createUser)
	case *pg.Node_AlterRoleStmt:
		return tagged(node.AlterRoleStmt, s.alterUser)
	case *pg.Node_DropRoleStmt:
		return tagged(node.DropRoleStmt, s.dropUser)
	case *pg.Node_CheckPointStmt:
		return tagged(node.CheckPointStmt, s.checkpoint)
	case *pg.Node_VacuumStmt:
		if isFull(node.VacuumStmt) {
			return s.vacuumFull
		}
	case *pg.Node_UnlistenStmt: // Pools send it on reset. LISTEN is refused, so it has nothing to undo.
		return func(context.Context, *portal) (result, error) { return result{tag: "UNLISTEN"}, nil }
	case *pg.Node_VariableShowStmt:
		return s.show
	case *pg.Node_PrepareStmt:
		return s.prepareCommand
	case *pg.Node_ExecuteStmt:
		return s.executeCommand
	case *pg.Node_DeclareCursorStmt:
		return s.declare
	case *pg.Node_FetchStmt:
		return s.fetch
	case *pg.Node_CopyStmt:
		return s.copy
	}
	return nil
}

func tagged[T any](stmt T, run func(context.Context, T) (tag string, err error)) command {
	return func(ctx context.Context, _ *portal) (result, error) {
		tag, err := run(ctx, stmt)
		return result{tag: tag}, err
	}
}

// commandColumns describes the few commands that return rows.
func (s *Session) commandColumns(tree *pg.Node) ([]Column, error) {
	switch node := tree.Node.(type) {
	case *pg.Node_VariableShowStmt:
		frame, err := s.shown(node.VariableShowStmt.Name)
		if err != nil {
			return nil, err
		}
		return pgColumns(frame.Columns()), nil
	case *pg.Node_ExecuteStmt:
		if st := s.statements[node.ExecuteStmt.Name]; st != nil {
			return st.Columns, nil
		}
	case *pg.Node_FetchStmt:
		if p := s.portals[node.FetchStmt.Portalname]; p != nil && !node.FetchStmt.Ismove {
			return p.columns, nil
		}
	}
	return nil, nil
}

func (s *Session) prepareCommand(ctx context.Context, p *portal) (result, error) {
	parsed := p.statement.parsed
	prepare := parsed.Tree.GetPrepareStmt()
	st := &statement{parsed: parsed.Inner(prepare.Query)}
	if len(prepare.Argtypes) > 0 {
		// The dialect is what knows the names of types.
		nulls := make([]*pg.Node, len(prepare.Argtypes))
		for i, name := range prepare.Argtypes {
			nulls[i] = castTo(&pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true}}}, name.GetTypeName())
		}
		typed, err := s.plan(ctx, parsed.Inner(selectOf(nulls)), nil)
		if err != nil {
			return result{}, err
		}
		defer typed.close()
		for _, column := range typed.Columns {
			st.Params = append(st.Params, column.Type.Bare())
		}
	}
	return result{tag: "PREPARE"}, s.register(ctx, prepare.Name, st)
}

func (s *Session) executeCommand(ctx context.Context, p *portal) (result, error) {
	parsed := p.statement.parsed
	execute := parsed.Tree.GetExecuteStmt()
	st, err := s.findStatement(execute.Name)
	if err != nil {
		return result{}, err
	}
	if len(execute.Params) != len(st.Params) {
		return result{}, pgerr.New(pgerrcode.SyntaxError, "wrong number of parameters for prepared statement %q", execute.Name)
	}
	if err := s.refresh(ctx, st); err != nil {
		return result{}, err
	}
	if st.parsed == nil || s.command(st.parsed.Tree) != nil {
		return result{}, pgerr.Unsupported("EXECUTE runs only queries and changes to rows")
	}
	values := make([]*pg.Node, len(st.Params))
	for i, t := range st.Params {
		values[i] = castOf(execute.Params[i], t)
	}
	args, err := s.constants(ctx, parsed.Inner(selectOf(values)))
	if err != nil {
		return result{}, err
	}
	if err := s.ready(ctx, st, args); err != nil {
		return result{}, err
	}
	return s.runForResult(ctx, st.plan, args)
}

// constants evaluates a SELECT of one row. The values come as DuckDB's text, which its casts read back exactly.
func (s *Session) constants(ctx context.Context, query *dialect.Statement) (values []engine.Value, err error) {
	p, err := s.plan(ctx, query, nil)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if p.writes() || len(p.calls) > 0 {
		return nil, pgerr.Unsupported("the parameters of EXECUTE must be plain values")
	}
	values = make([]engine.Value, len(p.Columns))
	return values, s.conn.EachRow(ctx, "SELECT COLUMNS(*)::VARCHAR FROM ("+p.SQL+")", func(row engine.Row) error {
		for i := range values {
			if !row.IsNull(i) {
				values[i] = engine.TextValue(row.Text(i))
			}
		}
		return nil
	})
}

func (s *Session) deallocate(_ context.Context, stmt *pg.DeallocateStmt) (string, error) {
	if stmt.Isall {
		s.closeNamedStatements()
		return "DEALLOCATE ALL", nil
	}
	_, err := s.findStatement(stmt.Name)
	s.CloseStatement(stmt.Name)
	return "DEALLOCATE", err
}

func (s *Session) closeNamedStatements() {
	for name := range s.statements {
		if name != "" {
			s.CloseStatement(name)
		}
	}
}

func (s *Session) discard(ctx context.Context, stmt *pg.DiscardStmt) (string, error) {
	switch stmt.Target {
	case pg.DiscardMode_DISCARD_PLANS:
		return "DISCARD PLANS", nil
	case pg.DiscardMode_DISCARD_SEQUENCES:
		return "DISCARD SEQUENCES", nil
	case pg.DiscardMode_DISCARD_TEMP:
		return "DISCARD TEMP", s.dropTemporaries(ctx)
	}
	if s.tx.explicit {
		return "", pgerr.New(pgerrcode.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	s.closeCursors()
	s.closeNamedStatements()
	s.settings.resetAll()
	return "DISCARD ALL", s.dropTemporaries(ctx)
}

func (s *Session) dropTemporaries(ctx context.Context) error {
	var drops []string
	// Newest first, since an object can depend only on older ones.
	err := s.conn.EachRow(ctx, `
		SELECT 'TABLE', table_name, table_oid AS oid FROM duckdb_tables() WHERE temporary
		UNION ALL SELECT 'VIEW', view_name, view_oid FROM duckdb_views() WHERE temporary AND NOT internal
		UNION ALL SELECT 'SEQUENCE', sequence_name, sequence_oid FROM duckdb_sequences() WHERE temporary
		ORDER BY oid DESC`, func(row engine.Row) error {
		drops = append(drops, "DROP "+row.Text(0)+" "+engine.Ident("temp", "main", row.Text(1)))
		return nil
	})
	if err != nil || drops == nil {
		return err
	}
	if _, err := s.settle(ctx); err != nil {
		return err
	}
	defer s.catalog.SchemaChanged()
	s.tx.journal.adding, s.tx.journal.rewrites, s.tx.journal.defines = nil, true, true
	return s.writeDirectly(ctx, "DISCARD", func(ctx context.Context) error { return s.conn.Script(ctx, drops...) })
}

func (s *Session) checkpoint(ctx context.Context, _ *pg.CheckPointStmt) (string, error) {
	if err := s.needAdmin("CHECKPOINT"); err != nil {
		return "", err
	}
	return "CHECKPOINT", s.conn.Checkpoint(ctx)
}
