package tests

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// person has stimuli of their own, under ids that everyone uses.
type person struct {
	places   []float64 // by stimulus
	studied  [][2]int  // stimulus and category
	judgment [][3]int  // stimulus, response and count
}

func drawPerson(t *rapid.T) person {
	p := person{places: rapid.SliceOfN(rapid.Float64Range(-2, 2), 2, 12).Draw(t, "places")}
	stimulus, category := rapid.IntRange(0, len(p.places)-1), rapid.IntRange(0, 1)
	for i := range rapid.IntRange(2, 6).Draw(t, "studied") {
		p.studied = append(p.studied, [2]int{stimulus.Draw(t, "stimulus"), i % 2})
	}
	for range rapid.IntRange(1, 8).Draw(t, "judged") {
		p.judgment = append(p.judgment, [3]int{stimulus.Draw(t, "stimulus"), category.Draw(t, "response"), rapid.IntRange(1, 5).Draw(t, "n")})
	}
	return p
}

// nll is that of the exemplar model with a similarity of exp(-Δ²).
func (p person) nll() (nll float64) {
	for _, judged := range p.judgment {
		var sums [2]float64
		for _, studied := range p.studied {
			gap := p.places[judged[0]] - p.places[studied[0]]
			sums[studied[1]] += math.Exp(-gap * gap)
		}
		nll -= float64(judged[2]) * math.Log(sums[judged[1]]/(sums[0]+sums[1]))
	}
	return nll
}

func TestEachJudgmentMeetsItsOwnStimuliInAnyRowOrder(t *testing.T) {
	conn := startServer(t).connect(t)
	rapid.Check(t, func(rt *rapid.T) {
		var features, exemplars, judgments []string
		want := 0.0
		for who, p := range rapid.SliceOfN(rapid.Custom(drawPerson), 1, 4).Draw(rt, "people") {
			for stimulus, place := range p.places {
				features = append(features, fmt.Sprintf("(%d, %d, '%v'::float8)", who, stimulus, place))
			}
			for _, s := range p.studied {
				exemplars = append(exemplars, fmt.Sprintf("(%d, %d, %d)", who, s[0], s[1]))
			}
			for _, j := range p.judgment {
				judgments = append(judgments, fmt.Sprintf("(%d, %d, %d, %d, %d)", who%2, who, j[0], j[1], j[2]))
			}
			want += p.nll()
		}
		shuffled := func(columns string, rows []string) string {
			return fmt.Sprintf("SELECT * FROM (VALUES %s) AS v(%s)", strings.Join(rapid.Permutation(rows).Draw(rt, columns), ","), columns)
		}
		groupBy := rapid.SampledFrom([]string{"", "who", "half", "half,who"}).Draw(rt, "group_by")
		// The second call is refused unless it reads the same data as the first.
		for _, replace := range []bool{true, false} {
			var got float64
			err := conn.QueryRow(t.Context(), `SELECT sum(nll) FROM fit('p', model => 'exemplar', params => '{"sensitivity": 1, "gamma": 1}',
				features => $1, exemplars => $2, judgments => $3, group_by => $4, match_on => 'who', replace => $5)`,
				shuffled("who, stimulus, x", features), shuffled("who, stimulus, category", exemplars),
				shuffled("half, who, stimulus, response, n", judgments), groupBy, replace).Scan(&got)
			if err != nil || math.Abs(got-want) > 1e-5*want+1e-9 {
				rt.Fatalf("got nll %v and error %v, want %v", got, err, want)
			}
		}
	})
}
