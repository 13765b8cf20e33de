// Package scalar has the models' mathematics as SQL functions on arrays. They
// need no stored fit, and read DuckDB's vectors in place.
//
// A NULL argument gives NULL. Optional arguments come last, and each number of
// them is an overload.
package scalar

import (
	"fmt"
	"slices"

	"catdb/engine"
	"catdb/internal/pg/session"
)

// function describes a family of overloads.
type function struct {
	name, summary      string
	required, optional []*argument
	result             engine.Type
	// run sets the rows of out that the call lists.
	run func(c *call, out *engine.Vector) error
}

// Functions returns every overload of every function.
func Functions() []session.Scalar {
	var overloads []session.Scalar
	for _, f := range slices.Concat(categorizationFunctions, recognitionFunctions) {
		all := slices.Concat(f.required, f.optional)
		for n := len(f.required); n <= len(all); n++ {
			overloads = append(overloads, f.overload(all[:n]))
		}
	}
	return overloads
}

func (f function) overload(arguments []*argument) session.Scalar {
	s := session.Scalar{Scalar: engine.Scalar{Name: f.name, Result: f.result}, Summary: f.summary}
	for _, a := range arguments {
		s.Params, s.ParamNames = append(s.Params, a.typ), append(s.ParamNames, a.name)
	}
	s.Run = func(chunk *engine.Chunk, out *engine.Vector) error {
		c, err := newCall(arguments, chunk, out)
		if err == nil {
			err = f.run(c, out)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		return nil
	}
	return s
}
