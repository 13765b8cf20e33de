package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/models"
	"catdb/schema"
)

// learning asks for a category on each trial of a sequence, and may then show the right one.
type learning struct{}

func (learning) role() string    { return schema.Judgments }
func (learning) shown() []string { return []string{schema.Stimulus} }

func (learning) columns(items *Items) []engine.Series {
	return items.TrialColumns(Itself)
}

func (learning) askStimuli(*asking) ([]*Group, error) {
	return nil, pgerr.Invalid("a learner's answer depends on the trials before it, so features alone are not enough").
		WithHint("Give judgments => the trials in order, with NULL feedback on those that only test.")
}

const feedbackHint = "feedback is the category that was shown after the trial, spelt as the responses are, and NULL on a test trial."

func requireFeedback(from *relation) error {
	if err := from.require(schema.Feedback); err != nil {
		return pgerr.From(err, "").WithHint(feedbackHint + " A SELECT can rename a column with AS.")
	}
	return nil
}

func (learning) outcomes(ctx context.Context, r *reading, from *relation) (outcomeSet, error) {
	if err := requireFeedback(from); err != nil {
		return nil, err
	}
	seen := seenCategories{&r.outcomes}
	err := from.conn.EachRow(ctx, "SELECT DISTINCT "+from.id(schema.Feedback)+" FROM "+from.sql, func(row engine.Row) error {
		if !row.IsNull(0) {
			seen.find(row.Bytes(0))
		}
		return nil
	})
	if err == nil && len(r.outcomes.list) < 2 {
		err = pgerr.Invalid("a learner needs two categories or more, and the feedback of %s has %d", from, len(r.outcomes.list)).WithHint(feedbackHint)
	}
	return taughtCategories{&r.outcomes}, err
}

func (learning) fittedOutcomes(outcomes *names) outcomeSet { return taughtCategories{outcomes} }

// taughtCategories are those of the feedback.
type taughtCategories struct{ *names }

func (c taughtCategories) fault() (string, string) {
	return noCategory, "The categories are those of the feedback: " + listed(c.names) + ". " + feedbackHint + " Make a response NULL to skip it."
}

func (learning) newDesign(r *responseReader) (design, error) {
	from := r.from
	if err := cmp.Or(from.require(schema.Stimulus), requireFeedback(from), from.require(r.sequenceBy...)); err != nil {
		return nil, err
	}
	if err := from.require(r.orderBy...); err != nil {
		return nil, pgerr.From(err, "").WithHint("A learner needs the order of the trials: a column trial, or order_by => other columns, such as 'block,trial'.")
	}
	s := &sequences{probes: r.selectProbes(schema.Stimulus), parts: partitions{of: from, columns: r.sequenceBy}}
	s.feedbackVector = r.selects(from.id(schema.Feedback))
	s.orderVector = len(r.expressions)
	for _, name := range r.orderBy {
		r.selects(from.position(name))
	}
	s.parts.firstVector = len(r.expressions)
	for _, name := range r.sequenceBy {
		r.selects(from.id(name))
	}
	return s, nil
}

// sequences is the design in which each row is a question, and its context is its trial.
type sequences struct {
	probes
	parts                       partitions // one for each sequence
	feedbackVector, orderVector int

	trials    []trial
	positions []float64 // trials × order_by
	sorted    []int32   // the trials, by sequence and position
	taught    [][]int32 // by cell: the categories of its feedback

	badFeedback offenders
}

type trial struct{ sequence, cell, person, feedback int32 }

func (s *sequences) isOrdered() bool { return true }

func (s *sequences) position(trial int32) []float64 {
	return s.positions[int(trial)*len(s.orderBy):][:len(s.orderBy)]
}

func (s *sequences) read(chunk *engine.Chunk, row int, asked *question) (_ bool, err error) {
	t := trial{cell: asked.cell, person: s.people.read(chunk, row), feedback: s.readFeedback(chunk.Vector(s.feedbackVector), row)}
	if t.sequence, err = s.parts.place(chunk, row); err != nil {
		return false, err
	}
	if counts := chunk.Vector(s.countVector); counts.Float(row) != 1 && !counts.IsNull(row) {
		return false, pgerr.Invalid("%s has a row with n = %s, but a learner needs one row for each trial", s.from, numberText(counts, row)).
			WithHint("If n is no count of answers, leave it out with a SELECT.")
	}
	for i := range s.orderBy {
		s.positions = append(s.positions, chunk.Vector(s.orderVector+i).Float(row))
	}
	s.taught = append(s.taught, make([][]int32, len(s.cells.values)-len(s.taught))...)
	if t.feedback != models.NoFeedback && !slices.Contains(s.taught[t.cell], t.feedback) {
		s.taught[t.cell] = append(s.taught[t.cell], t.feedback)
	}
	asked.context = int32(len(s.trials))
	s.trials = append(s.trials, t)
	return s.probes.read(chunk, row, asked)
}

