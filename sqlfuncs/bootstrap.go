package sqlfuncs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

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

var samplesParam = session.Param{Name: "samples", Kind: session.IntArg}

func (s *Set) bootstrapFunction() session.Function {
	return session.Function{
		Name:    "bootstrap",
		Summary: "Gives 95% intervals for a fit's parameters by refitting resampled participants, stimuli or answers",
		Params:  []session.Param{nameParam, samplesParam, seedParam, {Name: "resample"}},
		Columns: intervalRows(&resample.Fitted{Fit: &compare.Fit{}}, nil, "").Columns(),
		Run:     s.bootstrap,
	}
}

func (s *Set) bootstrap(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	if err := needCounts("bootstrap", fit); err != nil {
		return nil, err
	}
	if fit.Options.Population != "" {
		return nil, pgerr.Invalid("fit %q is of a population, whose intervals already allow for the sampling of people", fit.Name).WithHint("Read models.population.")
	}
	kept := fittedGroups(fit)
	fitted, err := refittable(fit, kept)
	if err != nil {
		return nil, err
	}
	_, free := fitted.Free()
	if len(free) == 0 {
		return nil, pgerr.Invalid("fit %q has no free parameter", fit.Name)
	}
	job := s.running.start(call, fit.Name, fit.Model, "reading")
	defer job.finish()
	b := &resample.Bootstrap{Fitted: *fitted, Seed: call.Int("seed")}
	resampled, err := chooseUnits(ctx, call, fit, kept, b)
	if err != nil {
		return nil, err
	}
	samples, err := drawSamples(ctx, call, job, 1000, b.Width(), "bootstrap"+fit.Fingerprint()+b.Identity(), b.Sample)
	if err != nil {
		return nil, err
	}
	return intervalRows(fitted, b.Spreads(samples), resampled), nil
}

// fittedGroups returns the groups that all the fits completed. The fits have the same groups.
func fittedGroups(fits ...*store.Fit) (kept []int) {
	for group := range fits[0].Results {
		if !slices.ContainsFunc(fits, func(fit *store.Fit) bool { return fit.Results[group].Err != nil }) {
			kept = append(kept, group)
		}
	}
	return kept
}

func refittable(fit *store.Fit, kept []int) (*resample.Fitted, error) {
	contender, err := newComparedFit(fit, kept)
	fitted := &resample.Fitted{Fit: contender}
	for _, i := range kept {
		fitted.Names = append(fitted.Names, fit.Data.Groups[i].Name())
	}
	return fitted, err
}

// chooseUnits tells b what to resample, and words it. By default that is what the fit's own intervals treat as a sample.
func chooseUnits(ctx context.Context, call *session.Call, fit *store.Fit, kept []int, b *resample.Bootstrap) (string, error) {
	items, column := tasks[fit.Data.Task].items, call.Text("resample")
	if fit.Data.Task.IsOrdered() {
		return chooseSequences(fit, column, b)
	}
	switch column {
	case "answers":
		return column, nil
	case items:
		b.ResampleStimuli(true)
		return column, nil
	}
	column, people, err := participantsOf(ctx, call, fit, kept, column)
	if err == nil && column != "" {
		err = b.ResamplePeople(people)
	}
	if errors.Is(err, resample.ErrLoners) {
		err = pgerr.Invalid("a group has too few values of %s to resample", column).WithHint(resampleHint)
	}
	if !call.Has("resample") {
		b.ResampleStimuli(false)
	}
	switch byPeople, byItems := b.Resampled(); {
	case byPeople && byItems:
		return column + " and " + items, err
	case byPeople:
		return column, err
	case byItems:
		return items, err
	}
	return "answers", err
}

// minSequences is how many one person needs for them to be resampled unasked. Fewer give only a handful of distinct samples.
const minSequences = 5

