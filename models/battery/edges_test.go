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
