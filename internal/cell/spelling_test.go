package cell

import (
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestIsRoundedAgreesWithExactArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,17})\.[0-9]{3,22}[1-9]`).Draw(t, "text")
		x, _ := strconv.ParseFloat(text, 64)
		_, fraction, _ := strings.Cut(text, ".")
		exact := new(big.Rat).SetFloat64(x).FloatString(len(fraction))
		kept := text == exact || text == strconv.FormatFloat(x, 'f', len(fraction), 64) || text == strconv.FormatFloat(x, 'f', -1, 64)
		if IsRounded(text, x) == kept {
			t.Fatalf("IsRounded(%s) = %v, and the float64 is %s", text, kept, exact)
		}
	})
}

func TestPrintedFloatsAreNotRounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-1e6, 1e6).Draw(t, "x")
		text := strconv.FormatFloat(x, rapid.SampledFrom([]byte("fge")).Draw(t, "format"), rapid.SampledFrom([]int{-1, 17, 18}).Draw(t, "digits"), 64)
		if read, _ := strconv.ParseFloat(text, 64); IsRounded(text, read) {
			t.Fatalf("%s counts as rounded", text)
		}
	})
}
