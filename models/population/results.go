package population

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/lanes"
	"catdb/models"
	"catdb/models/measure"
)

// predictingDraws is the number of a person's draws that predictions are averaged over.
const predictingDraws = 64

// results describes each group, and puts the population with the first.
func (s *sampler) results(ctx context.Context) ([]models.Result, error) {
	results, draws := make([]models.Result, len(s.groups)), s.scoringDraws()
	err := s.eachPerson(ctx, func(p *person, w *workspace) (err error) {
		if p.isStranded(w) {
			return fmt.Errorf("%s %s: the model gives probability 0 to an answer that was given; free the parameter that rules it out, or lapse",
				s.groups[0].GroupBy[0], s.groups[p.cells[0].group].Person())
		}
		for _, c := range p.cells {
			if results[c.group], err = p.describe(ctx, w, c); err != nil {
				return err
			}
			s.judge(&results[c.group], p)
		}
		results[p.cells[0].group].Posterior.LeaveOneOut, err = p.leaveOneOut(ctx, w, draws, s.hasConverged())
		return err
	})
	if err != nil {
		return nil, err
	}
	population := &models.Population{
		Terms: s.terms(s.kept), Iterations: s.iteration, MinESS: s.ess,
		Coefficients: make([]float64, len(s.priors)), SDs: make([]float64, len(s.sds)),
	}
	addMeans := func(means []float64, rows []lanes.Row) {
		for k := range rows {
			means[k] += floats.Sum(rows[k][:]) / float64(len(s.kept)*lanes.Width)
		}
	}
	for _, kept := range s.kept {
		addMeans(population.Coefficients, kept.coefficients)
		addMeans(population.SDs, kept.sds)
	}
	results[0].Posterior.Population, results[0].K = population, len(s.priors)+len(s.sds)
	return results, nil
}

// isStranded reports whether a chain had yet to find any possible values when the warm-up ended.
func (p *person) isStranded(w *workspace) bool {
	p.recall(&w.current, 0)
	return slices.Min(w.current.logLikelihood[:]) < impossible/2
}

func (s *sampler) judge(r *models.Result, p *person) {
	switch {
	case !s.hasConverged():
		r.Warnings = append(r.Warnings, "the sampler did not converge: "+s.shortfall())
	case p.ess < leastPersonESS:
		r.Warnings = append(r.Warnings, fmt.Sprintf("the population converged, but this person's parameters have an effective sample size of only %.0f, and need %d",
			p.ess, leastPersonESS))
	default:
		r.Converged = true
	}
}

// shortfall says why the sampler has not converged, and what to do.
func (s *sampler) shortfall() string {
	var reasons []string
	if s.ess < wantedESS {
		reasons = append(reasons, fmt.Sprintf("after %d iterations %s has an effective sample size of %.0f, and needs %d", s.iteration, s.nameUnknown(s.slowest), s.ess, wantedESS))
	}
	if s.isTooRough() {
		reasons = append(reasons, fmt.Sprintf("the simulated log likelihood has an error of %.2f across a person's posterior, where %g is allowed", s.roughness, tolerableRoughness))
	}
	advice := "the posterior may have several modes: fix or share a parameter, or narrow its prior"
	if s.isTooRough() || !s.affords(1) {
		advice = "mending that would take more simulation than a fit may do: fix some parameters, use fewer dimensions or lists, or free lapse"
	}
	return strings.Join(append(reasons, advice), "; ")
}

// describe summarizes the draws of one group.
func (p *person) describe(ctx context.Context, w *workspace, c cell) (models.Result, error) {
	chart, layout, posterior := p.charts[c.group], p.problems[c.group].Layout, &models.Posterior{}
	count, x := len(p.kept)*lanes.Width, w.current.coordinates[0]
	natural, components := newPoints(layout.Slots(), count), newPoints(chart.components(), count)
	for draw := range p.kept {
		p.recall(&w.current, draw)
		points := p.setPoints(w, 0, x, w.current.traits, c.group)
		for value := range layout.Entries {
			if slot := layout.Slot(value); slot >= 0 {
				for lane, values := range points {
					natural[slot][draw*lanes.Width+lane] = values[value]
				}
			}
		}
		chart.report(w.components, x)
		for k := range components {
			copy(components[k][draw*lanes.Width:], w.components[k][:])
		}
		if n := len(posterior.Draws); n*len(p.kept)/predictingDraws == draw {
			posterior.Draws = append(posterior.Draws, slices.Clone(points[n%lanes.Width]))
		}
	}
	for _, b := range chart.blocks {
		for k, element := range b.names {
			t := describe(components[b.component+k])
			t.Parameter, t.Element = b.parameter, element
			posterior.Coordinates = append(posterior.Coordinates, t)
		}
	}
	r, err := p.predict(ctx, c, posterior.Draws)
	r.Posterior, r.Parameters = posterior, layout.Parameters(chart.fixed)
	for value := range r.Parameters {
		own := &r.Parameters[value]
		if slot := layout.Slot(value); slot >= 0 {
			t := describe(natural[slot])
			own.Value, own.StdError, own.Lower, own.Upper, own.Interval = t.Value, t.StdError, t.Lower, t.Upper, "posterior"
		} else if math.IsNaN(own.Value) { // the model derives it
			own.Value = 0
			for _, values := range posterior.Draws {
				own.Value += values[value] / float64(len(posterior.Draws))
			}
		}
	}
	return r, err
}

// predict averages the probabilities over some draws, and fills in their derived values.
func (p *person) predict(ctx context.Context, c cell, draws [][]float64) (models.Result, error) {
	g, nan := p.groups[c.group], math.NaN()
	items := models.Indexes(len(g.Items))
	logP, err := average(draws, len(g.Counts), func(values, logP []float64) error {
		_, err := c.objective.Score(ctx, values, items, logP)
		return err
	})
	table := measure.Table{Outcomes: len(g.Outcomes), Counts: g.Counts, LogP: logP}
	r := models.Result{N: table.N(), NLL: table.NLL(), NLLError: nan, HeldoutNLL: nan, AIC: nan, BIC: nan, RMSD: nan, Ridge: nan, LogP: logP}
	if !g.Response.Continuous() {
		r.RMSD = table.RMSD()
	}
	return r, err
}
