package dataset

import (
	"cmp"
	"context"
	"slices"

	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/models"
	"catdb/schema"
)

// asking puts new questions to fitted data. A relation that has some of the
// group_by and match_on columns gives each row to the matches that agree with
// it, and one that has none gives every row to all.
type asking struct {
	reading
	fitted   *Data
	grouping []string
	space    *space // nil when the fitted features serve
	ranks    []int32
	extended map[extension]*models.Features
	unknown  offenders // stimuli that have no features
}

// extension is fitted features followed by some blocks of the new ones.
type extension struct {
	fitted *models.Features
	blocks string
}

// Questions says what to put to fitted data. Each relation is a name or a SELECT.
type Questions struct {
	Dataset string
	// With Features "", the responses are to the fitted stimuli.
	Responses, Features string
	// SequenceBy and OrderBy, in learning, are the fit's own unless given.
	SequenceBy, OrderBy []string
}

// Ask returns each group of d with other items: the distinct questions of a relation of responses, which
// needs no answers, or else those that the features ask. A stimulus is the remembered one of its id, and
// so may be left out of memory, only if it has the same features.
func (d *Data) Ask(ctx context.Context, source Source, q Questions) ([]*Group, error) {
	a, err := d.newAsking(ctx, source, q)
	if err != nil {
		return nil, err
	}
	if q.Responses == "" {
		a.sort()
		return tasks[d.Task].askStimuli(a)
	}
	from, err := open(ctx, source, q.Dataset, d.ResponseRole(), q.Responses)
	if err != nil {
		return nil, err
	}
	if d.Task.IsOrdered() { // a trial cannot be given to several matches
		if err := from.require(slices.DeleteFunc(slices.Clone(d.MatchOn), func(name string) bool { return slices.Contains(d.GroupBy, name) })...); err != nil {
			return nil, err
		}
	}
	read, err := a.readResponses(ctx, partitions{of: from, columns: from.having(a.grouping)}, a.format(from, q))
	if err != nil {
		return nil, err
	}
	a.sort()
	questions := read.byCell(a.ranks)
	groups, err := a.each(from, func(asked, fitted *Group) error {
		var all []posed
		for i, match := range asked.Matches {
			if cell, found := read.cells.find(a.grouping, a.valuesOf(asked, match)); found {
				all = appendPosed(all, questions[cell], i)
			}
		}
		return read.fill(asked, all, a.rowFinder(asked, fitted))
	})
	return groups, cmp.Or(a.unknown.err(from, "a stimulus that has no features", featuresHint), err)
}

// format reads the questions of a relation as the fit's own were read.
func (a *asking) format(from *relation, q Questions) responseFormat {
	d := a.fitted
	format := responseFormat{task: tasks[d.Task], noFeatures: len(d.Dimensions) == 0, orderBy: q.OrderBy}
	if !d.Task.IsOrdered() {
		return format
	}
	if a.people.name = d.Participant; !from.has(d.Participant) && q.Responses != "" {
		a.people.name = ParticipantColumn(from.columnNames())
	}
	if format.sequenceBy = from.having(d.SequenceBy); q.SequenceBy != nil {
		format.sequenceBy = union(q.SequenceBy, from.having(d.GroupBy))
	}
	switch {
	case len(q.OrderBy) > 0:
	case len(from.having(d.OrderBy)) == len(d.OrderBy):
		format.orderBy = d.OrderBy
	default:
		format.orderBy = []string{schema.Trial}
	}
	return format
}

// rowFinder notes the stimuli that have no features.
func (a *asking) rowFinder(asked, fitted *Group) rowFinder {
	return func(match int, stimulus int32) int {
		row := asked.Matches[match].rowOr(asked.Features, a.stimuli.list[stimulus], &a.unknown)
		return fitted.identify(match, asked.Features, row)
	}
}

// identify returns the fitted row that is the same stimulus as a new row, or else the new row.
func (g *Group) identify(match int, features *models.Features, row int) int {
	if g.SelfMatch {
		return row
	}
	// The same file may have been loaded once in single precision and once in double.
	alike := func(a, b float64) bool { return float32(a) == float32(b) }
	old, found := g.Matches[match].row(features, features.Stimuli[row])
	if found && slices.EqualFunc(features.Row(old), features.Row(row), alike) {
		return old
	}
	return row
}

const featuresHint = "Give features => a relation that has every stimulus."

