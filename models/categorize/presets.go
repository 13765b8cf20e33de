package categorize

// The models of Battleday, Peterson and Griffiths (2020).
var (
	ClassicPrototype   = Preset{Called: "classic_prototype", Memory: Prototypes, Shape: 2, Free: []string{gamma}}
	LinearPrototype    = Preset{Called: "linear_prototype", Memory: Prototypes, Shape: 2, Free: []string{sensitivity, attention}}
	QuadraticPrototype = Preset{Called: "quadratic_prototype", Memory: Prototypes, Shape: 2, Free: []string{sensitivity, attention}, ByCategory: true}
	Exemplar           = Preset{Called: "exemplar", Memory: Exemplars, Shape: 2, Free: []string{sensitivity, gamma}}
	ExemplarAttention  = Preset{Called: "exemplar_attention", Memory: Exemplars, Shape: 2, Free: []string{sensitivity, attention, gamma}}
	Baseline           = Preset{Called: "baseline", Memory: Probabilities, Free: []string{gamma}}
	BaselineLogits     = Preset{Called: "baseline_logits", Memory: Logits, Free: []string{gamma}}
)

// The models of laboratory studies.
var (
	GCM       = Preset{Called: "gcm", Memory: Exemplars, Shape: 1, Free: []string{sensitivity, attention, bias}}
	Prototype = Preset{Called: "prototype", Memory: Prototypes, Shape: 1, Free: []string{sensitivity, attention, bias}}
)
