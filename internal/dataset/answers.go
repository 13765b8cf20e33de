package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"

	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/models"
)

// Answers are responses laid over the groups of fitted data, and sliced by some columns of their own.
type Answers struct {
	// Groups are the fitted ones, with the distinct questions that were answered as their items.
	Groups []*Group
	// Slices has the distinct values of the columns, in order.
	Slices  [][]string
	Tallies []Answer
	Skipped float64
}

// Answer is the count of one outcome of one item, within one slice.
type Answer struct {
	Group, Item, Outcome, Slice int32
	N                           float64
}

// AnswerRequest says which responses to read.
type AnswerRequest struct {
	Questions
	SliceBy []string
}

// ResponseColumns lists the columns of a relation of responses.
func (d *Data) ResponseColumns(ctx context.Context, source Source, dataset, responses string) ([]string, error) {
	from, err := open(ctx, source, dataset, d.ResponseRole(), responses)
	if err != nil {
		return nil, err
	}
	return from.columnNames(), nil
}

// ReadAnswers gives each response to the group and match that agree with it.
func (d *Data) ReadAnswers(ctx context.Context, source Source, request AnswerRequest) (*Answers, error) {
	a, err := d.newAsking(ctx, source, request.Questions)
	if err != nil {
		return nil, err
	}
	from, err := open(ctx, source, request.Dataset, d.ResponseRole(), request.Responses)
	if err != nil {
		return nil, err
	}
	if err := from.require(slices.Concat(a.grouping, request.SliceBy)...); err != nil {
		return nil, err
	}
	format := a.format(from, request.Questions)
	format.timeColumn, format.ratingColumn, format.fractional = d.TimeColumn, d.RatingColumn, d.hasFractions()
	if format.valid = format.task.fittedOutcomes(&a.outcomes); d.RatingColumn != "" {
		format.valid = ratingScale{&a.outcomes}
	}
	read, err := a.readResponses(ctx, partitions{of: from, columns: slices.Concat(a.grouping, request.SliceBy)}, format)
	if err != nil {
		return nil, err
	}
	a.sort()
	l := &laying{asking: a, responses: read, places: slices.Repeat([]place{{group: -1}}, len(read.questions))}
	return l.lay()
}

func (d *Data) hasFractions() bool {
	return slices.ContainsFunc(d.Groups, func(g *Group) bool { return slices.ContainsFunc(g.Counts, isFraction) })
}

func isFraction(x float64) bool { return x != math.Trunc(x) }

// laying is the state of [Data.ReadAnswers] once the rows are read.
type laying struct {
	*asking
	*responses
	places []place // by question; the group is -1 where it was not fitted
}

func valuesKey(values []string) string {
	var key []byte
	for _, value := range values {
		key = appendKey(key, value)
	}
	return string(key)
}

func (l *laying) lay() (*Answers, error) {
	from, questions := l.cells.of, l.byCell(l.ranks)
	waiting := map[string][]int32{} // by the values of the fit's grouping: the cells that have them
	for _, cell := range orderOf(l.cells.values, compareValues) {
		key := valuesKey(l.cells.values[cell][:len(l.grouping)])
		waiting[key] = append(waiting[key], cell)
	}
	if err := l.refuseStrangers(waiting, questions); err != nil {
		return nil, err
	}
	numbers := map[*Group]int32{}
	for i, group := range l.fitted.Groups {
		numbers[group] = int32(i)
	}
	groups, err := l.each(from, func(asked, fitted *Group) error {
		var all []posed
		for i, match := range asked.Matches {
			for _, cell := range waiting[valuesKey(l.valuesOf(asked, match))] {
				all = appendPosed(all, questions[cell], i)
			}
		}
		return l.ask(asked, fitted, numbers[fitted], all)
	})
	if err = cmp.Or(l.unknown.err(from, "a stimulus that has no features", featuresHint), err); err != nil {
		return nil, err
	}
	return l.answers(groups)
}

