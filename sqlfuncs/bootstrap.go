package sqlfuncs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/models"
	"catdb/models/registry"
	"catdb/models/resample"
	"catdb/pgerr"
	"catdb/session"
	"catdb/sqlfuncs/dataset"
	"catdb/sqlfuncs/store"
)

// participantColumns are the names under which participants are known without being told.
var participantColumns = []string{"participant", "participant_id", "subject", "subject_id", "subj"}

var samplesParam = session.Param{Name: "samples", Kind: session.IntArg}

func (s *Set) bootstrapFunction() session.Function {
	return session.Function{
		Name:    "bootstrap",
		Summary: "Gives 95% intervals for a fit's parameters by refitting resampled participants or answers",
		Params:  []session.Param{nameParam, samplesParam, seedParam, {Name: "resample"}},
		Columns: intervalRows(&resample.Fitted{}, nil, "").Columns(),
		Run:     s.bootstrap,
	}
}

func (s *Set) bootstrap(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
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
	column, err := participantColumn(ctx, call, fit)
	if err == nil && column != "" {
		b.Strata, err = readParticipants(ctx, call, fit, kept, column)
	}
	if err != nil {
		return nil, err
	}
	if b.Strata == nil {
		column = "answers"
	}
	samples, err := drawSamples(ctx, call, job, 1000, len(free), fmt.Sprint("bootstrap", fit.Fingerprint(), b.Seed, b.Strata), b.Sample)
	if err != nil {
		return nil, err
	}
	return intervalRows(fitted, samples, column), nil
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
	model, err := registry.Find(fit.Model)
	fitted := &resample.Fitted{Model: model, Options: fit.Options}
	for _, i := range kept {
		fitted.Names = append(fitted.Names, fit.Data.Groups[i].Name())
		fitted.Groups = append(fitted.Groups, &fit.Data.Groups[i].Group)
		fitted.Results = append(fitted.Results, fit.Results[i])
	}
	return fitted, err
}

// participantColumn returns "" when single answers are to be resampled.
func participantColumn(ctx context.Context, call *session.Call, fit *store.Fit) (string, error) {
	if given := call.Text("resample"); call.Has("resample") {
		if given == "answers" {
			return "", nil
		}
		return given, nil
	}
	isParticipant := func(name string) bool { return slices.Contains(participantColumns, strings.ToLower(name)) }
	if slices.ContainsFunc(fit.Data.GroupBy, isParticipant) {
		return "", nil
	}
	columns, err := fit.Data.ResponseColumns(ctx, call, fit.Dataset, fittedResponses(fit))
	if err != nil {
		return "", pgerr.From(fmt.Errorf("cannot look for participants: %w", err), pgerrcode.InternalError).WithHint(resampleHint)
	}
	if i := slices.IndexFunc(columns, isParticipant); i >= 0 {
		return columns[i], nil
	}
	return "", nil
}

const resampleHint = "resample => 'answers' needs only the stored fit, but ignores the differences between people."

// readParticipants reads the fit's responses again, since a fit keeps only their totals. Participants who are
// in the same groups form a stratum, so that a sample keeps the size of each condition. It returns nil if
// there is only one participant to a stratum.
func readParticipants(ctx context.Context, call *session.Call, fit *store.Fit, kept []int, column string) ([][][]resample.Tally, error) {
	answers, err := fit.Data.ReadAnswers(ctx, call, dataset.AnswerRequest{Dataset: fit.Dataset, Responses: fittedResponses(fit), SliceBy: []string{column}})
	if err != nil {
		return nil, err
	}
	participants, ok := talliesBySlice(fit, kept, answers)
	if !ok {
		return nil, pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, "the %s have changed since fit %q was made", fit.Data.ResponseRole(), fit.Name).
			WithHint("Fit again with replace => true. " + resampleHint)
	}
	var strata [][][]resample.Tally
	numbers, several := map[string]int{}, false
	for _, tallies := range participants {
		slices.SortFunc(tallies, func(a, b resample.Tally) int {
			return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Cell, b.Cell), cmp.Compare(a.N, b.N))
		})
		var groups []int
		for _, tally := range tallies {
			groups = append(groups, tally.Group)
		}
		if key := fmt.Sprint(slices.Compact(groups)); len(tallies) > 0 {
			if _, seen := numbers[key]; !seen {
				numbers[key], strata = len(strata), append(strata, nil)
			}
			strata[numbers[key]] = append(strata[numbers[key]], tallies)
			several = several || len(strata[numbers[key]]) > 1
		}
	}
	if !several {
		return nil, nil
	}
	return withoutLoners(strata, column)
}

// withoutLoners refuses a group that no resampling could change, whose intervals would have no width.
func withoutLoners(strata [][][]resample.Tally, column string) ([][][]resample.Tally, error) {
	varies := map[int]bool{}
	for _, participants := range strata {
		for _, tally := range participants[0] {
			varies[tally.Group] = varies[tally.Group] || len(participants) > 1
		}
	}
	for _, does := range varies {
		if !does {
			return nil, pgerr.Invalid("a group has too few values of %s to resample", column).WithHint(resampleHint)
		}
	}
	return strata, nil
}

// talliesBySlice places answers in the fit's own counts, and reports whether they add up to those.
func talliesBySlice(fit *store.Fit, kept []int, answers *dataset.Answers) ([][]resample.Tally, bool) {
	positions, items, left := map[int32]int{}, make([][]int, len(kept)), make([][]float64, len(kept))
	for position, i := range kept {
		fitted, read, byKey := fit.Data.Groups[i], answers.Groups[i], map[string]int{}
		for item := range fitted.Items {
			byKey[string(fitted.AppendItemKey(nil, item))] = item
		}
		for item := range read.Items {
			own, found := byKey[string(read.AppendItemKey(nil, item))]
			if !found {
				return nil, false
			}
			items[position] = append(items[position], own)
		}
		positions[int32(i)], left[position] = position, slices.Clone(fitted.Counts)
	}
	bySlice := make([][]resample.Tally, len(answers.Slices))
	for _, answer := range answers.Tallies {
		if group, isKept := positions[answer.Group]; isKept {
			cell := items[group][answer.Item]*len(answers.Groups[answer.Group].Outcomes) + int(answer.Outcome)
			bySlice[answer.Slice] = append(bySlice[answer.Slice], resample.Tally{Group: group, Cell: cell, N: answer.N})
			left[group][cell] -= answer.N
		}
	}
	return bySlice, !slices.ContainsFunc(slices.Concat(left...), func(n float64) bool { return n != 0 })
}

func intervalRows(fitted *resample.Fitted, samples [][]float64, resampled string) *engine.Frame {
	groups, free := fitted.Free()
	spreads := make([]resample.Spread, len(free))
	for i := range spreads {
		spreads[i] = resample.SpreadOf(samples, i)
	}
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
