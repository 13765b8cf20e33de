package dataset

import (
	"context"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
	"catdb/models"
	"catdb/schema"
)

// Request says what to read.
type Request struct {
	Model   models.Info
	Dataset string
	// Each relation is a name or a SELECT. "" takes the dataset's own.
	Features, Exemplars, Labels string
	Responses                   string // the judgments or the trials
	GroupBy                     []string
	// MatchOn is nil for the default, and empty to pool.
	MatchOn    []string
	Dimensions []string
	// SelfMatch, when nil, is true for exemplars and false for labels.
	SelfMatch *bool
	// Participant, when nil, is found by its name. "" ignores who answered.
	Participant *string
	FoldBy      string
	// SequenceBy adds to GroupBy where a learner starts afresh. OrderBy is the column trial unless given.
	SequenceBy, OrderBy []string
	// TimeColumn and RatingColumn, if given, make the answers timed choices or ratings.
	TimeColumn, RatingColumn string
	// Covariates are kept with each group. One that varies within a group splits it.
	Covariates []string
	// Fractional allows counts that are not whole.
	Fractional bool
	// Normalize is a method of [models.Normalization], or "".
	Normalize string
}

// Origin records where data came from.
type Origin struct {
	Features, Memory, Responses string // a name or a query
	Dimensions                  string
}

// reading is the state that the relations of one request share.
type reading struct {
	stimuli, outcomes names
	budget            budget
	people, foldBy    unitColumn
}

// inputs are a request's relations. features and memory are nil for a model that needs none.
type inputs struct{ features, memory, responses *relation }

func (k *kind) read(ctx context.Context, source Source, request Request) (*Data, Origin, error) {
	if err := k.open(ctx, source, request); err != nil {
		return nil, Origin{}, err
	}
	in := k.inputs
	plan, err := request.plan(ctx, in)
	if err != nil {
		return nil, Origin{}, err
	}
	b := &builder{covariates: plan.covariates, data: &Data{
		Task: request.Model.Task, GroupBy: plan.groupBy, MatchOn: plan.matchOn, Participant: plan.participant, FoldBy: plan.foldBy,
		SequenceBy: plan.sequenceBy, OrderBy: plan.orderBy, TimeColumn: plan.timeColumn, RatingColumn: plan.ratingColumn,
	}}
	if k.answersSuit(plan) {
		b.reading, b.memory, b.responses = k.last.reading, k.last.memory, k.last.responses
	}
	if err := b.read(ctx, plan, request.Model); err != nil {
		return nil, Origin{}, err
	}
	k.plan, k.last = plan, &builder{reading: b.reading, memory: b.memory, responses: b.responses}
	k.last.budget.spent -= b.spaceCost
	if plan.axes.inferred {
		noticePassedOver(source, in.features, slices.Concat(plan.cells.columns, []string{plan.foldBy}))
	}
	origin := Origin{Responses: in.responses.origin}
	if in.features != nil {
		origin.Features, origin.Dimensions = in.features.origin, plan.axes.summary(b.data.Dimensions)
	}
	b.selfMatch = true
	if in.memory != nil {
		origin.Memory, b.selfMatch = in.memory.origin, in.memory.role == schema.Exemplars
		if request.SelfMatch != nil {
			b.selfMatch = *request.SelfMatch
		}
	}
	if err := b.build(ctx); err != nil {
		return nil, Origin{}, err
	}
	if request.Normalize != "" && in.features != nil {
		b.data.normalize(request.Normalize)
	}
	if !b.selfMatch && in.memory.role == schema.Labels {
		b.leaveTwinsOut(source)
	}
	return b.data, origin, nil
}

// open keeps the responses and the memory that are open already, since opening a query runs its functions.
func (in *inputs) open(ctx context.Context, source Source, r Request) (err error) {
	if in.responses == nil {
		in.responses, err = open(ctx, source, r.Dataset, ResponseRole(r.Model.Task), r.Responses)
	}
	if err != nil || r.Model.NoFeatures {
		return err
	}
	in.features, err = open(ctx, source, r.Dataset, schema.Features, r.Features)
	if err == nil && r.Model.NeedsMemory && in.memory == nil {
		in.memory, err = r.openMemory(ctx, source)
	}
	return err
}

func (r Request) openMemory(ctx context.Context, source Source) (*relation, error) {
	switch {
	case r.Exemplars != "":
		return open(ctx, source, r.Dataset, schema.Exemplars, r.Exemplars)
	case r.Labels != "":
		return open(ctx, source, r.Dataset, schema.Labels, r.Labels)
	}
	for _, role := range []string{schema.Exemplars, schema.Labels} {
		if memory, err := lookUp(ctx, source, r.Dataset, role, ""); !isAbsent(err) {
			return memory, err
		}
	}
	return nil, pgerr.New(pgerrcode.UndefinedTable, "the model needs a memory, but there is no relation %q or %q", schema.Exemplars, schema.Labels).
		WithHint("Load exemplars (what people studied) or labels (the true categories of the judged stimuli), or give either as an argument.")
}

// read leaves alone the memory and responses that the builder has.
func (b *builder) read(ctx context.Context, p *plan, model models.Info) (err error) {
	before := b.budget.spent
	if !model.NoFeatures {
		if b.space, err = b.readSpace(ctx, p.features, p.axes); err != nil {
			return err
		}
		b.data.Dimensions, b.data.WholeArrays = b.space.dimensions, p.axes.inArray() && p.axes.subscripts == nil
	}
	b.spaceCost = b.budget.spent - before
	if b.responses == nil {
		if err := b.readAnswers(ctx, p, model); err != nil {
			return err
		}
	}
	switch {
	case model.NoFeatures:
		b.space = bareSpace(len(b.stimuli.list))
	case model.OutputsAsFeatures:
		copy(b.data.Dimensions, b.outcomes.list)
	}
	if len(b.outcomes.list) < 2 && b.memory == nil && !model.OutputsAsFeatures {
		return pgerr.Invalid("every response of %s is %q, so there is no choice to explain", p.cells.of, b.outcomes.list[0])
	}
	if p.foldSource != nil && p.foldSource != p.cells.of {
		b.foldBy = unitColumn{}
		return b.blockByStimulus(ctx, p.foldSource, p.foldBy)
	}
	return nil
}

func (b *builder) readAnswers(ctx context.Context, p *plan, model models.Info) (err error) {
	switch {
	case p.ratingColumn != "":
		p.valid = ratingScale{&b.outcomes}
	case model.NeedsMemory:
		p.valid = knownCategories{&b.outcomes}
		b.memory, err = b.readMemory(ctx, p.memory)
	case model.OutputsAsFeatures:
		p.valid = newOutputCategories(&b.outcomes, b.space.dimensions)
	default:
		p.valid, err = p.task.outcomes(ctx, &b.reading, p.cells.of)
	}
	if err != nil {
		return err
	}
	b.people.name = p.participant
	if p.foldSource == p.cells.of {
		b.foldBy.name = p.foldBy
	}
	b.responses, err = b.readResponses(ctx, p.cells, p.responseFormat)
	return err
}
