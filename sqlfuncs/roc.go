package sqlfuncs

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/measure"
)

func (s *Set) rocFunction() session.Function {
	return session.Function{
		Name:    "roc",
		Summary: "Gives the observed and predicted ROC of a recognition fit, with the area under each",
		Params:  []session.Param{nameParam, {Name: "group_by"}},
		Columns: rocRows("", nil).Columns(),
		Run:     s.roc,
	}
}

// curve has the observed and expected counts of each rating, in one condition of a group.
type curve struct {
	group, condition   string
	observed, expected measure.ROC
}

func (s *Set) roc(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	if fit.Data.Task != models.Recognition {
		return nil, pgerr.Invalid("fit %q is of a %s model, and an ROC needs targets and lures", fit.Name, fit.Data.Task)
	}
	sheet, err := newAnswerSheet(ctx, call, fit)
	if err != nil {
		return nil, err
	}
	return rocRows(fit.Name, sheet.curves()), nil
}

// curves adds up the entries, in the order of the groups and then of the conditions.
func (s *answerSheet) curves() []*curve {
	type key struct{ group, condition int }
	curves, conditions := map[key]*curve{}, map[string]int{}
	for part, name := range slices.Backward(s.conditions) {
		conditions[name] = part
	}
	for _, e := range s.entries {
		group, name := s.groups[e.group], ""
		if s.conditions != nil {
			name = s.conditions[e.part]
		}
		k, at := len(group.Outcomes), key{int(e.group), conditions[name]}
		if curves[at] == nil {
			curves[at] = &curve{group.Name(), name, measure.NewROC(k), measure.NewROC(k)}
		}
		next, _ := slices.BinarySearch(s.questions[e.group], int(e.item)+1)
		target := group.Items[e.item].Target
		floats.Add(curves[at].observed.Counts(target), s.chosen[e.firstRow:][:k])
		for j, logP := range s.logP[e.group][(next-1)*k:][:k] {
			curves[at].expected.Counts(target)[j] += e.n * math.Exp(logP)
		}
	}
	var sorted []*curve
	for _, at := range slices.SortedFunc(maps.Keys(curves), func(a, b key) int { return cmp.Or(a.group-b.group, a.condition-b.condition) }) {
		sorted = append(sorted, curves[at])
	}
	return sorted
}

func rocRows(fit string, curves []*curve) *engine.Frame {
	points := 1
	if curves != nil {
		points = len(curves[0].observed.Lures) - 1
	}
	of := func(row int) *curve { return curves[row/points] }
	return engine.NewFrame(points*len(curves),
		engine.Texts("fit", func(int) string { return fit }),
		engine.Texts("grp", func(row int) string { return of(row).group }),
		store.OptionalTexts("condition", func(row int) string { return of(row).condition }),
		engine.Ints("rating", func(row int) int64 { return int64(row%points + 1) }),
		engine.Floats("targets", func(row int) float64 { return floats.Sum(of(row).observed.Targets) }),
		engine.Floats("lures", func(row int) float64 { return floats.Sum(of(row).observed.Lures) }),
		engine.Floats("hit_rate", func(row int) float64 { return of(row).observed.Above(true, row%points) }),
		engine.Floats("false_alarm_rate", func(row int) float64 { return of(row).observed.Above(false, row%points) }),
		engine.Floats("predicted_hit_rate", func(row int) float64 { return of(row).expected.Above(true, row%points) }),
		engine.Floats("predicted_false_alarm_rate", func(row int) float64 { return of(row).expected.Above(false, row%points) }),
		engine.Floats("auc", func(row int) float64 { return of(row).observed.Area() }),
		engine.Floats("predicted_auc", func(row int) float64 { return of(row).expected.Area() }))
}
