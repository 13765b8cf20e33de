package loaders

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"catdb/loaders/source"
)

func TestCellsAndRowsKeepTheirMeaning(t *testing.T) {
	table, judgments, trials := Request{Kind: Table}, Request{Kind: "judgments"}, Request{Kind: "trials"}
	const lists = "study text[], probe text, response boolean\n"
	for _, c := range []struct {
		name                string
		request             Request
		content, want, note string
	}{
		{"JSON ids", judgments, `[{"stimulus": 1.10, "response": "f"}, {"stimulus": 1.1 , "response": "j"}]`, judged + "1.10|f\n1.1|j", ""},
		{"JSON items", table, `{"item": 1.10}` + "\n" + `{"item": 1.1}`, "item text\n1.10\n1.1", "would be one number"},
		{"a tiny JSON number", table, `[{"p": 1e-400, "ok": true}, {"p": 1, "ok": false}]`, "p double precision, ok boolean\n0.0|true\n1.0|false", "rounded"},
		{"JSON lists", trials, `[{"study": [1.1, 1.10], "probe": 1.10, "response": 1}]`, lists + "[1.1, 1.10]|1.10|true", ""},
		{"nested JSON", table, `[{"a": 1, "b": {"c \" }": [0.50, "x, \\"]}}]`, "a bigint, b text\n" + `1|{"c \" }":[0.50,"x, \\"]}`, ""},
		{"JSON features", Request{Kind: "features"}, `[{"stimulus": "a", "features": [1.0, 25e-1]}]`, "stimulus text, features double precision[]\na|[1.0, 2.5]", ""},
		{"a JSON key twice", table, `[{"a": 1, "a": 2}]`, `error: has the key "a" twice`, ""},
		{"a list that loses zeros", trials, "study,probe,response\n7.0 8,7,1\n", lists + "[7, 8]|7|true", `ids such as "7.0" as whole numbers in column study`},
		{"a list spelt as missing", trials, "study,probe,response\nNA,7,1\n", lists + "[NA]|7|true", `kept "NA" in column study`},
		{"both decimal marks", table, "a;b\n0,5;x\n0.5;y\n", "a text, b text\n0,5|x\n0.5|y", "column a as text"},
		{"a long Qualtrics question", table, "Progress,ResponseId,Q1\nProgress,Response ID,\"" + strings.Repeat("You may stop.\n", 500) + "\"\n" +
			`"{""ImportId"":""progress""}",x,y` + "\n100,R_a,9\n", "progress bigint, responseid text, q1 bigint\n100|R_a|9", "Qualtrics"},
		{"a second header with another column", judgments, "stimulus,response,rt\na,f,1\nstimulus,response,age\nb,j,30\n", "error: line 3 is a second header", ""},
		{"a shorter second header", withOptions("judgments", source.Options{ShortLines: true}), "stimulus,rt,response\na,1,f\nstimulus,response\nb,j\n", "error: line 3 is a second header", ""},
		{"values spelt as the names", table, "left,right,chosen\nleft,right,left\nleft,right,NA\nleft,right,2\n",
			"left text, right text, chosen text\nleft|right|left\nleft|right|NA\nleft|right|2", "may be data"},
		{"colours are no comments", withOptions("labels", source.Options{Columns: []string{"stimulus", "category"}}), "#f00,warm\n#f80,warm\n#00f,cool\n",
			"stimulus text, category text\n#f00|warm\n#f80|warm\n#00f|cool", ""},
		{"numpy.savetxt's header", Request{Kind: "pairs"}, "# a b value\n1.0e+00 2.0e+00 5.0e-01\n1.0e+00 3.0e+00 7.0e-01\n", paired + "1|2|0.5\n1|3|0.7", "as whole numbers"},
		{"R's write.table", table, "\"word\" \"list\"\n\"1\" \"a b\" \"x,y\"\n\"2\" \"c\" \"x,z\"\n", "row_names bigint, word text, list text\n1|a b|x,y\n2|c|x,z", ""},
		{"the same without quotes", table, "word kind\n1 a x\n2 c y\n", "row_names bigint, word text, kind text\n1|a|x\n2|c|y", ""},
		{"a matrix with an empty row", Request{Kind: "features"}, "0.1,0.2\n,\n0.5,0.6\n", "error: line 2 has only empty cells", ""},
		{"labels with a gap, from pandas", Request{Kind: "labels"}, "3\n\"\"\n5\n", "error: line 2 has only empty cells", ""},
		{"empty rows after a matrix", Request{Kind: "features"}, "0.1,0.2\n\n0.5,0.6\n,\n", "stimulus text, features double precision[]\n0|[0.1, 0.2]\n1|[0.5, 0.6]", "2 empty rows"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.request.Files = []string{writeFile(t, "data.txt", c.content)}
			says(t, c.request, c.want, c.note)
		})
	}
}

