package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

const mostElements = 12 // of one parameter, in a table or as rows of a figure

// estimate is an element of a parameter in one group. For a fit of many groups it is their median,
// Low and High hold the middle 95% of them, and Width is the median width of their own intervals.
type estimate struct {
	Group, Parameter, Element         string
	Value, StdError, Low, High, Width number
	Free                              bool
}

func (f *fit) summarized() bool { return f.Groups > mostGroups }

func (s *study) estimatesOf(ctx context.Context, f *fit) (_ []estimate, err error) {
	if f.estimates != nil {
		return f.estimates, nil
	}
	sql := `SELECT CASE WHEN $2 THEN grp ELSE '' END, parameter, coalesce(element, ''), value, std_error, lower, upper, NULL::float8, free
		FROM models.parameters WHERE fit = $1`
	if f.summarized() {
		sql = `SELECT '', parameter, coalesce(element, ''), percentile_cont(0.5) WITHIN GROUP (ORDER BY value), NULL::float8,
				percentile_cont(0.025) WITHIN GROUP (ORDER BY value), percentile_cont(0.975) WITHIN GROUP (ORDER BY value),
				percentile_cont(0.5) WITHIN GROUP (ORDER BY upper - lower), bool_or(free)
			FROM models.parameters WHERE fit = $1 AND $2 GROUP BY 2, 3`
	}
	f.estimates, err = query[estimate](ctx, s.conn, sql, f.Name, f.GroupBy != "")
	slices.SortFunc(f.estimates, func(a, b estimate) int {
		if order := cmp.Compare(a.Parameter, b.Parameter); order != 0 {
			return order
		}
		if a.Element != b.Element {
			return compareNames(a.Element, b.Element)
		}
		return compareNames(a.Group, b.Group)
	})
	return f.estimates, err
}

// byParameter splits sorted estimates into the runs of each parameter.
func byParameter(estimates []estimate) (runs [][]estimate) {
	for len(estimates) > 0 {
		end := slices.IndexFunc(estimates, func(e estimate) bool { return e.Parameter != estimates[0].Parameter })
		if end < 0 {
			end = len(estimates)
		}
		runs, estimates = append(runs, estimates[:end]), estimates[end:]
	}
	return runs
}

func only(parameter string, estimates []estimate) []estimate {
	return slices.DeleteFunc(slices.Clone(estimates), func(e estimate) bool { return e.Parameter != parameter })
}

func anyFree(run []estimate) bool {
	return slices.ContainsFunc(run, func(e estimate) bool { return e.Free })
}

func elementsOf(run []estimate) []string {
	elements := make([]string, len(run))
	for i, e := range run {
		elements[i] = e.Element
	}
	return slices.Compact(elements)
}

func largestFirst(run []estimate) []estimate {
	return slices.SortedStableFunc(slices.Values(run), func(a, b estimate) int { return cmp.Compare(b.Value, a.Value) })
}

func (s *study) parameters(ctx context.Context, p *Part) error {
	p.say("An estimate has no interval where it lies on a bound or is not identified. models.parameters has every value.")
	for _, f := range firstOf(p, s.fits, mostFits, "fits") {
		estimates, err := s.estimatesOf(ctx, f)
		if err != nil {
			return err
		}
		p.Tables = append(p.Tables, f.parameterTable(estimates))
	}
	return nil
}

func (f *fit) parameterTable(estimates []estimate) Table {
	table := Table{Title: f.Name, Columns: columns(3, "Parameter", "Element", "Group", "Estimate", "SE", "95% interval", "")}
	var notes, fixed []string
	if f.summarized() {
		table.Columns = columns(3, "Parameter", "Element", "", "Median estimate", "", "Middle 95% of estimates", "Median width of 95% interval")
		notes = append(notes, fmt.Sprintf("Summarized over %s groups.", whole(f.Groups)))
	}
	for _, run := range byParameter(estimates) {
		if !anyFree(run) && !slices.ContainsFunc(run, func(e estimate) bool { return e.Value != run[0].Value }) {
			fixed = append(fixed, run[0].Parameter+" = "+run[0].Value.brief())
			continue
		}
		if len(elementsOf(run)) > mostElements {
			notes = append(notes, fmt.Sprintf("Of %s, the %d largest of %s values are shown.", run[0].Parameter, mostElements, whole(len(run))))
			run = largestFirst(run)[:mostElements]
		}
		for _, e := range run {
			bounds := interval(e.Low, e.High)
			if !e.Free {
				bounds = "not estimated"
			}
			table.add(e.Parameter, e.Element, e.Group, e.Value.brief(), e.StdError.brief(), bounds, e.Width.brief())
		}
	}
	if fixed != nil {
		notes = append(notes, "Fixed: "+strings.Join(fixed, ", ")+".")
	}
	table.Note = strings.Join(notes, " ")
	return table.withoutBlanks()
}
