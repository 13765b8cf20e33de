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

	"catdb/models"
	"catdb/testenv"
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

var cifarFits = []struct {
	preset     Preset
	features   string
	nll, gamma float64
}{
	{ClassicPrototype, "resnet56", 196744.8, 0.10822},
	{LinearPrototype, "resnet56", 189157.3, 1},
	{QuadraticPrototype, "resnet56", 176964.2, 1},
	{Exemplar, "resnet56", 187970.1, 0},
	{ExemplarAttention, "resnet56", 185133.2, 1.03},
	{ExemplarAttention, "resnet20", 206619.2, 0},
	{BaselineLogits, "resnet56_logits", 196070.1, 0.30882},
	{Baseline, "densenet_probs", 164415.5, 0.41965},
}

func TestCIFAR10H(t *testing.T) {
	for _, c := range cifarFits {
		t.Run(c.preset.Called+" "+c.features, func(t *testing.T) {
			g := cifar(t, c.features)
			r := fitOne(t, c.preset, g, models.Options{})
			if near(t, "nll", r.NLL, c.nll, 1); !r.Converged {
				t.Error("not converged")
			}
			if c.gamma > 0 {
				near(t, "gamma", find(r, gamma, "").Value, c.gamma, 0.01*c.gamma)
			}
			for item := 0; item < len(g.Items); item += 2500 {
				one := *g
				one.Items = g.Items[item : item+1]
				for category, want := range reference(c.preset, &one, nil, r.Parameters) {
					near(t, "probability", math.Exp(r.LogP[10*item+category]), math.Exp(want), 1e-4)
				}
			}
		})
	}
	g := cifar(t, "resnet56")
	g.SelfMatch = true
	near(t, "nll with self-match", fitOne(t, ClassicPrototype, g, models.Options{}).NLL, 196501.1, 0.1)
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

// The values are those of Nosofsky (1989), but for crisscross, published as 1.62, .80 and .45.
func TestNosofsky1989(t *testing.T) {
	want := map[string][4]float64{
		"size": {1.60, .10, .50, 814.69}, "angle": {3.20, .98, .43, 1050.49},
		"diagonal": {2.42, .81, .49, 1375.78}, "crisscross": {1.66, .81, .45, 1466.23},
	}
	groups, conditions := study(t, "nosofsky1989", "1", "2")
	nlls := []float64{}
	for i, r := range fitAll(t, GCM, groups, models.Options{Params: `{"shape":2}`}) {
		w := want[conditions[i]]
		near(t, conditions[i]+" sensitivity", find(r, sensitivity, "").Value, w[0], 0.011)
		near(t, conditions[i]+" attention", find(r, attention, "angle").Value, w[1], 0.011)
		near(t, conditions[i]+" bias", find(r, bias, "1").Value, w[2], 0.011)
		nlls = append(nlls, r.NLL)
	}
	slices.Sort(nlls)
	for i, condition := range []string{"size", "angle", "diagonal", "crisscross"} {
		near(t, "nll", nlls[i], want[condition][3], 0.01)
	}
}

func summedNLL(results []models.Result) (nll float64) {
	for _, r := range results {
		nll += r.NLL
	}
	return nll
}

func TestAThousandParticipants(t *testing.T) {
	groups, _ := study(t, "class_simulated", "A", "B", "C")
	near(t, "summed nll", summedNLL(fitAll(t, GCM, groups, models.Options{})), 236629.8, 0.2)
	// This participant's best optimum has a narrow basin, beside a wide one at 251.23.
	for seed := range int64(20) {
		near(t, "nll of p431", fitOne(t, GCM, groups[431], models.Options{Seed: seed}).NLL, 249.85, 0.01)
	}
}

// dots reads Hu and Nosofsky (2022), in which each person has stimuli of their own.
func dots(t testing.TB) (groups []*models.Group) {
	t.Helper()
	header, rows := readRows(t, "dots", "raw_trials")
	bySubject := map[string]*models.Group{}
	for _, row := range rows {
		g := bySubject[row[0]]
		if g == nil {
			g = &models.Group{Features: &models.Features{Dimensions: header[11:]}, Outcomes: []string{"1", "2", "3"}, SelfMatch: true, Memories: make([][]models.Trace, 1)}
			groups, bySubject[row[0]] = append(groups, g), g
		}
		f, id := g.Features, strings.Join(row[11:], " ")
		if !slices.Contains(f.Stimuli, id) {
			f.Stimuli, f.Values = append(f.Stimuli, id), append(f.Values, numbers(t, row[11:]...)...)
		}
		stimulus, memory := slices.Index(f.Stimuli, id), g.Memories[0]
		if row[2] == "2" {
			counts := make([]float64, 3)
			counts[slices.Index(g.Outcomes, row[8])]++
			g.Items, g.Counts = append(g.Items, models.Item{Probe: stimulus}), append(g.Counts, counts...)
		} else if at := slices.IndexFunc(memory, func(m models.Trace) bool { return m.Stimulus == stimulus }); at >= 0 {
			memory[at].Strength++
		} else {
			g.Memories[0] = append(memory, models.Trace{Stimulus: stimulus, Category: slices.Index(g.Outcomes, row[6]), Strength: 1})
		}
	}
	return groups
}

func TestDots(t *testing.T) {
	const uniform = `{"attention":"equal","bias":"equal"`
	groups := dots(t)
	near(t, "prototype", summedNLL(fitAll(t, Prototype, groups, models.Options{Params: uniform + `}`})), 2663.58, 0.02)
	near(t, "gcm", summedNLL(fitAll(t, GCM, groups, models.Options{Params: uniform + `}`})), 2679.03, 0.02)
	bounded := uniform + `,"sensitivity":{"min":0.01,"max":10},"gamma":{"min":0.1,"max":10}}`
	near(t, "gcm with gamma", summedNLL(fitAll(t, GCM, groups, models.Options{Params: bounded})), 2651.56, 0.02)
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