func TestWorkbookIDsAreAsTyped(t *testing.T) {
	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "book.xlsx")
	must(t, book.SetSheetRow("Sheet1", "A1", &[]string{"stimulus", "response"}))
	for i, saved := range []string{"1.1000000000000001", "7.0000000000000007E-2", "1E-3", "0.30000000000000004"} {
		must(t, book.SetCellDefault("Sheet1", fmt.Sprint("A", i+2), saved))
		must(t, book.SetCellStr("Sheet1", fmt.Sprint("B", i+2), "1.10"))
	}
	must(t, book.SaveAs(path))
	says(t, Request{Kind: "judgments", Files: []string{path}}, judged+"1.1|1.10\n0.07|1.10\n0.001|1.10\n0.30000000000000004|1.10", "")
}

func writeFolder(t *testing.T, names ...string) string {
	t.Helper()
	folder := t.TempDir()
	for _, name := range names {
		path := filepath.Join(folder, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte("stimulus,response\na,f\n"), 0o600))
	}
	return folder
}

func TestPartOfFileNameIgnoresFolders(t *testing.T) {
	files := []string{filepath.Join(writeFolder(t, "sub-01/ses-1/sub-01_a.csv", "sub-01/ses-2/sub-01_b.csv", "sub-02/ses-1/sub-02_a.csv"), "*/*/*.csv")}
	expect(t, Request{Kind: "judgments", Files: files, Map: []string{"participant=file:sub-{}_*", "session=file:*/ses-{}/*"}, Drop: []string{"file"}},
		"stimulus text, response text, participant text, session bigint\na|f|01|1\na|f|01|2\na|f|02|1")
}

func TestFolderLoadsEachSessionOnce(t *testing.T) {
	says(t, Request{Kind: "judgments", Files: []string{writeFolder(t, "p1.csv", "p1.mat", "analysis.RData")}},
		"stimulus text, response text, file text\na|f|p1.csv", "not loaded: analysis.RData, p1.mat")
	folder := writeFolder(t, "p1.csv", "p1.tsv")
	expect(t, Request{Kind: "judgments", Files: []string{folder}}, "error: may hold the same rows")
	expect(t, Request{Kind: "judgments", Files: []string{filepath.Join(folder, "p1.*")}}, "stimulus text, response text, file text\na|f|p1.csv\na|f|p1.tsv")
}

func TestAppendSaysThatZerosAreLost(t *testing.T) {
	for content, noted := range map[string]bool{"item\n1.10\n1.11\n": true, "item\n1.10\n0.52\n": false, "item\n1.2\n": false} {
		w, err := readRequest(t.Context(), Request{Kind: Table, Files: []string{writeFile(t, "more.csv", content)}})
		must(t, err)
		s := (&dataset{name: "d"}).newTable(w)
		s.storedTypes = map[string]string{"item": "double precision"}
		must(t, s.fill(t.Context()))
		must(t, w.close())
		if summary := s.summary.String(); strings.Contains(summary, `"1.10" as numbers`) != noted {
			t.Errorf("for %q, the summary is\n%s", content, summary)
		}
	}
}

// The files have more than one part to check, and DuckDB reads them in several.
func TestLargeFilesWithCellsThatSpanLines(t *testing.T) {
	const rows, page = 225_000, "<p class=\"a\">\n\nname,item,page\r\n</p>\n  last"
	for _, ending := range []string{"\n", "\r\n"} {
		row := `a,1,"` + strings.ReplaceAll(page, `"`, `""`) + `"` + ending
		start := "name,item,page" + ending + strings.Repeat(row, rows)
		table, summary := outcome(t, Request{Kind: Table, Files: []string{writeFile(t, "large.csv", start)}})
		if want := "name text, item bigint, page text" + strings.Repeat("\na|1|"+page, 6); table != want || summary != "d.large: 225,000 rows" {
			t.Errorf("got\n%q\n%s", table, summary)
		}
		expect(t, Request{Kind: Table, Files: []string{writeFile(t, "large.csv", start+`b,2,"open`+ending)}}, "error: does not end with one")
	}
}

func TestFaultInIDsNamesTheirFile(t *testing.T) {
	request := Request{Kind: "features", Files: []string{writeFile(t, "matrix.csv", "0.5,1\n2,3\n4,5\n")}, IDs: writeFile(t, "names.txt", "a,b\nc,d\ne\n")}
	expect(t, request, "error: names.txt: line 3")
}

func TestImagesAreNamedAsJudgmentsNameThem(t *testing.T) {
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
	names := []string{"1.0/7.0.png", "2.5/7.5.png"}
	folder := writeFolder(t, names...)
	for _, name := range names {
		must(t, os.WriteFile(filepath.Join(folder, name), picture.Bytes(), 0o600))
	}
	found, err := findPictures(t.Context(), Request{Kind: Images, Files: []string{folder}})
	must(t, err)
	if !slices.Equal(found.ids, []string{"7", "7.5"}) || !slices.Equal(found.categories, []string{"1", "2.5"}) || len(found.respelt) != 2 {
		t.Errorf("got ids %q, categories %q and notes %q", found.ids, found.categories, found.respelt)
	}
}
