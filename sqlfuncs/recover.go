package sqlfuncs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/phrase"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/compare"
	"catdb/models/resample"
)

func (s *Set) recoverFunction() session.Function {
	return session.Function{
		Name:    "recover",
		Summary: "Simulates each fit and refits them all: the model confusion matrix, and parameter recovery",
		Params:  []session.Param{fitsParam, samplesParam, seedParam, {Name: "criterion"}},
		Columns: recoveryRows(nil, nil, nil, "").Columns(),
		Run:     s.recover,
	}
}

func (s *Set) recover(ctx context.Context, call *session.Call) (engine.Source, error) {
	criterion, criteria := compare.Criterion(call.Text("criterion")), []string{"aic", "bic"}
	if criterion != "" && !slices.Contains(criteria, string(criterion)) {
		return nil, phrase.Unknown("criterion", string(criterion), criteria)
	}
	fits, err := s.loadSeveral(ctx, call, 1)
	if err != nil {
		return nil, err
	}
	if err := needCounts("recover", fits...); err != nil {
		return nil, err
	}
	populations, err := arePopulations(fits)
	if err != nil {
		return nil, err
	}
	if populations && criterion != "" {
		return nil, pgerr.Invalid("population fits have no %s; they are ranked by loo", criterion)
	}
	r := &resample.Recovery{Criterion: criterion, Seed: call.Int("seed")}
	identity := fmt.Sprint("recover", criterion, r.Seed)
	for _, fit := range fits {
		if err := cmp.Or(checkSameResponse(fits[0], fit), sameQuestions(fits[0], fit, fits[0].Data.Groups, fit.Data.Groups)); err != nil {
			return nil, err
		}
		identity += fit.Fingerprint()
	}
	kept := fittedGroups(fits...)
	if len(kept) == 0 {
		return nil, errNoCommonGroup
	}
	var compared []*compare.Fit
	for _, fit := range fits {
		fitted, err := refittable(fit, kept)
		if err != nil {
			return nil, err
		}
		r.Fits, compared = append(r.Fits, fitted), append(compared, fitted.Fit)
	}
	var method recovery = r
	groups := r.Fits[0].Names
	if populations {
		r.Criterion, groups = compare.LeaveOneOut, []string{dataset.Ungrouped}
		method = &resample.PopulationRecovery{Recovery: *r}
	} else if r.Criterion == "" {
		r.Criterion = compare.New(compared, true).Criterion
	}
	job := s.running.start(call, "recover", "", "refitting")
	defer job.finish()
	samples, err := drawSamples(ctx, call, job, 100, method.Width(), identity, method.Sample)
	if err != nil {
		return nil, err
	}
	return recoveryRows(method.Summarize(samples), fits, groups, r.Criterion), nil
}

// recovery simulates and refits: each group's parameters, or a population's.
type recovery interface {
	Width() int
	Sample(ctx context.Context, sample int) ([]float64, error)
	Summarize(samples [][]float64) []resample.Recovered
}

var errNoCommonGroup = pgerr.Invalid("there is no group that all the fits completed")

func recoveryRows(rows []resample.Recovered, fits []*store.Fit, groups []string, criterion compare.Criterion) *engine.Frame {
	isCell := func(i int) bool { return rows[i].Parameter.Name == "" }
	mean := func(i int) float64 { return rows[i].Mean }
	return engine.NewFrame(len(rows), slices.Concat(
		[]engine.Series{
			engine.Texts("generator", func(i int) string { return fits[rows[i].Generator].Name }),
			engine.Texts("fitted", func(i int) string { return fits[rows[i].Fitted].Name }),
			engine.Texts("grp", func(i int) string { return groups[rows[i].Group] }),
			engine.Floats("won", mean).NullWhere(func(i int) bool { return !isCell(i) }),
		},
		parameterSeries(func(i int) models.Parameter { return rows[i].Parameter }),
		[]engine.Series{
			engine.Floats("true_value", func(i int) float64 { return rows[i].Parameter.Value }).NullWhere(isCell),
			engine.Floats("mean", mean).NullWhere(isCell),
			engine.Floats("sd", func(i int) float64 { return rows[i].SD }).NullWhere(isCell),
			engine.Floats("coverage", func(i int) float64 { return rows[i].Coverage.Mean }).NullWhere(isCell),
			engine.Ints("intervals", func(i int) int64 { return int64(rows[i].Coverage.Samples) }).NullWhere(isCell),
			engine.Ints("samples", func(i int) int64 { return int64(rows[i].Samples) }),
			engine.Texts("criterion", func(int) string { return string(criterion) }),
			store.OptionalTexts("term", func(i int) string { return rows[i].Term }),
			store.OptionalTexts("level", func(i int) string { return rows[i].Level }),
			engine.Floats("power", func(i int) float64 { return rows[i].Power.Mean }).NullWhere(func(i int) bool { return rows[i].Power.Samples == 0 }),
		})...)
}
