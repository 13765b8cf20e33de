package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgpassfile"

	"catdb/engine"
	"catdb/internal/disk"
	"catdb/internal/pg/session"
)

// passEntry is what FILE.pgpass says: where the running server is, and how to log in.
type passEntry struct{ host, port, password string }

func passfilePath(path string) string { return engine.Stem(path) + ".pgpass" }

// passfileHeader names the database, so that a copy of a served folder does not lead to the original.
func passfileHeader(path string) string { return fmt.Sprintf("# catdb serves %q\n", path) }

func (e passEntry) address() string { return net.JoinHostPort(e.host, e.port) }

// url holds no secret: clients read the password from the file that it names.
func (e passEntry) url(path string) string {
	// libpq does not read + as a space, and slashes are easier on the eye.
	escaped := strings.NewReplacer("+", "%20", "%2F", "/", "%3A", ":").Replace(url.QueryEscape(filepath.ToSlash(passfilePath(path))))
	address := url.URL{Scheme: "postgresql", User: url.User(session.LocalUser), Host: e.address(), Path: engine.Catalog, RawQuery: "passfile=" + escaped}
	return address.String()
}

func writePassfile(path string, e passEntry) error {
	fields := []string{strings.ReplaceAll(e.host, ":", `\:`), e.port, engine.Catalog, session.LocalUser, e.password}
	return disk.WriteFile(passfilePath(path), []byte(passfileHeader(path)+strings.Join(fields, ":")+"\n"), disk.Private)
}

func readPassfile(path string) (passEntry, error) {
	content, err := os.ReadFile(passfilePath(path))
	if err != nil {
		return passEntry{}, err
	}
	lines, ours := strings.CutPrefix(string(content), passfileHeader(path))
	file, err := pgpassfile.ParsePassfile(strings.NewReader(lines))
	if err != nil || !ours || len(file.Entries) == 0 {
		return passEntry{}, fmt.Errorf("%s does not describe a server of %s", passfilePath(path), path)
	}
	entry := file.Entries[0]
	return passEntry{entry.Hostname, entry.Port, entry.Password}, nil
}

func removePassfile(path string) error { return removeIfThere(passfilePath(path)) }

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
