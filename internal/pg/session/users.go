package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/xdg-go/scram"

	"catdb/engine"
	"catdb/internal/pg/catalog"
	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

// The built-in admins. They are not stored, and can log in only with a password set for this run.
const (
	LocalUser = "local"
	AdminUser = "catdb"
)

const (
	usersTable      = schema.UsersTable
	verifierPrefix  = "SCRAM-SHA-256$"
	scramIterations = 4096
)

type user struct {
	role     role
	verifier string
	// since tells a user from an earlier one of the same name, whose sessions may linger.
	since int
}

// users mirrors the committed rows of the users table.
type users struct {
	mu      sync.RWMutex
	stored  map[string]user
	builtIn map[string]user
	loads   int
}

func (u *users) find(name string) user {
	u.mu.RLock()
	defer u.mu.RUnlock()
	if found, ok := u.builtIn[name]; ok {
		return found
	}
	return u.stored[name]
}

// role is "" for a name that is no user's.
func (u *users) role(name string) role { return u.find(name).role }

func (u *users) list() []catalog.User {
	u.mu.RLock()
	names := slices.AppendSeq(slices.Collect(maps.Keys(u.builtIn)), maps.Keys(u.stored))
	u.mu.RUnlock()
	slices.Sort(names)
	list := make([]catalog.User, len(names))
	for i, name := range names {
		list[i] = catalog.User{Name: name, Role: string(u.role(name))}
	}
	return list
}

// load holds the lock while it reads, so that an older reading never replaces a newer one.
func (u *users) load(conn *engine.Conn) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.loads++
	stored := map[string]user{}
	err := conn.EachRow(context.Background(), "SELECT name, role, verifier FROM "+usersTable, func(row engine.Row) error {
		name, read := row.Text(0), user{role(row.Text(1)), row.Text(2), u.loads}
		if known := u.stored[name]; known.role == read.role {
			read.since = known.since
		}
		stored[name] = read
		return nil
	})
	if err == nil {
		u.stored = stored
	}
	return err
}

// SetRunPassword lets a built-in admin log in until the database is closed.
func (db *Database) SetRunPassword(name, password string) error {
	verifier, err := Verifier(password)
	if err != nil {
		return err
	}
	db.users.mu.Lock()
	defer db.users.mu.Unlock()
	db.users.builtIn[name] = user{role: admin, verifier: verifier}
	return nil
}

// Credentials returns what SCRAM checks a user's password against.
func (db *Database) Credentials(name string) (scram.StoredCredentials, bool) {
	return parseVerifier(db.users.find(name).verifier)
}

// Verifier hashes a password with a fresh salt, in PostgreSQL's notation.
func Verifier(password string) (string, error) {
	if password == "" {
		return "", pgerr.Invalid("the password is empty")
	}
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// PostgreSQL's clients send what SASLprep refuses as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return "", pgerr.Invalid("the password cannot be hashed")
		}
	}
	keys, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: rand.Text()[:16], Iters: scramIterations})
	if err != nil {
		return "", err
	}
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%s%d:%s$%s:%s", verifierPrefix, keys.Iters, encode([]byte(keys.Salt)), encode(keys.StoredKey), encode(keys.ServerKey)), nil
}

func parseVerifier(verifier string) (keys scram.StoredCredentials, ok bool) {
	rest, ok := strings.CutPrefix(verifier, verifierPrefix)
	fields := strings.Split(strings.ReplaceAll(rest, "$", ":"), ":")
	if !ok || len(fields) != 4 {
		return keys, false
	}
	var decoded [3][]byte
	for i, field := range fields[1:] {
		var err error
		if decoded[i], err = base64.StdEncoding.DecodeString(field); err != nil {
			return keys, false
		}
	}
	keys.Iters, _ = strconv.Atoi(fields[0])
	keys.Salt, keys.StoredKey, keys.ServerKey = string(decoded[0]), decoded[1], decoded[2]
	return keys, keys.Iters > 0 && len(keys.StoredKey) == sha256.Size && len(keys.ServerKey) == sha256.Size
}
