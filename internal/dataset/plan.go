package dataset

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

// plan says how each relation is split, and which of its columns are watched for pooling.
type plan struct {
	responseFormat
	matchOn, covariates     []string
	axes                    axes
	features, memory, cells partitions
	participant, foldBy     string
	foldSource              *relation
}

func (r Request) plan(ctx context.Context, in inputs) (*plan, error) {
	from := in.responses
	answer := cmp.Or(r.RatingColumn, schema.Response)
	if err := from.require(slices.Concat(r.GroupBy, r.MatchOn, r.Covariates, r.SequenceBy)...); err != nil {
		return nil, err
	}
	p := &plan{matchOn: from.spell(r.MatchOn), covariates: from.spell(r.Covariates), responseFormat: responseFormat{
		task: tasks[r.Model.Task], groupBy: from.spell(r.GroupBy), timeColumn: r.TimeColumn, ratingColumn: r.RatingColumn,
		fractional: r.Fractional, noFeatures: r.Model.NoFeatures,
	}}
	if r.Model.Task.IsOrdered() {
		p.restartBy = from.spell(r.SequenceBy)
		p.sequenceBy, p.orderBy = union(p.restartBy, p.groupBy), r.OrderBy
		if len(p.orderBy) == 0 {
			p.orderBy = []string{schema.Trial}
		}
	}
	if err := cmp.Or(r.planUnits(in, p), from.require(answer)); err != nil {
		return nil, err
	}
	for _, name := range from.spell([]string{schema.Response, schema.Count, answer, r.TimeColumn}) {
		if slices.Contains(p.covariates, name) {
			return nil, pgerr.Invalid("column %q holds the answers that are fitted, so it cannot be a covariate", name)
		}
	}
	for _, name := range from.spell(p.task.shown()) {
		if slices.Contains(p.covariates, name) {
			return nil, pgerr.Invalid("column %q says what was shown, which the model already accounts for, so it cannot be a covariate", name)
		}
	}
	used := from.id(answer) + " IS NOT NULL"
	if r.Model.Task.IsOrdered() { // a trial without an answer is still one of the group's
		used = "true"
	}
	within, err := varying(ctx, from, used, p.groupBy, p.covariates)
	if err != nil {
		return nil, err
	}
	p.groupBy = union(p.groupBy, within)
	if in.features == nil {
		p.cells = partitions{of: from, columns: union(union(p.groupBy, p.matchOn), p.covariates)}
		return p, nil
	}
	return p, r.planStimuli(in, p)
}

// planStimuli pairs the responses with the features and the memory.
func (r Request) planStimuli(in inputs, p *plan) (err error) {
	unmatched := func(name string) bool { return !in.features.has(name) && (in.memory == nil || !in.memory.has(name)) }
	if r.MatchOn == nil {
		p.matchOn = slices.DeleteFunc(union(union(p.groupBy, p.sequenceBy), p.covariates), unmatched)
	} else if i := slices.IndexFunc(p.matchOn, unmatched); i >= 0 {
		return pgerr.New(pgerrcode.UndefinedColumn, "match_on names %q, which is a column of neither the features nor the exemplars", p.matchOn[i]).
			WithHint("To fit each value on its own with the same stimuli, use group_by.")
	}
	grouping := union(union(p.groupBy, p.matchOn), p.covariates)
	// A column that several of the relations have is watched unless it only describes the stimuli.
	noDimensions, describes := append(slices.Clone(grouping), p.foldBy), []string{p.foldBy}
	if strings.EqualFold(p.foldBy, p.participant) {
		describes = nil
	}
	if len(r.Dimensions) > 0 {
		p.axes, err = pickAxes(in.features, r.Dimensions)
	} else {
		p.axes, err = inferAxes(in.features, in.responses, noDimensions)
	}
	p.cells = partitions{of: in.responses, columns: grouping}
	split := func(stimuli *relation) partitions {
		parts := partitions{of: stimuli, columns: stimuli.having(p.matchOn)}
		if r.MatchOn == nil {
			parts.watched = sharedColumns(stimuli, in.responses, slices.Concat(grouping, p.axes.columns, describes))
			p.cells.watched = union(p.cells.watched, parts.watched)
		}
		return parts
	}
	p.features = split(in.features)
	if in.memory != nil {
		p.memory = split(in.memory)
	}
	return err
}
