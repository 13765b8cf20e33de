package loaders

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
	"catdb/loaders/source"
)

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// outcome stages a request for an empty dataset. It returns the columns and the
// last rows as text, or the error with its hint.
func outcome(t *testing.T, request Request) (table, summary string) {
	t.Helper()
	w, err := readRequest(t.Context(), request)
	var s *staged
	if err == nil {
		defer w.close()
		s = (&dataset{name: "d"}).newTable(w)
		err = s.fill(t.Context())
	}
	if err == nil {
		err = s.inspect(t.Context())
	}
	if err != nil {
		failure := pgerr.From(err, "")
		return "error: " + failure.Message + " HINT " + failure.Hint, ""
	}
	lines := []string{commas(each(s.columns, func(c engine.Column) string { return c.Name + " " + pgtypes.Of(c.Type).String() }))}
	query := fmt.Sprintf("SELECT coalesce(CAST(COLUMNS(*) AS VARCHAR), 'NULL')%s OFFSET %d", s.from(), max(0, s.summary.Rows-6))
	err = s.conn.EachRow(t.Context(), query, func(row engine.Row) error {
		cells := make([]string, len(s.columns))
		for i := range cells {
			cells[i] = row.Text(i)
		}
		lines = append(lines, strings.Join(cells, "|"))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(lines, "\n"), s.summary.String()
}

// expect compares a whole table, or looks for a part of an error. It returns the summary.
func expect(t *testing.T, request Request, want string) (summary string) {
	t.Helper()
	got, summary := outcome(t, request)
	if part, fails := strings.CutPrefix(want, "error: "); fails && strings.HasPrefix(got, "error: ") && strings.Contains(got, part) {
		return ""
	}
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	return summary
}

const cleanFeatures = "stimulus text, size double precision, line_angle double precision\n007|0.5|-1.25\n7|1.125|2.5"

func TestSavedFormsGiveTheCleanTable(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split("stimulus\tsize\tline angle\r\n007\t0.5\t-1.25\r\n7\t1.125\t2.5\r\n", ""), "\x00") + "\x00"
	for name, content := range map[string]string{
		"clean.csv":       "stimulus,size,line_angle\n007,0.5,-1.25\n7,1.125,2.5\n",
		"european.csv":    "Stimulus ;SIZE;Line Angle\n007;0,5;-1,25\n7,0;1,125;2,5",
		"bom.csv":         "\ufeffstimulus,size,line_angle\r\n007,0.5,-1.25\r\n7.0,1.125,2.5\r\n",
		"unicode.txt":     utf16,
		"mac.csv":         "stimulus,size,line_angle\r007,0.5,-1.25\r7,1.125,2.5\r",
		"mixed.csv":       "stimulus,size,line_angle\r\n007,0.5,-1.25\n  \n7,1.125,2.5\r",
		"title.csv":       "My study,,,,\n,,,,\n,stimulus,,size,line_angle\n,,,,\n,007,,0.5,-1.25\n,7,,1.125,2.5\n,,,,\n",
		"comments.csv":    "sep=,\n# Exported: today, at noon\nstimulus,size,line_angle\n007,0.5,-1.25\n7,1.125,2.5\n",
		"groups.csv":      "Item,Shape,\nstimulus,size,line_angle\n,cm,deg\n007,0.5,-1.25\n7,1.125,2.5\n",
		"spaced.csv":      "stimulus, size, line_angle\n007, 0.5, −1.25\n7, \"1.125\", 25e-1\n",
		"trailing.csv":    "stimulus,size,line_angle\n007,0.5,-1.25,\n7,1.125,2.5,\n",
		"r.csv":           "\"\",\"stimulus\",\"size\",\"line_angle\"\n\"1\",\"007\",0.5,-1.25\n\"2\",\"7\",1.125,2.5\n",
		"r_twice.csv":     ",X.1,X,stimulus,size,line_angle\n1,1,0,007,0.5,-1.25\n2,2,1,7,1.125,2.5\n",
		"r_table.txt":     "\"stimulus\" \"size\" \"line_angle\"\n\"1\" \"007\" 0.5 -1.25\n\"2\" \"7\" 1.125 2.5\n",
		"r_names.csv":     ",size,line_angle\n007,0.5,-1.25\n7,1.125,2.5\n",
		"pandas.csv":      ",Unnamed: 0,stimulus,size,line_angle\n0,0,007,0.5,-1.25\n1,1,7.0,1.125,2.5\n",
		"records.json":    "\ufeff" + `[{"stimulus": "007", "size": 0.5, "Line angle": "-1.25"}, {"size": 1.125, "stimulus": 7.0, "Line angle": 2.5}]`,
		"lines [1].jsonl": `{"stimulus": "007", "size": 0.5, "line_angle": -1.25}` + "\n" + `{"stimulus": 7, "size": 1.125, "line_angle": 2.5}`,
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, Request{Kind: "features", Files: []string{writeFile(t, name, content)}}, cleanFeatures)
		})
	}
}