// chooseSequences is [chooseUnits] for a learner, whose trials cannot be resampled one by one.
func chooseSequences(fit *store.Fit, asked string, b *resample.Bootstrap) (string, error) {
	const sequences, simulated = "sequences", "simulated"
	people := cmp.Or(fit.Data.Participant, sequences)
	if choices := slices.Compact([]string{people, sequences, simulated}); asked != "" && !slices.ContainsFunc(choices, func(c string) bool { return strings.EqualFold(c, asked) }) {
		return "", phrase.Unknown("way to resample a learner", asked, choices)
	}
	for _, way := range []struct {
		name  string
		units [][]models.Unit
		least int
	}{{people, models.People(b.Groups...), 0}, {sequences, models.Sequences(b.Groups...), minSequences}} {
		few := slices.ContainsFunc(way.units, func(own []models.Unit) bool { return len(own) < way.least })
		if asked == "" && few || asked != "" && !strings.EqualFold(asked, way.name) {
			continue
		}
		err := b.ResamplePeople(way.units)
		if drawn, _ := b.Resampled(); drawn {
			return way.name, nil
		}
		if err != nil && way.name != sequences || asked != "" {
			return "", pgerr.Invalid("a group has too few values of %s to resample", way.name).
				WithHint("resample => 'simulated' draws answers from the fit, but ignores the differences between people.")
		}
	}
	return simulated, nil
}

// participantsOf returns the column that says who answered, or "", and each group's people. It reads
// the responses again for a column that the fit did not keep.
func participantsOf(ctx context.Context, call *session.Call, fit *store.Fit, kept []int, column string) (string, [][]models.Unit, error) {
	if fit.Outdated && column == "" && dataset.ParticipantColumn(fit.Data.GroupBy) == "" {
		columns, err := fit.Data.ResponseColumns(ctx, call, fit.Dataset, fittedResponses(fit))
		if err != nil {
			return "", nil, pgerr.From(fmt.Errorf("cannot look for participants: %w", err), pgerrcode.InternalError).WithHint(resampleHint)
		}
		column = dataset.ParticipantColumn(columns)
	}
	if column != "" && !strings.EqualFold(column, fit.Data.Participant) {
		people, err := readParticipants(ctx, call, fit, kept, column)
		return column, people, err
	}
	people := make([][]models.Unit, len(kept))
	for at, i := range kept {
		people[at] = fit.Data.Groups[i].People
	}
	return fit.Data.Participant, people, nil
}

const resampleHint = "resample => 'answers' needs only the stored fit, but ignores the differences between people."

func readParticipants(ctx context.Context, call *session.Call, fit *store.Fit, kept []int, column string) ([][]models.Unit, error) {
	answers, err := fit.Data.ReadAnswers(ctx, call, dataset.AnswerRequest{
		Questions: dataset.Questions{Dataset: fit.Dataset, Responses: fittedResponses(fit)}, SliceBy: []string{column},
	})
	if err != nil {
		return nil, err
	}
	slicesByGroup, same := fit.Data.SplitBySlice(answers)
	people := make([][]models.Unit, len(kept))
	for at, i := range kept {
		if people[at] = slicesByGroup[i]; !same[i] {
			return nil, pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, "the %s have changed since fit %q was made", fit.Data.ResponseRole(), fit.Name).
				WithHint("Fit again with replace => true. " + resampleHint)
		}
	}
	return people, nil
}

func intervalRows(fitted *resample.Fitted, spreads []resample.Spread, resampled string) *engine.Frame {
	groups, free := fitted.Free()
	return engine.NewFrame(len(free), slices.Concat(
		[]engine.Series{engine.Texts("grp", func(i int) string { return fitted.Names[groups[i]] })},
		parameterSeries(engine.At(free)),
		[]engine.Series{
			engine.Floats("value", func(i int) float64 { return free[i].Value }),
			engine.Floats("std_error", func(i int) float64 { return spreads[i].SD }),
			engine.Floats("lower", func(i int) float64 { return spreads[i].Lower }),
			engine.Floats("upper", func(i int) float64 { return spreads[i].Upper }),
			engine.Ints("samples", func(i int) int64 { return int64(spreads[i].Samples) }),
			engine.Texts("resampled", func(int) string { return resampled }),
		})...)
}

func parameterSeries(at func(row int) models.Parameter) []engine.Series {
	return []engine.Series{
		store.OptionalTexts("parameter", func(i int) string { return at(i).Name }),
		store.OptionalTexts("element", func(i int) string { return at(i).Element }),
	}
}
