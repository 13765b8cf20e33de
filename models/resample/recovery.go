package resample

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/models"
	"catdb/models/compare"
	"catdb/models/estimate"
	"catdb/models/measure"
)

// Recovery simulates each fit in turn and fits all of them to the result. The
// fits must have the same groups, items and outcomes, and their log probabilities.
type Recovery struct {
	Fits      []*Fitted
	Criterion compare.Criterion // which picks the winner
	Seed      int64
}

// Sample returns, for each generating fit: each group's share of the win by
// fitted model, then for each of the generator's free parameters its estimate
// and whether its interval covered the truth. What failed is NaN.
func (r *Recovery) Sample(ctx context.Context, sample int) ([]float64, error) {
	var figures []float64
	for g, generator := range r.Fits {
		refits, err := r.refitAll(ctx, generator, sample, func(f int) bool { return f == g })
		if err != nil {
			return nil, err
		}
		wins, err := r.wins(ctx, refits)
		if err != nil {
			return nil, err
		}
		figures = append(figures, wins...)
		generator.estimates(refits[g].Results, func(truth, p models.Parameter) {
			covered := 0.0
			switch {
			case p.Interval == "":
				covered = math.NaN()
			case !(truth.Value < p.Lower) && !(truth.Value > p.Upper): // a missing limit rules nothing out
				covered = 1
			}
			figures = append(figures, p.Value, covered)
		})
	}
	return figures, nil
}

// refitAll simulates a generator, and fits every model to the answers. withErrors says which need intervals.
func (r *Recovery) refitAll(ctx context.Context, generator *Fitted, sample int, withErrors func(fit int) bool) ([]compare.Fit, error) {
	refits := make([]compare.Fit, len(r.Fits))
	for f, fit := range r.Fits {
		refits[f] = *fit.Fit
		refits[f].Groups = make([]*models.Group, len(generator.Groups))
	}
	for i := range generator.Groups {
		answer, err := r.answer(ctx, generator, i, Stream(r.Seed, sample, generator.Name+"/"+generator.Names[i]))
		if err != nil {
			return nil, err
		}
		for f, fit := range r.Fits {
			refits[f].Groups[i] = answer(fit.Groups[i])
		}
	}
	for f, fit := range r.Fits {
		var err error
		if refits[f].Results, err = fit.refit(ctx, refits[f].Groups, withErrors(f)); err != nil {
			return nil, err
		}
	}
	return refits, nil
}

// answer simulates one group, and returns what gives those answers to any fit's copy of it.
func (r *Recovery) answer(ctx context.Context, generator *Fitted, group int, random *rand.Rand) (func(*models.Group) *models.Group, error) {
	var answers *models.Group
	var sources []int
	if g, result := generator.Groups[group], generator.Results[group]; g.Response.Continuous() {
		timings, err := estimate.Timings(ctx, generator.Model, g, result.Parameters, generator.Options)
		if err != nil {
			return nil, err
		}
		choices := r.simulate(group, models.ChoiceLogP(timings, len(g.Outcomes)), random)
		answers, sources = WithTimes(choices, func(_, item int) models.Timing { return timings[item] }, random)
	} else {
		answers = r.simulate(group, result.LogP, random)
	}
	return func(g *models.Group) *models.Group {
		own := g.WithCounts(answers.Counts)
		own.People, own.Blocks = answers.People, answers.Blocks
		if sources != nil {
			own.Items = models.Pick(g.Items, sources)
			for i := range own.Items {
				own.Items[i].Time = answers.Items[i].Time
			}
		}
		return own
	}, nil
}

