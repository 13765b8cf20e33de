package learn

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"catdb/internal/num/kernel/simd"
	"catdb/internal/testenv"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
	"catdb/models/param"
)

var all = []*Model{ALCOVE, ALCOVERatio, SUSTAIN, GCM, Prototype, Rational}

func named(name string) *Model {
	return all[slices.IndexFunc(all, func(m *Model) bool { return m.name == name })]
}

// table reads a CSV file of the reference data.
func table(t testing.TB, parts ...string) (header []string, rows []map[string]string) {
	file, err := os.Open(testenv.Shared(t, append([]string{"data"}, parts...)...))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return records[0], rows
}

func number(text string) float64 {
	x, _ := strconv.ParseFloat(text, 64)
	return x
}

func readFeatures(t testing.TB, folder string) *models.Features {
	header, rows := table(t, folder, "features.csv")
	f := &models.Features{Dimensions: header[1:]}
	for _, row := range rows {
		f.Stimuli = append(f.Stimuli, row["stimulus"])
		for _, dimension := range f.Dimensions {
			f.Values = append(f.Values, number(row[dimension]))
		}
	}
	return f
}

// readStudy returns one group with a sequence for each participant and condition, and their names.
func readStudy(t testing.TB, folder string) (g *models.Group, names []string) {
	_, rows := table(t, folder, "judgments.csv")
	g = &models.Group{Features: readFeatures(t, folder)}
	for _, row := range rows {
		if label := row["feedback"]; label != "" && !slices.Contains(g.Outcomes, label) {
			g.Outcomes = append(g.Outcomes, label)
		}
	}
	slices.Sort(g.Outcomes)
	g.Counts = make([]float64, len(rows)*len(g.Outcomes))
	for i, row := range rows {
		if name := row["participant"] + "/" + row["condition"]; i == 0 || name != names[len(names)-1] {
			names, g.Sequences = append(names, name), append(g.Sequences, models.Sequence{First: i})
		}
		g.Sequences[len(names)-1].End = i + 1
		g.Items = append(g.Items, models.Item{Probe: slices.Index(g.Features.Stimuli, row["stimulus"]), Feedback: slices.Index(g.Outcomes, row["feedback"])})
		if response := slices.Index(g.Outcomes, row["response"]); response >= 0 {
			g.Counts[i*len(g.Outcomes)+response] = 1
		}
	}
	return g, names
}

// split makes a group of each sequence.
func split(g *models.Group) (groups []*models.Group) {
	for _, s := range g.Sequences {
		own := g.WithCounts(g.Counts[s.First*len(g.Outcomes) : s.End*len(g.Outcomes)])
		own.Items, own.Sequences = g.Items[s.First:s.End], []models.Sequence{{End: s.End - s.First}}
		groups = append(groups, own)
	}
	return groups
}

// parametersAt returns the first start under some params.
func parametersAt(t testing.TB, m *Model, g *models.Group, params string) []param.Parameter {
	form, err := estimate.NewForm(m, g, models.Options{Params: params})
	if err != nil {
		t.Fatal(err)
	}
	return form.Layout.Parameters(form.Layout.Initial())
}