func TestText(t *testing.T) {
	const counts, trials = "stimulus text, response text, n bigint\n", "study text[], probe text, response boolean"
	list := strings.Fields
	for _, c := range []struct {
		name    string
		request Request
		content string
		want    string
	}{
		{"map and where", Request{Kind: "judgments", Map: list("stimulus=Subject+token response=key"), Where: "phase = 2 AND response <> 'x'"},
			"subject,token,phase,key,response\na/b,1,2,f,\na,1,1,j,\na,2,2,x,\n",
			"stimulus text, response text, subject text, token bigint, phase bigint\na\\/b/1|f|a/b|1|2"},
		{"a mapped name that the file uses too", Request{Kind: "labels", Map: list("stimulus=image")}, "stimulus,image,category\n<p>,a,1.0\n",
			"stimulus text, category text, stimulus_2 text\na|1|<p>"},
		{"an unknown column", Request{Kind: "labels", Map: list("stimulus=img")}, "image,category\na,b\n", `error: unknown column "img"; choose from image, category`},
		{"R's X beside a true x", Request{Kind: "features"}, "X,stimulus,x,y\n2,a,5,6\n1,b,7,8\n", "stimulus text, x bigint, y bigint\na|5|6\nb|7|8"},
		{"R's X in judgments", Request{Kind: "judgments"}, "X,stimulus,response\n1,a,A\n2,a,B\n", "stimulus text, response text\na|A\na|B"},
		{"R's X in a subset", Request{Kind: "features"}, "X,stimulus,size\n1,a,5\n4,b,7\n", "error: --drop X, or keep it with --map X=X"},
		{"an X that counts beside a Y", Request{Kind: "features"}, "X,Y,stimulus\n1,5,a\n2,7,b\n", "error: column X may be a dimension"},
		{"an X that is kept", Request{Kind: "features", Map: list("X=X")}, "X,Y,stimulus\n1,5,a\n2,7,b\n", "stimulus text, x bigint, y bigint\na|1|5\nb|2|7"},
		{"an X after a dropped X.1", Request{Kind: "features", Drop: list("X.1")}, "X.1,X,stimulus,size\n1,1,a,5\n4,4,b,7\n", "error: column X may be"},
		{"X and Y as pixels", Request{Kind: "features"}, "X,Y,stimulus\n10,5,a\n20,7,b\n", "stimulus text, x bigint, y bigint\na|10|5\nb|20|7"},
		{"X alone", Request{Kind: "features"}, "X,stimulus\n1,a\n2,b\n", "stimulus text, x bigint\na|1\nb|2"},
		{"features are not wide counts", Request{Kind: "judgments"}, "stimulus,size,hue\na,1,0.5\nb,2,1\n", "error: judgments need a response column"},
		{"wide counts in thousands", Request{Kind: "judgments"}, "stimulus;cat;dog\na;12;3\nb;0;1,500\n", "error: --decimal"},
		{"a missing column", Request{Kind: "labels"}, "stimulus,class\na,b\n", "error: --map category=COLUMN"},
		{"a repeated column", Request{Kind: "labels"}, "stimulus,category,Category\na,b,c\n", "error: two columns are named category"},
		{"a bad condition", Request{Kind: "labels", Where: "phase = 2"}, "stimulus,category\na,b\n", "error: The columns are stimulus, category"},
		{"NA as an id and a category", Request{Kind: "labels"}, "stimulus,category\nnull,NA\n1,EU\n", "stimulus text, category text\nnull|NA\n1|EU"},
		{"NA among numbers", Request{Kind: "judgments"}, "stimulus,response,rt,ok\na,1,NA,TRUE\nb,NA,0.5,NA\n,2,1,false\n",
			"stimulus text, response text, rt double precision, ok boolean\na|1|NULL|true\nb|NULL|0.5|NULL"},
		{"NA that may be a category", Request{Kind: "judgments"}, "stimulus,response\na,EU\nb,NA\nc,\n", "stimulus text, response text\na|EU\nb|NA\nc|NULL"},
		{"missing by flag", Request{Kind: "judgments", Missing: list("NA -1")}, "stimulus,response,rt\na,EU,-1\nb,NA,3\nNA,EU,1\n",
			"stimulus text, response text, rt bigint\na|EU|NULL\nb|NULL|3"},
		{"people who look like numbers", Request{Kind: Table}, "participant,code\n1.1,01\n1.10,1\n", "participant text, code text\n1.1|01\n1.10|1"},
		{"a doubtful comma", Request{Kind: "judgments"}, "stimulus;response;n\na;A;1,234\n", "error: --decimal"},
		{"a doubtful point", Request{Kind: Table}, "a;b\n0,5;1.234\n", "error: --decimal"},
		{"a doubtful count", Request{Kind: "judgments"}, "stimulus;response;n\na;A;1.000\na;B;950\n", "error: --decimal"},
		{"thousands", Request{Kind: "judgments", Decimal: "."}, "stimulus;response;n\na;A;1,234\n", counts + "a|A|1234"},
		{"a count that is no number", Request{Kind: "judgments"}, "stimulus,response,n\na,A,x\n", `error: column n: "x" is not a whole number`},
		{"a negative count", Request{Kind: "judgments"}, "stimulus,response,n\na,A,-2\n", `error: negative, infinite or missing, for stimulus "a"`},
		{"an infinite proportion", Request{Kind: "judgments"}, "stimulus,response,n\na,A,inf\nb,A,0.5\n", `error: negative, infinite or missing, for stimulus "a"`},
		{"empty ratings", Request{Kind: "trials"}, "target,rating\n1,\n0,\n", "error: the rating column is empty"},
		{"a negative count of targets", Request{Kind: "trials"}, "target,rating,n\n1,2,-1\n", `error: for target "true"`},
		{"ratings by another name", Request{Kind: "trials", Map: list("rating=sure")}, "target,sure\n1,2\n0,1\n", "target boolean, rating bigint\ntrue|2\nfalse|1"},
		{"wide counts", Request{Kind: "judgments"}, "stimulus,Cat,NA,total\na,3,0,3\nb,1,2,3\n", counts + "a|Cat|3\nb|Cat|1\nb|NA|2"},
		{"wide counts by pattern", Request{Kind: "judgments", Wide: list("n-{response}-{condition}")}, "stimulus,n-A-x,n-A-y,age\na,3,4,20\n",
			"stimulus text, response text, condition text, n bigint, age bigint\na|A|x|3|20\na|A|y|4|20"},
		{"trials are not wide counts", Request{Kind: "judgments"}, "stimulus,pressed,latency\na,1,500\na,2,600\n", "error: --map response=COLUMN"},
		{"a matrix of counts", Request{Kind: "judgments", Options: source.Options{Columns: list("key Block")}}, "1,2\n0,4\n", counts + "0|key|1\n0|Block|2\n1|Block|4"},
		{"counts without names", Request{Kind: "judgments"}, "1,2\n0,4\n", "error: --columns"},
		{"a bare matrix", Request{Kind: "features"}, "1.5e+00 2\n3 4\n", "stimulus text, features double precision[]\n0|[1.5, 2.0]\n1|[3.0, 4.0]"},
		{"a word in a matrix's first row", Request{Kind: "features"}, "1.5,#DIV/0!,2\n3,4,5\n", `error: line 1 was taken for a header, because "#DIV/0!" in its column 2`},
		{"a gap that starts a matrix", Request{Kind: "features"}, ",2,3\n4,5,6\n", `error: because "" in its column 1 is not a number`},
		{"a first row of NaN", Request{Kind: "features"}, "nan nan nan\n4 5 6\n", `error: because "nan" in its column 1`},
		{"NA in a matrix's first row", Request{Kind: "features"}, "1.5,NA,2\n3,4,5\n", `error: a feature is missing (NULL or NaN) or infinite, for stimulus "0"`},
		{"a first row that is mostly gaps", Request{Kind: "features"}, "1.5,,\n3,4,5\n6,7,8\n", `error: a feature is missing (NULL or NaN) or infinite, for stimulus "0"`},
		{"a short first row", Request{Kind: "features"}, "1,2\n3,4,5\n6,7,8\n", "error: line 1 has 2 cells, and most lines have 3"},
		{"NA in a table's first row", Request{Kind: Table}, "1,NA\n3,4\n", "stimulus text, column1 bigint, column2 bigint\n0|1|NULL\n1|3|4"},
		{"numbers in a true header", Request{Kind: "features", Map: list("stimulus=id")}, "id,400,450\n1,2,3\n", "stimulus text, 400 bigint, 450 bigint\n1|2|3"},
		{"numbered categories above row names", Request{Kind: "judgments"}, ",1,2\n007,3,0\n", counts + "007|1|3"},
		{"a matrix from pandas", Request{Kind: "features"}, ",0,1\n5,1.5,2\n", "stimulus text, 0 double precision, 1 bigint\n5|1.5|2"},
		{"a table with no header", Request{Kind: "labels", Options: source.Options{Columns: list("stimulus category")}}, "a,A\nb,B\n", "stimulus text, category text\na|A\nb|B"},
		{"a damaged dimension", Request{Kind: "features"}, "stimulus,x,y\na,1,2\nb,#DIV/0!,3\n", `error: column x: "#DIV/0!" is not a number`},
		{"a dimension with units", Request{Kind: "features"}, "stimulus,x,y\na,1.5 cm,2\n", `error: "1.5 cm" is not a number`},
		{"a missing feature", Request{Kind: "features"}, "stimulus,x\na,1\nb,NaN\n", `error: dimension x is missing (NULL or NaN) or infinite, for stimulus "b"`},
		{"ragged features", Request{Kind: "features"}, "stimulus;features\na;[1, 2]\nb;[1]\n", `error: ragged`},
		{"study lists", Request{Kind: "trials"}, "study;probe;response;target\n1 007;1.0;Old;1\n[\"a b\", 2];3;n;lure\n{x};x;NA;TRUE\n",
			trials + ", target boolean\n[1, 007]|1|true|true\n[a b, 2]|3|false|false\n[x]|x|NULL|true"},
		{"wide study lists", Request{Kind: "trials", Yes: list("j"), No: list("f")}, "item10,item2,item1,probe,response\nc,b,1.0,a,J\nNA,,a,b,f\n",
			trials + "\n[1, b, c]|a|true\n[a]|b|false"},
		{"neither yes nor no", Request{Kind: "trials"}, "study,probe,response\na,b,2\n", `error: column response: "2" is not yes`},
		{"an empty study list", Request{Kind: "trials"}, "study,probe,response\n,b,1\n", `error: the study list is empty, for probe "b"`},
		{"a short line", Request{Kind: "labels"}, "title\nstimulus,category\na,A\n\nb,B\nc\n", "error: line 6 does not have the 2 cells"},
		{"a long line", Request{Kind: "labels"}, "stimulus,category\na,A\nb,B,C\nc,A\n", "error: line 3 does not have the 2 cells"},
		{"Latin-1", Request{Kind: "labels"}, "stimulus,category\ncaf\xe9,A\n", "error: line 2 is not UTF-8"},
		{"only a header", Request{Kind: "labels"}, "stimulus,category\n", "error: there are no rows"},
		{"nothing", Request{Kind: "labels"}, "", "error: the file is empty"},
		{"a line break in a cell", Request{Kind: Table}, "a,b\n\"x\n,\ny\",1\n", "a text, b bigint\nx\n,\ny|1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.request.Files = []string{writeFile(t, "data.csv", c.content)}
			expect(t, c.request, c.want)
		})
	}
}

