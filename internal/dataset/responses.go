package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/models"
	"catdb/schema"
)

// maxCount keeps every sum of counts exact in a float64 and within a bigint.
const maxCount = 1e10

// responses is the judgments or trials, read. A partition of it is called a cell.
type responses struct {
	cells     partitions
	skipped   []float64 // by cell
	questions []question
	tallies   [][]tally // in slabs, so that growing copies nothing
	design    design
	// These are set by byCell.
	probeRanks, contextRanks []int32
}

// question is an item, in the numbers given while reading.
type question struct {
	cell, probe int32
	context     int32 // the design's number for a study list or a trial
	target      bool
	time        float64
}

type tally struct {
	question, outcome int32
	person, block     int32
	count             float64
}

// responseFormat says how to read a relation of responses.
type responseFormat struct {
	task task
	// valid is nil when only the questions are wanted.
	valid                        outcomeSet
	timeColumn, ratingColumn     string
	groupBy, sequenceBy, orderBy []string
	// restartBy is the start of sequenceBy that the user gave. The rest is from group_by.
	restartBy              []string
	fractional, noFeatures bool
}

type responseReader struct {
	*responses
	*reading
	responseFormat
	from *relation

	expressions                              []string
	probeVector, responseVector, countVector int
	times                                    timeColumn
	numbers                                  numbering

	badCounts, badResponses offenders
}

const noVector = -1

// What a response is when it is no outcome.
const (
	unanswered = -1
	invalid    = -2
)

func (r *reading) readResponses(ctx context.Context, cells partitions, format responseFormat) (_ *responses, err error) {
	a := &responseReader{responses: &responses{cells: cells}, reading: r, responseFormat: format, from: cells.of}
	if a.design, err = format.task.newDesign(a); err != nil {
		return nil, err
	}
	if err := a.selectAnswers(); err != nil {
		return nil, err
	}
	if err := a.from.scan(ctx, a.expressions, &a.cells, a.readChunk); err != nil {
		return nil, err
	}
	return a.responses, a.faults(ctx)
}

// selects adds an expression to the query, and returns its vector.
func (r *responseReader) selects(expression string) int {
	r.expressions = append(r.expressions, expression)
	return len(r.expressions) - 1
}

func (r *responseReader) selectAnswers() error {
	for _, column := range []*unitColumn{&r.people, &r.foldBy} {
		if column.name != "" {
			column.vector = r.selects(r.from.id(column.name))
		}
	}
	if r.valid == nil {
		r.countVector = r.selects("1::DOUBLE")
		return nil
	}
	answer := cmp.Or(r.ratingColumn, schema.Response)
	r.responseVector, r.countVector = r.selects(r.from.id(answer)), r.selects(r.from.weight(schema.Count))
	if r.timeColumn == "" {
		return r.from.require(answer)
	}
	r.times = timeColumn{name: r.timeColumn, vector: r.selects(r.from.number(r.timeColumn))}
	return r.from.require(answer, r.timeColumn)
}

func (r *responseReader) faults(ctx context.Context) error {
	if r.valid != nil {
		fault, hint := r.valid.fault()
		if err := r.badResponses.err(r.from, fault, hint); err != nil {
			return err
		}
	}
	err := cmp.Or(
		r.badCounts.err(r.from, "a count n that is NULL, negative, fractional or too large",
			"A count is a whole number from 0 to 10,000,000,000. Proportions without counts need objective => 'rmsd'."),
		r.times.faults(r.from), r.design.finish(ctx))
	if err == nil && !slices.ContainsFunc(r.tallies, func(slab []tally) bool { return len(slab) > 0 }) {
		return pgerr.New(pgerrcode.NoDataFound, "%s has no rows with a response", r.from)
	}
	return err
}

func (r *responseReader) readChunk(chunk *engine.Chunk) error {
	before, everyRow := len(r.questions), r.design.isOrdered()
	tallies, counts := make([]tally, 0, chunk.Len()), chunk.Vector(r.countVector)
	var asked question
	for row := range chunk.Len() {
		outcome, count := r.readOutcome(chunk, row), counts.Float(row)
		if outcome == unanswered && counts.IsNull(row) {
			count = 1
		}
		if !(count >= 0 && count <= maxCount && (r.fractional || count == math.Trunc(count))) {
			r.badCounts.add(numberText(counts, row) + " for " + chunk.Vector(r.probeVector).Text(row))
			continue
		}
		if outcome == unanswered {
			r.skip(chunk, row, count)
			if !everyRow {
				continue
			}
		}
		ok, err := r.readQuestion(chunk, row, &asked)
		if err != nil {
			return err
		}
		if ok && everyRow {
			r.questions = append(r.questions, asked)
		}
		if !ok || outcome < 0 || count == 0 {
			continue
		}
		if r.foldBy.name != "" && chunk.Vector(r.foldBy.vector).IsNull(row) {
			return r.from.nullIn(r.foldBy.name)
		}
		number, person := int32(len(r.questions)-1), r.people.read(chunk, row)
		if !everyRow {
			if asked.time, ok = r.times.read(chunk, row, asked.cell, person); !ok {
				continue
			}
			number = r.numbers.number(&r.questions, &asked)
		}
		tallies = append(tallies, tally{number, outcome, person, r.foldBy.read(chunk, row), count})
	}
	r.tallies = append(r.tallies, tallies)
	return r.budget.spend(chunk.Len()*bytesPerRow+(len(r.questions)-before)*bytesPerItem, "rows of "+r.from.String())
}

