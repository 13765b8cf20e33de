package variable_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"catdb/internal/pg/pgerr"
	"catdb/loaders/source/matlab"
	"catdb/loaders/source/rdata"
	"catdb/loaders/source/variable"
)

// write runs a script of testdata in a new folder, and returns that.
func write(t testing.TB, program, script string) string {
	t.Helper()
	script, err := filepath.Abs(filepath.Join("testdata", script))
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(program, script)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "LC_ALL=C.UTF-8")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return command.Dir
}

func contents(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

type reader func(data []byte, budget variable.Budget) (*variable.File, error)

func readMat(data []byte, budget variable.Budget) (*variable.File, error) {
	return matlab.Read(bytes.NewReader(data), budget)
}

func readR(data []byte, budget variable.Budget) (*variable.File, error) {
	return rdata.Read(bytes.NewReader(data), "x", budget)
}

var kindNames = []string{"double", "single", "int", "bool", "date", "time", "text"}

// show writes a table a column at a time, or else the error.
func show(table *variable.Table, err error) string {
	if err != nil {
		return "error: " + err.Error() + " | " + pgerr.From(err, "").Hint
	}
	var parts []string
	if table.RowNames != nil {
		_ = table.RowNames[table.Rows-1]
		parts = append(parts, "rows "+strings.Join(table.RowNames, ","))
	}
	for _, column := range table.Columns {
		cells := column.Strings()
		for i := range cells {
			if column.IsMissing(i) {
				cells[i] = "∅"
			}
		}
		if column.Offsets != nil {
			var lists []string
			for row, end := range column.Offsets[1:] {
				lists = append(lists, fmt.Sprint(cells[column.Offsets[row]:end]))
			}
			cells = lists
		}
		if len(cells) != table.Rows || table.Bare && column.Name != "" {
			panic(fmt.Sprintf("column %q has %d of %d rows", column.Name, len(cells), table.Rows))
		}
		parts = append(parts, strings.TrimSpace(column.Name+" "+kindNames[column.Kind])+" "+strings.Join(cells, ","))
	}
	return strings.Join(append(parts, table.Notes...), " | ")
}

// check compares variables of a file with how they should show. An error need only start as given.
func check(t *testing.T, read reader, data []byte, want map[string]string) {
	t.Helper()
	file, err := read(data, variable.MaxBytes)
	for name, want := range want {
		var got string
		if err != nil {
			got = show(nil, err)
		} else {
			got = show(file.Table(name))
		}
		if got != want && (!strings.HasPrefix(want, "error: ") || !strings.HasPrefix(got, want)) {
			t.Errorf("%q:\n got %s\nwant %s", name, got, want)
		}
	}
}

// checkDamage cuts a compressed file of one variable at every length, and changes every byte from start on.
func checkDamage(t *testing.T, read reader, data []byte, start int) {
	t.Helper()
	load := func(data []byte) (*variable.Table, error) {
		file, err := read(data, 1<<20)
		if err != nil {
			return nil, err
		}
		return file.Table("")
	}
	want := show(load(data))
	for i := range data {
		if table, err := load(data[:i]); err == nil {
			t.Errorf("the first %d bytes gave %s", i, show(table, nil))
		}
		changed := bytes.Clone(data)
		changed[i] ^= 0x10
		if table, err := load(changed); i >= start && err == nil && show(table, nil) != want {
			t.Errorf("a change to byte %d gave %s", i, show(table, nil))
		}
	}
	if _, err := read(data, 500); !errors.Is(err, variable.ErrTooLarge) {
		t.Errorf("a budget of 500 bytes gave %v", err)
	}
}

// fuzz wants an error or a well-formed table, from every variable that the seeds have.
func fuzz(f *testing.F, read reader, names ...string) {
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := read(data, 1<<20)
		if err != nil {
			return
		}
		for _, name := range append(names, "") {
			if text := show(file.Table(name)); !utf8.ValidString(text) {
				t.Errorf("%q is not UTF-8: %q", name, text)
			}
		}
	})
}
