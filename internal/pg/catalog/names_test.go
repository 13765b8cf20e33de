package catalog

import (
	"testing"

	"pgregory.net/rapid"

	"catdb/internal/pg/dialect"
)

func TestAQuotedNameReadsBack(t *testing.T) {
	name := rapid.OneOf(rapid.StringMatching(`[a-cA-C0-9_ ."é\n$]{1,6}`), rapid.SampledFrom([]string{"select", "user", "value"}))
	rapid.Check(t, func(t *rapid.T) {
		want := dialect.RelationName{Schema: name.Draw(t, "schema"), Name: name.Draw(t, "name")}
		got, err := parseName(quoteIdent(want.Schema) + "." + quoteIdent(want.Name))
		if got != want || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestUnwrapRemovesOnlyEnclosingParentheses(t *testing.T) {
	for expression, want := range map[string]string{
		"(a > 0)": "a > 0", "(a) AND (b)": "(a) AND (b)", "f(a)": "f(a)", "(a = ')')": "a = ')'", "a": "a",
	} {
		if got := unwrap(expression); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}
