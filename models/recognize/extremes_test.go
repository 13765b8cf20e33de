package recognize

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
)

// readStudy reads simulated answers of someone who judges by the nearest item alone.
func readStudy(t *testing.T, name string) *models.Group {
	read := func(file string) [][]string {
		text, err := os.ReadFile(filepath.Join("testdata", name, file))
		if err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return rows[1:]
	}
	number := func(text string) float64 {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	g := &models.Group{Features: &models.Features{Dimensions: []string{"x", "y"}}, Outcomes: []string{"no", "yes"}}
	for _, row := range read("features.csv") {
		g.Features.Stimuli, g.Features.Values = append(g.Features.Stimuli, row[0]), append(g.Features.Values, number(row[1]), number(row[2]))
	}
	for _, row := range read("trials.csv") {
		item := models.Item{Probe: int(number(row[1]))}
		for _, id := range strings.Fields(row[0]) {
			item.Study = append(item.Study, int(number(id)))
		}
		item.Target = slices.Contains(item.Study, item.Probe)
		at := slices.IndexFunc(g.Items, func(other models.Item) bool {
			return other.Probe == item.Probe && slices.Equal(other.Study, item.Study)
		})
		if at < 0 {
			at, g.Items, g.Counts = len(g.Items), append(g.Items, item), append(g.Counts, 0, 0)
		}
		g.Counts[2*at+int(number(row[2]))] += number(row[3])
	}
	return g
}

func TestFitsANearestItemRule(t *testing.T) {
	for _, test := range []struct {
		study, params string
		most          float64
	}{{"nemo_nearest", `{"homogeneity": 0, "recency": 1}`, 1050}, {"nemo_nearest_2", "", 949}} {
		r := fit(t, NEMO{}, readStudy(t, test.study), models.Options{Params: test.params, PointEstimates: true})
		if t.Log(r.NLL); r.NLL > test.most || !r.Converged {
			t.Errorf("%s: nll %v, want at most %v; converged %v", test.study, r.NLL, test.most, r.Converged)
		}
	}
}

// As sensitivity falls, the evidence becomes linear in the distances, and the likelihood has a limit.
func TestSmallSensitivitiesReachTheirLimit(t *testing.T) {
	g := readStudy(t, "nemo_nearest")
	const params = `{"homogeneity": 0, "recency": 1, "weight": 1, "shape": 1, "noise": 0.3, "sensitivity": %g}`
	for _, sensitivity := range []float64{1e-2, 1e-3, 1e-4, 1e-5, 1e-7, 1e-9} {
		r := fit(t, NEMO{}, g, models.Options{Params: fmt.Sprintf(params, sensitivity)})
		near(t, fmt.Sprint("nll at ", sensitivity), r.NLL, 1107.8, 1.5)
		logP, err := estimate.Predict(t.Context(), NEMO{}, g, r.Parameters, models.Options{})
		if err != nil {
			t.Fatal(err)
		}
		near(t, fmt.Sprint("predicted nll at ", sensitivity), measure.Table{Counts: g.Counts, LogP: logP}.NLL(), 1107.8, 1.5)
	}
	for _, sensitivity := range []float64{1e-14, 1e9} {
		if r, err := tryFit(t, NEMO{}, g, models.Options{Params: fmt.Sprintf(params, sensitivity)}); !errors.Is(err, errUnresolved) {
			t.Errorf("sensitivity %g: nll %v, error %v", sensitivity, r.NLL, err)
		}
	}
}

func TestNoisePastThePeriodIsUniform(t *testing.T) {
	g := simulated([]int{2}, 10, 4, 1)
	nll := func(noise float64) float64 {
		p := truth(2)
		p.Noise[1] = noise
		return fit(t, NEMO{}, g, models.Options{Params: fixing(p), Periods: map[string]float64{"x1": 1}}).NLL
	}
	near(t, "nll", nll(math.Exp(40)), nll(1), 0.1)
}

func TestGCMHoldsOverTheWholeRange(t *testing.T) {
	g := randomDesign(2, []int{1, 5}, 6, seeded(1))
	for seed := range uint64(200) {
		random := seeded(seed)
		decades := func() float64 { return math.Pow(10, 26*random.Float64()-13) }
		sensitivity, criterion, attention := decades(), decades(), min(decades(), 1)
		shape, metric := 0.5+2.5*random.Float64(), 1+3*random.Float64()
		want := 0.0
		for _, item := range g.Items {
			var logs []float64
			for _, studied := range item.Study {
				a, b := g.Features.Row(item.Probe), g.Features.Row(studied)
				sum := attention*math.Pow(math.Abs(a[0]-b[0]), metric) + (1-attention)*math.Pow(math.Abs(a[1]-b[1]), metric)
				logs = append(logs, -sensitivity*math.Pow(sum, shape/metric))
			}
			yes, no := floats.LogSumExp(logs), math.Log(criterion)
			want -= 4 * (yes + no - 2*floats.LogSumExp([]float64{yes, no}))
		}
		params := fmt.Sprintf(`{"sensitivity": %v, "criterion": %v, "attention": [%v, %v], "shape": %v, "metric": %v}`,
			sensitivity, criterion, attention, 1-attention, shape, metric)
		near(t, params, fit(t, GCM{}, g, models.Options{Params: params}).NLL, want, 1e-10*want)
	}
}
