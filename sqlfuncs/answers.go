package sqlfuncs

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/schema"
)

func (s *Set) answersFunction() session.Function {
	return session.Function{
		Name:    "answers",
		Summary: "Sets each person's answers beside a fit's predictions",
		Params:  []session.Param{nameParam, {Name: "group_by"}},
		Columns: new(answerSheet).rows().Columns(),
		Run:     s.answers,
	}
}

// answerSheet is the result of answers: a row for each entry and outcome.
type answerSheet struct {
	data   *dataset.Data
	groups []*dataset.Group
	// questions has each group's first item of each question, whose items differ only in their time.
	questions [][]int
	// logP and heldoutLogP are by group and question, and nil where there are none.
	logP, heldoutLogP [][]float64
	entries           []answerEntry
	// chosen and entryOf are by row.
	chosen  []float64
	entryOf []int32
	// conditions names each part by its values of group_by, if that was given.
	conditions []string
}

// answerEntry is the answers to one item, in one part of the data. The person is 0 if nobody is known.
type answerEntry struct {
	group, item, part, person int32
	firstRow                  int
	n                         float64
}

func (s *Set) answers(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	sheet, err := newAnswerSheet(ctx, call, fit)
	if err != nil {
		return nil, err
	}
	return sheet.rows(), nil
}

func newAnswerSheet(ctx context.Context, call *session.Call, fit *store.Fit) (*answerSheet, error) {
	by, err := columnList(call, "group_by")
	if err != nil {
		return nil, err
	}
	choices, err := fit.Choices(ctx)
	if err != nil {
		return nil, err
	}
	sheet := &answerSheet{data: fit.Data, groups: fit.Data.Groups}
	for i, result := range choices.Results {
		sheet.questions = append(sheet.questions, sheet.groups[i].Questions())
		sheet.logP = append(sheet.logP, result.LogP)
		sheet.heldoutLogP = append(sheet.heldoutLogP, result.HeldoutLogP)
	}
	if len(by) == 0 {
		sheet.addStored(fittedGroups(fit))
	} else if err := sheet.addSplit(ctx, call, fit, by); err != nil {
		return nil, err
	}
	return sheet, nil
}

func (s *answerSheet) addStored(groups []int) {
	for _, i := range groups {
		group := s.groups[i]
		for _, person := range group.People {
			for _, tally := range person.Tallies {
				s.add(answerEntry{group: int32(i), person: int32(person.ID + 1)}, tally)
			}
		}
		if group.People == nil {
			for cell, n := range group.Counts {
				s.add(answerEntry{group: int32(i)}, models.Tally{Cell: cell, N: n})
			}
		}
	}
}

// addSplit reads the fit's relation again, since a fit keeps no other columns.
func (s *answerSheet) addSplit(ctx context.Context, call *session.Call, fit *store.Fit, by []string) error {
	columns := by
	if s.data.Participant != "" {
		columns = append([]string{s.data.Participant}, by...)
	}
	read, err := s.data.ReadAnswers(ctx, call, dataset.AnswerRequest{
		Questions: dataset.Questions{Dataset: fit.Dataset, Responses: fittedResponses(fit)}, SliceBy: columns,
	})
	if err != nil {
		return err
	}
	people, person := make([]int32, len(read.Slices)), int32(0)
	for i, values := range read.Slices {
		if len(columns) > len(by) && (i == 0 || values[0] != read.Slices[i-1][0]) {
			person++
		}
		people[i] = person
		s.conditions = append(s.conditions, strings.Join(values[len(columns)-len(by):], "/"))
	}
	parts, same := s.data.SplitBySlice(read)
	for _, i := range fittedGroups(fit) {
		group := s.groups[i]
		if !same[i] {
			return pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, "the %s have changed since fit %q was made", s.data.ResponseRole(), fit.Name).
				WithHint("Fit again with replace => true.")
		}
		// With no column of participants, a learner's sequences stand for them.
		var learners []int
		if s.data.Participant == "" && group.People != nil {
			learners = group.IDsOf(group.People)
		}
		for _, part := range parts[i] {
			for _, tally := range part.Tallies {
				e := answerEntry{group: int32(i), part: int32(part.ID), person: people[part.ID]}
				if learners != nil {
					e.person = int32(learners[tally.Cell/len(group.Outcomes)] + 1)
				}
				s.add(e, tally)
			}
		}
	}
	return nil
}

// add takes the answers of an entry one after another.
func (s *answerSheet) add(e answerEntry, tally models.Tally) {
	if tally.N == 0 {
		return
	}
	k := len(s.groups[e.group].Outcomes)
	e.item = int32(tally.Cell / k)
	if last := len(s.entries) - 1; last < 0 || !s.entries[last].same(e) {
		e.firstRow = len(s.chosen)
		for range k {
			s.chosen = append(s.chosen, 0)
			s.entryOf = append(s.entryOf, int32(len(s.entries)))
		}
		s.entries = append(s.entries, e)
	}
	current := &s.entries[len(s.entries)-1]
	current.n += tally.N
	s.chosen[current.firstRow+tally.Cell%k] += tally.N
}

func (e answerEntry) same(other answerEntry) bool {
	return e.group == other.group && e.item == other.item && e.person == other.person && e.part == other.part
}

