package sqlfuncs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models/measure"
	"catdb/schema"
)

func (s *Set) evaluateFunction() session.Function {
	return session.Function{
		Name:    "evaluate",
		Summary: "Scores a fit on its own or on new responses, overall and by entropy band",
		Params: append([]session.Param{
			nameParam, {Name: schema.Judgments}, {Name: schema.Trials}, {Name: "group_by"}, {Name: schema.Features},
			{Name: "heldout", Kind: session.BoolArg}, {Name: "cuts", Kind: session.FloatsArg}, {Name: "threshold", Kind: session.FloatArg}, seedParam,
		}, sequenceParams...),
		Columns: scoreRows(nil).Columns(),
		Run:     s.evaluate,
	}
}

// scored is the items of one row group of evaluate.
type scored struct {
	name     string
	outcomes []string
	measure.Table
	// items has each row's item, where folds have split an item's answers among rows.
	items []int
}

// entropies are those of all the answers to each row's item, so that folds do not change its band.
func (t scored) entropies() measure.Entropies {
	if t.items == nil {
		return t.Entropies()
	}
	k := t.Outcomes
	whole := measure.Table{Outcomes: k, Counts: make([]float64, (slices.Max(t.items)+1)*k)}
	for cell, n := range t.Counts {
		whole.Counts[t.items[cell/k]*k+cell%k] += n
	}
	ofItems := whole.Entropies()
	ofRows := measure.Entropies{AddedOne: ofItems.AddedOne}
	for _, item := range t.items {
		ofRows.Values = append(ofRows.Values, ofItems.Values[item])
	}
	return ofRows
}

// score is one row of evaluate.
type score struct {
	group, band                                  string
	n, nll, rmsd, r, accuracy                    float64
	spearman, spearmanError, secondBest, ceiling float64
	items, spearmanLeftOut, withSecondResponse   int
	hits, falseAlarms                            measure.YesRate
}

type scoring struct {
	scorer    scorer
	cuts      []float64
	threshold float64
	seed      int64
}

func (s *Set) evaluate(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	if err := needCounts("evaluate", fit); err != nil {
		return nil, err
	}
	how := scoring{tasks[fit.Data.Task].scorer, call.Floats("cuts"), measure.DefaultThreshold, call.Int("seed")}
	if fit.IsTimed() {
		how.scorer = timeScorer{}
	}
	if fit.Data.RatingColumn != "" {
		how.scorer = trialScorer{} // hits and false alarms are in roc
	}
	if call.Has("threshold") {
		how.threshold = call.Float("threshold")
	}
	switch {
	case call.Has("cuts") && (len(how.cuts) != 2 || !(how.cuts[0] <= how.cuts[1])):
		return nil, pgerr.Invalid("cuts must be two rising entropies, such as ARRAY[1.0, 1.4]")
	case !(how.threshold >= 0 && how.threshold <= 1):
		return nil, pgerr.Invalid("threshold must be from 0 to 1, not %g", how.threshold)
	}
	defer s.running.start(call, fit.Name, fit.Model, "evaluating").finish()
	tables, err := tablesToScore(ctx, call, fit)
	if err != nil {
		return nil, err
	}
	scores, addedOne := make([][]score, len(tables)), make([]bool, len(tables))
	err = parallel.For(ctx, len(tables), func(i int) (err error) {
		entropies := tables[i].entropies()
		addedOne[i] = entropies.AddedOne
		scores[i], err = how.scorer.scores(ctx, how, tables[i], entropies)
		return err
	})
	if i := slices.Index(addedOne, false); err == nil && i >= 0 && how.cuts != nil {
		call.Notice("%s: where the numbers of answers are uneven, as in group %s, cuts are entropies with nothing added to the counts", fit.Name, tables[i].name)
	}
	return scoreRows(slices.Concat(scores...)), err
}

func tablesToScore(ctx context.Context, call *session.Call, fit *store.Fit) (tables []scored, err error) {
	role := fit.Data.ResponseRole()
	questions, err := readQuestions(call, fit)
	if err != nil {
		return nil, err
	}
	if call.Has(role) || call.Has("group_by") || call.Has(schema.Features) {
		if call.Bool("heldout") {
			return nil, pgerr.Invalid("heldout scores the fit's own groups, and takes no %s, features or group_by", role)
		}
		questions.Responses = cmp.Or(questions.Responses, fittedResponses(fit))
		return readTables(ctx, call, fit, questions)
	}
	if call.Bool("heldout") && fit.Options.Folds == 0 {
		return nil, pgerr.Invalid("fit %q has no held-out predictions", fit.Name).WithHint("Fit it with folds => 5.")
	}
	if call.Bool("heldout") && fit.Outdated {
		call.Notice("%s: an earlier catdb made this fit, so its held-out scores may be too good; call fit again", fit.Name)
	}
	for i, group := range fit.Data.Groups {
		if rows := fit.Results[i].ByFold; call.Bool("heldout") && len(rows.Items) > 0 {
			table := measure.Table{Outcomes: len(group.Outcomes), Counts: rows.Counts, LogP: rows.LogP}
			for _, item := range rows.Items {
				table.Targets = append(table.Targets, group.Items[item].Target)
			}
			tables = append(tables, scored{group.Name(), group.Outcomes, table, rows.Items})
			continue
		}
		logP := fit.Results[i].LogP
		if call.Bool("heldout") {
			logP = fit.Results[i].HeldoutLogP
		}
		if fit.Results[i].Err == nil && logP != nil {
			table := tableOf(group, logP)
			for _, item := range group.Items {
				table.Targets = append(table.Targets, item.Target)
			}
			tables = append(tables, scored{group.Name(), group.Outcomes, table, nil})
		}
	}
	return tables, nil
}

