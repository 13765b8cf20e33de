package param

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"catdb/internal/phrase"
)

// Entry is an element after the user's settings.
type Entry struct {
	Element
	Spec  *Spec
	Given bool // the user fixed its value
	Sharing
	equal bool // one value serves all the parameter's free elements
	begun bool // the user chose its start
	// In an ordered run: it is searched from the free element before it, or is the same estimate.
	follows, tied bool
}

// Sharing says which groups have one value.
type Sharing struct {
	Shared bool
	// By, if set, is a column that tells the groups apart. Those with the same value of it share. It is in lower case.
	By string
}

// Includes reports whether all groups that share under other also share under s.
func (s Sharing) Includes(other Sharing) bool {
	return !other.Shared || s.Shared && (s.By == "" || s.By == other.By)
}

// Label names the entry in a message.
func (e *Entry) Label() string {
	if e.Name == "" {
		return e.Spec.Name
	}
	return fmt.Sprintf("%s[%s]", e.Spec.Name, e.Name)
}

// applyAll applies a parameter's setting to its entries.
func applyAll(entries []Entry, spec *Spec, s Setting) (err error) {
	switch {
	case s.list != nil:
		return applyList(entries, spec, s.list)
	case s.fields != nil && s.namesElements(spec):
		return applyByName(entries, spec, s.fields)
	case s.fields != nil:
		if s, err = s.asBounds(spec.Name); err != nil {
			return err
		}
	}
	for i := range entries {
		if entries[i].Anchor && s.fixed == nil {
			continue
		}
		if err := entries[i].apply(s); err != nil {
			return err
		}
	}
	return nil
}

func applyList(entries []Entry, spec *Spec, list []Setting) error {
	if len(list) != len(entries) {
		if len(entries) == 1 && entries[0].Name == "" {
			return invalid("%s is one number, but %d were given", spec.Name, len(list))
		}
		return invalid("%s needs %d values (%s), but %d were given",
			spec.Name, len(entries), phrase.First(elementNames(spec), 10), len(list))
	}
	for i, s := range list {
		if err := entries[i].apply(s); err != nil {
			return err
		}
	}
	return nil
}

func applyByName(entries []Entry, spec *Spec, fields map[string]Setting) error {
	names := elementNames(spec)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		i := slices.Index(names, name)
		if i < 0 {
			return invalid("%s: %w", spec.Name, phrase.Unknown("element", name, names))
		}
		if err := entries[i].apply(fields[name]); err != nil {
			return err
		}
	}
	return nil
}

func elementNames(spec *Spec) []string {
	names := make([]string, len(spec.Elements))
	for i, e := range spec.Elements {
		names[i] = e.Name
	}
	return names
}

func (e *Entry) apply(s Setting) (err error) {
	if s.list != nil || s.flag != nil || s.sharedBy != "" && !s.shared {
		return invalid(`%s must be a number, "free", "equal", "shared" or bounds such as {"min": 0, "max": 1}`, e.Label())
	}
	if s.fields != nil {
		if s, err = s.asBounds(e.Label()); err != nil {
			return err
		}
	}
	if s.fixed != nil {
		e.Value, e.Free, e.Given = *s.fixed, false, true
		return e.checkDomain("", e.Value)
	}
	e.Free, e.equal, e.Sharing = true, s.equal, Sharing{s.shared, strings.ToLower(s.sharedBy)}
	return e.bound(s)
}

