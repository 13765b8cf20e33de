package models

// Task is the kind of experiment that a model explains.
type Task int

// The tasks.
const (
	Categorization Task = iota
	Recognition
)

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
}

// Row returns the coordinates of one stimulus.
func (f *Features) Row(i int) []float64 {
	d := len(f.Dimensions)
	return f.Values[i*d : (i+1)*d]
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
}

// Group is the data that one set of parameters explains. Models never change
// it, so groups may share Features and Memories. Callers order everything by
// id, which makes results independent of the order of the input rows.
type Group struct {
	Features *Features
	Outcomes []string // the categories, or "no" and "yes"
	// Memories has one entry for each match_on value in the group. Each has at
	// most one trace for a stimulus and category.
	Memories [][]Trace
	// SelfMatch is false when a probe is left out of the memory it is compared with.
	SelfMatch bool
	Items     []Item
	Counts    []float64 // row-major, items × outcomes; unused by Predict
}
