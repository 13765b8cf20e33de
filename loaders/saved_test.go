package loaders

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"catdb/loaders/source"
)

// says checks a table as expect does, and that the summary has a part. An empty one wants no notes.
func says(t *testing.T, request Request, want, part string) {
	t.Helper()
	if summary := expect(t, request, want); !strings.Contains(summary, part) || part == "" && strings.Contains(summary, "\n") {
		t.Errorf("the summary should say %q, and is\n%s", part, summary)
	}
}

func withOptions(kind string, options source.Options) Request {
	return Request{Kind: kind, Options: options}
}

const (
	judged      = "stimulus text, response text\n"
	paired      = "a text, b text, value double precision\n"
	variablesIn = "../source/variable/testdata/"
)

func TestFilesAsProgramsSaveThem(t *testing.T) {
	const (
		spaces  = "stimulus text, response text, rt bigint\na| |512\nb|j|640\nc| |498\nd|NULL|NULL"
		joined  = judged + "a|f\nb|j\na|j\nb|j"
		trials  = "participant bigint, stimulus text, response text, rt double precision, correct boolean\n1|a|f|0.5|true\n1|b|NULL|NULL|NULL\n2|a|j|0.62|false"
		ratings = paired + "cod|cod|9.0\ncod|eel|6.0\neel|ant|1.0\neel|bee|2.0\neel|cod|6.0\neel|eel|9.0"
	)
	table, judgments := Request{Kind: Table}, Request{Kind: "judgments"}
	mixed := source.Options{Columns: strings.Fields("participant phase trial stimulus response rt")}
	short := mixed
	short.ShortLines = true
	for _, c := range []struct {
		file       string
		request    Request
		want, note string
	}{
		{"scientific.xlsx", table, "stimulus text, x double precision\na|0.123456789\nb|0.123499999", ""},
		{"merged.xlsx", table, "participant text, stimulus text, response text, day date\np1|a|A|2024-03-04\np1|b|B|2024-03-04\np2|a|B|2024-03-05\np2|b|B|2024-03-05", "merged range"},
		{"choices.csv", table, "participant bigint, picked text, rt double precision\n1|1,3|0.52\n2|2|0.61\n3|1,10|0.8\n4|1,1|0.75", "column picked as text"},
		{"qualtrics.csv", table, "progress bigint, responseid text, q1 bigint\n100|R_a|9\n100|R_b|10", "Qualtrics"},
		{"space_bar.csv", judgments, spaces, `2 categories (" ", j), 3 judgments`},
		{"space_bar.json", judgments, spaces, "one space in column response"},
		{"no_header.csv", table, "error: --columns", ""},
		{"no_header.csv", withOptions("judgments", source.Options{Columns: strings.Fields("id phase stimulus response rt")}),
			"stimulus text, response text, id bigint, phase text, rt double precision\ne12|Red|901|training|1.25\ne30|Blue|901|training|0.98\ne07|Red|901|test|2.1", ""},
		{"joined.txt", judgments, joined, "header where it is repeated"},
		{"jatos_arrays.txt", judgments, joined, ""},
		{"stray_quotes.csv", judgments, "stimulus text, response text, typed text\na|f|ok\nb|f|round\nc,j,ok\nd,j,ok\ne,j,about 2\ng|f|ok", "spans lines 3 to 6, which look like rows; if they are, give --stray-quotes"},
		{"stray_quotes.csv", withOptions("judgments", source.Options{StrayQuotes: true}),
			"stimulus text, response text, typed text\na|f|ok\nb|f|\"round\nc|j|ok\nd|j|ok\ne|j|about 2\"\ng|f|ok", ""},
		{"opensesame.csv", judgments, "stimulus text, response text, sentence text\na|f|She said \"left\".\nb|j|No quote here.", "as a quote"},
		{"eprime_export.txt", table, "experimentname text, subject bigint, picture text, probe.rt bigint\nDemo|7|a.bmp|512\nDemo|7|b.bmp|640", "row 4"},
		{"eprime_log.txt", table, "error: export it", ""},
		{"mixed_rows.txt", withOptions("judgments", mixed), "error: --short-lines", ""},
		{"mixed_rows.txt", Request{Kind: "judgments", Options: short, Where: "phase = 'TRAINING'", Drop: []string{"participant", "phase"}},
			"stimulus text, response text, trial bigint, rt bigint\ns3|A|1|1430\ns5|B|2|990", "filled 2 of the lines"},
		{"aligned_matrix.txt", Request{Kind: "features"}, "stimulus text, features double precision[]\n0|[-0.25, 1.5]\n1|[0.75, -2.125]\n2|[1.0, 0.375]", "2 dimensions"},
		{"aligned_table.txt", table, "first bigint, second bigint, rating bigint\n1|12|3\n10|2|7", ""},
		{"aligned_table.txt", Request{Kind: "pairs"}, paired + "1|12|3.0\n10|2|7.0", "first, second, rating as a, b and value"},
		{"ids_column.npz", Request{Kind: "features"}, "stimulus text, features double precision[]\nc|[0.5, 1.5]\nb|[2.5, 3.5]\na|[4.5, 5.5]", `"ids" names the rows`},
		{"windows_1252.csv", judgments, "error: --encoding windows-1252", ""},
		{"windows_1252.csv", withOptions("judgments", source.Options{Encoding: "windows-1252"}), judged + "café|A\nBär|B", ""},
		{"windows_1252.csv", withOptions("judgments", source.Options{Encoding: "utf-8"}), "error: not in the encoding", ""},
		{"windows_1252.csv", withOptions("judgments", source.Options{Encoding: "ansi"}), "error: unknown encoding", ""},
		{"similarity.csv", Request{Kind: "pairs"}, ratings, "16 rows, 4 stimuli"},
		{variablesIn + "similarity.mat", Request{Kind: "pairs"}, ratings, `"names" names the rows`},
		{variablesIn + "trials.rds", table, trials, ""},
		{variablesIn + "study.RData", table, "error: --array", ""},
		{variablesIn + "study.RData", withOptions(Table, source.Options{Array: "trials"}), trials, ""},
		{variablesIn + "study.RData", withOptions("features", source.Options{Array: "coords"}), "stimulus text, x double precision, y double precision\na|0.1|0.4\nb|0.9|0.2", "row names"},
	} {
		t.Run(filepath.Base(c.file), func(t *testing.T) {
			c.request.Files = []string{filepath.Join("testdata", c.file)}
			says(t, c.request, c.want, c.note)
		})
	}
}