func TestACellBeyondTheSampleIsNotLost(t *testing.T) {
	for last, want := range map[string]string{
		"2.5,1,": "a double precision, b bigint\n", "007,1,": "a text, b bigint\n", "1,1,x": "a bigint, b bigint, c text\n",
	} {
		content := "a,b,c\n" + strings.Repeat("1,1,\n", sampleCells/2) + last
		if last[0] != '1' {
			content = strings.NewReplacer(",c\n", "\n", ",\n", "\n").Replace(content + "\n")
		}
		got, _ := outcome(t, Request{Kind: Table, Files: []string{writeFile(t, "long.csv", content)}})
		if !strings.HasPrefix(got, want) || !strings.HasSuffix(got, strings.ReplaceAll(strings.TrimSuffix(last, ","), ",", "|")) {
			t.Errorf("with the last row %s, got\n%s", last, got)
		}
	}
}

func TestFilesAreUnitedByName(t *testing.T) {
	folder := filepath.Dir(writeFile(t, "p1.csv", "stimulus,response,rt\na,A,500\n"))
	if err := os.WriteFile(filepath.Join(folder, "p2.csv"), []byte("RT;Response;Stimulus;note\n0.5;B;b;late\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, Request{Kind: "judgments", Files: []string{filepath.Join(folder, "p*.csv")}},
		"stimulus text, response text, rt double precision, note text, file text\na|A|500.0|NULL|p1.csv\nb|B|0.5|late|p2.csv")
	expect(t, Request{Kind: "judgments", Files: []string{filepath.Join(folder, "q*.csv")}}, "error: matches no data file")
}

func TestIDs(t *testing.T) {
	matrix := []string{writeFile(t, "matrix.csv", "1,2\n3,4\n")}
	const want = "stimulus text, features double precision[]\nred square|[1.0, 2.0]\n007|[3.0, 4.0]"
	for _, ids := range []string{"red square\n007\n", "stimulus\nred square\n007\n", "category,stimulus\nA,red square\nB,007\n"} {
		expect(t, Request{Kind: "features", Files: matrix, IDs: writeFile(t, "ids.txt", ids)}, want)
	}
	expect(t, Request{Kind: "features", Files: matrix, IDs: writeFile(t, "ids.txt", "a\nb\nc\n")}, "error: there are 3 ids for 2 rows")
	damaged := []string{writeFile(t, "matrix.csv", "1,x\n3,4\n")}
	expect(t, Request{Kind: "features", Files: damaged, IDs: writeFile(t, "ids.txt", "a\nb\n")}, "error: line 1 was taken for a header")
}

func TestSummary(t *testing.T) {
	file := writeFile(t, "j.csv", "stimulus,response,n,phase\na,A,1200,2\na,B,3,2\n\nb,,1,2\n,A,1,2\nc,A,1,1\n")
	_, got := outcome(t, Request{Kind: "judgments", Files: []string{file}, Where: "phase = 2"})
	const want = `d.judgments: 3 rows, 2 stimuli, 2 categories (A, B), 1,203 judgments
  skipped 1 empty row
  skipped 1 row that --where leaves out
  skipped 1 row with no stimulus
  kept 1 row with no response, which fits skip`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLargeFilesReadLikeSmallOnes(t *testing.T) {
	const rows = 100_000
	tidy := "\"stimulus\",category\n" + strings.Repeat("an id,a category\n", rows-1) + "7.0,last"
	for name, content := range map[string]string{
		"tidy": tidy, "Windows": "\ufeff" + strings.ReplaceAll(tidy, "\n", "\r\n") + "\r\n", "titled": "A \" title\n" + tidy,
		"mixed": strings.Replace(tidy, "\n7", "\r\n7", 1), "one CR": strings.Replace(tidy, "\n7", "\r7", 1), "blank": tidy + "\n ",
	} {
		table, summary := outcome(t, Request{Kind: "labels", Files: []string{writeFile(t, "large[1].csv", content)}})
		if !strings.HasSuffix(table, "\n7|last") || !strings.HasPrefix(summary, "d.labels: 100,000 rows, 2 stimuli, 2 categories") {
			t.Errorf("%s: got\n%s\n%s", name, table, summary)
		}
	}
}

func TestABlankLineIsFoundWhereverALargeFileIsSplit(t *testing.T) {
	const header, line, split = "stimulus,category\n", "an id,a category\n", 1 << 23
	for at := split - 2; at <= split+2; at++ {
		lines := (at-len(header))/len(line) - 1
		above := header + strings.Repeat(line, lines)
		above += strings.Repeat("x", at-len(above)-len(",A\n")) + ",A\n"
		_, summary := outcome(t, Request{Kind: "labels", Files: []string{writeFile(t, "large.csv", above+",\n"+line)}})
		if !strings.Contains(summary, "skipped 1 empty row") {
			t.Errorf("with a blank line at byte %d, got %s", at, summary)
		}
	}
}

func TestFaultyJSONNamesItsRecord(t *testing.T) {
	const record = `{"stimulus": "a", "category": "A"}`
	for name, content := range map[string]string{
		"lines.jsonl": record + "\n" + record + "\n// done\n",
		"array.json":  "[" + record + "," + record + ",]",
	} {
		expect(t, Request{Kind: "labels", Files: []string{writeFile(t, name, content)}}, "error: record 3 is not valid JSON")
	}
}

func TestTheSummaryTellsOfWhatLooksHarmless(t *testing.T) {
	for content, want := range map[string]string{
		"stimulus,cat,dog\na,,3\nb,NA,1\nc,2,0\n":        "took 2 missing counts for 0",
		"stimulus,response\na,big cat\nb,big\u00a0cat\n": `"big cat" and "big\u00a0cat" are different categories`,
		"stimulus,response\na,caf\u00e9\nb,cafe\u0301\n": `"cafe\u0301" and "caf\u00e9" are different categories`,
	} {
		if _, summary := outcome(t, Request{Kind: "judgments", Files: []string{writeFile(t, "j.csv", content)}}); !strings.Contains(summary, want) {
			t.Errorf("%q gives %q, want %q", content, summary, want)
		}
	}
}
