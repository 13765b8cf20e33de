// Package postgres runs a throwaway PostgreSQL, for tests and benchmarks to compare with.
package postgres

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// ErrNotInstalled means that no server programs were found.
var ErrNotInstalled = errors.New("PostgreSQL's initdb is neither on PATH nor where Debian puts it")

// Server is a running PostgreSQL in the C collation and UTC.
type Server struct {
	URL      string
	programs string
	folder   string
	owner    *syscall.Credential // set when we are root, which PostgreSQL refuses to run as
}

// Start makes a cluster in a temporary folder and serves it on a free loopback port.
func Start() (*Server, error) {
	s := &Server{}
	// Debian's comes first: version 15 is the one whose answers catdb gives.
	initdb, err := exec.LookPath("/usr/lib/postgresql/15/bin/initdb")
	if err != nil {
		if initdb, err = exec.LookPath("initdb"); err != nil {
			return nil, ErrNotInstalled
		}
	}
	s.programs = filepath.Dir(initdb)
	if s.folder, err = os.MkdirTemp("", "catdb-postgres-"); err != nil {
		return nil, err
	}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.folder))
	}
	return s, nil
}

func (s *Server) start() error {
	const password = "postgres"
	passwordFile := filepath.Join(s.folder, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return err
	}
	if err := s.leaveRoot(s.folder, passwordFile); err != nil {
		return err
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	s.URL = fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/postgres?sslmode=disable", password, port)
	if err := s.run("initdb", "-D", "data", "-U", "postgres", "-A", "scram-sha-256", "--pwfile", passwordFile,
		"-E", "UTF8", "--lc-collate", "C", "--lc-ctype", "C.UTF-8", "--lc-messages", "C", "--no-sync"); err != nil {
		return err
	}
	options := fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c timezone=UTC", port)
	return s.run("pg_ctl", "start", "-D", "data", "-w", "-l", "log", "-o", options)
}

func (s *Server) leaveRoot(paths ...string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, uid, gid))
	}
	return err
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func (s *Server) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.programs, program), args...)
	cmd.Dir, cmd.SysProcAttr = s.folder, &syscall.SysProcAttr{Credential: s.owner}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// Stop ends the server and removes its files.
func (s *Server) Stop() error {
	return errors.Join(s.run("pg_ctl", "stop", "-D", "data", "-m", "immediate"), os.RemoveAll(s.folder))
}
