package report

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const maxElements = 12 // of one parameter, in a table or as rows of a figure

func (s *study) parameters(ctx context.Context, p *Part) error {
	p.say("models.parameters has every value.")
	for _, f := range firstOf(p, s.fits, maxFits, "fits") {
		estimates, err := s.estimatesOf(ctx, f)
		if err != nil {
			return err
		}
		p.Tables = append(p.Tables, f.parameterTable(estimates))
	}
	return nil
}

func (f *fit) parameterTable(estimates []estimate) Table {
	table := Table{Title: f.Name, Columns: columns(3, "Parameter", "Element", "Group", "Estimate", "SE", "95% interval", "", "", "")}
	var notes, fixed []string
	if f.summarized() {
		table.Columns = columns(3, "Parameter", "Element", "", "Median estimate", "", "Middle 95% of estimates", "Median width of 95% interval", "Diverged", "Not identified")
		notes = append(notes, f.summaryNote(estimates))
	}
	for _, run := range byParameter(estimates) {
		if !anyFree(run) && !slices.ContainsFunc(run, func(e estimate) bool { return e.Value != run[0].Value }) {
			fixed = append(fixed, run[0].Parameter+" = "+run[0].Value.brief())
			continue
		}
		if len(elementsOf(run)) > maxElements {
			notes = append(notes, fmt.Sprintf("Of %s, the %d largest of %s values are shown.", run[0].Parameter, maxElements, whole(len(run))))
			run = largestFirst(run)[:maxElements]
		}
		for _, e := range run {
			table.add(e.cells(f.summarized())...)
		}
	}
	if slices.ContainsFunc(estimates, func(e estimate) bool { return e.Diverged > 0 }) {
		notes = append(notes, "An estimate diverged if any larger value fits as well.")
	}
	if methods := methodsOf(estimates); methods != nil {
		notes = append(notes, "Intervals: "+strings.Join(methods, "; ")+".")
	}
	if fixed != nil {
		notes = append(notes, "Fixed: "+strings.Join(fixed, ", ")+".")
	}
	table.Note = strings.Join(notes, " ")
	return table.withoutBlanks()
}

func methodsOf(estimates []estimate) (methods []string) {
	for _, e := range estimates {
		for method := range strings.FieldsFuncSeq(e.Method, func(r rune) bool { return r == ';' }) {
			place(&methods, method)
		}
	}
	slices.Sort(methods)
	return methods
}

func (f *fit) summaryNote(estimates []estimate) string {
	note := fmt.Sprintf("Summarized over %s groups.", whole(f.Groups))
	switch {
	case slices.ContainsFunc(estimates, func(e estimate) bool { return e.Diverged+e.Unidentified > 0 }):
		note += " Estimates that diverged count only as larger than all the others, and those not identified are left out."
	case !f.Outdated && methodsOf(estimates) == nil:
		note += " The fit has no intervals, so it is not known whether any estimate diverged."
	}
	return note
}

func (e estimate) cells(summarized bool) []string {
	bounds, diverged, unidentified := interval(e.Low, e.High), "", ""
	switch {
	case !e.Free:
		bounds = "not estimated"
	case e.Common:
		bounds = strings.TrimSuffix("one value, with interval "+bounds, ", with interval ")
	case !summarized && e.Unidentified > 0:
		bounds = "not identified"
	}
	value := e.Value.estimateOr("diverged")
	if !e.Free {
		value = e.Value.estimateOr("infinite") // as is the criterion of a rating that nobody used
	}
	if summarized && e.Diverged+e.Unidentified > 0 {
		diverged, unidentified = whole(e.Diverged), whole(e.Unidentified)
	}
	return []string{e.Parameter, e.Element, e.Group, value, e.StdError.estimate(), bounds, e.Width.estimateOr("no limit"), diverged, unidentified}
}