func TestNothingChangesUnsaid(t *testing.T) {
	table, judgments, pairs, list := Request{Kind: Table}, Request{Kind: "judgments"}, Request{Kind: "pairs"}, strings.Fields
	for _, c := range []struct {
		name                string
		request             Request
		content, want, note string
	}{
		{"items 1.1 and 1.10", table, "item\n1.1\n1.10\n", "item text\n1.1\n1.10", `"1.1" and "1.10" would be one number`},
		{"the same by --decimal", Request{Kind: Table, Decimal: "."}, "rt\n1.1\n1.10\n", "rt double precision\n1.1\n1.1", ""},
		{"measurements 0.5 and 0.50", table, "rt\n0.5\n0.50\n", "rt double precision\n0.5\n0.5", "as one number in column rt"},
		{"plainly the same", table, "x\n1\n1.0\n1.00\n2.5\n25e-1\n", "x double precision\n1.0\n1.0\n1.0\n2.5\n2.5", ""},
		{"long numbers that would merge", table, "x\n9007199254740993\n9007199254740992\n0.5\n", "x text\n9007199254740993\n9007199254740992\n0.5", "as text"},
		{"a long number", table, "t\n1700000000.123456789\n", "t double precision\n1700000000.1234567", "rounded numbers such as 1700000000.123456789"},
		{"a tiny number", table, "p\n1e-400\n1\n", "p double precision\n0.0\n1.0", "rounded"},
		{"printed floats", table, "x\n0.30000000000000004\n0.10000000000000001\n0.1\n", "x double precision\n0.30000000000000004\n0.1\n0.1", ""},
		{"commas that may be lists", table, "a;b\n1,3;x\n", "a double precision, b text\n1.3|x", "if they are lists"},
		{"ids that lose their zeros", judgments, "stimulus,response\n7.0,a\n", judged + "7|a", `ids such as "7.0"`},
		{"padded cells", judgments, "stimulus, response\na, f\nb, \n", judged + "a|f\nb|NULL", "trimmed"},
		{"the space bar or nothing", judgments, "stimulus,response\na, \nb,\n", judged + "a| \nb|NULL", "one space"},
		{"a space by --missing", Request{Kind: "judgments", Missing: []string{" "}}, "stimulus,response\na, \nb,f\n", judged + "a|NULL\nb|f", "1 row with no response"},
		{"a space among numbers", table, "id,age\n1, \n2,30\n", "id bigint, age bigint\n1|NULL\n2|30", `" " as missing in column age`},
		{"a space as yes", Request{Kind: "trials", Yes: []string{" "}, No: list("n")}, "study,probe,response\na,a, \n", "study text[], probe text, response boolean\n[a]|a|true", ""},
		{"a code as a float", Request{Kind: Table, Missing: list("-999")}, "rt\n-999.0\n0.5\n", "rt double precision\nNULL\n0.5", ""},
		{"line ends in a cell", table, "a,b\r\n\"x\r\ny\rz\",1\r\n", "a text, b bigint\nx\r\ny\rz|1", ""},
		{"a cell that is a quote", table, "a\nx\n\"\"\"\"\n", "a text\nx\n\"", ""},
		{"a path that ends in a backslash", table, "a,b\n\"C:\\\",1\n", "a text, b bigint\nC:\\|1", ""},
		{"an open quote", table, "a,b\n1,\"x\n2,y\n", "error: line 2 is not valid CSV: a cell starts with a quote, and does not end with one HINT If such quotes are part of the text, give --stray-quotes", ""},
		{"a second header in another order", judgments, "stimulus,response\na,f\nresponse,stimulus\nj,b\n", "error: line 3 is a second header", ""},
		{"data like the header", withOptions(Table, source.Options{DataRow: 2}), "old,hit\nold,hit\nnew,miss\n", "old text, hit text\nold|hit\nnew|miss", ""},
		{"a header that may be data", table, "p1,0.5\np2,0.7\n", "p1 text, 0.5 double precision\np2|0.7", "may be data; if it is, give --data-row 1 and --columns"},
		{"words that may be data", table, "a,Red\nb,Red\n", "a text, red text\nb|Red", "may be data"},
		{"a row of units", table, "rt,size\nms,cm\n500,2\n", "rt text, size text\nms|cm\n500|2", "second header; if it is, give --data-row 3"},
		{"units by --data-row", withOptions(Table, source.Options{DataRow: 3}), "rt,size\nms,cm\n500,2\n", "rt bigint, size bigint\n500|2", ""},
		{"a renamed header", withOptions("labels", source.Options{Columns: list("stimulus category")}), "name,class\na,1\n", "stimulus text, category text\na|1", "which --columns renames"},
		{"numbered columns", Request{Kind: "features"}, "1,2,3\n4,5,6\n", "stimulus text, features double precision[]\n0|[1.0, 2.0, 3.0]\n1|[4.0, 5.0, 6.0]", "--header-row 1"},
		{"pandas' numbered columns", Request{Kind: "features"}, "0,1,2\n4,5,6\n", "stimulus text, features double precision[]\n0|[4.0, 5.0, 6.0]", "may be data"},
		{"aligned words", judgments, "stimulus   response\n  \"a b\"   f\n  c       j  \n", judged + "a b|f\nc|j", ""},
		{"ids with spaces", table, "name\nface 1\nface 2\n", "name text\nface 1\nface 2", ""},
		{"JSON keys that differ in case", table, `[{"RT": 1, "a/b": 2}, {"rt": 3}]`, "rt bigint, a/b bigint, rt_2 bigint\n1|2|NULL\nNULL|NULL|3", "rt_2"},
		{"JSON arrays with nothing between", table, `[{"a": 1}][][{"a": 2}]`, "a bigint\n1\n2", ""},
		{"a JSON array that is cut off", table, `[{"a": 1}] [{"a": 2`, "error: array 2 is not valid JSON", ""},
		{"parts of an id and the file's name", Request{Kind: "labels", Map: list("stimulus=image:*/{}.png category=image:img/{}/* participant=file:sub-{}_*"), Drop: list("image file")},
			"image\nimg/cat/01.png\n", "stimulus text, category text, participant text\n01|cat|07", ""},
		{"a part in place of the whole", Request{Kind: "judgments", Map: list("stimulus=stimulus:{}.png+n:{}0"), Where: "response = 'f'"},
			"stimulus,response,n\n<p>,j,1\na.png,f,20\n", "stimulus text, response text, n bigint, stimulus_2 text\na/2|f|20|a.png", "stored as stimulus_2"},
		{"a cell without the part", Request{Kind: "judgments", Map: list("stimulus=image:{}.png")}, "image,response\na.jpg,f\n", `error: "a.jpg" in column image does not match {}.png`, ""},
		{"a pattern with two parts", Request{Kind: Table, Map: list("a=b:{}_{}")}, "b\nx_y\n", "error: one {}", ""},
		{"named pairs", Request{Kind: "pairs", Map: list("a=left b=right value=rating")}, "left,right,rating,id\nx,y,3,1\n,,,1\n", "a text, b text, value double precision, id bigint\nx|y|3.0|1", "skipped 1 row"},
		{"a matrix in another order", pairs, ",b,a\na,1,NA\nb,3,4\n", paired + "a|b|1.0\nb|b|3.0\nb|a|4.0", "as missing"},
		{"a lower triangle", withOptions("pairs", source.Options{ShortLines: true}), "id,x,y,z\nx\ny,1\nz,2,3\n", paired + "y|x|1.0\nz|x|2.0\nz|y|3.0", "3 × 3"},
		{"a bare matrix", pairs, "0 1\n2 0\n", paired + "0|0|0.0\n0|1|1.0\n1|0|2.0\n1|1|0.0", "2 × 2"},
		{"a matrix from R", pairs, ",X1,X2\n1,0,5\n2,6,0\n", paired + "1|1|0.0\n1|2|5.0\n2|1|6.0\n2|2|0.0", "2 × 2"},
		{"a matrix without row names", pairs, "x,y\n0,5\n6,0\n", paired + "x|x|0.0\nx|y|5.0\ny|x|6.0\ny|y|0.0", "order of the columns"},
		{"bare pairs", pairs, "1 2 0.5\n1 3 0.7\n", paired + "1|2|0.5\n1|3|0.7", "as a, b and value"},
		{"a matrix that lacks a row", pairs, ",x,y,z\nx,0,1,2\ny,1,0,3\n", "error: neither a list of pairs, nor a square matrix", ""},
		{"a matrix with a misspelt name", pairs, ",x,y\nx,0,1\nyy,1,0\n", `error: column "y" has no row`, ""},
		{"a header in capitals", pairs, ",X,Y\nx,,1\ny,2,\n", paired + "x|y|1.0\ny|x|2.0", "2 × 2"},
		{"grouped thousands", table, "a;b\n1,250.5;x\n", "a text, b text\n1,250.5|x", "--decimal"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.request.Files = []string{writeFile(t, "sub-07_data.txt", c.content)}
			says(t, c.request, c.want, c.note)
		})
	}
}

