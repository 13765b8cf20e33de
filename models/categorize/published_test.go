package categorize

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio"

	"catdb/internal/testenv"
	"catdb/models"
)

// readRows returns a CSV file's header and rows.
func readRows(t testing.TB, dataset, name string) (header []string, rows [][]string) {
	t.Helper()
	file, err := os.Open(testenv.Shared(t, "data", dataset, name+".csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if rows, err = csv.NewReader(file).ReadAll(); err != nil {
		t.Fatal(err)
	}
	return rows[0], rows[1:]
}

func numbers(t testing.TB, texts ...string) []float64 {
	t.Helper()
	values := make([]float64, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = strconv.ParseFloat(text, 64); err != nil {
			t.Fatal(err)
		}
	}
	return values
}

func readMatrix(t testing.TB, path string) (values []float64) {
	t.Helper()
	data := must(os.ReadFile(path))
	var singles []float32
	if npyio.Read(bytes.NewReader(data), &singles) != nil {
		if err := npyio.Read(bytes.NewReader(data), &values); err != nil {
			t.Fatal(err)
		}
	}
	for _, value := range singles {
		values = append(values, float64(value))
	}
	return values
}

func cifar(t testing.TB, features string) *models.Group {
	t.Helper()
	values := readMatrix(t, testenv.Shared(t, "data", "cifar10h", features+".npy"))
	const images = 10000
	g := &models.Group{
		Features: &models.Features{Stimuli: names("", images), Dimensions: names("", len(values)/images), Values: values},
		Outcomes: strings.Fields("airplane automobile bird cat deer dog frog horse ship truck"),
		Memories: make([][]models.Trace, 1), Counts: make([]float64, 10*images),
	}
	if len(values) == 10*images {
		g.Features.Dimensions = g.Outcomes
	}
	_, labels := readRows(t, "cifar10h", "labels")
	for i, row := range labels {
		g.Items = append(g.Items, models.Item{Probe: i})
		g.Memories[0] = append(g.Memories[0], models.Trace{Stimulus: i, Category: slices.Index(g.Outcomes, row[1]), Strength: 1})
	}
	_, judgments := readRows(t, "cifar10h", "judgments")
	for _, row := range judgments {
		n := numbers(t, row[0], row[2])
		g.Counts[10*int(n[0])+slices.Index(g.Outcomes, row[1])] = n[1]
	}
	return g
}

// Large fits run in float32. The published figures themselves are tested through SQL.
func TestLargeFitsAgreeWithFloat64(t *testing.T) {
	g := cifar(t, "resnet56")
	for _, preset := range []Preset{QuadraticPrototype, ExemplarAttention} {
		r := fitOne(t, preset, g, models.Options{PointEstimates: true})
		for item := 0; item < len(g.Items); item += 2500 {
			one := *g
			one.Items = g.Items[item : item+1]
			for category, want := range reference(preset, &one, nil, r.Parameters) {
				near(t, "probability", math.Exp(r.LogP[10*item+category]), math.Exp(want), 1e-4)
			}
		}
	}
}

// study reads a laboratory data set whose judgments begin with a grouping column.
func study(t testing.TB, dataset string, outcomes ...string) (groups []*models.Group, keys []string) {
	t.Helper()
	header, rows := readRows(t, dataset, "features")
	features := &models.Features{Dimensions: header[1:]}
	for _, row := range rows {
		features.Stimuli, features.Values = append(features.Stimuli, row[0]), append(features.Values, numbers(t, row[1:]...)...)
	}
	_, exemplars := readRows(t, dataset, "exemplars")
	_, judgments := readRows(t, dataset, "judgments")
	for _, row := range judgments {
		if len(keys) == 0 || keys[len(keys)-1] != row[0] {
			g := &models.Group{Features: features, Outcomes: outcomes, SelfMatch: true, Memories: make([][]models.Trace, 1)}
			for i := range features.Stimuli {
				g.Items, g.Counts = append(g.Items, models.Item{Probe: i}), append(g.Counts, make([]float64, len(outcomes))...)
			}
			for _, e := range exemplars {
				if len(e) == 2 || e[0] == row[0] {
					trace := models.Trace{Stimulus: slices.Index(features.Stimuli, e[len(e)-2]), Category: slices.Index(outcomes, e[len(e)-1]), Strength: 1}
					g.Memories[0] = append(g.Memories[0], trace)
				}
			}
			groups, keys = append(groups, g), append(keys, row[0])
		}
		groups[len(groups)-1].Counts[slices.Index(features.Stimuli, row[1])*len(outcomes)+slices.Index(outcomes, row[2])] += numbers(t, row[3])[0]
	}
	return groups, keys
}

// This participant's best optimum has a narrow basin, beside a wide one at 251.23.
func TestANarrowOptimumIsFoundFromAnySeed(t *testing.T) {
	groups, _ := study(t, "class_simulated", "A", "B", "C")
	for seed := range int64(20) {
		near(t, "nll of p431", fitOne(t, GCM, groups[431], models.Options{Seed: seed}).NLL, 249.85, 0.01)
	}
}

// On the crisscross design the likelihood is far from a parabola. Refitting with a
// value held at an end of its interval must cost half of χ²'s 95th percentile.
func TestIntervalsFollowTheLikelihood(t *testing.T) {
	groups, _ := study(t, "nosofsky1989", "1", "2")
	for _, g := range groups {
		best := fitOne(t, GCM, g, models.Options{Params: `{"shape":2}`})
		for form, p := range map[string]models.Parameter{
			`"sensitivity":%g`: find(best, sensitivity, ""), `"attention":{"angle":%g}`: find(best, attention, "angle"), `"bias":{"2":%g}`: find(best, bias, "2"),
		} {
			for _, end := range []float64{p.Lower, p.Upper} {
				params := fmt.Sprintf(`{"shape":2,`+form+`}`, end)
				rise := fitOne(t, GCM, g, models.Options{Params: params}).NLL - best.NLL
				if onBound := end == 0 || end == 1; !onBound || rise > 1.92 {
					near(t, "rise at "+params, rise, 1.92, 0.2)
				}
			}
		}
	}
}
