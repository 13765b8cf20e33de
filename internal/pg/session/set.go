package session

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

func (s *Session) setCommand(_ context.Context, stmt *pg.VariableSetStmt) (string, error) {
	switch stmt.Kind {
	case pg.VariableSetKind_VAR_SET_VALUE:
		return "SET", s.set(stmt.Name, new(settingText(stmt)), stmt.IsLocal)
	case pg.VariableSetKind_VAR_SET_DEFAULT:
		return "SET", s.set(stmt.Name, nil, stmt.IsLocal)
	case pg.VariableSetKind_VAR_RESET:
		return "RESET", s.set(stmt.Name, nil, false)
	case pg.VariableSetKind_VAR_RESET_ALL:
		s.settings.resetAll()
		return "RESET", nil
	case pg.VariableSetKind_VAR_SET_MULTI:
		switch stmt.Name {
		case "TRANSACTION":
			return "SET", s.setTransactionModes("", stmt.Args)
		case "SESSION CHARACTERISTICS":
			return "SET", s.setTransactionModes("default_", stmt.Args)
		}
	}
	return "", pgerr.Unsupported("this form of SET is not supported")
}

func (s *Session) set(name string, value *string, local bool) error {
	if strings.EqualFold(name, "transaction_isolation") && s.tx.queried && (value == nil || *value != s.settings.get("transaction_isolation")) {
		return pgerr.New(pgerrcode.ActiveSQLTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	}
	return s.settings.set(name, value, local)
}

func settingText(stmt *pg.VariableSetStmt) string {
	parts := make([]string, len(stmt.Args))
	for i, arg := range stmt.Args {
		parts[i] = constantText(arg)
		switch {
		case stmt.Name == "search_path" && (parts[i] == "" || strings.Trim(parts[i], "abcdefghijklmnopqrstuvwxyz0123456789_") != ""):
			parts[i] = engine.Ident(parts[i])
		case stmt.Name == "timezone" && arg.GetTypeCast() != nil:
			// An INTERVAL counts east of Greenwich, as a bare number does.
			if _, err := strconv.Atoi(strings.TrimSuffix(parts[i], ":00")); err == nil {
				parts[i] = strings.TrimSuffix(parts[i], ":00")
			}
		}
	}
	return strings.Join(parts, ", ")
}

func (s *Session) setTransactionModes(prefix string, modes []*pg.Node) error {
	for _, node := range modes {
		mode := node.GetDefElem()
		if err := s.set(prefix+mode.Defname, new(constantText(mode.Arg)), false); err != nil {
			return err
		}
	}
	return nil
}

// shown returns the rows of SHOW.
func (s *Session) shown(name string) (*engine.Frame, error) {
	if name == "all" {
		all := s.settings.all()
		return engine.NewFrame(len(all),
			engine.Texts("name", func(i int) string { return all[i].Name }),
			engine.Texts("setting", func(i int) string { return all[i].Value }),
			engine.Texts("description", func(int) string { return "" })), nil
	}
	setting, err := s.settings.show(name)
	return engine.NewFrame(1, engine.Texts(setting.Name, func(int) string { return setting.Value })), err
}

func (s *Session) show(ctx context.Context, p *portal) (result, error) {
	frame, err := s.shown(p.statement.parsed.Tree.GetVariableShowStmt().Name)
	if err != nil {
		return result{}, err
	}
	slot := s.db.engine.Publish(frame)
	defer slot.Close()
	rows, err := s.conn.Query(ctx, "SELECT * FROM "+slot.SQL())
	if err != nil {
		return result{}, err
	}
	return result{tag: "SHOW", rows: &reader{rows: rows}, limit: -1}, nil
}
