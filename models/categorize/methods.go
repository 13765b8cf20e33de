package categorize

import (
	"fmt"
	"maps"
	"slices"

	"catdb/internal/phrase"
	"catdb/models"
)

const similarityText = "The distance between stimuli is d(y, x) = (Σ_k attention_k · |y_k − x_k|^metric)^(1/metric), with attention summing to 1, " +
	"and their similarity is s(y, x) = exp(−sensitivity · d^shape). "

var evidenceText = map[Memory]string{
	Exemplars: "We used an exemplar model (Nosofsky, 1986). " + similarityText +
		"The evidence for category C is S_C(y) = Σ_{x in C} strength_x · s(y, x).",
	Prototypes: "We used a prototype model. " + similarityText +
		"The evidence for category C is S_C(y) = s(y, μ_C), where μ_C is the strength-weighted mean of its members.",
	Probabilities: "We used a classifier as a baseline. The evidence S_C(y) for category C is its probability of C, and at least 1e-12.",
	Logits:        "We used a classifier as a baseline. The evidence for category C is S_C(y) = exp(its logit for C).",
}

// Methods implements [models.Model].
func (p Preset) Methods(options models.Options) string {
	text := evidenceText[p.Memory]
	if p.ByCategory {
		text += " Each category has its own sensitivity and attention."
	}
	if len(options.Periods) > 0 {
		text += fmt.Sprintf(" Differences in %s wrap around.", phrase.First(slices.Sorted(maps.Keys(options.Periods)), 8))
	}
	return text + " The probability of choosing C among K categories is P(C | y) = (1 − lapse) · " +
		"bias_C · (S_C + background)^gamma / Σ_J bias_J · (S_J + background)^gamma + lapse/K. " +
		options.Search("We minimized "+options.Loss()+" within the parameters' bounds.")
}
