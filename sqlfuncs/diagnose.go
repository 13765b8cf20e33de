package sqlfuncs

import (
	"context"
	"math"
	"slices"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models/measure"
	"catdb/schema"
)

func (s *Set) misfitsFunction() session.Function {
	return session.Function{
		Name:    "misfits",
		Summary: "Lists the stimuli or lists whose answers a fit rejects, worst first",
		Params:  []session.Param{nameParam, {Name: "level", Kind: session.FloatArg}},
		Columns: misfitRows(nil, nil, nil).Columns(),
		Run:     s.misfits,
	}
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
	if err == nil {
		fit, err = fit.Choices(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := needCounts("misfits", fit); err != nil {
		return nil, err
	}
	found := make([][]measure.Misfit, len(fit.Results))
	err = parallel.For(ctx, len(found), func(i int) (err error) {
		if fit.Results[i].Err == nil {
			found[i], err = tableOf(fit.Data.Groups[i], fit.Results[i].LogP).Misfits(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	rows := worstFirst(found, func(m *measure.Misfit) (float64, bool) { return m.Deviance, m.PValue <= level })
	return misfitRows(fit.Data.Groups, found, rows), nil
}

// place is an item of a group.
type place struct{ group, item int32 }

// worstFirst picks from what was found for each item of each group.
func worstFirst[T any](found [][]T, judge func(*T) (badness float64, listed bool)) []place {
	var listed []place
	var keys []float64
	for group := range found {
		listed, keys = slices.Grow(listed, len(found[group])), slices.Grow(keys, len(found[group]))
		for item := range found[group] {
			if badness, ok := judge(&found[group][item]); ok {
				listed, keys = append(listed, place{int32(group), int32(item)}), append(keys, -badness)
			}
		}
	}
	rows := make([]place, len(listed))
	for row, i := range kernel.Order(len(keys), engine.At(keys)) {
		rows[row] = listed[i]
	}
	return rows
}

// itemFrame puts figures among the columns that say which item a row is about. In recognition the stimulus is the probe.
func itemFrame(groups []*dataset.Group, rows []place, figures ...engine.Series) *engine.Frame {
	items := dataset.NumberItems(groups, func(int) bool { return true })
	number := func(row int) int { return items.Number(int(rows[row].group), int(rows[row].item)) }
	return engine.NewFrame(len(rows), slices.Concat([]engine.Series{
		engine.Texts("grp", func(row int) string { return items.GroupName(number(row)) }),
		engine.Texts(schema.Stimulus, func(row int) string { return items.Probe(number(row)) }),
		engine.TextLists(schema.Study, func(row int) []string { return items.Study(number(row)) }),
		store.OptionalTexts("matched", func(row int) string { return items.MatchName(number(row)) }),
	}, figures, items.TrialColumns(number))...)
}

func misfitRows(groups []*dataset.Group, found [][]measure.Misfit, rows []place) *engine.Frame {
	at := func(i int) *measure.Misfit { return &found[rows[i].group][rows[i].item] }
	return itemFrame(groups, rows,
		engine.Texts(schema.Response, func(i int) string { return groups[rows[i].group].Outcomes[at(i).Outcome] }),
		engine.Ints("n", func(i int) int64 { return int64(at(i).N) }),
		engine.Floats("observed", func(i int) float64 { return at(i).Observed }),
		engine.Floats("predicted", func(i int) float64 { return at(i).Predicted }),
		engine.Floats("deviance", func(i int) float64 { return at(i).Deviance }),
		engine.Floats("p_value", func(i int) float64 { return at(i).PValue }))
}

func (s *Set) diagnosticFunction() session.Function {
	return session.Function{
		Name:    "diagnostic_stimuli",
		Summary: "Ranks stimuli or lists by how much some fits disagree about them",
		Params:  append([]session.Param{fitsParam, {Name: schema.Features}, {Name: schema.Trials}, {Name: schema.Judgments}}, sequenceParams...),
		Columns: disagreementRows([]predictions{{}}, nil, nil).Columns(),
		Run:     s.diagnosticStimuli,
	}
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
	found := make([][]measure.Disagreement, len(all[0].groups))
	err = parallel.For(ctx, len(found), func(g int) (err error) {
		var logP [][]float64
		for _, p := range all {
			if !p.has(g) {
				return nil
			}
			logP = append(logP, p.logP[g])
		}
		found[g], err = measure.Disagreements(ctx, logP, len(all[0].groups[g].Outcomes))
		return err
	})
	if err != nil {
		return nil, err
	}
	return disagreementRows(all, found, worstFirst(found, func(d *measure.Disagreement) (float64, bool) { return d.Divergence, true })), nil
}

// sameQuestions checks that two fits' groups line up item by item. A group that has no items lines up with any.
func sameQuestions(a, b *store.Fit, ofA, ofB []*dataset.Group) error {
	same := slices.EqualFunc(ofA, ofB, func(g, h *dataset.Group) bool {
		if g.Name() != h.Name() || len(g.Items) == 0 || len(h.Items) == 0 {
			return g.Name() == h.Name()
		}
		return g.AsksTheSame(h)
	})
	if !same {
		return pgerr.Invalid("fits %q and %q do not have the same groups, stimuli and categories", a.Name, b.Name).
			WithHint("Fit them to the same %s, with the same group_by and match_on.", a.Data.ResponseRole())
	}
	return nil
}

func disagreementRows(all []predictions, found [][]measure.Disagreement, rows []place) *engine.Frame {
	groups := all[0].groups
	at := func(i int) *measure.Disagreement { return &found[rows[i].group][rows[i].item] }
	return itemFrame(groups, rows,
		engine.Floats("divergence", func(i int) float64 { return at(i).Divergence }),
		engine.Texts(schema.Response, func(i int) string { return groups[rows[i].group].Outcomes[at(i).Outcome] }),
		engine.FixedLists("probabilities", engine.Double, func(i int) []float64 {
			cell, probabilities := int(rows[i].item)*len(groups[rows[i].group].Outcomes)+at(i).Outcome, make([]float64, len(all))
			for fit, p := range all {
				probabilities[fit] = math.Exp(p.logP[rows[i].group][cell])
			}
			return probabilities
		}))
}
