package resample

import (
	"context"
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/measure"
)

// Recovery simulates each fit in turn and fits all of them to the result. The
// fits must have the same groups, items and outcomes, and their log probabilities.
type Recovery struct {
	Fits  []*Fitted
	Sizes []Size // by fit
	ByBIC bool   // otherwise AIC picks the winner
	Seed  int64
}

// Sample returns, for each generating fit: each group's share of the win by
// fitted model, then for each of the generator's free parameters its estimate
// and whether its interval covered the truth. What failed is NaN.
func (r *Recovery) Sample(ctx context.Context, sample int) ([]float64, error) {
	var figures []float64
	for g, generator := range r.Fits {
		counts := make([][]float64, len(generator.Groups))
		for i, group := range generator.Groups {
			random := Stream(r.Seed, sample, strconv.Itoa(g)+"/"+generator.Names[i])
			counts[i] = Answers(generator.Results[i].LogP, measure.Table{Outcomes: len(group.Outcomes), Counts: group.Counts}.Totals(), random)
		}
		refits, criteria := make([][]models.Result, len(r.Fits)), make([][]Criteria, len(r.Fits))
		for f, fit := range r.Fits {
			var err error
			if refits[f], err = fit.refit(ctx, counts, f == g); err != nil {
				return nil, err
			}
			criteria[f] = r.Sizes[f].Criteria(refits[f])
		}
		for group := range counts {
			figures = append(figures, r.wins(criteria, group)...)
		}
		generator.estimates(refits[g], func(truth, p models.Parameter) {
			covered := 0.0
			switch {
			case math.IsNaN(p.Lower) || math.IsNaN(p.Upper):
				covered = math.NaN()
			case p.Lower <= truth.Value && truth.Value <= p.Upper:
				covered = 1
			}
			figures = append(figures, p.Value, covered)
		})
	}
	return figures, nil
}

func (r *Recovery) wins(criteria [][]Criteria, group int) []float64 {
	scores := make([]float64, len(criteria))
	for f := range scores {
		if scores[f] = criteria[f][group].AIC; r.ByBIC {
			scores[f] = criteria[f][group].BIC
		}
	}
	return Shares(scores)
}

// tie is the difference in an information criterion that an optimizer's tolerance could explain.
const tie = 1e-4

// Shares splits one win among the lowest scores. If any score is NaN, all the shares are.
func Shares(scores []float64) []float64 {
	shares, best := make([]float64, len(scores)), floats.Min(scores)
	for i, score := range scores {
		if score <= best+tie {
			shares[i] = 1
		}
	}
	if floats.HasNaN(scores) {
		shares[0] = math.NaN()
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// Recovered is a cell of the confusion matrix, or how well one parameter came back.
type Recovered struct {
	Generator, Fitted, Group int
	// Parameter has the generating value. Its name is "" in a cell of the matrix, whose Mean is the share won.
	Parameter models.Parameter
	Spread
	// Coverage is over the samples that gave an interval.
	Coverage Spread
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
			rows = append(rows, Recovered{g, g, groups[i], p, SpreadOf(samples, at), SpreadOf(samples, at+1)})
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
