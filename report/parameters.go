package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"catdb/report/chart"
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

func (s *study) attention(ctx context.Context, p *Part) error {
	c := &chart.Chart{Columns: 3, Width: 150, Height: 70}
	var groups []string
	var ranked, summarized bool
	for _, f := range s.fits {
		estimates, err := s.estimatesOf(ctx, f)
		if err != nil {
			return err
		}
		weights := slices.DeleteFunc(slices.Clone(estimates), func(e estimate) bool { return e.Parameter != "attention" })
		if !anyFree(weights) {
			continue
		}
		if summarized = summarized || f.summarized(); len(elementsOf(weights)) > mostElements {
			c.Panels, c.Height, ranked = append(c.Panels, rankedWeights(f.Name, weights)), max(c.Height, 110), true
		} else {
			c.Panels, c.Height = append(c.Panels, namedWeights(f.Name, weights, &groups)), max(c.Height, min(260, 10*float64(len(weights))+30))
		}
	}
	if c.Panels == nil {
		return errors.New("no fit estimates attention")
	}
	p.say("Weights sum to 1, within each category where a model has a set for each.")
	if slices.ContainsFunc(c.Panels, func(panel chart.Panel) bool { return panel.Y.Names != nil }) {
		p.say("Lines through the dots are 95%% intervals.")
	}
	if summarized {
		p.say("A fit of more than %d groups shows their median, and in place of an interval their middle 95%%.", mostGroups)
	}
	if ranked {
		p.say("More than %d weights are drawn as a curve, from the largest down.", mostElements)
	}
	c.Panels = firstOf(p, c.Panels, 2*mostDetailed, "fits")
	p.Chart = c
	return nil
}

// namedWeights has a row for each element. Styles follow the list of groups that all panels share.
func namedWeights(title string, weights []estimate, styles *[]string) chart.Panel {
	elements := elementsOf(weights)
	panel := chart.Panel{Title: title, X: chart.Axis{Label: "Attention", Span: []float64{0, 1}}, Y: chart.Axis{Names: elements}}
	var groups []string
	for _, e := range weights {
		if i := place(&groups, e.Group); i == len(panel.Series) {
			panel.Series = append(panel.Series, chart.Series{Name: e.Group, Mark: chart.Intervals, Style: chart.Style(place(styles, e.Group))})
		}
	}
	for _, e := range weights {
		i := place(&groups, e.Group)
		y := float64(slices.Index(elements, e.Element)) + 0.7*((float64(i)+0.5)/float64(len(groups))-0.5)
		panel.Series[i].Points = append(panel.Series[i].Points, chart.Point{X: float64(e.Value), Y: y, Low: float64(e.Low), High: float64(e.High)})
	}
	return panel
}

func rankedWeights(title string, weights []estimate) chart.Panel {
	weights = largestFirst(weights)
	curve := chart.Series{Mark: chart.Line}
	// The largest weights fall fastest, so the steps grow with the rank.
	for i := 0; i < len(weights)-1; i += 1 + i/50 {
		curve.Points = append(curve.Points, xy(number(i+1), weights[i].Value))
	}
	curve.Points = append(curve.Points, xy(number(len(weights)), weights[len(weights)-1].Value))
	return chart.Panel{Title: title, X: chart.Axis{Label: "Rank"}, Y: chart.Axis{Label: "Attention", Span: []float64{0}}, Series: []chart.Series{curve}}
}
