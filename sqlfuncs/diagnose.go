package sqlfuncs

import (
	"cmp"
	"context"
	"math"
	"slices"

	"catdb/engine"
	"catdb/models/measure"
	"catdb/models/parallel"
	"catdb/pgerr"
	"catdb/schema"
	"catdb/session"
	"catdb/sqlfuncs/dataset"
	"catdb/sqlfuncs/store"
)

func (s *Set) misfitsFunction() session.Function {
	return session.Function{
		Name:    "misfits",
		Summary: "Lists the stimuli or lists whose answers a fit rejects, worst first",
		Params:  []session.Param{nameParam, {Name: "level", Kind: session.FloatArg}},
		Columns: misfitRows(nil).Columns(),
		Run:     s.misfits,
	}
}

type misfit struct {
	itemAt
	measure.Misfit
}

func (s *Set) misfits(ctx context.Context, call *session.Call) (engine.Source, error) {
	level := measure.MisfitLevel
	if call.Has("level") {
		level = call.Float("level")
	}
	if !(level > 0 && level <= 1) {
		return nil, pgerr.Invalid("level must be above 0 and at most 1, not %g", level)
	}
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	found := make([][]misfit, len(fit.Results))
	err = parallel.For(ctx, len(found), func(i int) error {
		if group := fit.Data.Groups[i]; fit.Results[i].Err == nil {
			for item, m := range tableOf(group, fit.Results[i].LogP).Misfits() {
				if m.PValue <= level {
					found[i] = append(found[i], misfit{itemAt{group, item}, m})
				}
			}
		}
		return nil
	})
	all := slices.Concat(found...)
	slices.SortStableFunc(all, func(a, b misfit) int { return cmp.Compare(b.Deviance, a.Deviance) })
	return misfitRows(all), err
}

func misfitRows(rows []misfit) *engine.Frame {
	return engine.NewFrame(len(rows), append(itemSeries(func(i int) itemAt { return rows[i].itemAt }),
		engine.Texts(schema.Response, func(i int) string { return rows[i].group.Outcomes[rows[i].Outcome] }),
		engine.Ints("n", func(i int) int64 { return int64(rows[i].N) }),
		engine.Floats("observed", func(i int) float64 { return rows[i].Observed }),
		engine.Floats("predicted", func(i int) float64 { return rows[i].Predicted }),
		engine.Floats("deviance", func(i int) float64 { return rows[i].Deviance }),
		engine.Floats("p_value", func(i int) float64 { return rows[i].PValue }))...)
}

func (s *Set) diagnosticFunction() session.Function {
	return session.Function{
		Name:    "diagnostic_stimuli",
		Summary: "Ranks stimuli or lists by how much some fits disagree about them",
		Params:  []session.Param{fitsParam, {Name: schema.Features}, {Name: schema.Trials}},
		Columns: disagreementRows(nil).Columns(),
		Run:     s.diagnosticStimuli,
	}
}

type disagreement struct {
	itemAt
	divergence    float64
	outcome       int
	probabilities []float64 // of the outcome, by fit
}

func (s *Set) diagnosticStimuli(ctx context.Context, call *session.Call) (engine.Source, error) {
	fits, err := s.loadSeveral(ctx, call, 2)
	if err != nil {
		return nil, err
	}
	defer s.running.start(call, "diagnostic_stimuli", "", "predicting").finish()
	all := make([]predictions, len(fits))
	for i, fit := range fits {
		if all[i], err = predictionsOf(ctx, call, fit); err != nil {
			return nil, err
		}
		if err := sameQuestions(fits[0], fit, all[0].groups, all[i].groups); err != nil {
			return nil, err
		}
	}
	var rows []disagreement
	for g, group := range all[0].groups {
		if slices.ContainsFunc(all, func(p predictions) bool { return !p.has(g) }) {
			continue
		}
		logP, k := make([][]float64, len(all)), len(group.Outcomes)
		for item := range group.Items {
			for i, p := range all {
				logP[i] = p.logP[g][item*k:][:k]
			}
			row := disagreement{itemAt: itemAt{group, item}}
			row.divergence, row.outcome = measure.Disagreement(logP)
			for _, own := range logP {
				row.probabilities = append(row.probabilities, math.Exp(own[row.outcome]))
			}
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b disagreement) int { return cmp.Compare(b.divergence, a.divergence) })
	return disagreementRows(rows), nil
}

// sameQuestions checks that two fits' groups line up item by item. A group that has no items lines up with any.
func sameQuestions(a, b *store.Fit, ofA, ofB []*dataset.Group) error {
	same := slices.EqualFunc(ofA, ofB, func(g, h *dataset.Group) bool {
		if g.Name() != h.Name() || len(g.Items) == 0 || len(h.Items) == 0 {
			return g.Name() == h.Name()
		}
		same := len(g.Items) == len(h.Items) && slices.Equal(g.Outcomes, h.Outcomes)
		for item := 0; same && item < len(g.Items); item++ {
			same = g.ItemKey(item) == h.ItemKey(item)
		}
		return same
	})
	if !same {
		return pgerr.Invalid("fits %q and %q do not have the same groups, stimuli and categories", a.Name, b.Name).
			WithHint("Fit them to the same %s, with the same group_by and match_on.", a.Data.ResponseRole())
	}
	return nil
}

func disagreementRows(rows []disagreement) *engine.Frame {
	return engine.NewFrame(len(rows), append(itemSeries(func(i int) itemAt { return rows[i].itemAt }),
		engine.Floats("divergence", func(i int) float64 { return rows[i].divergence }),
		engine.Texts(schema.Response, func(i int) string { return rows[i].group.Outcomes[rows[i].outcome] }),
		engine.FixedLists("probabilities", engine.Double, func(i int) []float64 { return rows[i].probabilities }))...)
}