// refuseStrangers finds responses from a group or match that the fit never had.
func (l *laying) refuseStrangers(waiting map[string][]int32, questions [][]int32) error {
	known := map[string]bool{}
	for _, group := range l.fitted.Groups {
		for _, match := range group.Matches {
			known[valuesKey(l.valuesOf(group, match))] = true
		}
	}
	var strangers offenders
	for key, cells := range waiting {
		if !known[key] && slices.ContainsFunc(cells, func(cell int32) bool { return len(questions[cell]) > 0 }) {
			strangers.add(Match{Values: l.cells.values[cells[0]][:len(l.grouping)]}.Name())
		}
	}
	return strangers.err(l.cells.of, "values of "+phrase.First(l.grouping, 5)+" that the fit does not have", "Leave those rows out with a SELECT.")
}

// ask makes one item of a question that several slices share.
func (l *laying) ask(asked, fitted *Group, group int32, all []posed) error {
	key := func(p posed) question {
		same := l.questions[p.question]
		same.cell = p.match
		return same
	}
	items := map[question]int32{}
	distinct := slices.DeleteFunc(slices.Clone(all), func(p posed) bool {
		_, seen := items[key(p)]
		items[key(p)] = 0
		return seen
	})
	err := l.fill(asked, distinct, l.rowFinder(asked, fitted))
	for item, p := range distinct {
		items[key(p)] = int32(item)
	}
	for _, p := range all {
		l.places[p.question] = place{group, items[key(p)]}
	}
	return err
}

func (l *laying) answers(groups []*Group) (*Answers, error) {
	answers := &Answers{Groups: groups}
	sliceOf := make([]int32, len(l.cells.values))
	own := func(values []string) []string { return values[len(l.grouping):] }
	for _, cell := range orderOf(l.cells.values, func(a, b []string) int { return slices.CompareFunc(own(a), own(b), compareIDs) }) {
		if values := own(l.cells.values[cell]); len(answers.Slices) == 0 || !slices.Equal(values, answers.Slices[len(answers.Slices)-1]) {
			answers.Slices = append(answers.Slices, values)
		}
		sliceOf[cell] = int32(len(answers.Slices) - 1)
	}
	for _, skipped := range l.skipped {
		answers.Skipped += skipped
	}
	for _, slab := range l.tallies {
		for _, t := range slab {
			at, name := l.places[t.question], l.outcomes.list[t.outcome]
			if at.group < 0 {
				continue
			}
			group := groups[at.group]
			outcome := slices.Index(group.Outcomes, name)
			if outcome < 0 {
				return nil, pgerr.Invalid("%s, group %s: %v", l.cells.of, group.Name(), phrase.Unknown("response", name, group.Outcomes))
			}
			answers.Tallies = append(answers.Tallies, Answer{at.group, at.item, int32(outcome), sliceOf[l.questions[t.question].cell], t.count})
		}
	}
	return answers, nil
}

// SplitBySlice places answers in d's own counts, with a unit for each slice. It reports for each group whether they add up to those.
func (d *Data) SplitBySlice(answers *Answers) (units [][]models.Unit, same []bool) {
	split := &splitting{make([]int32, len(answers.Slices)), make([][]unitTally, len(d.Groups))}
	for i := range split.ranks {
		split.ranks[i] = int32(i)
	}
	items, left := make([][]int, len(d.Groups)), make([][]float64, len(d.Groups))
	for i, fitted := range d.Groups {
		byKey := map[string]int{}
		for item := range fitted.Items {
			byKey[string(fitted.appendItemKey(nil, item))] = item + 1
		}
		for item := range answers.Groups[i].Items {
			items[i] = append(items[i], byKey[string(answers.Groups[i].appendItemKey(nil, item))]-1)
		}
		left[i] = slices.Clone(fitted.Counts)
	}
	for _, answer := range answers.Tallies {
		if item := items[answer.Group][answer.Item]; item >= 0 {
			tally := models.Tally{Cell: item*len(d.Groups[answer.Group].Outcomes) + int(answer.Outcome), N: answer.N}
			split.add(answer.Group, answer.Slice, tally)
			left[answer.Group][tally.Cell] -= tally.N
		}
	}
	for i := range d.Groups {
		units = append(units, split.units(i))
		same = append(same, !slices.Contains(items[i], -1) && !slices.ContainsFunc(left[i], func(n float64) bool { return n != 0 }))
	}
	return units, same
}