// readTables predicts a relation's responses, and sorts them by group_by, or else by the fit's groups.
func readTables(ctx context.Context, call *session.Call, fit *store.Fit, questions dataset.Questions) ([]scored, error) {
	by, err := columnList(call, "group_by")
	if err != nil {
		return nil, err
	}
	answers, err := fit.Data.ReadAnswers(ctx, call, dataset.AnswerRequest{Questions: questions, SliceBy: by})
	if err != nil {
		return nil, err
	}
	if answers.Skipped > 0 {
		call.Notice("%s: skipped %.0f with no response", fit.Name, answers.Skipped)
	}
	p, err := predictGroups(ctx, fit, answers.Groups)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(answers.Tallies, func(a, b dataset.Answer) int {
		return cmp.Or(cmp.Compare(a.Slice, b.Slice), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Item, b.Item))
	})
	var tables []scored
	last := dataset.Answer{Slice: -1}
	for _, tally := range answers.Tallies {
		group := answers.Groups[tally.Group]
		if !p.has(int(tally.Group)) {
			continue
		}
		switch k := len(group.Outcomes); {
		case tally.Slice != last.Slice && by != nil:
			tables = append(tables, scored{cmp.Or(strings.Join(answers.Slices[tally.Slice], "/"), dataset.Ungrouped), group.Outcomes, measure.Table{Outcomes: k}, nil})
		case tally.Slice != last.Slice || tally.Group != last.Group && by == nil:
			tables = append(tables, scored{group.Name(), group.Outcomes, measure.Table{Outcomes: k}, nil})
		}
		t := &tables[len(tables)-1]
		if tally.Slice != last.Slice || tally.Group != last.Group || tally.Item != last.Item {
			if !slices.Equal(t.outcomes, group.Outcomes) {
				return nil, pgerr.Invalid("%s would pool groups that have different categories", t.name).
					WithHint("Add %s to group_by.", strings.Join(fit.Data.GroupBy, ","))
			}
			t.LogP = append(t.LogP, p.logP[tally.Group][int(tally.Item)*t.Outcomes:][:t.Outcomes]...)
			t.Counts = append(t.Counts, make([]float64, t.Outcomes)...)
			t.Targets = append(t.Targets, group.Items[tally.Item].Target)
		}
		t.Counts[len(t.Counts)-t.Outcomes+int(tally.Outcome)] += tally.N
		last = tally
	}
	return tables, nil
}

func scoreRows(scores []score) *engine.Frame {
	return engine.NewFrame(len(scores),
		engine.Texts("grp", func(i int) string { return scores[i].group }),
		engine.Texts("band", func(i int) string { return scores[i].band }),
		engine.Ints("n", func(i int) int64 { return int64(scores[i].n) }),
		engine.Floats("nll", func(i int) float64 { return scores[i].nll }),
		engine.Floats("rmsd", func(i int) float64 { return scores[i].rmsd }),
		engine.Floats("r", func(i int) float64 { return scores[i].r }),
		engine.Floats("accuracy", func(i int) float64 { return scores[i].accuracy }),
		engine.Floats("spearman", func(i int) float64 { return scores[i].spearman }),
		engine.Floats("second_best_accuracy", func(i int) float64 { return scores[i].secondBest }),
		engine.Floats("noise_ceiling", func(i int) float64 { return scores[i].ceiling }),
		engine.Ints("items", func(i int) int64 { return int64(scores[i].items) }),
		engine.Ints("spearman_left_out", func(i int) int64 { return int64(scores[i].spearmanLeftOut) }),
		engine.Ints("second_best_items", func(i int) int64 { return int64(scores[i].withSecondResponse) }),
		engine.Floats("hits", func(i int) float64 { return scores[i].hits.Observed }),
		engine.Floats("predicted_hits", func(i int) float64 { return scores[i].hits.Predicted }),
		engine.Floats("false_alarms", func(i int) float64 { return scores[i].falseAlarms.Observed }),
		engine.Floats("predicted_false_alarms", func(i int) float64 { return scores[i].falseAlarms.Predicted }),
		engine.Ints("n_targets", func(i int) int64 { return int64(scores[i].hits.N) }),
		engine.Floats("spearman_se", func(i int) float64 { return scores[i].spearmanError }))
}
