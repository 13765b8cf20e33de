package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"catdb/internal/testenv"
	"catdb/internal/testenv/postgres"
)

func prepareCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// These pin OpenBLAS to an older kernel, which would slow the peers.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OPENBLAS_") })
	return cmd
}

// command runs a program and returns its standard output.
func (b *bench) command(program string, args ...string) []byte {
	cmd := prepareCommand(b.ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr))
	}
	return output
}

// peerResult is the line of JSON that a peer prints.
type peerResult struct {
	NLL, RMSD, Seconds float64
	HeldoutNLL         float64 `json:"heldout_nll"`
	Evaluations        int
	// Figure sums up the result of work that is no fit.
	Figure float64
}

func (r peerResult) time() time.Duration { return time.Duration(r.Seconds * float64(time.Second)) }

// peer runs one of the shared peers, such as "nemo.py".
func (b *bench) peer(script string, args ...string) peerResult {
	return b.script(filepath.Join(b.shared, "peers", script), args...)
}

// peerOutlasts reports whether a shared peer is still computing after a time, and stops it then.
func (b *bench) peerOutlasts(limit time.Duration, script string, args ...string) bool {
	const toStart = 10 * time.Second // and to read its files
	ctx, cancel := context.WithTimeout(b.ctx, toStart+limit)
	defer cancel()
	err := prepareCommand(ctx, b.python, append([]string{"-B", filepath.Join(b.shared, "peers", script)}, args...)...).Run()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return true
	}
	check(err)
	return false
}

// ownPeer runs a script in bench/peers.
func (b *bench) ownPeer(script string, args ...string) peerResult {
	return b.script(ownScript(script), args...)
}

func ownScript(name string) string { return filepath.Join(testenv.Root(), "bench", "peers", name) }

func (b *bench) script(path string, args ...string) (result peerResult) {
	check(json.Unmarshal(b.command(b.python, append([]string{"-B", path}, args...)...), &result))
	return result
}

// postgres starts a PostgreSQL for the rest of the suite.
func (b *bench) postgres() *client {
	server := must(postgres.Start())
	b.atEnd(func() { _ = server.Stop() })
	return b.connect(server.URL)
}
