package dataset

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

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
	studies   [][]int32 // the distinct study lists
	tallies   [][]tally // in slabs, so that growing copies nothing
}

// question is an item, in the numbers given while reading.
type question struct {
	cell, probe int32
	study       int32 // index of studies; 0 in categorization
	target      bool
}

type tally struct {
	question, outcome int32
	person, block     int32
	count             float64
}

type responseReader struct {
	*responses
	*reading
	from      *relation
	isLists   bool
	hasTarget bool
	answered  bool // false when only the questions are wanted

	spelt     []bool // by outcome: a response has named it
	numbers   byStimulus[question]
	studyKeys names
	study     []int32
	key       []byte

	badCounts, badResponses, badTargets, badLists offenders
}

// The vectors of a chunk of responses.
const (
	probeVector = iota
	responseVector
	countVector
	studyVector
	targetVector
)

func (r *reading) readResponses(ctx context.Context, cells partitions, answered bool) (*responses, error) {
	from := cells.of
	a := &responseReader{
		responses: &responses{cells: cells}, reading: r, from: from, answered: answered,
		isLists: from.role == schema.Trials, hasTarget: from.has(schema.Target),
		spelt: make([]bool, len(r.outcomes.list)),
	}
	expressions, err := a.expressions()
	if err != nil {
		return nil, err
	}
	if err := from.scan(ctx, expressions, &a.cells, a.readChunk); err != nil {
		return nil, err
	}
	return a.responses, a.faults()
}

func (a *responseReader) expressions() ([]string, error) {
	probe := schema.Stimulus
	if a.isLists {
		probe = schema.Probe
	}
	expressions, required := []string{a.from.id(probe), "''", "1::DOUBLE"}, []string{probe}
	if a.answered {
		expressions[responseVector], expressions[countVector] = a.from.id(schema.Response), a.from.weight(schema.Count)
		required = append(required, schema.Response)
	}
	if a.isLists {
		expressions, required = append(expressions, a.from.id(schema.Study)), append(required, schema.Study)
		if a.hasTarget {
			expressions = append(expressions, a.from.id(schema.Target))
		}
	}
	for _, column := range []*unitColumn{&a.people, &a.foldBy} {
		if column.name != "" {
			column.vector, expressions = len(expressions), append(expressions, a.from.id(column.name))
		}
	}
	return expressions, a.from.require(required...)
}

func (a *responseReader) faults() error {
	const yesOrNo = "Write true or false, 1 or 0, yes or no, y or n, old or new."
	badResponses := a.badResponses.err(a.from, "a response that is neither yes nor no", yesOrNo)
	if !a.isLists {
		badResponses = a.badResponses.err(a.from, "a response that is no category", a.categoryHint())
	}
	err := cmp.Or(badResponses,
		a.badCounts.err(a.from, "a count n that is NULL, negative, fractional or too large", "A count is a whole number from 0 to 10,000,000,000."),
		a.badTargets.err(a.from, "a target that is neither yes nor no", yesOrNo),
		a.badLists.err(a.from, "an empty or unreadable study list, for probe", "A list is an array of at least one id, or text with ids split by spaces."))
	if err == nil && len(a.questions) == 0 {
		return pgerr.New(pgerrcode.NoDataFound, "%s has no rows with a response", a.from)
	}
	return err
}

func (a *responseReader) readChunk(chunk *engine.Chunk) error {
	before := len(a.questions)
	tallies := make([]tally, 0, chunk.Len())
	answers, counts := chunk.Vector(responseVector), chunk.Vector(countVector)
	for row := range chunk.Len() {
		outcome, count := a.readOutcome(answers, row), counts.Float(row)
		if outcome == unanswered && counts.IsNull(row) {
			count = 1
		}
		if !(count >= 0 && count <= maxCount && count == math.Trunc(count)) {
			a.badCounts.add(countText(counts, row) + " for " + chunk.Vector(probeVector).Text(row))
			continue
		}
		if outcome == unanswered {
			a.skip(chunk, row, count)
			continue
		}
		asked, ok, err := a.readQuestion(chunk, row)
		if err != nil {
			return err
		}
		if a.foldBy.name != "" && chunk.Vector(a.foldBy.vector).IsNull(row) {
			return a.from.nullIn(a.foldBy.name)
		}
		if ok && outcome != invalid && count > 0 {
			tallies = append(tallies, tally{a.number(asked), outcome, a.people.read(chunk, row), a.foldBy.read(chunk, row), count})
		}
	}
	a.tallies = append(a.tallies, tallies)
	return a.budget.spend(chunk.Len()*bytesPerRow+(len(a.questions)-before)*bytesPerItem, "rows of "+a.from.String())
}

