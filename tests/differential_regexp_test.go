package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// randomPattern draws a regular expression over a, b and c.
func randomPattern(r *rand.Rand, depth int) string {
	var pattern strings.Builder
	for range 1 + r.IntN(3) {
		atom := []string{"a", "b", "c", ".", "[ab]"}[r.IntN(5)]
		if depth > 0 && r.IntN(2) == 0 {
			atom = randomPattern(r, depth-1)
			if r.IntN(2) == 0 {
				atom += "|" + randomPattern(r, depth-1)
			}
			atom = []string{"(", "(", "(?:"}[r.IntN(3)] + atom + ")"
		}
		pattern.WriteString(atom + []string{"", "", "", "?", "*", "+", "{1,2}"}[r.IntN(7)])
	}
	return pattern.String()
}

func TestDifferentialOnGroupsOfPatterns(t *testing.T) {
	both, r := startBoth(t), rand.New(rand.NewPCG(*expressionSeed, 0))
	for range *expressionCount / 10 {
		texts := make([]string, 12)
		for i := range texts {
			for range r.IntN(7) {
				texts[i] += string("aabbc"[r.IntN(5)])
			}
		}
		c := comparison{sql: fmt.Sprintf("select s, regexp_match(s, '%s') from unnest('{\"%s\"}'::text[]) s", randomPattern(r, 2), strings.Join(texts, `","`))}
		if difference := both.difference(t, c); difference != "" {
			t.Errorf("%s\n%s", c.sql, difference)
		}
	}
}
