package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"catdb/internal/pg/pgerr"
	"catdb/models"
	"catdb/schema"
)

// builder arranges what was read in groups.
type builder struct {
	reading
	space      *space
	spaceCost  int     // of the budget
	memory     *memory // nil for a model that has none
	responses  *responses
	covariates []string
	selfMatch  bool
	data       *Data

	stimulusRanks, outcomeRanks []int32
	sortedOutcomes              []string
	layouts                     map[string]*layout
	joined                      map[string]*models.Features
	places                      []place // by question

	unknownProbes, unknownTraces offenders
}

// place is where a question's counts go.
type place struct{ group, item int32 }

func (b *builder) build(ctx context.Context) error {
	b.stimulusRanks, b.outcomeRanks = b.stimuli.ranks(), b.outcomes.ranks()
	b.sortedOutcomes = slices.SortedFunc(slices.Values(b.outcomes.list), compareIDs)
	b.space.sort(b.stimulusRanks)
	if b.memory != nil {
		b.memory.merge(b.stimulusRanks, b.outcomeRanks)
	}
	b.layouts, b.joined = map[string]*layout{}, map[string]*models.Features{}
	b.places = make([]place, len(b.responses.questions))
	questions := b.responses.byCell(b.stimulusRanks)
	var layouts []*layout
	for _, cells := range b.cellsByGroup() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		shared, err := b.layoutOf(cells)
		if err != nil {
			return err
		}
		layouts = append(layouts, shared)
		if err := b.addGroup(shared, cells, questions); err != nil {
			return err
		}
	}
	if err := b.faults(); err != nil {
		return err
	}
	b.count(layouts)
	return nil
}

// cellsByGroup orders the cells, and splits them where a group_by column changes.
func (b *builder) cellsByGroup() (groups [][]int32) {
	values, grouping := b.responses.cells.values, len(b.data.GroupBy)
	order := orderOf(values, compareValues)
	first := 0
	for i := 1; i <= len(order); i++ {
		if i == len(order) || !slices.Equal(values[order[i]][:grouping], values[order[first]][:grouping]) {
			groups, first = append(groups, order[first:i]), i
		}
	}
	return groups
}

func (b *builder) addGroup(shared *layout, cells []int32, questions [][]int32) error {
	group := &Group{
		Group:   models.Group{Features: shared.features, Outcomes: shared.outcomes, Memories: shared.memories, SelfMatch: b.selfMatch},
		Matches: shared.matches,
	}
	group.GroupBy = b.data.GroupBy
	group.Values = project(b.responses.cells.columns, b.responses.cells.values[cells[0]], b.data.GroupBy)
	group.Response = b.data.response()
	var all []posed
	for match, cell := range cells {
		if int(cell) < len(b.responses.skipped) {
			group.Skipped += b.responses.skipped[cell]
		}
		if len(questions[cell]) > 0 && b.memory != nil && len(shared.memories[match]) == 0 {
			group.Problem = cmp.Or(group.Problem, fmt.Sprintf("there are no %s%s", b.memory.parts.of.role, describe(b.data.MatchOn, shared.matches[match].Values)))
		}
		if len(questions[cell]) > 0 {
			group.Covariates = b.covariatesOf(cell)
		}
		all = appendPosed(all, questions[cell], match)
	}
	if err := b.responses.fill(group, all, b.rowFinder(shared, &b.unknownProbes)); err != nil {
		return err
	}
	for item, p := range all {
		b.places[p.question] = place{int32(len(b.data.Groups)), int32(item)}
	}
	b.data.Groups = append(b.data.Groups, group)
	return b.budget.spend(len(group.Items)*len(group.Outcomes)*bytesPerOutcome, "predictions for every stimulus and category")
}

func (b *builder) faults() error {
	fault := fmt.Sprint("a stimulus that is not in ", b.space.parts.of)
	const hint = "Every stimulus needs features. Ids match on their text, so 007 is not 7."
	if b.memory != nil {
		if err := b.unknownTraces.err(b.memory.parts.of, fault, hint); err != nil {
			return err
		}
	}
	if err := b.unknownProbes.err(b.responses.cells.of, fault, hint); err != nil {
		return err
	}
	named := make(map[string]bool, len(b.data.Groups))
	for _, group := range b.data.Groups {
		if named[group.Name()] {
			return pgerr.Invalid("two groups would both be named %q", group.Name()).
				WithHint("A group's name is its values joined by /. Replace the / in the values of group_by.")
		}
		named[group.Name()] = true
	}
	return nil
}

// count fills in the counts, and empties the groups that cannot be fitted.
func (b *builder) count(layouts []*layout) {
	for _, group := range b.data.Groups {
		group.Counts = make([]float64, len(group.Items)*len(group.Outcomes))
	}
	strays := map[int32]*offenders{}
	people, blocks := newSplitting(&b.people, len(layouts)), newSplitting(&b.foldBy, len(layouts))
	for _, slab := range b.responses.tallies {
		for _, tally := range slab {
			at := b.places[tally.question]
			group := b.data.Groups[at.group]
			if column, known := layouts[at.group].column(tally.outcome, b.outcomeRanks); known {
				own := models.Tally{Cell: int(at.item)*len(group.Outcomes) + column, N: tally.count}
				group.Counts[own.Cell] += own.N
				people.add(at.group, tally.person, own)
				blocks.add(at.group, tally.block, own)
				continue
			}
			if strays[at.group] == nil {
				strays[at.group] = &offenders{}
			}
			strays[at.group].add(b.outcomes.list[tally.outcome])
		}
	}
	taught := "memory"
	if b.memory == nil {
		taught = schema.Feedback
	}
	for i, group := range b.data.Groups {
		if stray := strays[int32(i)]; stray != nil {
			group.Problem = cmp.Or(group.Problem, "its responses include categories that are not in its "+taught+": "+quoteAll(stray.first))
		}
		if !slices.ContainsFunc(group.Counts, func(n float64) bool { return n > 0 }) {
			group.Problem = cmp.Or(group.Problem, unansweredProblem)
		}
		if group.Problem != "" {
			group.Items, group.Counts, group.Sequences, group.SequenceValues = nil, nil, nil, nil
		} else {
			group.People, group.Blocks = people.units(i), blocks.units(i)
		}
	}
}
