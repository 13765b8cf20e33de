package dataset

import (
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/phrase"
	"catdb/models"
)

// What a response is when it is no outcome.
const (
	unanswered = -1
	invalid    = -2
)

// readOutcome notes a response that is invalid among the offenders.
func (a *responseReader) readOutcome(answers *engine.Vector, row int) int32 {
	switch {
	case !a.answered:
		return 0
	case answers.IsNull(row):
		return unanswered
	case a.isLists:
		if yes, ok := parseYesNo(string(answers.Bytes(row))); yes {
			return models.Yes
		} else if ok {
			return models.No
		}
	default:
		if outcome, ok := a.findCategory(answers.Bytes(row)); ok {
			return outcome
		}
	}
	// Only now, since a category may be spelt NA or none.
	if cell.IsMissing(strings.TrimSpace(answers.Text(row))) {
		return unanswered
	}
	a.badResponses.add(answers.Text(row))
	return invalid
}

func parseYesNo(text string) (yes, ok bool) {
	text = strings.TrimSpace(text)
	yes = cell.OneOf(text, cell.Yes)
	return yes, yes || cell.OneOf(text, cell.No)
}

// findCategory matches a response with a category. A category that is a
// column's name has lost its case and spaces, and takes them from the first response.
func (a *responseReader) findCategory(response []byte) (int32, bool) {
	outcome, found := a.outcomes.find(response)
	if !a.outcomesAreDimensions {
		return outcome, found
	}
	if !found {
		if outcome, found = a.outcomes.find([]byte(cell.Name(string(response)))); !found || a.spelt[outcome] {
			return 0, false
		}
		a.outcomes.rename(outcome, string(response))
	}
	a.spelt[outcome] = true
	return outcome, true
}

func (r *reading) categoryHint() string {
	categories := phrase.First(slices.SortedFunc(slices.Values(r.outcomes.list), compareIDs), 20)
	if r.outcomesAreDimensions {
		return "This model takes its categories from the names of the features' columns, which are " + categories + ". To name a matrix's columns, load it with --columns."
	}
	return "The categories are " + categories + ". Make a response NULL to skip it."
}