func TestLargeFilesHideNoFaultAtTheirEnd(t *testing.T) {
	start := "name,item,typed\n" + strings.Repeat("a long name,1.1,ok\n", 60_000)
	for end, want := range map[string]string{
		"b,1.10,ok\n":                 "stored column item as text",
		"name,item,typed\n":           "60,000 rows\n  skipped the header",
		"b,1.1,\"x\nc,1.1,y\"\n":      "--stray-quotes",
		`b,1.1,"a \"b\" c"` + "\n":    "as a quote",
		"b,NA, \n":                    "one space in column typed",
		"b,1.0000000000000000001,x\n": "rounded",
	} {
		if table, summary := outcome(t, Request{Kind: Table, Files: []string{writeFile(t, "large.csv", start+end)}}); !strings.Contains(summary, want) {
			t.Errorf("with %q at the end, got\n%s\n%s", end, table, summary)
		}
	}
}

func TestManyFilesGiveAShortSummary(t *testing.T) {
	folder := t.TempDir()
	write := func(name, content string) { must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600)) }
	for i := range 90 {
		write(fmt.Sprintf("p%02d.csv", i), fmt.Sprintf("%sstimulus,response,own%d,own%[2]d,rt%[2]d\na,f,None,x,NA\nb,j,y,x,1\n", strings.Repeat("# title\n", i%5), i))
	}
	write("._p01.csv", "\x00\x05")
	write("~$p01.csv", "\x00\x05")
	table, summary := outcome(t, Request{Kind: "judgments", Files: []string{filepath.Join(folder, "*.csv")}})
	if !strings.Contains(summary, "180 rows") || !strings.Contains(summary, "read 90 files") || strings.Count(summary, "\n") > 7 || len(summary) > 1000 {
		t.Errorf("got %.200s\n%s", table, summary)
	}
	expect(t, Request{Kind: Table, Files: []string{filepath.Join(folder, ".*.csv")}}, "error: ._p01.csv: this is not a text file")
}

