package sqlfuncs

import (
	"context"
	"fmt"
	"math"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
	"catdb/models/registry"
	"catdb/schema"
)

func (s *Set) predictTimesFunction() session.Function {
	return session.Function{
		Name:    "predict_times",
		Summary: "Gives each response's probability under a fit of times, with the mean and quantiles of its time, predicted and observed",
		Params:  []session.Param{nameParam, {Name: schema.Features}, {Name: schema.Judgments}, {Name: schema.Trials}},
		Columns: timeRows(predictions{}, nil).Columns(),
		Run:     s.predictTimes,
	}
}

func (s *Set) predictTimes(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	if !fit.IsTimed() {
		return nil, pgerr.Invalid("fit %q explains %s, and no times", fit.Name, fit.Data.Groups[0].Response).
			WithHint("Use predict%s.", tasks[fit.Data.Task].suffix)
	}
	p, err := predictionsOf(ctx, call, fit)
	if err != nil {
		return nil, err
	}
	timings, err := timingsOf(ctx, fit, p)
	if err != nil {
		return nil, err
	}
	own := !call.Has(schema.Features) && !call.Has(fit.Data.ResponseRole())
	summaries := make([][]timeSummary, len(p.groups))
	err = parallel.For(ctx, len(summaries), func(i int) error {
		if summaries[i] = predictedTimes(timings[i], len(p.groups[i].Outcomes)); own && p.has(i) {
			observeTimes(summaries[i], &fit.Data.Groups[i].Group)
		}
		return nil
	})
	return timeRows(p, summaries), err
}

// timingsOf returns those of each item of each group, or nil for a fit that is not of times.
func timingsOf(ctx context.Context, fit *store.Fit, p predictions) ([][]models.Timing, error) {
	model, err := registry.Find(fit.Model)
	if err != nil || !fit.IsTimed() {
		return nil, err
	}
	timings := make([][]models.Timing, len(p.groups))
	return timings, parallel.For(ctx, len(timings), func(i int) (err error) {
		if p.has(i) {
			timings[i], err = estimate.Timings(ctx, model, &p.groups[i].Group, fit.Results[i].Parameters, fit.Options)
		}
		return err
	})
}

var percentiles = [...]int{10, 30, 50, 70, 90}

// timeSummary describes the times of one response to one question.
type timeSummary struct {
	predicted, observed timeFigures
	n                   float64
}

type timeFigures struct {
	mean      float64
	quantiles [len(percentiles)]float64
}

func predictedTimes(timings []models.Timing, outcomes int) []timeSummary {
	summaries := make([]timeSummary, len(timings)*outcomes)
	for cell := range summaries {
		s, timing := &summaries[cell], timings[cell/outcomes]
		s.n, s.predicted.mean = math.NaN(), timing.Mean(cell%outcomes)
		for at, percentile := range percentiles {
			s.predicted.quantiles[at] = timing.Quantile(cell%outcomes, float64(percentile)/100)
		}
	}
	return summaries
}

// observeTimes interpolates its quantiles as percentile_cont does.
func observeTimes(summaries []timeSummary, g *models.Group) {
	questions, k := g.Questions(), len(g.Outcomes)
	for cell := range summaries {
		s, first, end := &summaries[cell], questions[cell/k], questions[cell/k+1]
		count := func(item int) float64 { return g.Counts[item*k+cell%k] }
		nth := func(rank float64) float64 {
			item := first
			for ; item < end-1 && rank >= count(item); item++ {
				rank -= count(item)
			}
			return g.Items[item].Time
		}
		s.n = 0
		for item := first; item < end; item++ {
			s.n += count(item)
			s.observed.mean += count(item) * g.Items[item].Time
		}
		s.observed.mean /= s.n
		for at, percentile := range percentiles {
			rank, fraction := math.Modf((s.n - 1) * float64(percentile) / 100)
			s.observed.quantiles[at] = nth(rank) + fraction*(nth(rank+1)-nth(rank))
		}
	}
}

func timeRows(p predictions, summaries [][]timeSummary) *engine.Frame {
	cells := dataset.NumberOutcomes(p.groups, p.has)
	at := func(row int) *timeSummary {
		group, cell := cells.Locate(row)
		return &summaries[group][cell]
	}
	columns := []engine.Series{
		engine.Texts("grp", cells.GroupName),
		engine.Texts(schema.Stimulus, cells.Probe),
		engine.TextLists(schema.Study, cells.Study),
		engine.Texts(schema.Response, cells.Outcome),
		engine.Floats("probability", func(row int) float64 {
			group, cell := cells.Locate(row)
			return math.Exp(p.logP[group][cell])
		}),
	}
	add := func(prefix string, of func(row int) *timeFigures, isNull func(row int) bool) {
		columns = append(columns, engine.Floats(prefix+"mean_rt", func(row int) float64 { return of(row).mean }).NullWhere(isNull))
		for q, percentile := range percentiles {
			name := fmt.Sprint(prefix, "rt_", percentile)
			columns = append(columns, engine.Floats(name, func(row int) float64 { return of(row).quantiles[q] }).NullWhere(isNull))
		}
	}
	add("", func(row int) *timeFigures { return &at(row).predicted }, func(int) bool { return false })
	columns = append(columns, engine.Ints("n", func(row int) int64 { return int64(at(row).n) }).NullWhere(func(row int) bool { return math.IsNaN(at(row).n) }))
	add("observed_", func(row int) *timeFigures { return &at(row).observed }, func(row int) bool { return !(at(row).n > 0) })
	return engine.NewFrame(cells.Len(), append(columns, store.OptionalTexts("matched", cells.MatchName))...)
}

// timeScorer gives the nll alone, since a density has no proportions.
type timeScorer struct{}

func (timeScorer) scores(_ context.Context, _ scoring, t scored, _ measure.Entropies) ([]score, error) {
	s := commonScore(t.name, "all", t.Table)
	s.rmsd, s.r, s.accuracy = math.NaN(), math.NaN(), math.NaN()
	return []score{s}, nil
}
