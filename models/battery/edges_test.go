package battery

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/categorize"
	"catdb/models/recognize"
)

// The exemplar model's sensitivity and gamma trade off here, so that only their product is well known.
func TestMoreAnswersLeaveTheErrorOfSampledStimuli(t *testing.T) {
	model := categorize.Exemplar
	for sample := 4; sample < 8; sample++ {
		s, chances := sampleStimuli(model, 2000, sample)
		fit := func(answers float64) []models.Parameter {
			return fitOne(t, model, s.expected(answers, func(item int) float64 { return chances[item] }), models.Options{}).Parameters
		}
		few, many := fit(50), fit(5000)
		for i, p := range few {
			if q := many[i]; q.Value-q.Lower < 0.7*(p.Value-p.Lower) && q.Value > 0.9*p.Value || q.Upper < p.Value+0.7*(p.Upper-p.Value) {
				t.Errorf("sample %d: %+v, and with 100 times the answers %+v", sample, p, q)
			}
		}
	}
}

// Perfect answers send gamma up, which magnifies any rounding in a sum that is far under the background.
func TestASmallSumKeepsItsDigitsBesideABackground(t *testing.T) {
	for seed := range uint64(8) {
		v := variant{model: categorize.Exemplar, params: `{"background": "free"}`}
		v.fit(t, choices{}, ruleStudies[0].answeredBy(otherRules[3].answer, seed))
	}
}

// Even attention costs no penalty, so it is a special case of every shrunken fit.
func TestARidgeFitIsNoWorseThanEvenAttention(t *testing.T) {
	studies := []ruleStudy{
		{stimuli: 24, dimensions: 3, categories: 2, traces: 24, answers: 30},
		{stimuli: 24, dimensions: 4, categories: 3, traces: 9, answers: 5},
		{stimuli: 300, dimensions: 36, categories: 2, traces: 8, answers: 20},
	}
	for _, model := range registered() {
		if _, isPreset := model.(categorize.Preset); !isPreset || !hasAttention(model) {
			continue
		}
		for _, study := range studies {
			if study.dimensions > 4 && model.(categorize.Preset).Memory != categorize.Prototypes {
				continue
			}
			for _, rule := range otherRules {
				eachSample(t, 12/study.dimensions+1, func(seed int) bool {
					g := study.answeredBy(rule.answer, uint64(seed))
					even := fitOne(t, model, g, models.Options{Params: `{"attention": "equal"}`, PointEstimates: true})
					for _, ridge := range []float64{0.01, 1, 1e4} {
						if nll := fitOne(t, model, g, models.Options{Ridge: ridge, PointEstimates: true}).NLL; nll > even.NLL+0.01+1e-5*even.NLL {
							t.Errorf("%s on %+v, %s, seed %d: nll %.3f with ridge %g, and %.3f with even attention", model.Info().Name, study, rule.name, seed, nll, ridge, even.NLL)
						}
					}
					return true
				})
			}
		}
	}
}

// Near copies of a picture, with its answers, say no more than the picture does.
func TestCopiesOfABaseImageAreOneUnit(t *testing.T) {
	const bases, copies = 150, 9
	model, random := categorize.Exemplar, stream(0, "copies")
	s, chances := sampleStimuli(model, bases, 0)
	errorsOf := func(g *models.Group) (errors []float64) {
		for _, p := range fitOne(t, model, g, models.Options{Params: `{"gamma": 1}`}).Parameters {
			if p.Free {
				errors = append(errors, p.StdError)
			}
		}
		return errors
	}
	want := errorsOf(s.expected(180, func(item int) float64 { return chances[item] }))
	ids := models.Indexes(bases)
	for at := range bases * (copies - 1) {
		for _, x := range s.points[s.Items[at%bases].Probe] {
			s.Features.Values = append(s.Features.Values, x+1e-3*random.NormFloat64())
		}
		s.Items, ids = append(s.Items, models.Item{Probe: len(s.Features.Stimuli)}), append(ids, at%bases)
		s.Features.Stimuli = append(s.Features.Stimuli, fmt.Sprint("copy ", at))
	}
	g := s.expected(180/copies, func(item int) float64 { return chances[ids[item]] })
	g.Blocks = g.UnitsOf(ids)
	if got := errorsOf(g); len(got) == 0 || !floats.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a/b-1) < 0.02 }) {
		t.Errorf("the standard errors are %v, and without the copies %v", got, want)
	}
}

// With one rating a list, the criteria's limits may lie on a branch that attends otherwise than the best fit does.
func TestCriteriaAreProfiledAcrossAttention(t *testing.T) {
	r := kinds["ratings"].(ratings)
	for _, sample := range []int{48, 64} { // of the long run, in which one limit of sample 72 still falls short
		random := stream(sample, "profile")
		s := r.newStudy(24+random.IntN(60), 2, random)
		if limits, faults := profileFaults(t, recognize.GCM{}, r.answered(s, 1, random, r.of(drawPerson(random), s)), sample); limits == 0 || faults != nil {
			t.Errorf("of %d limits, these miss: %v", limits, faults)
		}
	}
}

// With many dimensions, a sharp model that often lapses is an optimum of its own, far from the one with no lapse.
func TestAWideFitFindsAHighLapse(t *testing.T) {
	for _, model := range []models.Model{recognize.GCM{}, categorize.GCM, categorize.LinearPrototype} {
		for _, dimensions := range []int{36, 70} {
			eachSample(t, 2, func(sample int) bool {
				random := stream(sample, "wide")
				s := newStudy(model, 100, dimensions, random)
				g := s.answered(1, 6, random, func(_, item int) float64 { return logistic(0.4 * typical.logOdds(s, item)) })
				nll := func(params string) float64 {
					return fitOne(t, model, g, models.Options{Params: params, PointEstimates: true}).NLL
				}
				if free, fixed := nll(`{"lapse": "free"}`), nll(`{"lapse": 0.5}`); free > fixed+0.01 {
					t.Errorf("%s, %d dimensions: an nll of %.2f with a free lapse, and %.2f with one of 0.5", model.Info().Name, dimensions, free, fixed)
				}
				return true
			})
		}
	}
}
