package tagged

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

type part struct {
	Cell int
	N    float64
	Rows []int32
}

type record struct {
	Name    string
	Set     bool
	Seed    uint64
	Values  []float64
	Singles []float32
	Parts   []part
	Nested  [][]part
	Pair    [2]part
	Named   map[string]float64
}

func TestValuesSurviveExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.Make[record]().Draw(t, "value")
		decoded, err := Unmarshal[*record](Marshal(&value))
		// Printing makes empty and nil alike, and only the sign of a zero may be lost.
		same := func(r record) string { return string(bytes.ReplaceAll(fmt.Append(nil, r), []byte("-0"), []byte("0"))) }
		if err != nil || same(*decoded) != same(value) {
			t.Fatalf("got %+v, %v", decoded, err)
		}
	})
	odd, err := Unmarshal[[]float64](Marshal([]float64{math.NaN(), math.Inf(-1), 1 << 63}))
	if err != nil || !math.IsNaN(odd[0]) || !math.IsInf(odd[1], -1) || odd[2] != 1<<63 {
		t.Errorf("got %v, %v", odd, err)
	}
}

// Files in use hold such bytes, so the test must pass unchanged in every later version.
func TestTheBytesAreStable(t *testing.T) {
	value := record{Name: "a", Values: []float64{0.5}, Parts: []part{{Cell: 3, N: 2}, {Cell: 2, N: 1}}}
	const want = "02" + "044e616d65" + "0161" + "055061727473" + "02" + "0443656c6c" + "0601" + "014e" + "000402" + "00" +
		"0656616c756573" + "01" + "040000003f" + "00"
	encoded := Marshal(value)
	if got := hex.EncodeToString(encoded); got != want {
		t.Errorf("encoded as %s", got)
	}
	for length := range encoded {
		if _, err := Unmarshal[record](encoded[:length]); err == nil {
			t.Errorf("the first %d bytes were accepted", length)
		}
	}
}

func TestANewFieldChangesNothingUntilItIsSet(t *testing.T) {
	type later struct {
		Rows  []int32
		Extra []string
		N     float64
		Cell  int
	}
	old := Marshal([]part{{Cell: 1, N: 0.1}})
	grown := []later{{Cell: 1, N: 0.1}}
	if decoded, err := Unmarshal[[]later](old); err != nil || !reflect.DeepEqual(decoded, grown) || !bytes.Equal(Marshal(grown), old) {
		t.Errorf("got %+v, %v", decoded, err)
	}
	grown[0].Extra = []string{"x"}
	if _, err := Unmarshal[[]part](Marshal(grown)); err == nil {
		t.Error("an unknown field was dropped in silence")
	}
}
