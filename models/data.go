package models

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"catdb/internal/phrase"
)

// Task is the kind of experiment that a model explains.
type Task string

// The tasks.
const (
	Categorization Task = "categorization"
	Recognition    Task = "recognition"
	Learning       Task = "learning"
)

// IsOrdered reports whether the order of the trials matters, so that groups have [Sequence]s.
func (t Task) IsOrdered() bool { return t == Learning }

// The outcomes of a recognition item, as columns of [Group.Counts].
const (
	No = iota
	Yes
)

// Features places stimuli in a space. All values are finite.
type Features struct {
	Dimensions []string
	// Stimuli has the id of each row. An id repeats when people saw different
	// stimuli under one name.
	Stimuli []string
	Values  []float64 // row-major, stimuli × dimensions
	// Singles takes the place of Values where there are [ManyDimensions] and every value is a float32.
	// [Features.Row] and its like read either.
	Singles []float32
	// Added is the number of last rows that were given after the fit, to be predicted. They must not change the model.
	Added int `stored:"-"`
}

// Periods returns the period of each dimension, 0 for a straight one, or nil if none is named.
func (f *Features) Periods(named map[string]float64) ([]float64, error) {
	if len(named) == 0 {
		return nil, nil
	}
	periods := make([]float64, len(f.Dimensions))
	for _, name := range slices.Sorted(maps.Keys(named)) {
		k := slices.Index(f.Dimensions, name)
		if k < 0 {
			return nil, fmt.Errorf("periods: %w", phrase.Unknown("dimension", name, f.Dimensions))
		}
		if periods[k] = named[name]; !(periods[k] > 0) || math.IsInf(periods[k], 1) {
			return nil, fmt.Errorf("the period of %s must be above 0, not %g", name, periods[k])
		}
	}
	return periods, nil
}

// Trace is a stimulus held in memory as a member of a category.
type Trace struct {
	Stimulus int // row of Features
	Category int // index of Outcomes
	Strength float64
}

// Item is one distinct question that people answered.
type Item struct {
	Probe  int   // row of Features
	Memory int   // categorization: index of Memories
	Study  []int // recognition: rows of Features, first studied first
	Target bool  // recognition: "yes" is the right answer
	// Feedback, in learning, is the index of Outcomes that was shown afterwards, or NoFeedback.
	Feedback int
	// Trial, in learning, is the number that the user knows the trial by. Models go by the order of the items.
	Trial int
	// Time is the response time in seconds, where times are fitted. Answers with other times are other items.
	Time float64
}

// NoFeedback marks a test trial.
const NoFeedback = -1

// Sequence is the trials of one learner, who starts afresh. They are items First to End-1, in order.
type Sequence struct{ First, End int }

// Group is the data that one set of parameters explains. Models never change
// it, so groups may share Features and Memories. Callers order everything by
// id, which makes results independent of the order of the input rows.
type Group struct {
	// GroupBy names the columns that tell groups apart, and Values has this one's.
	GroupBy, Values []string
	Covariates      []Covariate

	Features *Features
	Response Response
	Outcomes []string // the categories, the ratings, or "no" and "yes"
	// Memories has one entry for each match_on value in the group. Each has at
	// most one trace for a stimulus and category.
	Memories [][]Trace
	// SelfMatch is false when a probe is left out of the memory it is compared with.
	SelfMatch bool
	// TwinsOut leaves out, with the probe, every stimulus that has its features.
	TwinsOut bool
	Items    []Item
	// Sequences, in learning, divide the items, each of which is one trial.
	Sequences []Sequence
	Counts    []float64 // row-major, items × outcomes; unused by Predict
	// People splits the counts by who answered. It is nil if that is not known.
	People []Unit
	// Blocks, if set, splits the counts into what cross-validation holds out whole, in place of stimuli.
	Blocks []Unit
	// HeldOut is set in the group of one fold. It lists the only items whose predictions will be read.
	HeldOut []int `stored:"-"`
}

// HasLists reports whether the items are study lists.
func (g *Group) HasLists() bool { return len(g.Items) > 0 && g.Items[0].Study != nil }

// Cells is the number of proportions that are free to vary.
func (g *Group) Cells() int { return len(g.Items) * (len(g.Outcomes) - 1) }

// WithCounts returns the group with other answers, of which it is not known who gave them.
func (g *Group) WithCounts(counts []float64) *Group {
	other := *g
	other.Counts, other.People, other.Blocks = counts, nil, nil
	return &other
}

// Indexes returns 0 to n-1.
func Indexes(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// Pick returns the values at some positions.
func Pick[T any](values []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = values[position]
	}
	return picked
}
