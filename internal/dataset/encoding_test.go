package dataset

import (
	"encoding/hex"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"catdb/models"
)

func sample() *Data {
	features := &models.Features{Dimensions: []string{"x"}, Stimuli: []string{"1", "b"}, Values: []float64{0.5, -2}}
	layout := Group{
		Group:   models.Group{Features: features, Outcomes: []string{"A", "B"}, Memories: [][]models.Trace{{{Stimulus: 1, Category: 1, Strength: 2}}}},
		Matches: []Match{{Values: []string{"m"}, End: 2}},
	}
	fitted, failed := layout, layout
	fitted.Values, fitted.SelfMatch, fitted.Skipped = []string{"p"}, true, 3
	fitted.Items, fitted.Counts = []models.Item{{Probe: 1, Study: []int{0, 1}, Target: true}}, []float64{300, 0}
	failed.Values, failed.Problem = []string{"q"}, "no"
	return &Data{Task: models.Recognition, GroupBy: []string{"g"}, MatchOn: []string{"k"}, Dimensions: features.Dimensions, Groups: []*Group{&fitted, &failed}}
}

// Files in use hold these bytes, so the test must pass unchanged in every later version.
func TestTheEncodingIsStable(t *testing.T) {
	features, _ := hex.DecodeString("010178" + "01" + "0201310162" + "04" + "0000003f000000c0")
	design, _ := hex.DecodeString("0100" + "010167" + "01016b" +
		"01" + "00" + "0201410142" + "0101016d0002" + "010101010000000000000040" +
		"02" + "00010170010300" + "01010001020001ac0200" + "000101710000026e6f00")
	stored := Encoded{Features: features, Design: design}
	if got := sample().Encode(); !reflect.DeepEqual(got, stored) {
		t.Errorf("encoded as %x", got)
	}
	decoded, err := stored.Decode()
	if err != nil || !reflect.DeepEqual(decoded, sample()) {
		t.Fatalf("decoded as %+v, %v", decoded, err)
	}
	if decoded.Groups[0].Features != decoded.Groups[1].Features {
		t.Error("the groups no longer share their features")
	}
}

func TestFeaturesSurviveExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := sample()
		values := rapid.SliceOfN(rapid.Float64(), 2, 2).Draw(t, "values")
		data.Groups[0].Features.Values = values
		decoded, err := data.Encode().Decode()
		if err != nil || !slices.Equal(decoded.Groups[0].Features.Values, values) {
			t.Fatalf("got %+v, %v", decoded, err)
		}
	})
}

func TestCutBytesAreRefused(t *testing.T) {
	whole := sample().Encode()
	for length := range whole.Design {
		if _, err := (Encoded{Features: whole.Features, Design: whole.Design[:length]}).Decode(); err == nil {
			t.Errorf("a design cut to %d bytes was accepted", length)
		}
	}
	for length := range whole.Features {
		if _, err := (Encoded{Features: whole.Features[:length], Design: whole.Design}).Decode(); err == nil {
			t.Errorf("features cut to %d bytes were accepted", length)
		}
	}
}

func TestIDsAreTotallyOrdered(t *testing.T) {
	want := []string{"2", "10", "007", "", "1a", "B", "a"}
	rapid.Check(t, func(t *rapid.T) {
		got := rapid.Permutation(want).Draw(t, "ids")
		if slices.SortFunc(got, compareIDs); !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	})
}

// Files in use hold these bytes too.
func TestTheEncodingOfUnitsIsStable(t *testing.T) {
	data := sample()
	data.Participant, data.FoldBy = "p", "f"
	first := data.Groups[0]
	first.TwinsOut, data.Groups[1].TwinsOut = true, true
	first.People = []models.Unit{{ID: 0, Tallies: []models.Tally{{N: 100}}}, {ID: 2, Tallies: []models.Tally{{N: 200}}}}
	first.Blocks = []models.Unit{{ID: 5, Tallies: []models.Tally{{N: 300}}}}
	encoded := data.Encode()
	if got := hex.EncodeToString(encoded.Units); got != "0170"+"0166"+"01"+"02"+"00010064"+"020100c801"+"0105"+"0000" {
		t.Errorf("encoded as %s", got)
	}
	if decoded, err := encoded.Decode(); err != nil || !reflect.DeepEqual(decoded, data) {
		t.Errorf("decoded as %+v, %v", decoded, err)
	}
	for length := 1; length < len(encoded.Units); length++ {
		if _, err := (Encoded{encoded.Features, encoded.Design, encoded.Units[:length]}).Decode(); err == nil {
			t.Errorf("units cut to %d bytes were accepted", length)
		}
	}
}
