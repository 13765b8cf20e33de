package param

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"catdb/internal/phrase"
)

// Prior is what a population fit assumes of one parameter, on the scale of its coordinates.
type Prior struct {
	Mean, MeanSD float64 // the population's mean is normal
	SDScale      float64 // its SD, and that of an effect within people, is half-normal
	EffectSD     float64 // an effect is normal about 0
}

// hierarchy is what a setting says to a population fit.
type hierarchy struct {
	prior      map[string]float64
	covariates []string // nil unless given
}

var priorKeys = []string{"mean", "mean_sd", "sd_scale", "effect_sd"}

// Prior returns a parameter's prior: the default about a centre, with the user's changes.
func (s Settings) Prior(name string, centre float64) Prior {
	prior := Prior{Mean: centre, MeanSD: 1.5, SDScale: 1, EffectSD: 1}
	for i, field := range []*float64{&prior.Mean, &prior.MeanSD, &prior.SDScale, &prior.EffectSD} {
		if value, given := s[name].prior[priorKeys[i]]; given {
			*field = value
		}
	}
	return prior
}

// Covariates returns those that the user lists for a parameter, or nil if there is no list.
func (s Settings) Covariates(name string) []string { return s[name].covariates }

// WithoutPopulation refuses the settings that only a population fit can use.
func (s Settings) WithoutPopulation() error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if s[name].prior != nil || s[name].covariates != nil {
			return invalid("%s has a prior or covariates, which need population => 'participant'", name)
		}
	}
	return nil
}

// takeHierarchy removes a parameter's prior and covariates from its fields. An element may have
// either name, and is told apart by its value.
func takeHierarchy(fields map[string]json.RawMessage, name string) (h hierarchy, err error) {
	if raw := fields["covariates"]; bytes.HasPrefix(raw, []byte("[")) {
		delete(fields, "covariates")
		if json.Unmarshal(raw, &h.covariates) != nil {
			return h, invalid(`covariates of %s must be a list of names, such as ["condition"]`, name)
		}
	}
	raw := fields["prior"]
	if !bytes.HasPrefix(raw, []byte("{")) {
		return h, nil
	}
	delete(fields, "prior")
	if json.Unmarshal(raw, &h.prior) != nil {
		return h, invalid("the prior of %s must give numbers for some of %s", name, strings.Join(priorKeys, ", "))
	}
	const narrowest, widest = 1e-3, 100
	for _, key := range slices.Sorted(maps.Keys(h.prior)) {
		switch value := h.prior[key]; {
		case !slices.Contains(priorKeys, key):
			return h, invalid("the prior of %s: %w", name, phrase.Unknown("key", key, priorKeys))
		case key == "mean" && (value < -widest || value > widest):
			return h, invalid("mean in the prior of %s must be between %d and %d, not %g", name, -widest, widest, value)
		case key != "mean" && (value < narrowest || value > widest):
			return h, invalid("%s in the prior of %s must be between %g and %d, not %g", key, name, narrowest, widest, value)
		}
	}
	return h, nil
}
