package dataset

import (
	"context"

	"catdb/engine"
	"catdb/models"
	"catdb/schema"
)

// task is what differs between kinds of experiment.
type task interface {
	// role names the relation of responses.
	role() string
	// shown names its columns of stimuli.
	shown() []string
	// outcomes returns what the responses may be, for a model that does not say.
	outcomes(ctx context.Context, r *reading, from *relation) (outcomeSet, error)
	// fittedOutcomes is the same once a fit has named them.
	fittedOutcomes(outcomes *names) outcomeSet
	// newDesign readies the reading of one relation of responses.
	newDesign(r *responseReader) (design, error)
	// askStimuli gives the items for which new features alone ask.
	askStimuli(a *asking) ([]*Group, error)
	// columns tell an item from others of the same stimulus.
	columns(items *Items) []engine.Series
}

var tasks = map[models.Task]task{
	models.Categorization: categorization{},
	models.Recognition:    recognition{},
	models.Learning:       learning{},
}

// design reads what a task's rows ask, and lays the questions out as items.
type design interface {
	// read fills in the question of a row. It is not ok when it has noted the row among its offenders.
	read(chunk *engine.Chunk, row int, asked *question) (ok bool, err error)
	// finish reports the offenders once all rows are read.
	finish(ctx context.Context) error
	// rank orders the questions' contexts, given the order of the stimuli.
	rank(stimuli []int32) []int32
	// isOrdered reports whether every row is an item, answered or not, in the order of the contexts.
	isOrdered() bool
	// categories lists the outcomes that some cells have, or is nil if they have all.
	categories(cells []int32) []int32
	// describe adds the contexts to a group's items, which are those questions.
	describe(group *Group, questions []question, rowOf rowFinder) error
}

// rowFinder gives the row of features that a stimulus has under one of a group's matches.
type rowFinder func(match int, stimulus int32) int

// ResponseRole returns the relation that a task explains.
func ResponseRole(t models.Task) string { return tasks[t].role() }

// ResponseRole returns the relation that the data's task explains.
func (d *Data) ResponseRole() string { return ResponseRole(d.Task) }

// ItemColumns returns the columns that the data's task adds to the stimulus of each item.
func (d *Data) ItemColumns(items *Items) []engine.Series { return tasks[d.Task].columns(items) }

// categorization asks for the category of a stimulus, in no order.
type categorization struct{}

func (categorization) role() string                   { return schema.Judgments }
func (categorization) shown() []string                { return []string{schema.Stimulus} }
func (categorization) columns(*Items) []engine.Series { return nil }

func (categorization) outcomes(_ context.Context, r *reading, _ *relation) (outcomeSet, error) {
	return seenCategories{&r.outcomes}, nil
}

func (categorization) fittedOutcomes(outcomes *names) outcomeSet { return knownCategories{outcomes} }

func (categorization) newDesign(r *responseReader) (design, error) {
	return r.selectProbes(schema.Stimulus), r.from.require(schema.Stimulus)
}

func (categorization) askStimuli(a *asking) ([]*Group, error) {
	return a.each(a.space.parts.of, func(asked, fitted *Group) error {
		for i, match := range asked.Matches {
			for row := match.First; row < match.End; row++ {
				asked.Items = append(asked.Items, models.Item{Probe: fitted.identify(i, asked.Features, row), Memory: i})
			}
		}
		return nil
	})
}

// probes is the design whose questions are just a stimulus. The others build on it.
type probes struct {
	*responseReader
	column string
}

func (r *responseReader) selectProbes(column string) probes {
	r.probeVector = r.selects(r.from.id(column))
	return probes{r, column}
}

func (p probes) read(chunk *engine.Chunk, row int, asked *question) (bool, error) {
	ids := chunk.Vector(p.probeVector)
	if ids.IsNull(row) {
		return false, p.from.nullIn(p.column)
	}
	asked.probe = p.stimuli.intern(ids.Bytes(row))
	return true, nil
}

func (probes) finish(context.Context) error                 { return nil }
func (probes) rank([]int32) []int32                         { return []int32{0} }
func (probes) isOrdered() bool                              { return false }
func (probes) categories([]int32) []int32                   { return nil }
func (probes) describe(*Group, []question, rowFinder) error { return nil }