// readOutcome notes a response that is invalid among the offenders.
func (r *responseReader) readOutcome(chunk *engine.Chunk, row int) int32 {
	if r.valid == nil {
		return 0
	}
	answers := chunk.Vector(r.responseVector)
	if answers.IsNull(row) {
		return unanswered
	}
	if outcome, found := r.valid.find(answers.Bytes(row)); found {
		return outcome
	}
	// Only now, since a category may be spelt NA or none.
	if cell.IsMissing(strings.TrimSpace(answers.Text(row))) {
		return unanswered
	}
	r.badResponses.add(answers.Text(row))
	return invalid
}

func numberText(numbers *engine.Vector, row int) string {
	if numbers.IsNull(row) {
		return "NULL"
	}
	return strconv.FormatFloat(numbers.Float(row), 'g', -1, 64)
}

// skip counts a row without a response, unless it belongs to no group either.
func (r *responseReader) skip(chunk *engine.Chunk, row int, count float64) {
	if _, isNull := r.cells.hasNull(chunk, row); isNull {
		return
	}
	number := int(r.cells.number(chunk, row))
	r.skipped = append(r.skipped, make([]float64, max(0, number+1-len(r.skipped)))...)
	r.skipped[number] += count
}

func (r *responseReader) readQuestion(chunk *engine.Chunk, row int, asked *question) (ok bool, err error) {
	if asked.cell, err = r.cells.place(chunk, row); err != nil {
		return false, err
	}
	return r.design.read(chunk, row, asked)
}

// byCell returns the numbers of each cell's questions, given the order of the stimuli.
func (r *responses) byCell(ranks []int32) [][]int32 {
	r.probeRanks, r.contextRanks = ranks, r.design.rank(ranks)
	numbers := make([]int32, len(r.questions))
	for i := range numbers {
		numbers[i] = int32(i)
	}
	// This leaves little for [responses.fill] to sort.
	numbers = sortedByKey(numbers, len(ranks), func(i *int32) int { return int(ranks[r.questions[*i].probe]) })
	numbers = sortedByKey(numbers, len(r.contextRanks), func(i *int32) int { return int(r.contextRanks[r.questions[*i].context]) })
	cells := make([][]int32, len(r.cells.values))
	for _, number := range numbers {
		cell := r.questions[number].cell
		cells[cell] = append(cells[cell], number)
	}
	return cells
}

// compare orders questions by context, probe, target and time.
func (r *responses) compare(i, j int32) int {
	switch a, b := &r.questions[i], &r.questions[j]; {
	case a.context != b.context:
		return cmp.Compare(r.contextRanks[a.context], r.contextRanks[b.context])
	case a.probe != b.probe:
		return cmp.Compare(r.probeRanks[a.probe], r.probeRanks[b.probe])
	case a.target == b.target:
		return cmp.Compare(a.time, b.time)
	case a.target:
		return 1
	}
	return -1
}

// posed is a question under one of a group's matches.
type posed struct{ question, match int32 }

func appendPosed(all []posed, questions []int32, match int) []posed {
	all = slices.Grow(all, len(questions))
	for _, number := range questions {
		all = append(all, posed{number, int32(match)})
	}
	return all
}

// fill makes some questions a group's items, and leaves them in the items' order.
func (r *responses) fill(group *Group, all []posed, rowOf rowFinder) error {
	acrossMatches := r.design.isOrdered()
	slices.SortFunc(all, func(a, b posed) int {
		if a.match != b.match && !acrossMatches {
			return cmp.Compare(a.match, b.match)
		}
		return r.compare(a.question, b.question)
	})
	questions := make([]question, len(all))
	group.Items = slices.Grow(group.Items, len(all))
	for i, p := range all {
		asked, match := r.questions[p.question], int(p.match)
		questions[i] = asked
		group.Items = append(group.Items, models.Item{Probe: rowOf(match, asked.probe), Memory: match, Target: asked.target, Time: asked.time})
	}
	return r.design.describe(group, questions, rowOf)
}
