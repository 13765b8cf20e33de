package rdata

import (
	"math"
	"strconv"
	"strings"

	"catdb/loaders/source/variable"
)

// altrep reads a vector that R keeps in a compact form, and expands it.
func (d *decoder) altrep() *object {
	info, state, attributes := d.object(), d.object(), d.object()
	if !d.Require(len(info.items) > 0) {
		return null
	}
	var o object
	switch class := info.items[0].text(); {
	case class == "compact_intseq", class == "compact_realseq":
		o = d.sequence(state.Floats, class == "compact_intseq")
	case class == "deferred_string":
		if d.Require(len(state.items) == 2 && len(state.items[1].Ints) == 1) {
			o = d.deferredStrings(state.items[0], int(state.items[1].Ints[0]))
		}
	case strings.HasPrefix(class, "wrap_"):
		if d.Require(len(state.items) > 0) {
			o = *state.items[0]
		}
	default:
		o.refusal = variable.Refuse("is stored in a package's own form, "+class, "In R, save it with version = 2.")
	}
	o.attributes = attributes
	return &o
}

// sequence expands a length, a start and a step.
func (d *decoder) sequence(state []float64, isInteger bool) object {
	if !d.Require(len(state) == 3 && state[0] >= 0 && state[0] < 1<<53) || !d.Spend(int(state[0]), 8) {
		return object{}
	}
	if isInteger {
		return object{kind: integerType, Vector: variable.Vector{Kind: variable.Int, Ints: steps[int64](state)}}
	}
	return object{kind: doubleType, Vector: variable.Vector{Floats: steps[float64](state)}}
}

func steps[T int64 | float64](state []float64) []T {
	values := make([]T, int(state[0]))
	for i := range values {
		values[i] = T(state[1] + float64(i)*state[2])
	}
	return values
}

// deferredStrings does the as.character() that R put off.
func (d *decoder) deferredStrings(numbers *object, scipen int) object {
	o := object{kind: stringType, Vector: variable.Vector{Kind: variable.Text}}
	if !d.Require(numbers.kind == integerType || numbers.kind == doubleType) || !d.Spend(numbers.Len(), 40) {
		return o
	}
	for i := range numbers.Len() {
		text := numbers.Text(i)
		if numbers.kind == doubleType && text != "" {
			text = formatDouble(numbers.Floats[i], scipen)
		}
		o.Texts, o.Missing = append(o.Texts, text), append(o.Missing, text == "")
	}
	return o
}

// formatDouble gives 15 digits, with an exponent if that is shorter by more than scipen.
func formatDouble(x float64, scipen int) string {
	switch {
	case x == 0:
		return "0"
	case math.IsInf(x, 1):
		return "Inf"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64)
	fixed, scientific := strconv.FormatFloat(rounded, 'f', -1, 64), strconv.FormatFloat(rounded, 'e', -1, 64)
	switch {
	case len(fixed) > len(scientific)+scipen:
		return scientific
	case math.Abs(x) >= 1e15:
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return fixed
}
