package population

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/num/parallel"
	"catdb/models"
)

var (
	studies    = flag.Int("studies", 0, "the number of studies in each calibration, in place of the usual")
	firstStudy = flag.Int("first", 0, "the number of the first study, to go on with a run that was cut short")
	iterations = flag.Int("iterations", maxIterations, "stop each study's sampler here, to save time; the study still counts")
)

// rate counts how often something held.
type rate struct{ held, of int }

func (r rate) share() float64 { return float64(r.held) / float64(r.of) }

// tally has rates by name. Several goroutines may add to it.
type tally struct {
	sync.Mutex
	rates      map[string]rate
	iterations []int
}

func (t *tally) add(name string, held bool) {
	r := t.rates[name]
	if r.of++; held {
		r.held++
	}
	t.rates[name] = r
}

// calibrate fits simulated studies, and hands each to count.
func (w world) calibrate(t *testing.T, studies int, effect float64, count func(*tally, *sampler, truth)) *tally {
	counts := &tally{rates: map[string]rate{}}
	err := parallel.For(t.Context(), studies, func(study int) error {
		study += *firstStudy
		groups, terms := w.simulate(w.people, effect, newRandom(int64(math.Float64bits(effect)), study))
		s, err := sample(t.Context(), w.model, groups, models.Options{Seed: int64(study)}, *iterations)
		if err != nil {
			return fmt.Errorf("study %d: %w", study, err)
		}
		own := &tally{rates: map[string]rate{}}
		count(own, s, terms)
		t.Logf("study %d: %d iterations, ESS %.0f, %v", study, s.iteration, s.ess, own.rates)
		counts.Lock()
		defer counts.Unlock()
		counts.iterations = append(counts.iterations, s.iteration)
		for name, r := range own.rates {
			counts.rates[name] = rate{counts.rates[name].held + r.held, counts.rates[name].of + r.of}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(counts.iterations)
	t.Logf("iterations: median %d, 90th percentile %d, most %d", counts.iterations[studies/2], counts.iterations[studies*9/10], counts.iterations[studies-1])
	return counts
}

// require logs each rate. A long run fails one that lies outside the range, and any other run one that chance would put so
// far out only once in a thousand. The elements and people of a study are not independent, so the chance is that of as many studies.
func (t *tally) require(test *testing.T, studies int, least, most float64) {
	low, high := distuv.Binomial{N: float64(studies), P: least}, distuv.Binomial{N: float64(studies), P: most}
	for _, name := range slices.Sorted(maps.Keys(t.rates)) {
		share := t.rates[name].share()
		test.Logf("%-32s %5.1f%%", name, 100*share)
		held := share * float64(studies)
		if share < least && (*long || low.CDF(math.Ceil(held)) < 0.001) || share > most && (*long || high.Survival(math.Floor(held)-1) < 0.001) {
			test.Errorf("%s: %.1f%% is not from %g%% to %g%%", name, 100*share, 100*least, 100*most)
		}
	}
}

func eachWorld(t *testing.T, quick, full int, test func(*testing.T, world, int)) {
	for _, w := range worlds {
		n := quick
		switch {
		case *studies > 0:
			n = *studies
		case *long:
			n = full
		case w.name == "alcove": // one study can take half a minute
			n = 0
		case w.name != "gcm":
			n = quick / 8
		}
		if n > 0 {
			t.Run(w.name, func(t *testing.T) { test(t, w, n) })
		}
	}
}

func TestIntervalsCoverWhatThePriorsDraw(t *testing.T) {
	eachWorld(t, 16, 200, func(t *testing.T, w world, studies int) {
		w.calibrate(t, studies, math.NaN(), func(counts *tally, s *sampler, truth truth) {
			covers := func(name, key string, term models.Term) {
				if value, has := truth[[3]string{term.Parameter, term.Element, key}]; has {
					counts.add(name+" of "+term.Parameter, term.Lower <= value && value <= term.Upper)
				}
			}
			for _, term := range s.terms(s.kept) {
				covers(term.Name, term.Name, term)
			}
			room := s.newWorkspace()
			for _, p := range s.persons {
				for _, c := range p.cells {
					for _, term := range must(p.describe(t.Context(), room, c)).Posterior.Coordinates {
						covers("people", strconv.Itoa(c.group), term)
					}
				}
			}
		}).require(t, studies, 0.90, 0.99)
	})
}

func TestNoEffectIsSeldomFlagged(t *testing.T) {
	eachWorld(t, 3, 200, func(t *testing.T, w world, studies int) {
		w.calibrate(t, studies, 0, func(counts *tally, s *sampler, _ truth) {
			for _, term := range s.terms(s.kept) {
				if term.Name == "condition" {
					counts.add(term.Parameter, term.Lower > 0 || term.Upper < 0)
				}
			}
		}).require(t, studies, 0, 0.08)
	})
}

func TestAnEffectOfOneIsFound(t *testing.T) { testPower(t, false) }

func TestAMiddlingPopulationShowsAnEffectOfOne(t *testing.T) { testPower(t, true) }

func testPower(t *testing.T, middling bool) {
	eachWorld(t, 3, 100, func(t *testing.T, w world, studies int) {
		w.people, w.middling = 40, middling
		w.calibrate(t, studies, 1, func(counts *tally, s *sampler, truth truth) {
			for _, term := range s.terms(s.kept) {
				if term.Name == "condition" && truth[[3]string{term.Parameter, term.Element, term.Name}] == 1 {
					counts.add(term.Parameter, term.Lower > 0)
				}
			}
		}).require(t, studies, 0.8, 1)
	})
}