// simulate draws a group's answers, unit by unit if the criterion holds out people or blocks.
func (r *Recovery) simulate(group int, logP []float64, random *rand.Rand) *models.Group {
	for _, fit := range r.Fits {
		switch g := fit.Groups[group]; {
		case r.Criterion == compare.HeldoutParticipants && g.People != nil:
			simulated := g.WithCounts(make([]float64, len(logP)))
			simulated.People = redraw(g.People, logP, simulated, random)
			return simulated
		case r.Criterion != compare.HeldoutParticipants && g.Blocks != nil:
			simulated := g.WithCounts(make([]float64, len(logP)))
			simulated.Blocks = redraw(g.Blocks, logP, simulated, random)
			return simulated
		}
	}
	g := r.Fits[0].Groups[group]
	return g.WithCounts(Answers(logP, measure.Table{Outcomes: len(g.Outcomes), Counts: g.Counts}.Totals(), random))
}

// redraw gives each unit new answers to its own items, and adds them to the group's counts.
func redraw(units []models.Unit, logP []float64, into *models.Group, random *rand.Rand) []models.Unit {
	k, drawn := len(into.Outcomes), make([]models.Unit, len(units))
	for at, u := range units {
		drawn[at].ID = u.ID
		for rest := u.Tallies; len(rest) > 0; {
			item, n := rest[0].Cell/k, 0.0
			for ; len(rest) > 0 && rest[0].Cell/k == item; rest = rest[1:] {
				n += rest[0].N
			}
			for c, count := range Answers(logP[item*k:][:k], []float64{n}, random) {
				if into.Counts[item*k+c] += count; count > 0 {
					drawn[at].Tallies = append(drawn[at].Tallies, models.Tally{Cell: item*k + c, N: count})
				}
			}
		}
	}
	return drawn
}

// wins returns the shares, groups × fits.
func (r *Recovery) wins(ctx context.Context, refits []compare.Fit) ([]float64, error) {
	var kept []int
	for group := range refits[0].Groups {
		if !slices.ContainsFunc(refits, func(f compare.Fit) bool { return f.Results[group].Err != nil }) {
			kept = append(kept, group)
		}
	}
	wins := slices.Repeat([]float64{math.NaN()}, len(refits[0].Groups)*len(refits))
	if kept == nil {
		return wins, nil
	}
	fits := make([]*compare.Fit, len(refits))
	for i, f := range refits {
		fits[i] = f.Only(kept)
	}
	c := compare.New(fits, true)
	c.Criterion = r.Criterion
	if err := c.Score(ctx, nil); err != nil || c.Criterion != r.Criterion {
		return wins, err
	}
	for _, at := range c.Kept {
		copy(wins[kept[at]*len(fits):], compare.Shares(c.Scores(at)))
	}
	return wins, nil
}

// Recovered is a cell of the confusion matrix, or how well one parameter came back.
type Recovered struct {
	Generator, Fitted, Group int
	// Parameter has the generating value. Its name is "" in a cell of the matrix, whose Mean is the share won.
	Parameter models.Parameter
	Spread
	// Coverage is over the samples that gave an interval.
	Coverage Spread
	// Term and Level say which number of a population it is. Power is how often its interval left out 0.
	Term, Level string
	Power       Spread
}

// Summarize reads the results of [Recovery.Sample].
func (r *Recovery) Summarize(samples [][]float64) (rows []Recovered) {
	at := 0
	for g, generator := range r.Fits {
		for group := range generator.Groups {
			for f := range r.Fits {
				rows = append(rows, Recovered{Generator: g, Fitted: f, Group: group, Spread: SpreadOf(samples, at)})
				at++
			}
		}
		groups, parameters := generator.Free()
		for i, p := range parameters {
			rows = append(rows, Recovered{Generator: g, Fitted: g, Group: groups[i], Parameter: p, Spread: SpreadOf(samples, at), Coverage: SpreadOf(samples, at+1)})
			at += 2
		}
	}
	return rows
}

// Width returns the length of a sample.
func (r *Recovery) Width() (width int) {
	for _, fit := range r.Fits {
		_, free := fit.Free()
		width += len(fit.Groups)*len(r.Fits) + 2*len(free)
	}
	return width
}