func predictAt(t testing.TB, m *Model, g *models.Group, params string) []float64 {
	logP, err := estimate.Predict(t.Context(), m, g, parametersAt(t, m, g, params), models.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return logP
}

func TestEveryReferenceTrial(t *testing.T) {
	text, err := os.ReadFile(testenv.Shared(t, "data", "learning_reference", "cases.json"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Data, Case, Model string
		Params            map[string]json.RawMessage
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) != 22 {
		t.Fatal(len(cases), err)
	}
	for _, c := range cases {
		folder := "learning_reference/" + c.Data
		g, _ := readStudy(t, folder)
		ofCase := func(file string) []map[string]string {
			_, rows := table(t, folder, file)
			return slices.DeleteFunc(rows, func(row map[string]string) bool { return row["case"] != c.Case })
		}
		expected, sums := ofCase("expected.csv"), ofCase("nll.csv")
		if c.Params["gamma"] == nil && named(c.Model).gain == gamma {
			c.Params["gamma"] = json.RawMessage("1")
		}
		if c.Params["attention"] == nil && named(c.Model).freeAttention {
			c.Params["attention"] = json.RawMessage(`"equal"`)
		}
		params, _ := json.Marshal(c.Params)
		simd.Each(func(level simd.Level) {
			for cell, logP := range predictAt(t, named(c.Model), g, string(params)) {
				if want := number(expected[cell/len(g.Outcomes)]["p_"+g.Outcomes[cell%len(g.Outcomes)]]); !(math.Abs(math.Exp(logP)-want) < 1e-9) {
					t.Errorf("%s, %s, %v: cell %d has %v, want %v", c.Data, c.Case, level, cell, math.Exp(logP), want)
					return
				}
			}
			for i, own := range split(g) {
				for column, lapse := range map[string]string{"nll": "0", "nll_lapse_0_1": "0.1"} {
					logP := predictAt(t, named(c.Model), own, `{"lapse": `+lapse+", "+string(params[1:]))
					if nll := (measure.Table{Counts: own.Counts, LogP: logP}).NLL(); !(math.Abs(nll-number(sums[i][column])) < 1e-7) {
						t.Errorf("%s, %s, %v: %s is %v, want %v", c.Data, c.Case, level, column, nll, sums[i][column])
					}
				}
			}
		})
	}
}

func TestTheShepardTypesCurves(t *testing.T) {
	_, orders := table(t, "shepard", "reference", "orders.csv")
	_, curves := table(t, "shepard", "reference", "curves.csv")
	types := []string{"AAAABBBB", "AABBBBAA", "AAABBABB", "AAABABBB", "AAABBBBA", "ABBABAAB"}
	for _, c := range []struct {
		model         *Model
		order, params string
		want          float64
	}{
		{ALCOVE, "accurate", `{"sensitivity": 5.8219, "decisiveness": 1.9539, "attention_rate": 0.9856, "learning_rate": 0.0754}`, 0.1422},
		{ALCOVERatio, "accurate", `{"sensitivity": 6.33, "background": 0.011, "attention_rate": 0.409, "learning_rate": 0.179}`, 0.0622},
		{SUSTAIN, "eights", `{"focus": 9.01245, "competition": 1.252233, "decisiveness": 16.924073, "learning_rate": 0.092327}`, 0.0643},
	} {
		squares := 0.0
		for kind, labels := range types {
			g := &models.Group{Features: readFeatures(t, "shepard"), Outcomes: []string{"A", "B"}}
			for _, row := range orders {
				if first := len(g.Items); row["order"] == c.order {
					for stimulus := range strings.FieldsSeq(row["stimuli"]) {
						probe := int(number(stimulus)) - 1
						g.Items = append(g.Items, models.Item{Probe: probe, Feedback: int(labels[probe] - 'A')})
					}
					g.Sequences = append(g.Sequences, models.Sequence{First: first, End: len(g.Items)})
				}
			}
			parameters, errors := parametersAt(t, c.model, g, c.params), make([]float64, 16)
			for i, p := range parameters {
				if c.model == ALCOVERatio && p.Name == attention {
					parameters[i].Value = 0.33 // as in the run that made the reference
				}
			}
			logP, err := estimate.Predict(t.Context(), c.model, g, parameters, models.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for i, item := range g.Items {
				errors[i%256/16] += (1 - math.Exp(logP[2*i+item.Feedback])) * 16 / float64(len(g.Items))
			}
			for block, mean := range errors {
				row := curves[16*kind+block]
				if squares += math.Pow(mean-number(row["error"]), 2); !(math.Abs(mean-number(row[c.model.name])) < 1e-8) {
					t.Errorf("%s, type %d, block %d: %v, want %s", c.model.name, kind+1, block+1, mean, row[c.model.name])
				}
			}
		}
		if !(math.Abs(squares-c.want) < 5e-5) {
			t.Errorf("%s: the squared error is %v, want %v", c.model.name, squares, c.want)
		}
	}
}
