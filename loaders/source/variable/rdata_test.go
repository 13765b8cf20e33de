package variable_test

import (
	"bytes"
	"strings"
	"testing"

	"catdb/internal/testenv"
)

const rTrials = "id int 1,2,3 | stimulus text b,∅,a | key text  ,NA,∅ | rt double 0.1,∅,+Inf | correct bool true,∅,false | " +
	"day date 2024-02-29,∅,1969-12-31 | at time 2024-07-01T16:00:00.25Z,∅,1960-01-01T05:00:00Z"

func TestFilesWrittenByR(t *testing.T) {
	dir := write(t, testenv.Program(t, "Rscript"), "write.R")
	want := map[string]string{
		"trials": rTrials,
		"tibble": "study double [3 5],[7],[] | wait int 1,2,3 | inner.a int 4,5,6 | xy.x int 1,2,3 | xy.y int 4,5,6 | z double -1,0,1 | " +
			`pixels double [0.5 2],[1 2.5],[1.5 3] | "wait" is in mins | left out "wave", which holds complex numbers. In R, save Re(x) or Mod(x) instead.`,
		"filtered":          "rows 3,1 | id int 3,1 | key text ∅, ",
		"named":             "rows ant,bee | size double 1.5,2",
		"plain":             "int 1,2 | int 3,4 | int 5,∅",
		"distances":         "rows a,b,c,d | a double 0,1,4,9 | b double 1,0,3,8 | c double 4,3,0,5 | d double 9,8,5,0",
		"confusions":        "rows a,b | a int 1,0 | b int 1,1",
		"scores":            "rows p1,p2 | double 0.5,1",
		"words":             "text café,Bär,猫🐈,",
		"compact":           "down int 3,2,1 | real double 2,3,4 | sorted double 1,2.5,3 | text text 7,∅,100000",
		"deferred":          "text " + strings.Replace(strings.Join(strings.Fields(string(contents(t, dir, "deferred.txt"))), ","), "NA", "∅", 1),
		"big":               "int 9007199254740993,-1,∅",
		"records":           "id double 1,∅ | key text f,j | rt double ∅,0.5",
		"study.by.person.1": "rows ant,bee | size double 1.5,2",
		"last,scores":       "last int 1,2 | scores double 0.5,1",
		"last,words":        "error: words (4) cannot be a column",
		"study":             `error: "study" is not a table, and holds study.title (1), study.by.person.1 (table), study.by.person.2 (table) | Choose`,
		"cube":              `error: "cube" has shape 2 × 2 × 2`,
		"clock":             `error: "clock" holds times of class POSIXlt | In R, convert it with as.POSIXct(x).`,
		"unmarked":          `error: "unmarked" holds text in an encoding`,
		"compiled":          `error: "compiled" is code`,
		"s4":                `error: "s4" is an S4 object`,
		"trails":            `error: unknown variable "trails"; choose from big (3), clock (unreadable), compact (table)`,
		"":                  "error: the file holds ",
	}
	for _, name := range []string{"gzip2", "gzip3", "bzip22", "bzip23", "xz2", "xz3", "plain2", "plain3"} {
		t.Run(name, func(t *testing.T) { check(t, readR, contents(t, dir, name+".RData"), want) })
	}
	for name, want := range map[string]string{
		"native.rds":   rTrials,
		"image.RData":  "rows ant,bee | size double 1.5,2",
		"ascii.rds":    "error: the file was saved with ascii = TRUE",
		"huge.rds":     "error: the file's variables need more memory than the limit of 4 GB",
		"deferred.txt": "error: this is not a file from R",
	} {
		check(t, readR, contents(t, dir, name), map[string]string{"": want})
	}

	// R on Windows names its own encoding in the header, and leaves text unmarked.
	windows := bytes.Replace(contents(t, dir, "plain3.RData"), []byte("\x05UTF-8"), []byte("\x06CP1252"), 1)
	check(t, readR, windows, map[string]string{"unmarked": "text Bär", "words": want["words"]})
}

func TestSavedStudy(t *testing.T) {
	const trials = "participant int 1,1,2 | stimulus text a,b,a | response text f,∅,j | rt double 0.5,∅,0.62 | correct bool true,∅,false"
	check(t, readR, contents(t, "testdata", "trials.rds"), map[string]string{"": trials})
	check(t, readR, contents(t, "testdata", "study.RData"), map[string]string{
		"trials": trials,
		"coords": "rows a,b | x double 0.1,0.9 | y double 0.4,0.2",
		"":       "error: the file holds 2 variables: trials (table), coords (2 × 2) | Choose one with --array",
	})
	file, err := readR(contents(t, "testdata", "study.RData"), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := show(file.Table("", "trials")), trials+` | read "trials", of trials (table), coords (2 × 2)`; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	checkDamage(t, readR, contents(t, "testdata", "trials.rds"), 0)
}

func FuzzR(f *testing.F) {
	dir := write(f, testenv.Program(f, "Rscript"), "write.R")
	for _, name := range []string{"native.rds", "tibble.rds", "mixed.rds"} {
		f.Add(contents(f, dir, name))
	}
	fuzz(f, readR, "x.1", "x.2", "x.3", "x.5", "x.6", "x.study,x.z")
}
