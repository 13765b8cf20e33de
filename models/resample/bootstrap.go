package resample

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/models"
)

// Fitted is a model with its results for some groups, all of which were fitted.
type Fitted struct {
	Model   models.Model
	Options models.Options
	Names   []string
	Groups  []*models.Group
	Results []models.Result
}

// refit fits the same model to other counts.
func (f *Fitted) refit(ctx context.Context, counts [][]float64, withErrors bool) ([]models.Result, error) {
	groups := make([]*models.Group, len(f.Groups))
	for i, group := range f.Groups {
		groups[i] = new(*group)
		groups[i].Counts = counts[i]
	}
	options := f.Options
	options.Folds, options.PointEstimates, options.Progress = 0, !withErrors, nil
	return f.Model.Fit(ctx, groups, options)
}

// Free lists the free parameters of all the groups, in the order that samples hold them.
func (f *Fitted) Free() (groups []int, parameters []models.Parameter) {
	for group, result := range f.Results {
		for _, p := range result.Parameters {
			if p.Free {
				groups, parameters = append(groups, group), append(parameters, p)
			}
		}
	}
	return groups, parameters
}

// estimates pairs each free parameter with its value in a refit, or with NaNs if that group failed.
func (f *Fitted) estimates(refits []models.Result, visit func(fitted, refitted models.Parameter)) {
	missing := models.Parameter{Value: math.NaN(), Lower: math.NaN(), Upper: math.NaN()}
	for group, result := range f.Results {
		refit := refits[group]
		for i, p := range result.Parameters {
			switch {
			case !p.Free:
			case refit.Err == nil && len(refit.Parameters) == len(result.Parameters):
				visit(p, refit.Parameters[i])
			default:
				visit(p, missing)
			}
		}
	}
}

// Tally is some answers, in a cell of a group's counts.
type Tally struct {
	Group, Cell int
	N           float64
}

// Bootstrap resamples participants where it has them, and otherwise single answers.
type Bootstrap struct {
	Fitted
	// Strata has sets of participants, each of whom is a list of tallies. A
	// sample draws as many from each set as it has. Nil resamples answers.
	Strata [][][]Tally
	Seed   int64
}

// Sample returns the free parameters fitted to one resampling.
func (b *Bootstrap) Sample(ctx context.Context, sample int) ([]float64, error) {
	counts := make([][]float64, len(b.Groups))
	for i, group := range b.Groups {
		counts[i] = make([]float64, len(group.Counts))
		if b.Strata == nil {
			// Across items, since an item that was answered once has nothing to vary within it.
			Multinomial(counts[i], group.Counts, floats.Sum(group.Counts), Stream(b.Seed, sample, b.Names[i]))
		}
	}
	b.drawParticipants(counts, Stream(b.Seed, sample, ""))
	refits, err := b.refit(ctx, counts, false)
	if err != nil {
		return nil, err
	}
	var values []float64
	b.estimates(refits, func(_, refitted models.Parameter) { values = append(values, refitted.Value) })
	return values, nil
}

func (b *Bootstrap) drawParticipants(counts [][]float64, random *rand.Rand) {
	for _, participants := range b.Strata {
		for range participants {
			for _, tally := range participants[random.IntN(len(participants))] {
				counts[tally.Group][tally.Cell] += tally.N
			}
		}
	}
}

// Spread describes one number over the samples that have it.
type Spread struct {
	Samples      int
	Mean, SD     float64
	Lower, Upper float64 // the 2.5th and 97.5th percentiles
}

// SpreadOf describes element i of the samples, leaving out NaN.
func SpreadOf(samples [][]float64, i int) Spread {
	var values []float64
	for _, sample := range samples {
		if !math.IsNaN(sample[i]) {
			values = append(values, sample[i])
		}
	}
	s := Spread{len(values), math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	if len(values) > 0 {
		slices.Sort(values)
		s.Mean, s.SD = stat.MeanStdDev(values, nil)
		s.Lower, s.Upper = percentile(values, 0.025), percentile(values, 0.975)
	}
	return s
}

// percentile interpolates as percentile_cont does.
func percentile(sorted []float64, p float64) float64 {
	whole, fraction := math.Modf(p * float64(len(sorted)-1))
	below := sorted[int(whole)]
	return below + fraction*(sorted[min(int(whole)+1, len(sorted)-1)]-below)
}
