// Package walk is the exemplar-based random walk of Nosofsky and Palmeri (1997), in its diffusion limit.
// It explains which of two responses is given, and when:
//
//	L = ln((S_first + background)/(S_second + background)), or ln(F/criterion) in recognition
//	drift = √rate·sinh(L/2),  separation = boundary·cosh(L/2)/√rate
//	likelihood = (1 − lapse)·f(response, rt − nondecision) + lapse/(2·longest_rt)
//
// f is the first-passage density of a Wiener process that begins a share start of the way to the first response.
package walk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"catdb/internal/phrase"
	"catdb/models"
)

// Model is the walk for one task.
type Model struct {
	name string
	// lists is true of recognition, where one summed similarity meets a criterion.
	lists bool
}

// The walks.
var (
	Categorization = Model{"random_walk", false}
	Recognition    = Model{"random_walk_recognition", true}
)

// Info implements [models.Model].
func (m Model) Info() models.Info {
	info := models.Info{Name: m.name, Task: models.Categorization, NeedsMemory: !m.lists, Responses: []models.Response{models.TimedChoice}}
	if m.lists {
		info.Task = models.Recognition
	}
	return info
}

// Methods implements [models.Model].
func (m Model) Methods(options models.Options) string {
	odds := "L = ln((S_1 + background)/(S_2 + background)), where S_C is the summed similarity to the exemplars of category C. "
	if m.lists {
		odds = `L = ln(F/criterion), where F is the summed similarity to the studied items and "yes" is the first response. `
	}
	return "We used the exemplar-based random walk (Nosofsky & Palmeri, 1997) in its diffusion limit. Similarity is exp(−sensitivity · d^shape), " +
		"with d = (Σ_k attention_k · |y_k − x_k|^metric)^(1/metric) and attention summing to 1. The log odds of a step toward the first response are " + odds +
		"Evidence follows a Wiener process with unit variance and drift √rate · sinh(L/2), between barriers boundary · cosh(L/2)/√rate apart, " +
		"from a share start of the way toward the first response. The response time is the first-passage time plus nondecision, in seconds. " +
		"On a share lapse of the trials, either response is given at a time that is uniform up to longest_rt, the longest in the fitted data. " +
		options.Search("We maximized the joint likelihood of each response and its time, from "+options.StartingPoints()+".")
}

// Bind implements [models.Model].
func (m Model) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	if len(group.Outcomes) != 2 {
		return nil, fmt.Errorf("%s needs two responses, and there are %d: %s", m.name, len(group.Outcomes), phrase.First(group.Outcomes, 8))
	}
	w := &walk{Model: m, group: group, questions: group.Questions()}
	if m.lists {
		w.first = models.Yes
		if slices.ContainsFunc(group.Items, func(item models.Item) bool { return len(item.Study) == 0 }) {
			return nil, errors.New("a study list is empty")
		}
	}
	if group.TwinsOut {
		w.twins = group.Features.Twins(models.Indexes(len(group.Features.Stimuli)))
	}
	var err error
	w.periods, err = group.Features.Periods(options.Periods)
	return w, err
}

// walk is the model bound to a group.
type walk struct {
	Model
	group     *models.Group
	questions []int // as [models.Group.Questions] gives them
	first     int   // the outcome at the upper barrier
	periods   []float64
	twins     map[int]int
}

// Predict implements [models.Likelihood]. Items that have no times get probabilities.
func (w *walk) Predict(ctx context.Context, values, logP []float64) error {
	if len(w.group.Items) > 0 && w.group.Items[0].Time == 0 {
		timings, err := w.Timings(ctx, values)
		copy(logP, models.ChoiceLogP(timings, 2))
		return err
	}
	all := w.newTrials(slices.Repeat([]float64{1}, len(logP)))
	if err := all.compute(ctx, values, nil); err != nil {
		return err
	}
	for at, cell := range all.cells {
		logP[cell] = all.logs[at]
	}
	return nil
}

// Timings implements [models.Timer].
func (w *walk) Timings(ctx context.Context, values []float64) ([]models.Timing, error) {
	timings, e := make([]models.Timing, len(w.group.Items)), evidence{walk: w}
	for q, first := range w.questions[:len(w.questions)-1] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		t := w.newTiming(newDiffusion(e.logOdds(first, values, nil, nil), values), values)
		for item := first; item < w.questions[q+1]; item++ {
			timings[item] = t
		}
	}
	return timings, nil
}
