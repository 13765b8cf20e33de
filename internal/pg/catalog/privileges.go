package catalog

import (
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

var (
	tablePrivileges  = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"}
	columnPrivileges = []string{"SELECT", "INSERT", "UPDATE", "REFERENCES"}
)

// securable is a kind of object that a has_…_privilege function asks about.
type securable struct {
	function   string
	privileges []string
	parse      func(v *viewpoint, name string) (oid, error)
	// allows is nil for an unknown OID.
	allows func(v *viewpoint, who role, object oid, privilege string) cell
}

var securables = []securable{
	{"has_table_privilege", tablePrivileges, parseClass, allowsRelation},
	{"has_any_column_privilege", columnPrivileges, parseClass, allowsRelation},
	{"has_column_privilege", columnPrivileges, parseClass, allowsRelation},
	{"has_sequence_privilege", []string{"USAGE", "SELECT", "UPDATE"}, parseClass, allowsRelation},
	{"has_schema_privilege", []string{"USAGE", "CREATE"}, unquoted(parseNamespace), allowsSchema},
	{"has_database_privilege", []string{"CONNECT", "CREATE", "TEMPORARY", "TEMP"}, parseDatabase, allowsDatabase},
	{"has_function_privilege", []string{"EXECUTE"}, parseProcedure, allowsFunction},
	{"has_type_privilege", []string{"USAGE"}, parseType, allowsType},
	{"pg_has_role", []string{"MEMBER", "USAGE"}, unquoted(parseRole), allowsRole},
}

// unquoted takes a name as it stands.
func unquoted(parse func(*viewpoint, string) (oid, error)) func(*viewpoint, string) (oid, error) {
	return func(v *viewpoint, name string) (oid, error) { return parse(v, engine.Ident(name)) }
}

func parseDatabase(_ *viewpoint, name string) (oid, error) {
	if name != engine.Catalog {
		return 0, pgerr.New(pgerrcode.InvalidCatalogName, `database "%s" does not exist`, name)
	}
	return databaseOID, nil
}

func allowsRelation(v *viewpoint, who role, object oid, privilege string) cell {
	if r := v.byOID[object]; r != nil {
		return who.mayUseRelation(r, privilege)
	}
	return nil
}

func allowsSchema(v *viewpoint, who role, object oid, privilege string) cell {
	if n := v.namespaceByOID(object); n != nil {
		return privilege == "USAGE" || who.mayWrite() && n.isWritable()
	}
	return nil
}

func allowsDatabase(_ *viewpoint, who role, object oid, privilege string) cell {
	return either[cell](object == databaseOID, privilege == "CONNECT" || who.mayWrite(), nil)
}

func allowsFunction(v *viewpoint, who role, object oid, _ string) cell {
	if p := v.proc(object); p != nil {
		return !p.Writes || who.mayWrite()
	}
	return nil
}

func allowsType(_ *viewpoint, _ role, object oid, _ string) cell {
	return either[cell](builtinTypes()[object] != nil, true, nil)
}

func allowsRole(v *viewpoint, who role, object oid, _ string) cell {
	return who.Role == admin || who.oid == object || who.Role == v.roleName(object)
}

// question is one overload: the user may be left out, and each thing is given by name or by number.
type question struct {
	securable
	user, object, column []pgtypes.Type // one type, or none when the argument is absent
}

func privilegeFunctions() (all []function) {
	for _, s := range securables {
		columns := [][]pgtypes.Type{nil}
		if s.function == "has_column_privilege" {
			columns = [][]pgtypes.Type{{pgtypes.Text}, {pgtypes.Int2}}
		}
		for _, user := range [][]pgtypes.Type{nil, {pgtypes.Name}, {pgtypes.OID}} {
			for _, object := range [][]pgtypes.Type{{pgtypes.Text}, {pgtypes.OID}} {
				for _, column := range columns {
					args := slices.Concat(user, object, column, []pgtypes.Type{pgtypes.Text})
					all = append(all, function{s.function, args, pgtypes.Bool, question{s, user, object, column}.answer})
				}
			}
		}
	}
	return all
}

func (q question) answer(v *viewpoint, args engine.Row) (cell, error) {
	who, err := q.asker(v, args)
	if err != nil || who == nil {
		return false, err
	}
	at := len(q.user)
	var object oid
	if q.object[0] == pgtypes.OID {
		object = args.Int(at)
	} else if object, err = q.parse(v, args.Text(at)); err != nil {
		return nil, err
	}
	if r := v.byOID[object]; r != nil && q.column != nil {
		if q.column[0] == pgtypes.Text {
			_, err = r.requireColumn(args.Text(at + 1))
		} else if r.columnAt(args.Int(at+1)) == nil {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return q.allowsAny(v, *who, object, args.Text(at+1+len(q.column)))
}

func (q question) asker(v *viewpoint, args engine.Row) (*role, error) {
	switch {
	case q.user == nil:
		return v.role(v.user), nil
	case q.user[0] == pgtypes.OID:
		return v.roleByOID(args.Int(0)), nil
	case args.Text(0) == public:
		return v.role(reader), nil
	}
	return v.requireRole(args.Text(0))
}

func (s securable) allowsAny(v *viewpoint, who role, object oid, list string) (answer cell, err error) {
	for written := range strings.SplitSeq(list, ",") {
		written = strings.TrimSpace(written)
		privilege, toGrant := strings.CutSuffix(strings.ToUpper(written), " WITH GRANT OPTION")
		if !slices.Contains(s.privileges, privilege) {
			return nil, pgerr.Invalid(`unrecognized privilege type: "%s"`, written).WithHint("Choose from %s.", strings.Join(s.privileges, ", "))
		}
		if allowed := s.allows(v, who, object, privilege); allowed != nil && answer != true {
			answer = allowed == true && (!toGrant || who.Role == admin)
		}
	}
	return answer, nil
}
