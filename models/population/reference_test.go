package population

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/lanes"
	"catdb/internal/testenv"
	"catdb/models"
	"catdb/models/categorize"
)

var long = flag.Bool("long", false, "run the calibration at full length, and the references for five seeds")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readRows(t testing.TB, parts ...string) (header []string, rows [][]string) {
	t.Helper()
	text := must(os.ReadFile(testenv.Shared(t, append([]string{"data"}, parts...)...)))
	rows = must(csv.NewReader(strings.NewReader(string(text))).ReadAll())
	return rows[0], rows[1:]
}

func readJSON[T any](t testing.TB, parts ...string) (value T) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(testenv.Shared(t, append([]string{"data"}, parts...)...))), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func number(text string) float64 { return must(strconv.ParseFloat(text, 64)) }

// readStudy returns a group for each participant.
func readStudy(t testing.TB, dataset string) (groups []*models.Group) {
	t.Helper()
	header, rows := readRows(t, dataset, "features.csv")
	all := models.Group{GroupBy: []string{"participant"}, Features: &models.Features{Dimensions: header[1:]}, Memories: make([][]models.Trace, 1), SelfMatch: true}
	for i, row := range rows {
		all.Features.Stimuli, all.Items = append(all.Features.Stimuli, row[0]), append(all.Items, models.Item{Probe: i})
		for _, text := range row[1:] {
			all.Features.Values = append(all.Features.Values, number(text))
		}
	}
	_, rows = readRows(t, dataset, "exemplars.csv")
	for _, row := range rows {
		all.Outcomes = append(all.Outcomes, row[1])
	}
	all.Outcomes = slices.Compact(slices.Sorted(slices.Values(all.Outcomes)))
	for _, row := range rows {
		all.Memories[0] = append(all.Memories[0], models.Trace{Stimulus: slices.Index(all.Features.Stimuli, row[0]), Category: slices.Index(all.Outcomes, row[1]), Strength: 1})
	}
	_, rows = readRows(t, dataset, "judgments.csv")
	byPerson, k := map[string]*models.Group{}, len(all.Outcomes)
	for _, row := range rows {
		if byPerson[row[0]] == nil {
			g := all.WithCounts(make([]float64, k*len(all.Items)))
			g.Values, byPerson[row[0]], groups = row[:1], g, append(groups, g)
		}
		byPerson[row[0]].Counts[k*slices.Index(all.Features.Stimuli, row[1])+slices.Index(all.Outcomes, row[2])] += number(row[3])
	}
	return groups
}

func label(parameter, element string) string {
	return (&block{parameter: parameter, element: element}).label()
}

type posterior struct{ Mean, SD, Lower, Upper float64 }

type reference struct {
	dataset, params string
	means, ends     float64 // the tolerances, in posterior SDs
}

var references = []reference{
	{"kruschke", `{"metric": 1, "bias": "equal"}`, 0.25, 0.6},
	{"class200_simulated", "", 0.25, 0.6},
	{"alike_simulated", "", 0.4, 1},
}

func seeds() []int64 {
	if *long {
		return []int64{0, 1, 2, 3, 4}
	}
	return []int64{0}
}

func TestAgreesWithLongRunsOfStan(t *testing.T) {
	for _, r := range references {
		groups := readStudy(t, r.dataset)
		for _, seed := range seeds() {
			results := must(Estimator{}.Fit(t.Context(), categorize.GCM, groups, models.Options{Params: r.params, Seed: seed}))
			population := results[0].Posterior.Population
			means, ends := r.compareTerms(t, population.Terms)
			people := r.comparePeople(t, groups, results)
			t.Logf("%s, seed %d: %d iterations, ESS %.0f; errors in SDs of at most %.2f in means, %.2f in ends and %.2f in people",
				r.dataset, seed, population.Iterations, population.MinESS, means, ends, people)
			if !(means <= r.means && ends <= r.ends && people <= 0.3) || slices.ContainsFunc(results, func(r models.Result) bool { return !r.Converged }) {
				t.Errorf("%s, seed %d: too far from the reference, or not converged", r.dataset, seed)
			}
		}
	}
}

// Pools are the only move here, so a fault in them cannot hide behind the others.
func TestPoolsAloneAgreeWithStan(t *testing.T) {
	r := references[0]
	for _, searching := range []bool{false, true} {
		s := must(sample(t.Context(), categorize.GCM, readStudy(t, r.dataset), models.Options{Params: r.params}, maxIterations))
		for _, p := range s.persons {
			if p.refitPool(s.newWorkspace()); searching {
				p.refitModes(s.newWorkspace(), s.kept)
			}
		}
		first := s.kept
		s.pooler.tuner, s.kept = tuner{0.5}, nil
		for round := range 120 {
			for i := 0; i < len(s.persons) && searching && round == 10; i++ { // the sources and the sizes now differ between people
				s.persons[i].refitModes(s.newWorkspace(), first)
				s.persons[i].repeats = 1 + i%2
			}
			if err := s.drawPool(t.Context()); err != nil {
				t.Fatal(err)
			}
			s.kept = append(s.kept, s.now.clone())
		}
		means, ends := r.compareTerms(t, s.terms(s.kept[20:]))
		if t.Logf("searching for modes %v: errors in SDs of at most %.2f in means and %.2f in ends", searching, means, ends); !(means <= r.means && ends <= r.ends) {
			t.Fail()
		}
	}
}

