package source

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestQuotedFractionsKeepEveryValue(t *testing.T) {
	text := rapid.Map(rapid.StringMatching(`[ "\\{}\[\]:,.e1é]{0,6}`), func(s string) string {
		quoted, _ := json.Marshal(s)
		return string(quoted)
	})
	whole := rapid.OneOf(text, rapid.StringMatching(`-?[1-9]0?|true|false|null`))
	fraction := rapid.StringMatching(`-?[0-9](\.[0-9]0?|(\.5)?[eE]-?[1-4]00)`)
	rapid.Check(t, func(t *rapid.T) {
		var records []string
		var want []map[string]string
		for range rapid.IntRange(0, 3).Draw(t, "records") {
			key, plain, number := text.Draw(t, "key"), whole.Draw(t, "plain"), fraction.Draw(t, "number")
			records = append(records, fmt.Sprintf("{\"a\" : %[3]s\n, \"b\":{%[1]s: [ %[2]s,\n%[3]s ]}, \"c\":[%[2]s],\"d\":%[3]s}", key, plain, number))
			want = append(want, map[string]string{"a": number, "b": fmt.Sprintf("{%s:[%s,%s]}", key, plain, number), "c": "[" + plain + "]", "d": number})
		}
		var out bytes.Buffer
		if err := quoteFractions(&out, strings.NewReader("["+strings.Join(records, ",\n")+"]\n")); err != nil {
			t.Fatal(err)
		}
		var got []struct {
			A, B, D string
			C       json.RawMessage
		}
		if err := json.Unmarshal(out.Bytes(), &got); err != nil || len(got) != len(want) {
			t.Fatalf("%s: %v", &out, err)
		}
		for i, g := range got {
			if w := want[i]; g.A != w["a"] || g.B != w["b"] || string(g.C) != w["c"] || g.D != w["d"] {
				t.Fatalf("got %s, want %v", &out, want)
			}
		}
	})
}
