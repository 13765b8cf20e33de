package dataset

import (
	"crypto/sha256"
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
		Group:   models.Group{GroupBy: []string{"g"}, Features: features, Outcomes: []string{"A", "B"}, Memories: [][]models.Trace{{{Stimulus: 1, Category: 1, Strength: 2}}}},
		Matches: []Match{{Values: []string{"m"}, End: 2}},
	}
	fitted, failed := layout, layout
	fitted.Values, fitted.SelfMatch, fitted.Skipped = []string{"p"}, true, 3
	fitted.Items, fitted.Counts = []models.Item{{Probe: 1, Study: []int{0, 1}, Target: true}}, []float64{300, 0}
	failed.Values, failed.Problem = []string{"q"}, "no"
	return &Data{Task: models.Recognition, GroupBy: []string{"g"}, MatchOn: []string{"k"}, Dimensions: features.Dimensions, Groups: []*Group{&fitted, &failed}}
}

// Files in use hold these bytes, so the test must pass unchanged in every later version.
func TestFormat1IsReadAndKeepsItsHash(t *testing.T) {
	features, _ := hex.DecodeString("010178" + "01" + "0201310162" + "04" + "0000003f000000c0")
	design, _ := hex.DecodeString("0100" + "010167" + "01016b" +
		"01" + "00" + "0201410142" + "0101016d0002" + "010101010000000000000040" +
		"02" + "00010170010300" + "01010001020001ac0200" + "000101710000026e6f00")
	half := func(bytes []byte) string {
		sum := sha256.Sum256(bytes)
		return hex.EncodeToString(sum[:16])
	}
	if got, want := sample().Hash(), half([]byte(half(features)+half(design))); got != want {
		t.Errorf("the hash is %s, and was %s", got, want)
	}
	decoded, err := DecodeFormat1(features, design)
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
		decoded, err := decode(data.Encode())
		if err != nil || !slices.Equal(decoded.Groups[0].Features.Values, values) {
			t.Fatalf("got %+v, %v", decoded, err)
		}
	})
}

func TestCutBytesAreRefused(t *testing.T) {
	whole := sample().Encode()
	for length := range whole.Design {
		if _, err := Decode(whole.Features[0], whole.Design[:length]); err == nil {
			t.Errorf("a design cut to %d bytes was accepted", length)
		}
	}
	for length := range whole.Features[0] {
		if _, err := Decode(whole.Features[0][:length], whole.Design); err == nil {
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

func TestEveryKindOfDatumIsStoredAndHashed(t *testing.T) {
	data := sample()
	first := data.Groups[0]
	data.Participant, data.FoldBy, first.TwinsOut = "p", "f", true
	first.People = []models.Unit{{ID: 0, Tallies: []models.Tally{{N: 100}}}, {ID: 2, Tallies: []models.Tally{{N: 200}}}}
	first.Blocks = []models.Unit{{ID: 5, Tallies: []models.Tally{{N: 300}}}}
	hashes := map[string]bool{}
	for i, change := range []func(){
		func() {},
		func() { first.Counts[1] = 0.25 },
		func() { first.Items[0].Time = 0.7 },
		func() { first.Sequences, first.SequenceValues = []models.Sequence{{End: 1}}, [][]string{{"p"}} },
		func() { first.Items[0].Feedback = models.NoFeedback },
		func() { first.Covariates = []models.Covariate{{Name: "age", Value: "young"}} },
	} {
		change()
		decoded, err := decode(data.Encode())
		if err != nil || !reflect.DeepEqual(decoded, data) || decoded.Groups[0].Features != decoded.Groups[1].Features {
			t.Errorf("change %d: decoded as %+v, %v", i, decoded, err)
		}
		if hashes[data.Hash()] = true; len(hashes) != i+1 {
			t.Fatalf("change %d left the hash as it was", i)
		}
	}
}

func decode(e Encoded) (*Data, error) { return Decode(slices.Concat(e.Features...), e.Design) }