func (s *sequences) readFeedback(shown *engine.Vector, row int) int32 {
	if shown.IsNull(row) {
		return models.NoFeedback
	}
	if category, found := s.outcomes.find(shown.Bytes(row)); found {
		return category
	}
	if !cell.IsMissing(strings.TrimSpace(shown.Text(row))) {
		s.badFeedback.add(shown.Text(row))
	}
	return models.NoFeedback
}

func (s *sequences) finish(ctx context.Context) error {
	if err := s.badFeedback.err(s.from, "feedback that is no category of the fit", "The categories are "+listed(&s.outcomes)+". "+feedbackHint); err != nil {
		return err
	}
	if i := slices.IndexFunc(s.positions, math.IsNaN); i >= 0 {
		return s.unordered(ctx, s.orderBy[i%len(s.orderBy)])
	}
	s.sorted = s.sortBy(s.parts.ranks())
	for i := 1; i < len(s.sorted); i++ {
		if a, b := s.sorted[i-1], s.sorted[i]; s.trials[a].sequence == s.trials[b].sequence && slices.Equal(s.position(a), s.position(b)) {
			return s.repeated(ctx, b)
		}
	}
	if err := cmp.Or(s.checkWhole(), s.checkRestarts(), s.checkFeedback()); err != nil {
		return err
	}
	if s.people.name == "" && s.valid != nil {
		s.countAsPeople()
	}
	return nil
}

// sortBy orders the trials by a rank of their sequence, and then by position.
func (s *sequences) sortBy(ranks []int32) []int32 {
	sorted := make([]int32, len(s.trials))
	for i := range sorted {
		sorted[i] = int32(i)
	}
	slices.SortFunc(sorted, func(i, j int32) int {
		if a, b := ranks[s.trials[i].sequence], ranks[s.trials[j].sequence]; a != b {
			return cmp.Compare(a, b)
		}
		return slices.Compare(s.position(i), s.position(j))
	})
	return sorted
}

// countAsPeople takes each sequence for a person, so that folds, errors and the bootstrap keep it whole.
func (s *sequences) countAsPeople() {
	for _, values := range s.parts.values {
		s.people.values.intern([]byte(valuesKey(values)))
	}
	for _, slab := range s.tallies {
		for i := range slab {
			slab[i].person = s.trials[s.questions[slab[i].question].context].sequence
		}
	}
}

func (s *sequences) rank([]int32) []int32 {
	ranks := make([]int32, len(s.sorted))
	for rank, trial := range s.sorted {
		ranks[trial] = int32(rank)
	}
	return ranks
}

func (s *sequences) categories(cells []int32) (all []int32) {
	for _, cell := range cells {
		all = append(all, s.taught[cell]...)
	}
	slices.Sort(all)
	// One who stopped before seeing a second category still had a choice.
	if all = slices.Compact(all); len(all) < 2 {
		return nil
	}
	return all
}

func (s *sequences) describe(group *Group, questions []question, _ rowFinder) error {
	columns := make([]int, len(s.outcomes.list))
	for i, name := range s.outcomes.list {
		columns[i] = slices.Index(group.Outcomes, name)
	}
	numbered := len(s.orderBy) == 1 && !slices.ContainsFunc(questions, func(q question) bool {
		position := s.position(q.context)[0]
		return isFraction(position) || math.Abs(position) > math.MaxInt32
	})
	for i, asked := range questions {
		t, item := s.trials[asked.context], &group.Items[i]
		if i == 0 || t.sequence != s.trials[questions[i-1].context].sequence {
			group.Sequences = append(group.Sequences, models.Sequence{First: i})
			group.SequenceValues = append(group.SequenceValues, s.parts.values[t.sequence])
		}
		sequence := &group.Sequences[len(group.Sequences)-1]
		sequence.End = i + 1
		item.Trial, item.Feedback = sequence.End-sequence.First, models.NoFeedback
		if numbered {
			item.Trial = int(s.position(asked.context)[0])
		}
		if t.feedback == models.NoFeedback {
			continue
		}
		if item.Feedback = columns[t.feedback]; item.Feedback < 0 {
			return pgerr.New(pgerrcode.DataException, "%s, group %s: %v", s.from, group.Name(), phrase.Unknown("feedback", s.outcomes.list[t.feedback], group.Outcomes))
		}
	}
	return nil
}

// where words a trial's sequence for a message.
func (s *sequences) where(trial int32) string {
	return "one sequence" + describe(s.parts.columns, s.parts.values[s.trials[trial].sequence])
}
