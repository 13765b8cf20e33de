package dataset

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
	"catdb/models"
	"catdb/schema"
)

// Request says what to read.
type Request struct {
	Task        models.Task
	NeedsMemory bool
	Dataset     string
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
}

// Origin records where data came from.
type Origin struct {
	Features, Memory, Responses string // a name or a query
	Dimensions                  string
}

// reading is the state that the relations of one request share.
type reading struct {
	stimuli, outcomes names
	// outcomesAreDimensions marks features that are a classifier's outputs.
	outcomesAreDimensions bool
	budget                budget
	people, foldBy        unitColumn
}

// inputs are a request's relations. memory is nil for a model that has none.
type inputs struct{ features, memory, responses *relation }

// Read checks the relations against the dataset contract and arranges them in groups.
func Read(ctx context.Context, source Source, request Request) (*Data, Origin, error) {
	in, err := request.open(ctx, source)
	if err != nil {
		return nil, Origin{}, err
	}
	plan, err := request.plan(in)
	if err != nil {
		return nil, Origin{}, err
	}
	b := &builder{data: &Data{Task: request.Task, GroupBy: plan.groupBy, MatchOn: plan.matchOn, Participant: plan.participant, FoldBy: plan.foldBy}}
	if err := b.read(ctx, plan); err != nil {
		return nil, Origin{}, err
	}
	if plan.axes.inferred {
		noticePassedOver(source, in.features, slices.Concat(plan.groupBy, plan.matchOn, []string{plan.foldBy}))
	}
	origin := Origin{Features: in.features.origin, Responses: in.responses.origin, Dimensions: plan.axes.summary(b.data.Dimensions)}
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
	if !b.selfMatch && in.memory.role == schema.Labels {
		b.leaveTwinsOut(source)
	}
	return b.data, origin, nil
}

func (r Request) open(ctx context.Context, source Source) (in inputs, err error) {
	role := schema.Judgments
	if r.Task == models.Recognition {
		role = schema.Trials
	}
	if in.responses, err = open(ctx, source, r.Dataset, role, r.Responses); err != nil {
		return in, err
	}
	if in.features, err = open(ctx, source, r.Dataset, schema.Features, r.Features); err != nil {
		return in, err
	}
	if r.NeedsMemory {
		in.memory, err = r.openMemory(ctx, source)
	}
	return in, err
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

// plan says how each relation is split, and which of its columns are watched for pooling.
type plan struct {
	groupBy, matchOn        []string
	axes                    axes
	features, memory, cells partitions
	participant, foldBy     string
	foldSource              *relation
}

func (r Request) plan(in inputs) (*plan, error) {
	if err := in.responses.require(slices.Concat(r.GroupBy, r.MatchOn)...); err != nil {
		return nil, err
	}
	p := &plan{groupBy: in.responses.spell(r.GroupBy), matchOn: in.responses.spell(r.MatchOn)}
	unmatched := func(name string) bool { return !in.features.has(name) && (in.memory == nil || !in.memory.has(name)) }
	if r.MatchOn == nil {
		p.matchOn = slices.DeleteFunc(slices.Clone(p.groupBy), unmatched)
	} else if i := slices.IndexFunc(p.matchOn, unmatched); i >= 0 {
		return nil, pgerr.New(pgerrcode.UndefinedColumn, "match_on names %q, which is a column of neither the features nor the exemplars", p.matchOn[i]).
			WithHint("To fit each value on its own with the same stimuli, use group_by.")
	}
	grouping := union(p.groupBy, p.matchOn)
	err := r.planUnits(in, p)
	if err != nil {
		return nil, err
	}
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
	return p, err
}

func (b *builder) read(ctx context.Context, p *plan) (err error) {
	if b.space, err = b.readSpace(ctx, p.features, p.axes); err != nil {
		return err
	}
	b.data.Dimensions, b.data.WholeArrays = b.space.dimensions, p.axes.inArray() && p.axes.subscripts == nil
	switch {
	case p.memory.of != nil:
		if b.memory, err = b.readMemory(ctx, p.memory); err != nil {
			return err
		}
	case b.data.Task == models.Recognition:
		b.outcomes.intern([]byte("no"))
		b.outcomes.intern([]byte("yes"))
	default:
		b.outcomesAreDimensions = true
		for _, dimension := range b.space.dimensions {
			b.outcomes.intern([]byte(dimension))
		}
	}
	if b.people.name = p.participant; p.foldSource == p.cells.of {
		b.foldBy.name = p.foldBy
	}
	b.responses, err = b.readResponses(ctx, p.cells, true)
	if err == nil && p.foldSource != nil && p.foldSource != p.cells.of {
		err = b.blockByStimulus(ctx, p.foldSource, p.foldBy)
	}
	if b.outcomesAreDimensions {
		copy(b.data.Dimensions, b.outcomes.list)
	}
	return err
}
