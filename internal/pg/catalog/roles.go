package catalog

import "catdb/schema"

// The roles that users have. Each is listed too, as a group that cannot log in.
const (
	admin   = "admin"
	analyst = "analyst"
	reader  = "reader"
)

type role struct {
	User
	oid      oid
	canLogIn bool
}

func (o *objects) addRoles(users []User) {
	for _, group := range []string{admin, analyst, reader} {
		o.roles = append(o.roles, &role{User{group, group}, either(group == admin, adminOID, o.newOID("role", group)), false})
	}
	for _, user := range users {
		o.roles = append(o.roles, &role{user, o.newOID("role", user.Name), true})
	}
}

func (o *objects) role(name string) *role {
	return find(o.roles, func(r *role) bool { return r.Name == name })
}

func (o *objects) roleByOID(id oid) *role {
	return find(o.roles, func(r *role) bool { return r.oid == id })
}

// roleName is "" for an unknown OID.
func (o *objects) roleName(id oid) string {
	if r := o.roleByOID(id); r != nil {
		return r.Name
	}
	return ""
}

func (r role) mayWrite() bool { return r.Role == admin || r.Role == analyst }

func (n *namespace) isWritable() bool { return !isSystem(n.name) && n.name != schema.Models }

func (r *relation) isWritable() bool { return r.kind == table && r.schema.isWritable() }

func (r role) mayUseRelation(on *relation, privilege string) bool {
	return privilege == "SELECT" || r.mayWrite() && on.schema.isWritable()
}

// authRows never holds a password verifier.
func (o *objects) authRows() []row {
	return each(o.roles, func(r *role) row {
		return row{"oid": r.oid, "rolname": r.Name, "rolsuper": r.Role == admin, "rolinherit": true, "rolcreaterole": r.Role == admin,
			"rolcreatedb": false, "rolcanlogin": r.canLogIn, "rolreplication": false, "rolbypassrls": false, "rolconnlimit": -1}
	})
}

const maskedPassword = "********"

func (o *objects) roleRows() []row {
	return each(o.authRows(), func(r row) row { return r.with(row{"rolpassword": maskedPassword}) })
}

func (o *objects) userRows() (rows []row) {
	for _, r := range o.roles {
		if r.canLogIn {
			rows = append(rows, row{"usename": r.Name, "usesysid": r.oid, "usecreatedb": false, "usesuper": r.Role == admin,
				"userepl": false, "usebypassrls": false, "passwd": maskedPassword})
		}
	}
	return rows
}

func (o *objects) memberRows() (rows []row) {
	for _, r := range o.roles {
		if r.canLogIn {
			rows = append(rows, row{"roleid": o.role(r.Role).oid, "member": r.oid, "grantor": adminOID})
		}
	}
	return rows
}
