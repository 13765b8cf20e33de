package models

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Tally is some answers in one cell of a group's counts.
type Tally struct {
	Cell int
	N    float64
}

// Unit is answers that belong together, such as one person's. Units with one ID,
// in any groups of the same data, are the same person or thing.
type Unit struct {
	ID      int
	Tallies []Tally // by rising cell
}

// Answers counts the unit's answers.
func (u Unit) Answers() (n float64) {
	for _, t := range u.Tallies {
		n += t.N
	}
	return n
}

// MinSampled is the number of stimuli or lists from which they count as a sample
// of all that could have been shown. A smaller set is fixed by the design.
const MinSampled = 100

// Stimuli splits each group's counts by stimulus, or by list. Twins are one unit.
// The IDs depend on the stimuli alone, not on the answers or the order of the groups.
func Stimuli(groups ...*Group) [][]Unit { return stimulusUnits(groups, true) }

// StimuliByID is [Stimuli] for twins that are distinct things.
func StimuliByID(groups ...*Group) [][]Unit { return stimulusUnits(groups, false) }

// People returns each group's people.
func People(groups ...*Group) [][]Unit {
	units := make([][]Unit, len(groups))
	for i, g := range groups {
		units[i] = g.People
	}
	return units
}

// Sequences splits each group's counts by sequence. One that has no answers is left out.
func Sequences(groups ...*Group) [][]Unit {
	units, next := make([][]Unit, len(groups)), 0
	for i, g := range groups {
		ids := make([]int, 0, len(g.Items))
		for _, s := range g.Sequences {
			ids = append(ids, slices.Repeat([]int{next}, s.End-s.First)...)
			next++
		}
		units[i] = g.UnitsOf(ids)
	}
	return units
}

// Shown lists the rows of features that the items show, with repeats.
func (g *Group) Shown() []int {
	rows := make([]int, 0, len(g.Items))
	for _, item := range g.Items {
		rows = append(append(rows, item.Probe), item.Study...)
	}
	return rows
}

// space is some features, and what the groups show of them.
type space struct {
	*Features
	rows       []int
	match      []int // by row: 1 + the Item.Memory that first showed it
	classifier bool
	twins      map[int]int
	nodes      []int // by row
}

func stimulusUnits(groups []*Group, withTwins bool) [][]Unit {
	spaces, byFeatures := findSpaces(groups)
	if withTwins {
		findTwins(spaces)
	}
	classes := classes{nodes: make(map[string]int, len(spaces[0].rows))}
	for _, s := range spaces {
		s.join(&classes)
	}
	ids := make([][]int, len(groups)) // nodes at first
	for i, g := range groups {
		s := byFeatures[g.Features]
		ids[i] = make([]int, len(g.Items))
		for at, item := range g.Items {
			node := classes.root(s.nodes[item.Probe])
			if item.Study != nil {
				parts := []string{classes.names[node]}
				for _, row := range item.Study {
					parts = append(parts, classes.name(s.nodes[row]))
				}
				node = classes.node(strings.Join(parts, "\x00"))
			}
			ids[i][at] = node
		}
	}
	classes.rank(ids)
	units := make([][]Unit, len(groups))
	for i, g := range groups {
		units[i] = g.UnitsOf(ids[i])
	}
	return units
}

func compareNames(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

// UnitsOf splits the counts, given the ID of each item's unit.
func (g *Group) UnitsOf(ids []int) []Unit {
	order := Indexes(len(ids))
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(ids[a], ids[b]), cmp.Compare(a, b)) })
	answered := 0
	for _, n := range g.Counts {
		if n > 0 {
			answered++
		}
	}
	units, tallies, first, k := make([]Unit, 0, len(ids)), make([]Tally, 0, answered), 0, len(g.Outcomes)
	for at, item := range order {
		for cell := item * k; cell < (item+1)*k; cell++ {
			if n := g.Counts[cell]; n > 0 {
				tallies = append(tallies, Tally{cell, n})
			}
		}
		if last := at+1 == len(order) || ids[order[at+1]] != ids[item]; last && len(tallies) > first {
			units, first = append(units, Unit{ids[item], tallies[first:len(tallies):len(tallies)]}), len(tallies)
		}
	}
	return units
}

func findSpaces(groups []*Group) (spaces []*space, byFeatures map[*Features]*space) {
	byFeatures = map[*Features]*space{}
	for _, g := range groups {
		s := byFeatures[g.Features]
		if s == nil {
			s = &space{Features: g.Features, match: make([]int, len(g.Features.Stimuli)), classifier: g.hasOutputs()}
			spaces, byFeatures[g.Features] = append(spaces, s), s
		}
		show := func(row, match int) {
			if s.match[row] == 0 {
				s.rows, s.match[row] = append(s.rows, row), 1+match
			}
		}
		for _, item := range g.Items {
			show(item.Probe, item.Memory)
			for _, row := range item.Study {
				show(row, item.Memory)
			}
		}
	}
	return spaces, byFeatures
}

// hasOutputs reports whether the features are a classifier's, with a dimension named for each category.
func (g *Group) hasOutputs() bool {
	dimensions := g.Features.Dimensions
	return g.Memories == nil && len(dimensions) == len(g.Outcomes) && slices.Contains(dimensions, g.Outcomes[0])
}

