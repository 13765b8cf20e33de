package session

import (
	"context"
	"slices"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/rs/zerolog/log"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
)

func (s *Session) createUser(ctx context.Context, stmt *pg.CreateRoleStmt) (string, error) {
	if err := s.needAdmin("CREATE USER"); err != nil {
		return "", err
	}
	if s.db.users.role(stmt.Role) != "" || slices.Contains(roleNames, stmt.Role) {
		return "", pgerr.New(pgerrcode.DuplicateObject, "role %q already exists", stmt.Role)
	}
	created, err := readUserOptions(stmt.Options)
	if err != nil {
		return "", err
	}
	if created.role == "" {
		created.role = readOnly
	}
	_, err = s.changeUsers(ctx, "CREATE USER", "INSERT INTO "+usersTable+" (name, role, verifier) VALUES ($1, $2, $3)", stmt.Role, string(created.role), created.verifier)
	return "CREATE ROLE", err
}

func (s *Session) alterUser(ctx context.Context, stmt *pg.AlterRoleStmt) (string, error) {
	name := s.roleName(stmt.Role)
	if name != s.user {
		if err := s.needAdmin("changing another user's password"); err != nil {
			return "", err
		}
	}
	altered, err := readUserOptions(stmt.Options)
	if err != nil {
		return "", err
	}
	changed, err := s.changeUsers(ctx, "ALTER USER", "UPDATE "+usersTable+" SET verifier = $2 WHERE name = $1", name, altered.verifier)
	if err == nil && changed == 0 {
		err = notStored(name)
	}
	return "ALTER ROLE", err
}

func (s *Session) dropUser(ctx context.Context, stmt *pg.DropRoleStmt) (string, error) {
	if err := s.needAdmin("DROP USER"); err != nil {
		return "", err
	}
	for _, node := range stmt.Roles {
		name := s.roleName(node.GetRoleSpec())
		if name == s.user {
			return "", pgerr.New(pgerrcode.ObjectInUse, "current user cannot be dropped")
		}
		changed, err := s.changeUsers(ctx, "DROP USER", "DELETE FROM "+usersTable+" WHERE name = $1", name)
		if err != nil {
			return "", err
		}
		if changed == 0 && !stmt.MissingOk {
			return "", notStored(name)
		}
	}
	return "DROP ROLE", nil
}

func (s *Session) roleName(spec *pg.RoleSpec) string {
	if spec.Roletype == pg.RoleSpecType_ROLESPEC_CSTRING || spec.Roletype == pg.RoleSpecType_ROLESPEC_PUBLIC {
		return spec.Rolename
	}
	return s.user
}

func notStored(name string) error {
	if name == LocalUser || name == AdminUser {
		return pgerr.New(pgerrcode.ReservedName, "user %q is built in", name).WithHint("CATDB_PASSWORD sets the password of %s when the server starts.", AdminUser)
	}
	return pgerr.New(pgerrcode.UndefinedObject, "role %q does not exist", name)
}

// readUserOptions takes PASSWORD, which is required, IN ROLE and LOGIN.
func readUserOptions(options []*pg.Node) (u user, err error) {
	for _, node := range options {
		option := node.GetDefElem()
		members := option.Arg.GetList().GetItems()
		switch {
		case option.Defname == "password":
			u.verifier = constantText(option.Arg)
		case option.Defname == "addroleto" && len(members) == 1:
			name := members[0].GetRoleSpec().Rolename
			if !slices.Contains(roleNames, name) {
				return u, pgerr.From(phrase.Unknown("role", name, roleNames), pgerrcode.UndefinedObject)
			}
			u.role = role(name)
		case option.Defname == "canlogin" && option.Arg.GetBoolean().GetBoolval():
		default:
			return u, pgerr.Unsupported("a user has only a PASSWORD and one role, given by IN ROLE")
		}
	}
	if _, hashed := parseVerifier(u.verifier); !hashed {
		u.verifier, err = Verifier(u.verifier)
	}
	return u, err
}

func (s *Session) changeUsers(ctx context.Context, what, sql string, args ...string) (changed int64, err error) {
	if err := s.mayWrite(what); err != nil {
		return 0, err
	}
	users := mark{dialect.RelationName{Name: "users"}, rewritten}
	if err := s.lock(ctx, users.table); err != nil {
		return 0, err
	}
	if err := s.catchUpLocked(ctx, users); err != nil {
		return 0, err
	}
	s.tx.atEnd = append(s.tx.atEnd, func() {
		if err := s.db.users.load(s.conn); err != nil {
			log.Error().Err(err).Msg("could not reload the users")
		}
		s.db.catalog.Invalidate()
	})
	values := make([]engine.Value, len(args))
	for i, arg := range args {
		values[i] = engine.TextValue(arg)
	}
	err = s.writeDirectly(ctx, what, func(ctx context.Context) (err error) {
		changed, err = s.conn.Exec(ctx, sql, values...)
		return err
	}, users, anyDefinition)
	return changed, err
}