func (r reference) compareTerms(t *testing.T, terms []models.Term) (means, ends float64) {
	want := readJSON[struct{ Population, Typical map[string]posterior }](t, r.dataset, "reference", "population.json")
	if len(terms) != len(want.Population)+len(want.Typical) {
		t.Fatalf("%s has the terms %v", r.dataset, terms)
	}
	for _, term := range terms {
		p := want.Population[term.Name+"."+label(term.Parameter, term.Element)]
		if term.Name == "typical" {
			p = want.Typical[label(term.Parameter, term.Element)]
		}
		means = max(means, math.Abs(term.Value-p.Mean)/p.SD)
		ends = max(ends, math.Abs(term.Lower-p.Lower)/p.SD, math.Abs(term.Upper-p.Upper)/p.SD)
	}
	return means, ends
}

func (r reference) comparePeople(t *testing.T, groups []*models.Group, results []models.Result) (worst float64) {
	got := map[[3]string]float64{}
	for i, result := range results {
		for _, p := range result.Parameters {
			got[[3]string{groups[i].Person(), "natural", label(p.Name, p.Element)}] = p.Value
		}
		for _, c := range result.Posterior.Coordinates {
			got[[3]string{groups[i].Person(), "unconstrained", label(c.Parameter, c.Element)}] = c.Value
		}
	}
	_, rows := readRows(t, r.dataset, "reference", "participants.csv")
	for _, row := range rows {
		value, has := got[[3]string(row)]
		if !has {
			t.Fatalf("%s lacks %v", r.dataset, row[:3])
		}
		worst = max(worst, math.Abs(value-number(row[3]))/number(row[4]))
	}
	return worst
}

func TestScoresAgreeWithQuadrature(t *testing.T) {
	r := references[0]
	groups := readStudy(t, r.dataset)
	want := readJSON[struct {
		LogMarginal float64 `json:"log_marginal"`
		LOO         float64
		ByPerson    map[string]float64 `json:"loo_by_participant"`
	}](t, r.dataset, "reference", "evidence.json")
	for _, seed := range seeds() {
		s := must(sample(t.Context(), categorize.GCM, groups, models.Options{Params: r.params, Seed: seed}, maxIterations))
		sum, worst := 0.0, 0.0
		for i, result := range must(s.results(t.Context())) {
			sum += result.LeaveOneOut()
			worst = max(worst, math.Abs(result.LeaveOneOut()-want.ByPerson[groups[i].Person()]))
		}
		marginal := s.logMarginal(t)
		t.Logf("seed %d: leave-one-out is off by %.2f, and a person's by at most %.2f; the log marginal likelihood by %.2f", seed, sum-want.LOO, worst, marginal-want.LogMarginal)
		if !(math.Abs(sum-want.LOO) <= 1 && worst <= 0.25 && math.Abs(marginal-want.LogMarginal) <= 1) {
			t.Errorf("seed %d: too far from the reference", seed)
		}
	}
}

// logMarginal checks the densities that the sampler uses, constants and all, by importance sampling at both levels.
func (s *sampler) logMarginal(t *testing.T) float64 {
	const batches, pairs = 16, 32
	c, w, n := s.carrier, s.newWorkspace(), len(s.priors)+len(s.sds)
	constant := 0.0 // what logPrior and the proposal's density leave out
	for k := range n {
		constant += math.Log(c.factor.Lower[k*n+k][0])
	}
	for _, prior := range s.priors {
		constant -= math.Log(prior.sd)
	}
	for _, prior := range s.sds {
		constant += math.Log(4 / math.Sqrt(prior.scale))
	}
	var logs []float64
	for range batches {
		c.t.draw(c.to, s.random)
		var log lanes.Row
		c.place(s.proposed, &log)
		prior, density := s.logPrior(s.proposed), c.t.logDensity(c.to)
		for _, p := range s.persons {
			var sum lanes.Row
			w.set(s.design, s.proposed, p.index, p.site)
			for range pairs {
				if err := p.addWeights(t.Context(), w, &sum, &lanes.Row{}); err != nil {
					t.Fatal(err)
				}
			}
			for lane := range log {
				log[lane] += math.Log(sum[lane] / (2 * pairs))
			}
		}
		for lane := range log {
			logs = append(logs, log[lane]+prior[lane]-density[lane]+constant)
		}
	}
	return floats.LogSumExp(logs) - math.Log(float64(len(logs)))
}

func BenchmarkFit(b *testing.B) {
	for _, r := range append(references, reference{dataset: "class_simulated"}) {
		b.Run(r.dataset, func(b *testing.B) {
			groups := readStudy(b, r.dataset)
			for b.Loop() {
				results := must(Estimator{}.Fit(b.Context(), categorize.GCM, groups, models.Options{Params: r.params}))
				b.ReportMetric(float64(results[0].Posterior.Population.Iterations), "iterations")
			}
		})
	}
}
