package dataset

import (
	"slices"
	"strconv"
	"strings"

	"catdb/internal/cell"
	"catdb/internal/phrase"
	"catdb/models"
)

// outcomeSet is what a response may be.
type outcomeSet interface {
	// find returns the number of a response that is valid.
	find(response []byte) (outcome int32, found bool)
	// fault words a response that is not, to follow "RELATION has".
	fault() (fault, hint string)
}

const noCategory = "a response that is no category"

func listed(outcomes *names) string {
	return phrase.First(slices.SortedFunc(slices.Values(outcomes.list), compareIDs), 20)
}

// knownCategories come from a memory or a fit.
type knownCategories struct{ *names }

func (c knownCategories) fault() (string, string) {
	return noCategory, "The categories are " + listed(c.names) + ". Make a response NULL to skip it."
}

// seenCategories are whatever people answered.
type seenCategories struct{ names *names }

func (c seenCategories) find(response []byte) (int32, bool) {
	if cell.IsMissing(strings.TrimSpace(string(response))) {
		return 0, false
	}
	return c.names.intern(response), true
}

func (seenCategories) fault() (string, string) { return "", "" }

// outputCategories are the names of a classifier's outputs. A column's
// name has lost its case and spaces, and takes them from the first response.
type outputCategories struct {
	names *names
	spelt []bool // by outcome: a response has named it
}

func newOutputCategories(outcomes *names, dimensions []string) outputCategories {
	for _, dimension := range dimensions {
		outcomes.intern([]byte(dimension))
	}
	return outputCategories{outcomes, make([]bool, len(outcomes.list))}
}

func (c outputCategories) find(response []byte) (int32, bool) {
	outcome, found := c.names.find(response)
	if !found {
		if outcome, found = c.names.find([]byte(cell.Name(string(response)))); !found || c.spelt[outcome] {
			return 0, false
		}
		c.names.rename(outcome, string(response))
	}
	c.spelt[outcome] = true
	return outcome, true
}

func (c outputCategories) fault() (string, string) {
	return noCategory, "This model takes its categories from the names of the features' columns, which are " + listed(c.names) +
		". To name a matrix's columns, load it with --columns."
}

type yesOrNo struct{}

const yesOrNoHint = "Write true or false, 1 or 0, yes or no, y or n, old or new."

func (yesOrNo) find(response []byte) (int32, bool) {
	yes, ok := parseYesNo(string(response))
	if yes {
		return models.Yes, true
	}
	return models.No, ok
}

func (yesOrNo) fault() (string, string) { return "a response that is neither yes nor no", yesOrNoHint }

func parseYesNo(text string) (yes, ok bool) {
	text = strings.TrimSpace(text)
	yes = cell.OneOf(text, cell.Yes)
	return yes, yes || cell.OneOf(text, cell.No)
}

// ratingScale runs from 1 to the greatest rating that anyone gave.
type ratingScale struct{ names *names }

const maxRating = 100

func (s ratingScale) find(response []byte) (int32, bool) {
	rating, err := strconv.Atoi(strings.TrimSpace(string(response)))
	if err != nil || rating < 1 || rating > maxRating {
		return 0, false
	}
	for len(s.names.list) < rating {
		s.names.intern([]byte(strconv.Itoa(len(s.names.list) + 1)))
	}
	return int32(rating - 1), true
}

func (ratingScale) fault() (string, string) {
	return "a rating that is no whole number from 1 to " + strconv.Itoa(maxRating),
		"Ratings run from 1, sure new, up to sure old. With trials => 'SELECT …', shift or bin another scale, and make a code for no answer NULL."
}
