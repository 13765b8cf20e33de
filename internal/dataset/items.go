package dataset

import (
	"slices"

	"catdb/engine"
	"catdb/models"
	"catdb/schema"
)

// Items numbers the items of several groups in one sequence, as the rows of a result.
type Items struct {
	groups []*Group
	names  []string
	ends   []int // by group: the number after its last
	widths []int // by group: how many numbers each item has
}

// NumberItems numbers the items of the groups that are kept.
func NumberItems(groups []*Group, keep func(group int) bool) *Items {
	return NumberRows(groups, func(group int) int { return oneIf(keep(group)) })
}

// NumberOutcomes gives an item a number for each of its outcomes.
func NumberOutcomes(groups []*Group, keep func(group int) bool) *Items {
	return NumberRows(groups, func(group int) int { return oneIf(keep(group)) * len(groups[group].Outcomes) })
}

// NumberRows gives each item of a group so many numbers in a row.
func NumberRows(groups []*Group, width func(group int) int) *Items {
	s := &Items{groups: groups}
	for i, group := range groups {
		s.names, s.widths = append(s.names, group.Name()), append(s.widths, width(i))
		s.ends = append(s.ends, s.Len()+len(group.Items)*width(i))
	}
	return s
}

func oneIf(set bool) int {
	if set {
		return 1
	}
	return 0
}

// Len returns the number of items.
func (s *Items) Len() int {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

// Locate returns a number's group, and its index among that group's.
func (s *Items) Locate(number int) (group, index int) {
	group, _ = slices.BinarySearch(s.ends, number+1)
	return group, number - s.Number(group, 0)
}

// Number is the inverse of [Items.Locate].
func (s *Items) Number(group, index int) int {
	if group == 0 {
		return index
	}
	return s.ends[group-1] + index
}

func (s *Items) at(number int) (*Group, *models.Item) {
	i, index := s.Locate(number)
	group := s.groups[i]
	return group, &group.Items[index/s.widths[i]]
}

// Outcome returns the name of the outcome, under [NumberOutcomes].
func (s *Items) Outcome(number int) string {
	group, index := s.Locate(number)
	outcomes := s.groups[group].Outcomes
	return outcomes[index%len(outcomes)]
}

// GroupName returns the name of an item's group.
func (s *Items) GroupName(number int) string {
	group, _ := s.Locate(number)
	return s.names[group]
}

// MatchName returns an item's match_on values, joined by "/".
func (s *Items) MatchName(number int) string {
	group, item := s.at(number)
	return group.Matches[item.Memory].Name()
}

// Probe returns the id of the stimulus that is judged.
func (s *Items) Probe(number int) string {
	group, item := s.at(number)
	return group.Features.Stimuli[item.Probe]
}

// Study returns the ids of an item's list, which are nil in categorization.
func (s *Items) Study(number int) (ids []string) {
	group, item := s.at(number)
	ids = slices.Grow(ids, len(item.Study))
	for _, row := range item.Study {
		ids = append(ids, group.Features.Stimuli[row])
	}
	return ids
}

// Target reports whether "yes" is the right answer to an item.
func (s *Items) Target(number int) bool {
	_, item := s.at(number)
	return item.Target
}

// sequenceName is the values of an item's sequence, joined as a group's are.
func (g *Group) sequenceName(item int) string {
	if g.Sequences == nil {
		return ""
	}
	at, _ := slices.BinarySearchFunc(g.Sequences, item+1, func(s models.Sequence, end int) int { return s.End - end })
	return GroupName(g.SequenceValues[at])
}

// Sequence returns the name of a trial's sequence, which is "" outside learning.
func (s *Items) Sequence(number int) string {
	i, index := s.Locate(number)
	return s.groups[i].sequenceName(index / s.widths[i])
}

// Trial returns the number of a trial within its sequence.
func (s *Items) Trial(number int) int64 {
	_, item := s.at(number)
	return int64(item.Trial)
}

// Feedback returns the category that was shown after a trial, or "".
func (s *Items) Feedback(number int) string {
	group, item := s.at(number)
	if group.Sequences == nil || item.Feedback == models.NoFeedback {
		return ""
	}
	return group.Outcomes[item.Feedback]
}

// TrialColumns returns sequence, trial and feedback, which are NULL outside learning. number gives each row's item.
func (s *Items) TrialColumns(number func(row int) int) []engine.Series {
	isStatic := func(row int) bool {
		group, _ := s.at(number(row))
		return group.Sequences == nil
	}
	feedback := func(row int) string { return s.Feedback(number(row)) }
	return []engine.Series{
		engine.Texts("sequence", func(row int) string { return s.Sequence(number(row)) }).NullWhere(isStatic),
		engine.Ints(schema.Trial, func(row int) int64 { return s.Trial(number(row)) }).NullWhere(isStatic),
		engine.Texts(schema.Feedback, feedback).NullWhere(func(row int) bool { return feedback(row) == "" }),
	}
}

// Itself numbers rows that are the items themselves.
func Itself(row int) int { return row }
