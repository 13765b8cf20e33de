package cell

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"
)

func TestID(t *testing.T) {
	for text, want := range map[string]string{
		"007": "007", "7.0": "7", "7,00": "7", "-3.0": "-3", " a b ": "a b", "7.5": "7.5", "7.": "7.", "1e+05": "100000",
		"12e3": "12e3", "1.23457E+15": "1.23457E+15", "v1.0": "v1.0", ".0": ".0", "1.10": "1.10", "NA": "NA",
	} {
		if got := ID(text); got != want {
			t.Errorf("ID(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRead(t *testing.T) {
	either, point, comma := Notation{}, Notation{'.', true}, Notation{',', true}
	for _, c := range []struct {
		notation Notation
		text     string
		value    float64
		class    Class
	}{
		{either, "-12", -12, Whole}, {either, "12.0", 12, Whole | Point}, {either, "1e+05", 1e5, Whole},
		{either, "−0,25", -0.25, Fraction | Comma}, {either, "1,234", 1.234, Fraction | MaybeComma}, {either, ".5", 0.5, Fraction | Point},
		{either, "007", 0, Code}, {either, "1234567890123456789", 0, Code}, {either, "N/A", 0, Missing}, {either, "TRUE", 0, Boolean},
		{either, "1,234.5", 0, Text}, {either, "0x10", 0, Text}, {either, "1_000", 0, Text}, {either, "-", 0, Text}, {either, ".", 0, Text},
		{point, "1,234", 1234, Whole}, {point, "-1 234.5", -1234.5, Fraction | Point}, {point, "12,5", 0, Text},
		{comma, "1.234", 1234, Whole}, {comma, "1.234,5", 1234.5, Fraction | Comma}, {comma, "0.312", 0, Text},
	} {
		if value, class := c.notation.Read(c.text); value != c.value || class != c.class {
			t.Errorf("%v reads %q as %v, class %b; want %v, %b", c.notation, c.text, value, class, c.value, c.class)
		}
	}
}

func TestPrintedNumbersReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Float64Range(-1e15, 1e15).Draw(t, "x")
		mark := rapid.SampledFrom([]byte(".,")).Draw(t, "mark")
		text := strings.Replace(strconv.FormatFloat(want, rapid.SampledFrom([]byte("feE")).Draw(t, "format"), -1, 64), ".", string(mark), 1)
		if got, class := (Notation{Mark: mark}).Read(text); got != want || !class.Has(Number) {
			t.Fatalf("%q read as %v", text, got)
		}
	})
}

func TestShortDecimalsRoundLikeParseFloat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-+]?[0-9]{1,9}\.[0-9]{0,9}`).Draw(t, "text")
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := (Notation{Mark: '.'}).Float(text); !ok || got != want {
			t.Fatalf("%q read as %v", text, got)
		}
	})
}

var listSpellings = []string{
	"7 b 007", " 7,b,007 ", `[7.0, "b", "007"]`, `{7,"b",007}`, "['7', 'b', '007']", "[7. 'b' '007']", `c(7, "b", "007")`, `["7","\u0062","007"]`,
}

func TestListSpellings(t *testing.T) {
	for _, text := range listSpellings {
		if got, err := AppendList(nil, text); err != nil || !slices.Equal(got, []string{"7", "b", "007"}) {
			t.Errorf("%s read as %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"[a", `["a]`, "[[1], [2]]", "{a,,b}", `["a"b]`} {
		if got, err := AppendList(nil, text); err == nil {
			t.Errorf("%s read as %q, want an error", text, got)
		}
	}
}

func TestEncodedListsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.StringMatching(`[a-z]([ ,"'\\{}\[\]<é]?[a-z])*`), 1, 5).Draw(t, "ids")
		asJSON, _ := json.Marshal(want)
		asArray, _ := pgtype.NewMap().Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, want, nil)
		for _, text := range [][]byte{asJSON, asArray} {
			if got, err := AppendList(nil, string(text)); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s read as %q, %v", text, got, err)
			}
		}
	})
}

func FuzzAppendList(f *testing.F) {
	for _, text := range listSpellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ids, err := AppendList(nil, text)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		if slices.ContainsFunc(ids, func(id string) bool { return id == "" || !utf8.ValidString(id) }) {
			t.Fatalf("%q gave an empty or broken id: %q", text, ids)
		}
		encoded, _ := json.Marshal(append([]string{}, ids...))
		if again, err := AppendList(nil, string(encoded)); err != nil || !slices.Equal(again, ids) {
			t.Fatalf("%q gave %q, which read back as %q, %v", text, ids, again, err)
		}
	})
}
