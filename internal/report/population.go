package report

import (
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/report/chart"
)

// term is a row of models.population.
type term struct {
	Parameter, Element, Term, Level string
	Value, Low, High, Positive      number
}

func (t term) name() string { return strings.TrimSuffix(t.Parameter+", "+t.Element, ", ") }

func (t term) effect() bool {
	return !slices.Contains([]string{"mean", "sd", "typical"}, t.Term) && !strings.HasPrefix(t.Term, "sd:")
}

// populationFit is the best that has a population.
func (s *study) populationFit() (*fit, error) {
	if i := slices.IndexFunc(s.fits, func(f *fit) bool { return f.Population != "" }); i >= 0 {
		return s.fits[i], nil
	}
	return nil, errUnsuited
}

// terms leaves out the second of two shares, which only mirrors the first.
func (s *study) terms(ctx context.Context) (*fit, []term, error) {
	f, err := s.populationFit()
	if err != nil {
		return nil, nil, err
	}
	all, err := query[term](ctx, s.conn, `SELECT parameter, coalesce(element, ''), term, coalesce(level, ''), value, lower, upper, p_positive
		FROM models.population WHERE fit = $1`, f.Name)
	return f, keep(all, func(t term) bool {
		elements := sharedElements(all, t.Parameter)
		return len(elements) != 2 || t.Element != elements[1]
	}), err
}

// sharedElements lists the elements of a parameter that has one SD for them all, as shares that sum to 1 do.
func sharedElements(all []term, parameter string) []string {
	if !slices.ContainsFunc(all, func(t term) bool { return t.Parameter == parameter && t.Term == "sd" && t.Element == "" }) {
		return nil
	}
	means := keep(all, func(t term) bool { return t.Parameter == parameter && t.Term == "mean" && t.Element != "" })
	return distinct(means, func(t term) string { return t.Element })
}

// population ranks the people along each parameter, beside the population's cumulative distribution.
func (s *study) population(ctx context.Context, p *Part) error {
	f, terms, err := s.terms(ctx)
	if err != nil {
		return err
	}
	type coordinate struct {
		Group, Parameter, Element string
		Value, Low, High          number
	}
	coordinates, err := query[coordinate](ctx, s.conn,
		"SELECT grp, parameter, coalesce(element, ''), value, lower, upper FROM models.coordinates WHERE fit = $1 ORDER BY value, grp", f.Name)
	if err != nil {
		return err
	}
	p.say("Each person's posterior mean and 95%% interval under %s, in order, on the cumulative distribution of the population.", f.Name)
	p.say("The scales are those on which the population is normal, such as the logarithm of a positive parameter.")
	p.say("People's means are shrunk toward the population's, so they rise more steeply than its curve.")
	if slices.ContainsFunc(terms, term.effect) {
		p.say("The curve is that of people with average covariates, whose effects spread the people further.")
	}
	p.Chart = &chart.Chart{Columns: 3, Height: 110, SharedY: true}
	for _, mean := range firstOf(p, keep(terms, func(t term) bool { return t.Term == "mean" }), maxElements, "parameters") {
		at := slices.IndexFunc(terms, func(t term) bool {
			return t.Term == "sd" && t.Parameter == mean.Parameter && (t.Element == mean.Element || t.Element == "")
		})
		if at < 0 {
			continue
		}
		normal := distuv.Normal{Mu: float64(mean.Value), Sigma: float64(terms[at].Value)}
		ofParameter := keep(coordinates, func(c coordinate) bool { return c.Parameter == mean.Parameter })
		if shares := len(distinct(ofParameter, func(c coordinate) string { return c.Element })); terms[at].Element != mean.Element && shares > 1 {
			normal.Sigma *= math.Sqrt(1 - 1/float64(shares)) // the elements sum to 0
		}
		curve := chart.Series{Name: "population", Mark: chart.Line}
		for step := -25.0; step <= 25; step++ {
			x := normal.Mu + step/10*normal.Sigma
			curve.Add(chart.Point{X: x, Y: normal.CDF(x)})
		}
		own := keep(ofParameter, func(c coordinate) bool { return c.Element == mean.Element })
		dots := chart.Series{Name: people, Mark: chart.Cloud, Style: chart.Observed}
		for i, c := range own {
			dots.Add(chart.Point{X: float64(c.Value), Y: (float64(i) + 0.5) / float64(len(own)), XRange: between(c.Low, c.High), Label: c.Group})
		}
		p.Chart.Panels = append(p.Chart.Panels, chart.Panel{
			Title: mean.name(), Series: []chart.Series{dots, curve},
			X: chart.Axis{Label: "Value on the population's scale"}, Y: chart.Axis{Label: "Share of people below", Span: []float64{0, 1}},
		})
	}
	table := Table{Columns: columns(1, "Parameter", "The typical person", "95% interval"), Note: "These are in the parameters' own units."}
	for _, t := range keep(terms, func(t term) bool { return t.Term == "typical" }) {
		table.add(t.name(), t.Value.estimate(), interval(t.Low, t.High))
	}
	p.Tables = []Table{table}
	return nil
}

func (s *study) effects(ctx context.Context, p *Part) error {
	f, terms, err := s.terms(ctx)
	if err != nil {
		return err
	}
	terms = keep(terms, term.effect)
	title := func(t term) string {
		if t.Level == "" {
			return "Each unit of " + t.Term
		}
		return titled(t.Term, t.Level)
	}
	p.say("The posterior mean and 95%% interval of each effect under %s, on the population's scales. A level is contrasted with the first.", f.Name)
	rows := firstOf(p, distinct(terms, term.name), maxFits, "parameters")
	p.Chart = &chart.Chart{Columns: 3, MinWidth: 150, Height: rowsHeight(len(rows)), SharedY: true}
	table := Table{Columns: columns(2, "Effect", "On", "Mean", "95% interval", "Probability above 0")}
	for _, effect := range firstOf(p, distinct(terms, title), maxMaps, "effects") {
		dots := chart.Series{}
		for _, t := range keep(terms, func(t term) bool { return title(t) == effect && slices.Contains(rows, t.name()) }) {
			dots.Add(chart.Point{X: float64(t.Value), Y: float64(slices.Index(rows, t.name())), XRange: between(t.Low, t.High)})
			table.add(effect, t.name(), t.Value.estimate(), interval(t.Low, t.High), t.Positive.decimals(3))
		}
		p.Chart.Panels = append(p.Chart.Panels, chart.Panel{
			Title: effect, X: chart.Axis{Label: "Effect"}, Y: chart.Axis{Names: rows}, Series: []chart.Series{chart.Vertical("", chart.Zero, 0), dots},
		})
	}
	p.Tables = []Table{table}
	return nil
}
