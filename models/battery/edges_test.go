package battery

import (
	"testing"

	"catdb/models"
	"catdb/models/categorize"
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
