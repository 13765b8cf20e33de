package dataset

import (
	"context"
	"fmt"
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

func commas(names ...[]string) string { return strings.Join(slices.Concat(names...), ",") }

// repeated explains a trial that comes twice in its sequence.
func (s *sequences) repeated(ctx context.Context, trial int32) error {
	var position []string
	for i, name := range s.orderBy {
		position = append(position, name+" "+strconv.FormatFloat(s.position(trial)[i], 'f', -1, 64))
	}
	failure := pgerr.New(pgerrcode.DataException, "%s has %s more than once in %s", s.from, strings.Join(position, ", "), s.where(trial))
	likely, err := s.separators(ctx)
	switch {
	case err != nil:
		return err
	case likely == nil:
		return failure.WithHint("No other column tells the repeats apart. Remove rows that were loaded twice, or give order_by => columns that number the trials.")
	}
	failure.Message += "; the likely cause is that it has several values of " + strings.Join(likely, " and ")
	hint := fmt.Sprintf("If learning starts afresh with each, give sequence_by => '%s'.", commas(s.sequenceBy, likely))
	if last := likely[len(likely)-1:]; ParticipantColumn(last) == "" && last[0] != s.people.name {
		hint += fmt.Sprintf(" If only the count starts again with each %s, leave that out and give order_by => '%s'.", last[0], commas(last, s.orderBy))
	}
	return failure.WithHint("%s", hint)
}

// maxSeparators is how many columns are tried together.
const maxSeparators = 3

// separators finds a few columns that, added to sequence_by, leave no trial repeated. It returns nil if there are none.
func (s *sequences) separators(ctx context.Context) (found []string, err error) {
	known := slices.Concat(s.sequenceBy, s.orderBy)
	candidates := s.otherColumns()
	values, err := s.countDistinct(ctx, nil, candidates)
	if err != nil {
		return nil, err
	}
	// A column such as a time tells all rows apart, and so explains nothing.
	var coarse []string
	for i, name := range candidates {
		if values[i] > 1 && 2*values[i] <= len(s.trials) {
			coarse = append(coarse, name)
		}
	}
	if person := ParticipantColumn(coarse); person != "" {
		coarse = union([]string{person}, coarse)
	}
	for coarse != nil && len(found) < maxSeparators {
		counts, err := s.countDistinct(ctx, slices.Concat(known, found), coarse)
		if err != nil {
			return nil, err
		}
		best := slices.Index(counts, slices.Max(counts))
		if found = append(found, coarse[best]); counts[best] == len(s.trials) {
			return found, nil
		}
	}
	return nil, nil
}

// otherColumns lists those that have no meaning yet.
func (s *sequences) otherColumns() []string {
	known := slices.Concat(s.sequenceBy, s.orderBy, []string{schema.Feedback})
	return slices.DeleteFunc(s.from.columnNames(), func(name string) bool { return isSpokenFor(name, known) })
}

// countDistinct counts, for each candidate, the distinct values that it has together with some columns.
func (s *sequences) countDistinct(ctx context.Context, columns, candidates []string) (counts []int, err error) {
	var expressions []string
	for _, candidate := range candidates {
		var ids []string
		for _, name := range slices.Concat(columns, []string{candidate}) {
			ids = append(ids, s.from.id(name))
		}
		expressions = append(expressions, "count(DISTINCT ["+strings.Join(ids, ", ")+"])")
	}
	if expressions == nil {
		return nil, nil
	}
	err = s.from.conn.EachRow(ctx, "SELECT "+strings.Join(expressions, ", ")+" FROM "+s.from.sql, func(row engine.Row) error {
		for i := range expressions {
			counts = append(counts, int(row.Int(i)))
		}
		return nil
	})
	return counts, err
}

// unordered explains a column of order_by that lacks a number in some row.
func (s *sequences) unordered(ctx context.Context, column string) error {
	failure := pgerr.New(pgerrcode.NullValueNotAllowedDataException, "%s has a NULL, or text that is no number, in column %q, which orders the trials", s.from, column)
	hint := "Number every trial, or leave out the rows that are none with judgments => 'SELECT … WHERE …'."
	candidates := slices.DeleteFunc(s.otherColumns(), func(name string) bool {
		found, _ := s.from.column(name)
		return !found.Type.ID.IsInteger()
	})
	counts, err := s.countDistinct(ctx, s.sequenceBy, candidates)
	if i := slices.Index(counts, len(s.trials)); i >= 0 {
		hint += fmt.Sprintf(" If column %q has the order, give order_by => '%[1]s'.", candidates[i])
	}
	if err != nil {
		return err
	}
	return failure.WithHint("%s", hint)
}

// checkWhole refuses a sequence that has several people, or that lies in several groups.
func (s *sequences) checkWhole() error {
	for i := 1; i < len(s.sorted); i++ {
		a, b := s.trials[s.sorted[i-1]], s.trials[s.sorted[i]]
		if a.sequence != b.sequence {
			continue
		}
		if a.person != b.person {
			return pgerr.New(pgerrcode.DataException, "%s has several values of %s in %s, so one person's learning would run on into another's", s.from, s.people.name, s.where(s.sorted[i])).
				WithHint("Give sequence_by => '%s'.", commas(s.sequenceBy, []string{s.people.name}))
		}
		for at := 0; a.cell != b.cell && at < len(s.cells.columns); at++ {
			if name := s.cells.columns[at]; slices.Contains(s.groupBy, name) && s.cells.values[a.cell][at] != s.cells.values[b.cell][at] {
				return pgerr.New(pgerrcode.DataException, "%s has several values of %s in %s, but a sequence has one set of parameters", s.from, name, s.where(s.sorted[i])).
					WithHint("If learning starts afresh with each, give sequence_by => '%s'.", commas(s.sequenceBy, []string{name}))
			}
		}
	}
	return nil
}

// checkRestarts refuses groups that would cut one of the user's own sequences, whose trials run on from one group into the next.
func (s *sequences) checkRestarts() error {
	added := s.sequenceBy[len(s.restartBy):]
	if len(s.restartBy) == 0 || len(added) == 0 {
		return nil
	}
	var own names
	keys := make([]int32, len(s.parts.values))
	for i, values := range s.parts.values {
		keys[i] = own.intern([]byte(valuesKey(values[:len(s.restartBy)])))
	}
	sorted, cut := s.sortBy(keys), false
	for i := 1; i < len(sorted); i++ {
		a, b := s.trials[sorted[i-1]], s.trials[sorted[i]]
		if keys[a.sequence] == keys[b.sequence] && slices.Equal(s.position(sorted[i-1]), s.position(sorted[i])) {
			return nil // so the groups are needed to tell the sequences apart
		}
		cut = cut || keys[a.sequence] == keys[b.sequence] && a.sequence != b.sequence && a.person == b.person
	}
	if !cut {
		return nil
	}
	return pgerr.Invalid("grouping by %s would cut the sequences of %s, but a sequence has one set of parameters", commas(added), commas(s.restartBy)).
		WithHint("If learning starts afresh in each group, give sequence_by => '%s'. To fit some trials only, make the other responses NULL.", commas(s.sequenceBy))
}

// checkFeedback refuses feedback that says whether the response was right, where the categories are 0 and 1 or the like.
// Read so, it gives each stimulus of a sequence one category, which true feedback that varies could not do.
func (s *sequences) checkFeedback() error {
	const minChanges = 10
	right := int32(slices.IndexFunc(s.outcomes.list, func(name string) bool { return cell.OneOf(name, cell.Yes) }))
	if len(s.outcomes.list) != 2 || right < 0 || s.valid == nil {
		return nil
	}
	type reading struct {
		feedback int32
		implied  bool // the category, were the feedback to mean right or wrong
	}
	first, changes := map[[2]int32]reading{}, 0
	for _, answer := range slices.Concat(s.tallies...) {
		asked := s.questions[answer.question]
		t := s.trials[asked.context]
		if t.feedback == models.NoFeedback {
			continue
		}
		key, now := [2]int32{t.sequence, asked.probe}, reading{t.feedback, (answer.outcome == right) == (t.feedback == right)}
		switch before, seen := first[key]; {
		case !seen:
			first[key] = now
		case now.implied != before.implied:
			return nil
		case now.feedback != before.feedback:
			changes++
		}
	}
	if changes < minChanges {
		return nil
	}
	return pgerr.New(pgerrcode.DataException, "the feedback of %s says whether the response was right, and not which category was", s.from).
		WithHint(feedbackHint + " A SELECT can compute it from the response.")
}