func countText(counts *engine.Vector, row int) string {
	if counts.IsNull(row) {
		return "NULL"
	}
	return strconv.FormatFloat(counts.Float(row), 'g', -1, 64)
}

// skip counts a row without a response, unless it belongs to no group either.
func (a *responseReader) skip(chunk *engine.Chunk, row int, count float64) {
	if _, isNull := a.cells.hasNull(chunk, row); isNull {
		return
	}
	number := int(a.cells.number(chunk, row))
	a.skipped = append(a.skipped, make([]float64, max(0, number+1-len(a.skipped)))...)
	a.skipped[number] += count
}

// readQuestion is not ok when it has noted the row among the offenders.
func (a *responseReader) readQuestion(chunk *engine.Chunk, row int) (asked question, ok bool, err error) {
	if asked.cell, err = a.cells.place(chunk, row); err != nil {
		return asked, false, err
	}
	probes := chunk.Vector(probeVector)
	switch {
	case probes.IsNull(row) && a.isLists:
		return asked, false, a.from.nullIn(schema.Probe)
	case probes.IsNull(row):
		return asked, false, a.from.nullIn(schema.Stimulus)
	}
	asked.probe = a.stimuli.intern(probes.Bytes(row))
	if !a.isLists {
		return asked, true, nil
	}
	if !a.readStudy(chunk.Vector(studyVector), row) {
		a.badLists.add(probes.Text(row))
		return asked, false, nil
	}
	asked.study = a.numberStudy()
	if !a.hasTarget {
		asked.target = slices.Contains(a.study, asked.probe)
		return asked, true, nil
	}
	targets := chunk.Vector(targetVector)
	if asked.target, ok = parseYesNo(targets.Text(row)); !ok {
		a.badTargets.add(cmp.Or(targets.Text(row), "NULL"))
	}
	return asked, ok, nil
}

// readStudy sets a.study, and reports whether the row has a list with no gaps.
func (a *responseReader) readStudy(lists *engine.Vector, row int) bool {
	a.study = a.study[:0]
	switch {
	case lists.IsNull(row):
	case lists.Type.ID == engine.Varchar:
		ids, err := cell.AppendList(nil, lists.Text(row))
		if err != nil {
			return false
		}
		for _, id := range ids {
			a.study = append(a.study, a.stimuli.intern([]byte(id)))
		}
	default:
		offset, length := lists.List(row)
		for i := offset; i < offset+length; i++ {
			if lists.Child().IsNull(i) {
				return false
			}
			a.study = append(a.study, a.stimuli.intern(lists.Child().Bytes(i)))
		}
	}
	return len(a.study) > 0
}

func (a *responseReader) numberStudy() int32 {
	a.key = a.key[:0]
	for _, stimulus := range a.study {
		a.key = binary.AppendUvarint(a.key, uint64(stimulus))
	}
	number := a.studyKeys.intern(a.key)
	if int(number) == len(a.studies) {
		a.studies = append(a.studies, slices.Clone(a.study))
	}
	return number
}

func (a *responseReader) number(asked question) int32 {
	number, known := a.numbers.number(asked.probe, asked, int32(len(a.questions)))
	if !known {
		a.questions = append(a.questions, asked)
	}
	return number
}

// byCell returns the numbers of each cell's questions, ordered by list, probe and target.
func (r *responses) byCell(ranks []int32) [][]int32 {
	byRank := func(a, b int32) int { return cmp.Compare(ranks[a], ranks[b]) }
	studyRanks := ranksOf(r.studies, func(a, b []int32) int { return slices.CompareFunc(a, b, byRank) })
	cells := make([][]int32, len(r.cells.values))
	for number, asked := range r.questions {
		cells[asked.cell] = append(cells[asked.cell], int32(number))
	}
	for _, numbers := range cells {
		slices.SortFunc(numbers, func(i, j int32) int {
			switch a, b := r.questions[i], r.questions[j]; {
			case a.study != b.study:
				return cmp.Compare(studyRanks[a.study], studyRanks[b.study])
			case a.probe != b.probe:
				return byRank(a.probe, b.probe)
			case a.target == b.target:
				return 0
			case a.target:
				return 1
			}
			return -1
		})
	}
	return cells
}

// item gives a question in rows of features.
func (r *responses) item(number int32, match int, rowOf func(stimulus int32) int) models.Item {
	asked := r.questions[number]
	item := models.Item{Probe: rowOf(asked.probe), Memory: match, Target: asked.target}
	if r.studies != nil {
		item.Study = make([]int, len(r.studies[asked.study]))
		for i, stimulus := range r.studies[asked.study] {
			item.Study[i] = rowOf(stimulus)
		}
	}
	return item
}