// bound applies the user's bounds and start. A default bound gives way to them.
func (e *Entry) bound(s Setting) error {
	domain := e.Spec.Domain
	if s.min != nil {
		if e.Bounds.Min = *s.min; *s.min == 0 && domain == Positive {
			e.Bounds.Min = domain.Min
		}
		if s.max == nil && e.Bounds.Max <= e.Bounds.Min {
			e.Bounds.Max = domain.Max
		}
	}
	if s.max != nil {
		if e.Bounds.Max = *s.max; s.min == nil && e.Bounds.Min >= e.Bounds.Max {
			e.Bounds.Min = domain.Min
		}
	}
	if err := e.checkDomain("min of ", e.Bounds.Min); err != nil {
		return err
	}
	if err := e.checkDomain("max of ", e.Bounds.Max); err != nil {
		return err
	}
	switch {
	case e.Bounds.Min > e.Bounds.Max:
		return invalid("min of %s (%g) is above its max (%g)", e.Label(), e.Bounds.Min, e.Bounds.Max)
	case s.start != nil && !e.Bounds.has(*s.start):
		return invalid("start of %s must be %s, not %g", e.Label(), describe(e.Bounds), *s.start)
	case e.Bounds.Min == e.Bounds.Max:
		e.Value, e.Free, e.Given, e.Sharing = e.Bounds.Min, false, true, Sharing{}
	case s.start != nil:
		e.Value, e.begun = *s.start, true
	}
	return nil
}

func (e *Entry) checkDomain(what string, x float64) error {
	if e.Spec.Domain.has(x) {
		return nil
	}
	return invalid("%s%s must be %s, not %g", what, e.Label(), describe(e.Spec.Domain), x)
}

func describe(r Range) string {
	switch {
	case r == Positive:
		return "above 0"
	case math.IsInf(r.Max, 1):
		return fmt.Sprintf("at least %g", r.Min)
	case math.IsInf(r.Min, -1):
		return fmt.Sprintf("at most %g", r.Max)
	}
	return fmt.Sprintf("between %g and %g", r.Min, r.Max)
}

// RoundingOfShares is how far from 1 shares copied from a paper may sum.
const RoundingOfShares = 0.02

// settleShares makes one run of shares sum to 1, and fixes those that have no
// freedom left. It returns what the free ones divide among them.
func settleShares(run []Entry) (float64, error) {
	rest, open := 1.0, make([]*Entry, 0, len(run))
	for i := range run {
		if e := &run[i]; e.Given {
			rest -= e.Value
		} else {
			open = append(open, e)
		}
	}
	if rest < -RoundingOfShares || len(open) == 0 && rest > RoundingOfShares {
		return 0, invalid(`%s must sum to 1, not %.4g; "equal" makes it uniform`, run[0].Spec.Name, 1-rest)
	}
	if len(open) == 0 || rest < 1e-12 {
		for i := range run {
			run[i].Value /= 1 - rest
		}
		rest = 0
	}
	return divideRest(open, rest)
}

func divideRest(open []*Entry, rest float64) (float64, error) {
	even := rest / float64(len(open))
	free := make([]*Entry, 0, len(open))
	var least, most float64
	for _, e := range open {
		if !e.begun || even == 0 {
			e.Value = even
		}
		if e.Free = e.Free && !e.equal; !e.Free {
			rest -= e.Value
			continue
		}
		free = append(free, e)
		least, most = least+e.Bounds.Min, most+e.Bounds.Max
	}
	switch {
	case len(free) == 0:
		return 0, nil
	case least > rest+1e-12 || most < rest-1e-12:
		return 0, invalid("%s cannot sum to 1 within its bounds", free[0].Spec.Name)
	case slices.ContainsFunc(free, func(e *Entry) bool { return e.Sharing != free[0].Sharing }):
		return 0, invalid("%s sums to 1, so its free elements must all be shared alike, or none", free[0].Spec.Name)
	}
	if len(free) == 1 || rest <= 0 {
		for _, e := range free {
			e.Value, e.Free = max(rest, 0), false
		}
	}
	startShares(free, rest)
	return rest, nil
}

// startShares divides rest among the shares whose start the user left open.
func startShares(free []*Entry, rest float64) {
	typical := 0.0
	for _, e := range free {
		if e.begun {
			rest -= e.Value
		} else {
			typical += e.Typical
		}
	}
	for _, e := range free {
		switch {
		case typical == 0:
			e.Typical = 1
		case !e.begun:
			e.Value = max(rest, 0) * e.Typical / typical
		}
	}
}