func (m Match) rowOr(features *models.Features, id string, unknown *offenders) int {
	row, found := m.row(features, id)
	if !found {
		unknown.add(id)
	}
	return row
}

func (d *Data) newAsking(ctx context.Context, source Source, q Questions) (*asking, error) {
	a := &asking{fitted: d, grouping: union(d.GroupBy, d.MatchOn), extended: map[extension]*models.Features{}}
	for _, group := range d.Groups {
		for _, outcome := range group.Outcomes {
			a.outcomes.intern([]byte(outcome))
		}
	}
	if q.Features == "" {
		return a, nil
	}
	return a, a.readFeatures(ctx, source, q.Dataset, q.Features)
}

// readFeatures reads the fit's dimensions, by name.
func (a *asking) readFeatures(ctx context.Context, source Source, dataset, name string) error {
	features, err := open(ctx, source, dataset, schema.Features, name)
	if err != nil {
		return err
	}
	axes, err := pickAxes(features, a.fitted.Dimensions)
	if len(a.fitted.Dimensions) == 0 {
		axes.columns = []string{} // only the ids are read
	}
	if err != nil {
		return pgerr.From(err, "").WithHint("It needs a column for each of the fit's dimensions: %s.", phrase.First(a.fitted.Dimensions, 20))
	}
	// Arrays of another length come from another space, even if they are longer.
	if axes.inArray() && a.fitted.WholeArrays {
		axes.subscripts = nil
	}
	if a.space, err = a.readSpace(ctx, partitions{of: features, columns: features.having(a.grouping)}, axes); err != nil {
		return err
	}
	if got, want := len(a.space.dimensions), len(a.fitted.Dimensions); got != want {
		return pgerr.Invalid("%s has arrays of length %d, but the fit has %d dimensions", features, got, want)
	}
	return nil
}

func (a *asking) sort() {
	if a.space == nil && len(a.fitted.Dimensions) == 0 {
		a.space = bareSpace(len(a.stimuli.list))
	}
	if a.ranks = a.stimuli.ranks(); a.space != nil {
		a.space.sort(a.ranks)
	}
}

// valuesOf returns a match's values in the columns of a.grouping.
func (a *asking) valuesOf(group *Group, match Match) []string {
	return project(slices.Concat(a.fitted.GroupBy, a.fitted.MatchOn), slices.Concat(group.Values, match.Values), a.grouping)
}

// each lets ask add items to a copy of each group, whose matches point at the new features if there are any.
func (a *asking) each(from *relation, ask func(asked, fitted *Group) error) ([]*Group, error) {
	groups, items := make([]*Group, len(a.fitted.Groups)), 0
	for i, fitted := range a.fitted.Groups {
		asked := *fitted
		asked.Items, asked.Counts, asked.People, asked.Blocks = nil, nil, nil, nil
		asked.Sequences, asked.SequenceValues = nil, nil
		groups[i] = &asked
		if fitted.Problem != "" {
			continue
		}
		if err := a.extend(&asked); err != nil {
			return nil, err
		}
		if err := ask(&asked, fitted); err != nil {
			return nil, err
		}
		items += len(asked.Items)
		if err := a.budget.spend(len(asked.Items)*(bytesPerItem+len(asked.Outcomes)*bytesPerValue), "predictions for every group and stimulus"); err != nil {
			return nil, err
		}
	}
	if items == 0 {
		return nil, pgerr.Invalid("no row of %s belongs to a group of the fit", from).
			WithHint("Rows are matched to groups on %s.", quoteAll(from.having(a.grouping)))
	}
	return groups, nil
}

// extend puts the new stimuli after the fitted ones, to which memories refer.
func (a *asking) extend(group *Group) error {
	if a.space == nil {
		return nil
	}
	group.Matches = slices.Clone(group.Matches)
	joined := a.space.join(len(group.Features.Stimuli), group.Matches, func(match Match) (int32, bool) {
		return a.space.parts.find(a.grouping, a.valuesOf(group, match))
	})
	key := extension{group.Features, joined.key}
	if a.extended[key] == nil {
		if err := a.budget.spend(joined.end*len(a.fitted.Dimensions)*bytesPerValue, "features of all the groups"); err != nil {
			return err
		}
		a.extended[key] = a.space.features(*group.Features, joined, &a.stimuli)
		a.extended[key].Added = joined.end - len(group.Features.Stimuli)
		a.fitted.Normalization.Apply(a.extended[key], len(group.Features.Stimuli))
	}
	group.Features = a.extended[key]
	return nil
}
