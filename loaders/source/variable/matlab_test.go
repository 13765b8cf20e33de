package variable_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"testing"

	"catdb/internal/testenv"
)

var matVariables = map[string]string{
	"matrix": "double 0.1,4 | double ∅,5 | double 3,-Inf",
	"single": "single 0.1,2",
	"ints": "int8 int -128,127 | uint16 int 0,65535 | int32 int -2147483648,2147483647 | " +
		"int64 int -9223372036854775808,9223372036854775807 | uint64 text 0,18446744073709551615",
	"truths": "bool true,false",
	"padded": "text ant,café,猫",
	"keys":   "text f, ",
	"words":  "text ant,∅,🐈 x ",
	"sheet":  "id text a,b | rt double 0.5,∅ | key text 1,j | the first row of cells names the columns",
	"columns": "subject text p1,p1,p1 | rt double 0.5,0.6,0.7 | key text f,j,f | xy double [0 1],[2 3],[4 5] | " +
		"left out what does not fit a table of 3 rows: screen",
	"columns.screen": "int 800,600",
	"trials": "id double 1,2 | key text f,∅ | study double [3 5],[7] | at.x double 1,2 | " +
		"left out what does not fit a table of 2 rows: image",
	"study.blocks.2": "double 2,0 | double 0,2",
	"study":          `error: "study" is not a table, and holds study.title (1), study.blocks.1 (2 × 2), study.blocks.2 (2 × 2)`,
	"thin":           "double 0,1,0 | double 2.5,0,0",
	"keys,truths":    "keys text f,  | truths bool true,false",
	"wave":           `error: "wave" holds complex numbers`,
	"cube":           `error: "cube" has shape 2 × 2 × 2`,
	"nothing":        `error: "nothing" is empty`,
}

func TestFilesWrittenBySciPy(t *testing.T) {
	dir := write(t, testenv.Python(t, "scipy"), "write.py")
	for _, name := range []string{"plain.mat", "compressed.mat"} {
		t.Run(name, func(t *testing.T) { check(t, readMat, contents(t, dir, name), matVariables) })
	}
	for name, want := range map[string]string{
		"loose.mat":    "stimulus int 3,4 | rt double 0.5,0.6 | subject int 7,7",
		"version4.mat": "error: this is not a MAT-file of version 5 to 7",
		"sparse.mat":   `error: "x" is a sparse matrix that is too large`,
	} {
		check(t, readMat, contents(t, dir, name), map[string]string{"": want})
	}
}

func TestNamesBesideAMatrix(t *testing.T) {
	const ratings = "rows ant,bee,cod,eel | double 9,7,2,1 | double 7,9,3,2 | double 2,3,9,6 | double 1,2,6,9 | "
	check(t, readMat, contents(t, "testdata", "similarity.mat"), map[string]string{
		"":        ratings + `read "ratings", of ratings (4 × 4), names (4) | "names" names the rows`,
		"ratings": ratings + `"names" names the rows`,
	})
}

// element spells a big-endian data element, for what MATLAB writes and SciPy does not.
func element(kind uint32, parts ...string) string {
	data := strings.Join(parts, "")
	tag := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, kind), uint32(len(data)))
	if kind != 15 {
		data += strings.Repeat("\x00", -len(data)&7)
	}
	return string(tag) + data
}

func array(class byte, parts ...string) string {
	return element(14, element(6, "\x00\x00\x00"+string(class)+"\x00\x00\x00\x00"), strings.Join(parts, ""))
}

func row(class, length byte, name string, parts ...string) string {
	return array(class, element(5, "\x00\x00\x00\x01\x00\x00\x00"+string(length)), element(1, name), strings.Join(parts, ""))
}

func matFile(parts ...string) []byte {
	return []byte("MATLAB" + strings.Repeat(" ", 118) + "\x01\x00MI" + strings.Join(parts, ""))
}

func TestWhatOnlyMATLABWrites(t *testing.T) {
	narrow := row(6, 2, "narrow", element(3, "\xff\xfe\x01\x00"))
	table := array(17, element(1, "results"), element(1, "MCOS"), element(1, "table"), row(13, 1, "", element(6, "\xdd\x00\x00\x00")))
	insides := row(9, 2, "", element(2, "\x00\x01"))
	check(t, readMat, matFile(narrow, table, row(4, 3, "text", element(4, "\x00\xe9\xd8\x3d\xdc\x08")), insides), map[string]string{
		"narrow": "double -2,256",
		"text":   "text é🐈",
		"":       "error: the file holds 3 variables: narrow (2), results (unreadable), text (1)",
	})
	deep := narrow
	for range 200 {
		deep = row(1, 1, "c", deep)
	}
	for want, data := range map[string][]byte{
		`error: "results" is a MATLAB table object, whose format is not published | In MATLAB, write it with writetable`: matFile(table, insides),
		"error: this is a MAT-file of version 7.3": bytes.Replace(matFile(), []byte("\x01\x00MI"), []byte("\x00\x02IM"), 1),
		"error: this is Octave's own text format":  []byte("# Created by Octave 9.2.0"),
		"error: cells or structs are nested":       matFile(deep),
	} {
		check(t, readMat, data, map[string]string{"": want})
	}

	var packed bytes.Buffer
	out := zlib.NewWriter(&packed)
	if _, err := out.Write([]byte(row(1, 2, "cells", narrow, narrow))); err != nil || out.Close() != nil {
		t.Fatal(err)
	}
	compressed := matFile(element(15, packed.String()))
	check(t, readMat, compressed, map[string]string{"": "double [-2 256],[-2 256]"})
	checkDamage(t, readMat, compressed, 128)
}

func FuzzMat(f *testing.F) {
	// Each variable is a seed of its own.
	plain := contents(f, write(f, testenv.Python(f, "scipy"), "write.py"), "plain.mat")
	for rest := plain[128:]; len(rest) > 0; {
		end := 8 + binary.NativeEndian.Uint32(rest[4:])
		f.Add(slices.Concat(plain[:128], rest[:end]))
		rest = rest[end:]
	}
	f.Add(contents(f, "testdata", "similarity.mat"))
	fuzz(f, readMat, slices.Collect(maps.Keys(matVariables))...)
}
