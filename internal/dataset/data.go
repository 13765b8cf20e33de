// Package dataset reads the relations of the dataset contract into the groups
// that models take, and encodes those groups for storage.
//
// Everything is ordered by id, so the result does not depend on the order of
// the rows. Rows are streamed, and only what is distinct is kept.
package dataset

import (
	"slices"
	"strings"

	"catdb/models"
)

// Ungrouped names the only group of data read without group_by.
const Ungrouped = "all"

// Data is everything that one fit explains.
type Data struct {
	Task       models.Task
	GroupBy    []string
	MatchOn    []string
	Dimensions []string
	// Normalization has been applied to the groups' features.
	Normalization models.Normalization
	// WholeArrays marks dimensions that were all the elements of an array column.
	WholeArrays bool
	// Participant and FoldBy name the columns behind the groups' People and Blocks, or are "".
	Participant, FoldBy string
	// SequenceBy and OrderBy, in learning, name the columns that divide and order the trials.
	SequenceBy, OrderBy []string
	// TimeColumn and RatingColumn name the columns that were fitted besides, or in place of, the response.
	TimeColumn, RatingColumn string
	Groups                   []*Group
}

func (d *Data) response() models.Response {
	switch {
	case d.TimeColumn != "":
		return models.TimedChoice
	case d.RatingColumn != "":
		return models.Rating
	}
	return models.Choice
}

// Group is a model's group, with what identifies it to a user.
type Group struct {
	models.Group
	// Matches is indexed by Item.Memory, in recognition too. It is never empty.
	// Groups that share it also share Features, Outcomes and Memories.
	Matches []Match
	// SequenceValues has each sequence's values of Data.SequenceBy.
	SequenceValues [][]string
	// Skipped counts the judgments whose response was NULL.
	Skipped float64
	// Problem says why the group cannot be fitted. Such a group has no items.
	Problem string
}

// Match is the part of a group that has one value of the match_on columns.
type Match struct {
	Values []string // of Data.MatchOn
	// Rows First to End-1 of the features are this match's stimuli, ordered by id.
	First, End int
}

// Name is the group's values joined by "/", or "all".
func (g *Group) Name() string { return GroupName(g.Values) }

// GroupName is the name of the group that has some values.
func GroupName(values []string) string {
	if len(values) == 0 {
		return Ungrouped
	}
	return strings.Join(values, "/")
}

const unansweredProblem = "it has no responses"

// IsUnanswered reports whether the group had no responses at all.
func (g *Group) IsUnanswered() bool { return g.Problem == unansweredProblem }

// Name is the match's values joined by "/".
func (m Match) Name() string { return strings.Join(m.Values, "/") }

// row finds a stimulus among the match's features.
func (m Match) row(features *models.Features, id string) (int, bool) {
	i, found := slices.BinarySearchFunc(features.Stimuli[m.First:m.End], id, compareIDs)
	return m.First + i, found
}
