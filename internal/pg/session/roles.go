package session

import (
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

// role is what a user may do.
type role string

const (
	admin    role = "admin"   // also manages users and makes backups
	analyst  role = "analyst" // also loads and fits
	readOnly role = "reader"  // changes nothing
)

var roleNames = []string{string(admin), string(analyst), string(readOnly)}

// role is "" once the user has been removed, even if the name is in use again.
func (s *Session) role() role {
	if account := s.db.users.find(s.user); account.since == s.since {
		return account.role
	}
	return ""
}

func (s *Session) needAdmin(what string) error {
	if s.role() != admin {
		return pgerr.New(pgerrcode.InsufficientPrivilege, "permission denied: %s needs the admin role", what)
	}
	return nil
}

// mayWrite is the check on every route to a change.
func (s *Session) mayWrite(what string) error {
	if role := s.role(); role != admin && role != analyst {
		return pgerr.New(pgerrcode.InsufficientPrivilege, "permission denied: %s needs the analyst role", what)
	}
	if s.settings.readOnly() {
		return pgerr.New(pgerrcode.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", what)
	}
	return nil
}

// mayChange also keeps statements away from what only catdb's functions may change.
func (s *Session) mayChange(tag string, targets ...dialect.RelationName) error {
	if err := s.mayWrite(strings.TrimSuffix(tag, " 0")); err != nil {
		return err
	}
	for _, target := range targets {
		if strings.EqualFold(target.Schema, schema.Models) {
			return pgerr.New(pgerrcode.InsufficientPrivilege, "permission denied for schema %s", schema.Models).
				WithHint("It changes only through fit and drop_fit.")
		}
		if target.Schema != dialect.TempSchema {
			if err := schema.CheckDatasetName(target.Schema); err != nil {
				return err
			}
		}
	}
	return nil
}
