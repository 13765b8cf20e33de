package param

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/internal/phrase"
)

// Parameter is one element of a fitted or fixed parameter.
type Parameter struct {
	Name    string
	Element string // the dimension, category, lag or list length; "" for a scalar
	Value   float64
	// StdError and each limit of the 95% interval are NaN where no true one can be given.
	StdError, Lower, Upper float64
	Free                   bool
	Interval               string // the method, or "" if there is neither limit
}

// Parameters labels values, with no standard errors.
func (l *Layout) Parameters(values []float64) []Parameter {
	parameters := make([]Parameter, len(values))
	nan := math.NaN()
	for i := range l.Entries {
		e := &l.Entries[i]
		parameters[i] = Parameter{
			Name: e.Spec.Name, Element: e.Name, Value: values[i],
			StdError: nan, Lower: nan, Upper: nan, Free: e.Free,
		}
	}
	return parameters
}

// Stored returns a fit's values in the order of specs. A fixed parameter that the model has
// gained since the fit takes its default, as does a further element of one that the fit left at its
// default. Any other element that the fit lacks is an error.
func Stored(specs []Spec, parameters []Parameter) ([]float64, error) {
	stored, known := make(map[[2]string]float64, len(parameters)), map[string]bool{}
	for _, p := range parameters {
		stored[[2]string{p.Name, p.Element}], known[p.Name] = p.Value, true
	}
	values := make([]float64, 0, len(parameters))
	var lacks []string
	for _, spec := range specs {
	elements:
		for _, e := range spec.Elements {
			value, ok := stored[[2]string{spec.Name, e.Name}]
			switch {
			case ok:
			case e.Free || known[spec.Name] && !leftAt(e.Value, spec.Name, parameters):
				lacks = append(lacks, missing(spec, e.Name, parameters).Error())
				break elements
			case spec.Shares > 0:
				value = 1 / float64(spec.Shares)
			default:
				value = e.Value
			}
			values = append(values, value)
		}
	}
	if lacks != nil {
		return nil, errors.New(strings.Join(lacks, ", and "))
	}
	return values, nil
}

// leftAt reports whether every element of a parameter was fixed at one value.
func leftAt(value float64, name string, parameters []Parameter) bool {
	return !slices.ContainsFunc(parameters, func(p Parameter) bool { return p.Name == name && (p.Free || p.Value != value) })
}

func missing(spec Spec, element string, parameters []Parameter) error {
	var fitted []string
	for _, p := range parameters {
		if p.Name == spec.Name {
			fitted = append(fitted, p.Element)
		}
	}
	if spec.ElementKind != "" {
		return fmt.Errorf("the fit has no %s for %s %s; it saw %s", spec.Name, spec.ElementKind, element, phrase.First(fitted, 40))
	}
	return phrase.Unknown("element of the fit's "+spec.Name, element, fitted)
}
