package recognize

import (
	"encoding/csv"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"catdb/models"
	"catdb/testenv"
)

func readCSV(t testing.TB, dataset, name string) (header []string, rows [][]string) {
	file, err := os.Open(testenv.Shared(t, "data", dataset, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err = csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows[0], rows[1:]
}

func number(t testing.TB, text string) float64 {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// readGroup reads one participant's trials, or with "" all of them.
func readGroup(t testing.TB, dataset, participant string) *models.Group {
	header, rows := readCSV(t, dataset, "features.csv")
	g := &models.Group{Features: &models.Features{Dimensions: header[1:]}, Outcomes: []string{"no", "yes"}}
	stimuli := map[string]int{}
	for i, row := range rows {
		stimuli[row[0]], g.Features.Stimuli = i, append(g.Features.Stimuli, row[0])
		for _, text := range row[1:] {
			g.Features.Values = append(g.Features.Values, number(t, text))
		}
	}
	header, rows = readCSV(t, dataset, "trials.csv")
	items := map[string]int{}
	for _, row := range rows {
		cell := func(name, otherwise string) string {
			if i := slices.Index(header, name); i >= 0 {
				return row[i]
			}
			return otherwise
		}
		if participant != "" && cell("participant", "") != participant {
			continue
		}
		item := models.Item{Probe: stimuli[cell("probe", "")]}
		for id := range strings.FieldsSeq(cell("study", "")) {
			item.Study = append(item.Study, stimuli[id])
		}
		item.Target = cell("target", "") == "1" || cell("target", "") == "" && slices.Contains(item.Study, item.Probe)
		key := cell("study", "") + "/" + cell("probe", "") + "/" + cell("target", "")
		if _, seen := items[key]; !seen {
			items[key], g.Items, g.Counts = len(g.Items), append(g.Items, item), append(g.Counts, 0, 0)
		}
		g.Counts[2*items[key]+int(number(t, cell("response", "")))] += number(t, cell("n", "1"))
	}
	return g
}
