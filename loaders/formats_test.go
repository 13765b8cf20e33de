package loaders

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"catdb/engine"
	"catdb/internal/testenv"
	"catdb/loaders/source"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func features(path string, options source.Options) Request {
	return Request{Kind: "features", Files: []string{path}, Options: options}
}

func TestGzip(t *testing.T) {
	var zipped bytes.Buffer
	out := gzip.NewWriter(&zipped)
	fmt.Fprint(out, "stimulus,size,line_angle\n007,0.5,-1.25\n7,1.125,2.5\n")
	must(t, out.Close())
	expect(t, features(writeFile(t, "f.CSV.gz", zipped.String()), source.Options{}), cleanFeatures)
	expect(t, features(writeFile(t, "f.csv.gz", zipped.String()[:zipped.Len()-10]), source.Options{}), "error: unexpected EOF")
}

func TestJSONByColumnIsRefused(t *testing.T) {
	expect(t, features(writeFile(t, "f.json", `{"stimulus": {"0": "a"}, "x": {"0": 1}}`), source.Options{}), `error: orient="records"`)
}

func TestParquet(t *testing.T) {
	db, err := engine.Open(engine.Config{})
	must(t, err)
	defer db.Close()
	conn, err := db.Connect()
	must(t, err)
	defer conn.Close()
	path := filepath.Join(t.TempDir(), "run [1].parquet")
	must(t, conn.Script(t.Context(), `COPY (SELECT [1.0, 2.0]::DOUBLE[] AS Study, 7.0::DOUBLE AS probe, 1::TINYINT AS response, 3.0::FLOAT AS n,
		'12' AS code, {'x': 1} AS details, 4 AS __index_level_0__) TO `+engine.Literal(path)))
	expect(t, Request{Kind: "trials", Files: []string{path}},
		"study text[], probe text, response boolean, n bigint, code text, details text\n[1, 2]|7|true|3|12|{\"x\":1}")
}

func TestWorkbook(t *testing.T) {
	book := excelize.NewFile()
	must(t, book.SetCellValue("Sheet1", "A1", "Notes"))
	fill := func(sheet string) {
		_, err := book.NewSheet(sheet)
		must(t, err)
		must(t, book.SetCellValue(sheet, "A1", "A title"))
		must(t, book.SetSheetRow(sheet, "B3", &[]string{"Stimulus", "size", "line angle"}))
		must(t, book.SetSheetRow(sheet, "B4", &[]float64{7, 0.5, -1.25}))
		must(t, book.SetSheetRow(sheet, "B5", &[]float64{7, 1.125, 2.5}))
		for cell, format := range map[string]string{"B4": "000", "C5": "0.0"} {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
			must(t, err)
			must(t, book.SetCellStyle(sheet, cell, cell, style))
		}
	}
	path := filepath.Join(t.TempDir(), "book.xlsx")
	fill("first")
	must(t, book.SaveAs(path))
	expect(t, features(path, source.Options{}), cleanFeatures)

	fill("second")
	must(t, book.SaveAs(path))
	expect(t, features(path, source.Options{}), "error: first, second HINT Choose one with --sheet")
	expect(t, features(path, source.Options{Sheet: "Second"}), cleanFeatures)

	must(t, book.SetCellValue("second", "XFD5000", 1))
	must(t, book.SaveAs(path))
	expect(t, features(path, source.Options{Sheet: "second"}), "error: more than the limit")
}

const saveArrays = `
import numpy as np
a = np.array([[1, 2, 3], [4, 5, 0]])
for i, dtype in enumerate("i1 u1 <i2 >u2 >i4 u4 i8 >u8 f2 f4 >f4 f8 >f8".split()):
    for order in "CF":
        np.save(f"plain{i}{order}.npy", np.array(a, dtype=dtype, order=order))
np.save("small.npy", np.array([[2.0**-20, -2]], dtype="f2"))
np.save("labels.npy", np.array(["é", "007"]))
np.save("objects.npy", np.array([{}, 1]))
np.savez_compressed("named.npz", x=-a.astype("i2"), ids=np.array([b"a", b"b"]))
np.savez("two.npz", x=a, y=a[:1])
`

func TestNumPyArrays(t *testing.T) {
	python := exec.Command(testenv.Python(t, "numpy"), "-c", saveArrays)
	python.Dir = t.TempDir()
	must(t, python.Run())
	in := func(name string) string { return filepath.Join(python.Dir, name) }
	plain, _ := filepath.Glob(in("plain*"))
	if len(plain) != 26 {
		t.Fatalf("NumPy wrote %d files", len(plain))
	}
	for _, path := range plain {
		if got, _ := outcome(t, features(path, source.Options{})); !strings.HasSuffix(got, "\n0|[1.0, 2.0, 3.0]\n1|[4.0, 5.0, 0.0]") {
			t.Errorf("%s: %s", path, got)
		}
	}
	expect(t, features(in("small.npy"), source.Options{}), "stimulus text, features real[]\n0|[9.536743e-07, -2.0]")
	expect(t, Request{Kind: "labels", Files: []string{in("labels.npy")}}, "stimulus text, category text\n0|é\n1|007")
	expect(t, features(in("objects.npy"), source.Options{}), "error: neither real numbers nor text")
	expect(t, features(in("named.npz"), source.Options{Columns: []string{"x", "y", "z"}}), "stimulus text, x bigint, y bigint, z bigint\na|-1|-2|-3\nb|-4|-5|0")
	expect(t, features(in("two.npz"), source.Options{}), "error: --array")
	expect(t, features(in("two.npz"), source.Options{Array: "y"}), "stimulus text, features double precision[]\n0|[1.0, 2.0, 3.0]")
}

func TestDamagedArrays(t *testing.T) {
	array := func(shape string) string {
		header := "{'descr': '<f8', 'fortran_order': False, 'shape': " + shape + ", }\n"
		return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + strings.Repeat("\x00", 16)
	}
	for content, want := range map[string]string{
		array("(2, 2)"):                         "cut off",
		array("(4294967296, 4294967296)"):       "larger than the limit",
		array("(0, 2)"):                         "is empty",
		array("(1, 1, 2)"):                      "one or two axes",
		"\x93NUMPY\x02\x00\xff\xff\xff\xff{}\n": "not a NumPy array",
		"\x93NUMPY\x01\x00\x04\x00{}  ":         "not a NumPy array",
	} {
		expect(t, features(writeFile(t, "a.npy", content), source.Options{}), "error: "+want)
	}
}
