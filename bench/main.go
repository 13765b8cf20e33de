// Bench times catdb beside its peers in one run, and prints a Markdown table.
//
//	go run ./bench [-shared DIR] [-only REGEXP] [SUITE…]
//
// catdb runs as its own process and is timed as whole statements from a client.
// The peers run under $PYTHON, or python3.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"

	"catdb/internal/phrase"
	"catdb/internal/testenv"
)

// suites is filled by each suite's file.
var suites = map[string]func(*bench){}

// bench is one run. Its methods end the run on any failure.
type bench struct {
	ctx      context.Context
	shared   string
	python   string
	binary   string
	folder   string // removed after the run
	only     *regexp.Regexp
	cleanups []func()
	rows     int // of the present suite
	missed   int
}

// failure carries an error up to main, past the suites' straight-line code.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	shared := flag.String("shared", filepath.Join(testenv.Root(), "..", "shared"), "folder with data/ and peers/")
	only := flag.String("only", "", "time only the work whose name matches")
	binary := flag.String("catdb", "", "a catdb binary (default: build one)")
	flag.Parse()
	if err := run(*shared, *only, *binary, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(shared, only, binary string, names []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b := &bench{ctx: ctx, python: cmp.Or(os.Getenv("PYTHON"), "python3"), binary: binary}
	defer func() {
		b.cleanUp()
		os.RemoveAll(b.folder)
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	all := slices.Sorted(maps.Keys(suites))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if suites[name] == nil {
			return phrase.Unknown("suite", name, all)
		}
	}
	b.shared, b.only, b.folder = must(filepath.Abs(shared)), must(regexp.Compile(only)), must(os.MkdirTemp("", "catdb-bench-"))
	if b.binary == "" {
		b.binary = filepath.Join(b.folder, "catdb")
		b.command("go", "build", "-C", testenv.Root(), "-o", b.binary, "./cmd/catdb")
	}
	for _, name := range names {
		fmt.Printf("\n## %s\n\n", name)
		b.rows = 0
		suites[name](b)
		b.cleanUp()
	}
	if b.missed > 0 {
		return fmt.Errorf("%d goals missed", b.missed)
	}
	return nil
}

// atEnd runs f when the suite ends.
func (b *bench) atEnd(f func()) { b.cleanups = append(b.cleanups, f) }

func (b *bench) cleanUp() {
	for _, f := range slices.Backward(b.cleanups) {
		f()
	}
	b.cleanups = nil
}

// wants reports whether -only lets the work be timed.
func (b *bench) wants(work string) bool { return b.only.MatchString(work) }

// data returns a path in the reference data.
func (b *bench) data(parts ...string) string {
	return filepath.Join(append([]string{b.shared, "data"}, parts...)...)
}

// scratch returns a new, empty folder.
func (b *bench) scratch() string { return must(os.MkdirTemp(b.folder, "")) }
