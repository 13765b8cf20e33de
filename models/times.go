package models

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Timer is the [Likelihood] of a [TimedChoice]. Its Predict gives plain log probabilities for items that have no Time.
type Timer interface {
	// Timings returns the prediction for each item, whatever its Time.
	Timings(ctx context.Context, values []float64) ([]Timing, error)
}

// Timing is the distribution of one item's answer and its time, in seconds.
type Timing interface {
	// LogP is the log probability of an outcome, at any time.
	LogP(outcome int) float64
	// Mean, CDF and Quantile are those of the time, given the outcome.
	Mean(outcome int) float64
	CDF(outcome int, time float64) float64
	Quantile(outcome int, p float64) float64
}

// TimeQuantile returns the least time by which a share p of some answers had been given, or NaN if there are none.
func (g *Group) TimeQuantile(counts []float64, p float64) float64 {
	type answers struct{ time, n float64 }
	var given []answers
	k, total := len(g.Outcomes), 0.0
	for item := range len(counts) / k {
		if n := floats.Sum(counts[item*k:][:k]); n > 0 {
			given = append(given, answers{g.Items[item].Time, n})
			total += n
		}
	}
	if given == nil {
		return math.NaN()
	}
	byTime := func(a, b answers) int { return cmp.Compare(a.time, b.time) }
	if p == 1 {
		return slices.MaxFunc(given, byTime).time
	}
	slices.SortFunc(given, byTime)
	left := p * total
	for _, a := range given {
		if left -= a.n; left <= 0 {
			return a.time
		}
	}
	return given[len(given)-1].time
}

// Questions returns the first item of each run that differs only in Time, and then the number of items.
// Callers order items by question and then by time, so each question is one run.
func (g *Group) Questions() []int {
	var firsts []int
	for i, item := range g.Items {
		if i == 0 || !g.Response.Continuous() || !item.asks(g.Items[i-1]) {
			firsts = append(firsts, i)
		}
	}
	return append(firsts, len(g.Items))
}

func (a Item) asks(b Item) bool {
	return a.Probe == b.Probe && a.Memory == b.Memory && a.Target == b.Target && slices.Equal(a.Study, b.Study)
}

// ChoiceLogP returns the log probabilities of the outcomes at any time, items × outcomes.
func ChoiceLogP(timings []Timing, outcomes int) []float64 {
	logP := make([]float64, len(timings)*outcomes)
	for cell := range logP {
		logP[cell] = timings[cell/outcomes].LogP(cell % outcomes)
	}
	return logP
}

// Choices returns a group of timed choices without their times: one item for each question, and no people.
func (g *Group) Choices() *Group {
	questions, k := g.Questions(), len(g.Outcomes)
	choices := g.WithCounts(nil)
	choices.Response, choices.Items = Choice, Pick(g.Items, questions[:len(questions)-1])
	if g.Counts != nil {
		choices.Counts = make([]float64, k*len(choices.Items))
	}
	for q := range choices.Items {
		choices.Items[q].Time = 0
		for cell := k * questions[q]; cell < k*questions[q+1] && g.Counts != nil; cell++ {
			choices.Counts[k*q+cell%k] += g.Counts[cell]
		}
	}
	return choices
}
