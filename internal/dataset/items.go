package dataset

import (
	"slices"

	"catdb/models"
)

// Items numbers the items of several groups in one sequence, as the rows of a result.
type Items struct {
	groups     []*Group
	names      []string
	ends       []int // by group: the number after its last
	perOutcome bool
}

// NumberItems numbers the items of the groups that are kept.
func NumberItems(groups []*Group, keep func(group int) bool) *Items {
	return (&Items{groups: groups}).number(keep)
}

// NumberOutcomes gives an item a number for each of its outcomes.
func NumberOutcomes(groups []*Group, keep func(group int) bool) *Items {
	return (&Items{groups: groups, perOutcome: true}).number(keep)
}

func (s *Items) number(keep func(group int) bool) *Items {
	end := 0
	for i, group := range s.groups {
		if keep(i) {
			end += len(group.Items) * s.width(group)
		}
		s.names, s.ends = append(s.names, group.Name()), append(s.ends, end)
	}
	return s
}

func (s *Items) width(group *Group) int {
	if s.perOutcome {
		return len(group.Outcomes)
	}
	return 1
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
	return group, &group.Items[index/s.width(group)]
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