func TestWorkbookFormats(t *testing.T) {
	for _, c := range []struct {
		format string
		value  float64
		want   string
	}{
		{"0.00E+00", 0.000123456, "double precision\n0.000123456"}, {"0%", 0.125, "double precision\n0.125"},
		{`0.0 "days"`, 1.25, "double precision\n1.25"}, {`[Red]0.0\m`, 1.25, "double precision\n1.25"}, {"General", 1.25, "double precision\n1.25"},
		{"# ?/?", 1.25, "double precision\n1.25"}, {"[$-409]mmmm", 45355, "date\n2024-03-04"}, {"dd.mm.yy", 45355, "date\n2024-03-04"},
		{"m/d/yy", 45355.5 + 0.25/86400, "timestamp without time zone\n2024-03-04 12:00:00.25"}, {"mm:ss", 61.5 / 86400, "text\n00:01:01.5"},
		{"[h]:mm", 1.5, "text\n36:00:00"}, {"[mm]", 0.5, "text\n12:00:00"}, {"000", 7, "text\n007"},
	} {
		book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "book.xlsx")
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
		must(t, err)
		must(t, book.SetCellStr("Sheet1", "A1", "x"))
		must(t, book.SetCellValue("Sheet1", "A2", c.value))
		must(t, book.SetCellStyle("Sheet1", "A2", "A2", style))
		must(t, book.SaveAs(path))
		expect(t, Request{Kind: Table, Files: []string{path}}, "x "+c.want)
	}
}

func TestMergedTitlesStayTitles(t *testing.T) {
	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "book.xlsx")
	for i, row := range [][]string{{"A title"}, {"id", "first", "second", "ok", "sum"}, {"a", "same"}, {"b", "x", "y"}} {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	must(t, book.SetCellBool("Sheet1", "D3", true))
	must(t, book.SetCellFormula("Sheet1", "E3", "1+1"))
	must(t, book.MergeCell("Sheet1", "A1", "E1"))
	must(t, book.MergeCell("Sheet1", "B3", "C3"))
	must(t, book.SaveAs(path))
	says(t, Request{Kind: Table, Files: []string{path}}, "id text, first text, second text, ok boolean\na|same|same|true\nb|x|y|NULL", "E3 were saved without results")
}
