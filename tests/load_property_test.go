package tests

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"catdb/loaders"
)

var randomTables = flag.Int("load.tables", 3, "how many random tables to load in each format")

// cellPools are sorts of cells that a load could confuse. A column draws from one to three of them.
var cellPools = [][]string{
	{"1", "2", "-3", "0", "1.0", "+2", "100000", "1e+05"},
	{"0.5", "0.50", "-1.25", "2.05", "1e-25", "0.30000000000000004"},
	{"1.1", "1.10", "1.2", "2.10", "2.1", "2.0"},
	{"1,3", "1,10", "1,1", "2"},
	{"007", "7", "07", "00"},
	{"9007199254740993", "9007199254740992", "123456789012345678901", "1700000000.123456789", "1700000000.123456788", "1e-400"},
	{"", "NA", "None", "nan", " ", "  "},
	{"TRUE", "false", "True"},
	{"a", " a", "A ", "café", "it's", "#3", "2024-03-04", "[1, 2]", `{"x": 1}`},
	{`"`, `say "no"`, `C:\`, `\"`, "x,y", "x;y", "x\ty", "two\nlines", "a|b", "'; DROP TABLE t; --"},
}

func randomTable(r *rand.Rand, rows int) savedTable {
	table := savedTable{{name: "key"}}
	for row := range rows {
		table[0].cells = append(table[0].cells, strconv.Itoa(row))
	}
	for _, name := range strings.Fields("p q r s t u v w") {
		column := savedColumn{name: name, isFloat: r.IntN(6) == 0}
		var pool []string
		for range 1 + r.IntN(3) {
			pool = append(pool, cellPools[r.IntN(len(cellPools))]...)
		}
		for range rows {
			text := pool[r.IntN(len(pool))]
			if column.isFloat {
				text = []string{"", "3", fmt.Sprint(r.NormFloat64()), fmt.Sprint(r.ExpFloat64() * 1e-20), fmt.Sprint(r.Float64() * 1e17)}[r.IntN(5)]
			}
			column.cells = append(column.cells, text)
		}
		table = append(table, column)
	}
	return table
}

func (t savedTable) slice(from, to int) savedTable {
	part := slices.Clone(t)
	for i := range part {
		part[i].cells = part[i].cells[from:to]
	}
	return part
}

func TestEveryCellComesBackOrTheSummaryNamesTheChange(t *testing.T) {
	conn := startServer(t).connect(t)
	for i, format := range savedFormats {
		for seed := range *randomTables {
			r := rand.New(rand.NewPCG(uint64(i), uint64(seed)))
			table := randomTable(r, 4+r.IntN(8))
			split := 2 + r.IntN(table.rows()-3)
			t.Run(fmt.Sprint(format.file, "/", seed), func(t *testing.T) {
				checkLoaded(t, conn, table, []string{loadSaved(t, conn, format, table, loaders.Replace)}, table.rows())
				first := loadSaved(t, conn, format, table.slice(0, split), loaders.Replace)
				second := loadSaved(t, conn, format, table.slice(split, table.rows()), loaders.Append)
				if second != "" {
					checkLoaded(t, conn, table, []string{first, second}, split)
				} else {
					checkLoaded(t, conn, table.slice(0, split), []string{first}, split)
				}
			})
		}
	}
}

// loadSaved returns the summary, or "" for an append that is refused because it would round.
func loadSaved(t *testing.T, conn *pgx.Conn, format savedFormat, table savedTable, mode loaders.Mode) string {
	t.Helper()
	request := loaders.Request{Kind: loaders.Table, As: "t", Files: []string{filepath.Join(t.TempDir(), format.file)}, Options: format.options}
	if strings.Contains(format.file, ".np") {
		request.Columns = table.names()
	}
	succeeds(t, os.WriteFile(request.Files[0], format.write(t, table), 0o600))
	batch := loaders.Read(t.Context(), request)
	defer batch.Close()
	summaries, err := batch.Store(t.Context(), conn, "d", mode)
	if err != nil && mode == loaders.Append && strings.Contains(err.Error(), "would round") {
		return ""
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, table.delimited(','))
	}
	return summaries[0].String()
}

// checkLoaded holds the stored table against the cells. The rows from split on came with the second summary.
func checkLoaded(t *testing.T, conn *pgx.Conn, table savedTable, summaries []string, split int) {
	t.Helper()
	results, err := conn.PgConn().Exec(t.Context(), "SELECT * FROM d.t ORDER BY key::int").ReadAll()
	succeeds(t, err)
	stored := results[0]
	if len(stored.Rows) != table.rows() {
		t.Fatalf("%d of %d rows came back: %s", len(stored.Rows), table.rows(), summaries)
	}
	for _, column := range table {
		got, oid := make([]string, table.rows()), uint32(0)
		for i, field := range stored.FieldDescriptions {
			for row := 0; field.Name == column.name && row < len(got); row++ {
				got[row], oid = string(stored.Rows[row][i]), field.DataTypeOID
			}
		}
		for row, cell := range column.cells {
			load := min(row/split, len(summaries)-1)
			said := func(change string) bool { return namesChange(summaries[load], change, column.name) }
			retyped := load == 0 && len(summaries) > 1 && namesChange(summaries[1], "changed from", column.name)
			if !cameBack(cell, got[row], oid != pgtype.TextOID || retyped || column.isFloat, said) {
				t.Errorf("column %s: %q came back as %q\n%q\n%s", column.name, cell, got[row], column.cells, strings.Join(summaries, "\n"))
			}
			for other := load * split; other < row && oid == pgtype.Float8OID && got[row] != ""; other++ {
				if got[other] == got[row] && column.cells[other] != cell && strings.ContainsAny(got[row], ".e") && !said("one number") {
					t.Errorf("column %s: %q and %q are both %s\n%s", column.name, column.cells[other], cell, got[row], summaries[load])
				}
			}
		}
	}
}

func namesChange(summary, change, column string) bool {
	return slices.ContainsFunc(strings.Split(summary, "\n"), func(line string) bool {
		return strings.Contains(line, change) && slices.Contains(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" ,;", r) }), column)
	})
}

// cameBack compares by value if the cell was given a type, and else letter by letter.
func cameBack(cell, got string, typed bool, said func(change string) bool) bool {
	switch {
	case got == cell:
		return true
	case got == "":
		isMissing := slices.Contains([]string{"", "NA", "None", "nan"}, strings.TrimSpace(cell))
		return isMissing && (said("as missing") || strings.TrimSpace(cell) == "" && said("empty column"))
	case !typed:
		return got == strings.TrimSpace(cell) && said("trimmed")
	case strings.EqualFold(cell, "true"), strings.EqualFold(cell, "false"):
		return strings.EqualFold(cell[:1], got[:1])
	}
	number := strings.Replace(cell, ",", ".", 1)
	want, isNumber := new(big.Rat).SetString(number)
	have, cameAsNumber := new(big.Rat).SetString(got)
	if !isNumber || !cameAsNumber || number != cell && !said("decimal numbers") || len(cell) > 1 && strings.HasPrefix(cell, "0") && cell[1] != '.' {
		return false
	}
	nearest, _ := want.Float64()
	stored, _ := have.Float64()
	return want.Cmp(have) == 0 || nearest == stored && (cell == fmt.Sprint(stored) || said("rounded"))
}