// findTwins passes over a discrete space where a finer one tells the stimuli apart, as the
// coincidences of two spaces would chain all into one. A classifier's labels say nothing of sameness.
func findTwins(spaces []*space) {
	finest, discrete := 0, make([]bool, len(spaces))
	for i, s := range spaces {
		if len(s.Dimensions) == 0 {
			continue
		}
		s.twins = s.Twins(s.rows)
		switch discrete[i] = len(s.twins) > 0 && s.Discrete(s.rows); {
		case !s.classifier && !discrete[i]:
			finest = 1 << 30
		case !s.classifier:
			finest = max(finest, len(s.Dimensions))
		}
	}
	for i, s := range spaces {
		if discrete[i] && (s.classifier || len(s.Dimensions) < finest) {
			s.twins = nil
		}
	}
}

// join gives each row the node of its id, and unites twins. An id that means different
// stimuli to different people, which come again under other ids, is only a trial's number.
func (s *space) join(c *classes) {
	numbered := map[string]bool{}
	if len(s.twins) > 0 {
		meaning, renamed := map[string]int{}, map[int]bool{}
		for row, first := range s.twins {
			renamed[first] = renamed[first] || s.Stimuli[row] != s.Stimuli[first]
		}
		for _, row := range s.rows {
			first, isTwin := s.twins[row]
			if !isTwin {
				first = row
			}
			if other, seen := meaning[s.Stimuli[row]]; seen && other != first && (renamed[first] || renamed[other]) {
				numbered[s.Stimuli[row]] = true
			}
			meaning[s.Stimuli[row]] = first
		}
	}
	s.nodes = make([]int, len(s.Stimuli))
	for _, row := range s.rows {
		name := s.Stimuli[row]
		if numbered[name] {
			name += "\x01" + strconv.Itoa(s.match[row])
		}
		s.nodes[row] = c.node(name)
	}
	for row, first := range s.twins {
		c.unite(s.nodes[row], s.nodes[first])
	}
}

// classes is a union-find whose roots have the least name of their class.
type classes struct {
	nodes   map[string]int
	names   []string
	parents []int
}

func (c *classes) node(name string) int {
	node, known := c.nodes[name]
	if !known {
		node = len(c.names)
		c.nodes[name], c.names, c.parents = node, append(c.names, name), append(c.parents, node)
	}
	return node
}

func (c *classes) root(node int) int {
	for c.parents[node] != node {
		c.parents[node] = c.parents[c.parents[node]]
		node = c.parents[node]
	}
	return node
}

func (c *classes) name(node int) string { return c.names[c.root(node)] }

// rank replaces some nodes by the ranks of their names among them.
func (c *classes) rank(nodes [][]int) {
	var distinct []int
	ranks := make([]int, len(c.names))
	for _, own := range nodes {
		for _, node := range own {
			if ranks[node]++; ranks[node] == 1 {
				distinct = append(distinct, node)
			}
		}
	}
	slices.SortFunc(distinct, func(a, b int) int { return compareNames(c.names[a], c.names[b]) })
	for rank, node := range distinct {
		ranks[node] = rank
	}
	for _, own := range nodes {
		for at, node := range own {
			own[at] = ranks[node]
		}
	}
}

func (c *classes) unite(a, b int) {
	if a, b = c.root(a), c.root(b); compareNames(c.names[a], c.names[b]) > 0 {
		a, b = b, a
	}
	c.parents[b] = a
}

// CountUnits returns the number of distinct IDs.
func CountUnits(units ...[]Unit) int {
	if len(units) == 1 {
		return len(units[0])
	}
	seen := map[int]bool{}
	for _, own := range units {
		for _, u := range own {
			seen[u.ID] = true
		}
	}
	return len(seen)
}

// Crossed reports whether several people answered the same stimuli. If not, people who are
// a sample bring their stimuli with them. stimuli has the units of each group.
func Crossed(groups []*Group, stimuli [][]Unit) bool {
	answerer := map[int]int{} // by stimulus; −1 for several
	for i, g := range groups {
		k, ids := len(g.Outcomes), g.IDsOf(stimuli[i])
		for _, person := range g.People {
			for _, t := range person.Tallies {
				id := ids[t.Cell/k]
				if other, seen := answerer[id]; !seen {
					answerer[id] = person.ID
				} else if other != person.ID && other >= 0 {
					answerer[id] = -1
				}
			}
		}
	}
	shared := 0
	for _, person := range answerer {
		if person < 0 {
			shared++
		}
	}
	return 10*shared > len(answerer)
}

// IDsOf returns the ID of each item's unit, for units that split no item.
func (g *Group) IDsOf(units []Unit) []int {
	ids := make([]int, len(g.Items))
	for _, u := range units {
		for _, t := range u.Tallies {
			ids[t.Cell/len(g.Outcomes)] = u.ID
		}
	}
	return ids
}

// Shares is the part of the answers that each unit of a sample has.
type Shares struct{ total, squares float64 }

// Add counts a unit.
func (s *Shares) Add(answers float64) {
	s.total, s.squares = s.total+answers, s.squares+answers*answers
}

// SharesOf counts some units.
func SharesOf(units []Unit) (s Shares) {
	for _, u := range units {
		s.Add(u.Answers())
	}
	return s
}

// Of returns the share that so many answers are.
func (s Shares) Of(answers float64) float64 { return answers / s.total }

// Effective is Kish's number of equal units that would tell as much, and at least 2.
func (s Shares) Effective() float64 { return max(s.total*s.total/s.squares, 2) }

// Visible is how much of a unit's variance its residual shows, as the fit moves toward it.
func (s Shares) Visible(answers float64) float64 {
	return 1 - 2*s.Of(answers) + s.squares/(s.total*s.total)
}
