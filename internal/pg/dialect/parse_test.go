package dialect

import (
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

func TestDeepStatementsAreRefusedBeforeTheParserRecurses(t *testing.T) {
	const n = 20000
	repeat := strings.Repeat
	for name, sql := range map[string]string{
		"operators":     "select 1" + repeat("+1", n),
		"casts":         "select 1" + repeat("::int", n),
		"brackets":      "select " + repeat("(", n) + "1" + repeat(")", n),
		"nots":          "select " + repeat("not ", n) + "true",
		"null tests":    "select 1" + repeat(" isnull", n),
		"unions":        "select 1, 2" + repeat(" union select 1, 2", n),
		"joins":         "select from t" + repeat(" join t on a and b", n),
		"cases":         "select " + repeat("case when a then ", n) + "1" + repeat(" end", n),
		"betweens":      "select 1" + repeat(" between 1 and 2 is true", n),
		"keyword names": "select 1" + repeat("+t.and", n),
		"chained calls": "select " + repeat("f(", 300) + "1" + repeat(repeat("+1", 300)+",1)", 300),
	} {
		if _, err := Parse(sql); !pgerr.HasCode(err, pgerrcode.StatementTooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWideStatementsParse(t *testing.T) {
	const n = 2000
	repeat := strings.Repeat
	for name, sql := range map[string]string{
		"values":     "insert into t values (1)" + repeat(", (-1::int)", n),
		"conditions": "select true" + repeat(" and a between 1 and 2 or b = 2", n),
		"branches":   "select case" + repeat(" when a = 1 then 1 + 1", n) + " end",
		"statements": repeat("select 1 union select 2;", n),
		"the limit":  "select 1" + repeat("+1", maxDepth),
	} {
		if _, err := Parse(sql); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSyntaxErrorPositionCountsCharacters(t *testing.T) {
	_, err := Parse("select 'é', 1 +* from")
	if got := pgerr.From(err, ""); got.Code != pgerrcode.SyntaxError || got.Position != 18 {
		t.Errorf("got %+v", got)
	}
}

func TestQuotedTextIsOneToken(t *testing.T) {
	commas := strings.Repeat(",", maxTokens+maxTokens/2)
	for _, quotes := range [][2]string{{"'", "'"}, {"/*", "*/"}, {"--", "\n"}, {`E'\'é`, "'"}, {"$tag$", "$tag$"}} {
		// A part of the scan ends within the opening.
		start := "select 1,2,3,4," + strings.Repeat(" ", maxTokens/2-17)
		if sql := start + quotes[0] + commas + quotes[1]; startsWithTooManyTokens(sql) {
			t.Errorf("the commas after %s were counted", quotes[0])
		}
	}
	if sql := strings.Repeat(strings.Repeat(",", maxTokens/2-3)+"'é,,'", 4); !startsWithTooManyTokens(sql) {
		t.Error("parts that end inside quotes were not counted")
	}
}