func (s *answerSheet) rows() *engine.Frame {
	entry := func(row int) *answerEntry { return &s.entries[s.entryOf[row]] }
	group := func(row int) *dataset.Group { return s.groups[entry(row).group] }
	item := func(row int) *models.Item { return &group(row).Items[entry(row).item] }
	outcome := func(row int) int { return row - entry(row).firstRow }
	probability := func(logP [][]float64) func(int) float64 {
		return func(row int) float64 {
			e := entry(row)
			if logP[e.group] == nil {
				return math.NaN()
			}
			next, _ := slices.BinarySearch(s.questions[e.group], int(e.item)+1)
			return math.Exp(logP[e.group][(next-1)*len(group(row).Outcomes)+outcome(row)])
		}
	}
	items := dataset.NumberItems(s.groups, func(int) bool { return true })
	number := func(row int) int { return items.Number(int(entry(row).group), int(entry(row).item)) }
	memories := indexMemories(s.groups)
	right := func(row int) int { return memories.rightOutcome(s.data.Task, group(row), item(row)) }
	place := func(row int) (sequence, position int) { return sequenceOf(group(row), int(entry(row).item)) }
	return engine.NewFrame(len(s.chosen),
		engine.Texts("grp", func(row int) string { return group(row).Name() }),
		store.OptionalTexts("matched", func(row int) string { return group(row).Matches[item(row).Memory].Name() }),
		engine.Texts("condition", func(row int) string {
			if s.conditions != nil {
				return s.conditions[entry(row).part]
			}
			sequence, _ := place(row)
			return conditionOf(s.data, group(row), item(row).Memory, sequence)
		}),
		engine.Ints("participant", func(row int) int64 { return int64(entry(row).person) }).NullWhere(func(row int) bool { return entry(row).person == 0 }),
		engine.Ints("position", func(row int) int64 {
			_, position := place(row)
			return int64(position)
		}).NullWhere(func(row int) bool { return group(row).Sequences == nil }),
		engine.Texts("stimulus", func(row int) string { return group(row).Features.Stimuli[item(row).Probe] }),
		engine.TextLists("study", func(row int) []string { return items.Study(number(row)) }),
		engine.Bools("target", func(row int) bool { return item(row).Target }).NullWhere(func(int) bool { return s.data.ResponseRole() != schema.Trials }),
		engine.Floats("rt", func(row int) float64 { return item(row).Time }).NullWhere(func(row int) bool { return !group(row).Response.Continuous() }),
		engine.Texts("response", func(row int) string { return group(row).Outcomes[outcome(row)] }),
		engine.Bools("correct", func(row int) bool { return right(row) == outcome(row) }).
			NullWhere(func(row int) bool { return right(row) < 0 }),
		engine.Floats("chosen", engine.At(s.chosen)),
		engine.Floats("n", func(row int) float64 { return entry(row).n }),
		engine.Floats("probability", probability(s.logP)),
		engine.Floats("heldout_probability", probability(s.heldoutLogP)))
}

// sequenceOf returns an item's sequence, or −1, and its position there from 1.
func sequenceOf(group *dataset.Group, item int) (sequence, position int) {
	if group.Sequences == nil {
		return -1, 0
	}
	sequence, _ = slices.BinarySearchFunc(group.Sequences, item+1, func(s models.Sequence, end int) int { return s.End - end })
	return sequence, item - group.Sequences[sequence].First + 1
}

// conditionOf joins the values that set an item apart, in all the fit's columns but the participants'.
func conditionOf(data *dataset.Data, group *dataset.Group, match, sequence int) string {
	columns, values := slices.Concat(data.GroupBy, data.MatchOn), slices.Concat(group.Values, group.Matches[match].Values)
	if sequence >= 0 {
		columns, values = append(columns, data.SequenceBy...), append(values, group.SequenceValues[sequence]...)
	}
	var kept []string
	for i, column := range columns {
		if column != data.Participant && slices.Index(columns, column) == i {
			kept = append(kept, values[i])
		}
	}
	return strings.Join(kept, "/")
}

// memoryIndex has the category of each remembered stimulus, under the first trace of a memory, which groups may share.
type memoryIndex map[*models.Trace]map[int]int

const noOutcome = -1

func indexMemories(groups []*dataset.Group) memoryIndex {
	index := memoryIndex{}
	for _, group := range groups {
		for _, memory := range group.Memories {
			if len(memory) == 0 || index[&memory[0]] != nil {
				continue
			}
			categories := make(map[int]int, len(memory))
			for _, trace := range memory {
				if _, several := categories[trace.Stimulus]; several {
					trace.Category = noOutcome
				}
				categories[trace.Stimulus] = trace.Category
			}
			index[&memory[0]] = categories
		}
	}
	return index
}

// rightOutcome returns noOutcome where no answer is right, or the fit does not know which.
func (index memoryIndex) rightOutcome(task models.Task, group *dataset.Group, item *models.Item) int {
	if group.Response == models.Rating {
		return noOutcome
	}
	return tasks[task].rightOutcome(index, group, item)
}

func feedbackShown(_ memoryIndex, _ *dataset.Group, item *models.Item) int { return item.Feedback }

func oldOrNew(_ memoryIndex, _ *dataset.Group, item *models.Item) int {
	if item.Target {
		return models.Yes
	}
	return models.No
}

func (index memoryIndex) categoryStudied(group *dataset.Group, item *models.Item) int {
	if len(group.Memories) == 0 || len(group.Memories[item.Memory]) == 0 {
		return noOutcome
	}
	if category, known := index[&group.Memories[item.Memory][0]][item.Probe]; known {
		return category
	}
	return noOutcome
}
