package sqlfuncs

import (
	"cmp"
	"slices"

	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/schema"
)

// task is how the functions treat one kind of experiment.
type task struct {
	// suffix ends the names of its predict and simulate.
	suffix string
	// arguments are those that it takes and some other task does not.
	arguments []string
	// scorer has the measures that suit it.
	scorer scorer
	// rightOutcome is the correct answer to an item, or noOutcome.
	rightOutcome func(memoryIndex, *dataset.Group, *models.Item) int
	// items names its questions, and folds says how they are held out.
	items, folds string
}

var sequenceParams = []session.Param{{Name: "sequence_by"}, {Name: "order_by"}}

var tasks = map[models.Task]task{
	models.Categorization: {
		arguments: []string{schema.Judgments, schema.Exemplars, schema.Labels, "self_match"}, scorer: categoryScorer{},
		rightOutcome: memoryIndex.categoryStudied, items: "stimuli", folds: "stimuli, with those of the same features in one fold",
	},
	models.Recognition: {
		suffix: "_lists", arguments: []string{schema.Trials}, scorer: listScorer{},
		rightOutcome: oldOrNew, items: "lists", folds: "lists, stratified by length and target",
	},
	models.Learning: {
		arguments: []string{schema.Judgments, "sequence_by", "order_by"}, scorer: trialScorer{},
		rightOutcome: feedbackShown, items: "trials",
		folds: "whole participants where there were enough, or else whole sequences, or else trials; a held-out trial still gave its feedback",
	},
}

// checkArguments refuses those that only another task takes.
func checkArguments(call *session.Call, model string, of models.Task) error {
	var foreign []string
	for _, other := range tasks {
		for _, name := range other.arguments {
			if call.Has(name) && !slices.Contains(tasks[of].arguments, name) {
				foreign = append(foreign, name)
			}
		}
	}
	if foreign == nil {
		return nil
	}
	return pgerr.Invalid("model %s takes no argument %s; it is a model of %s, and explains %s", model, slices.Min(foreign), of, dataset.ResponseRole(of))
}

// checkFunction refuses a fit whose task has another predict or simulate.
func checkFunction(fit *store.Fit, name, suffix string) error {
	if own := tasks[fit.Data.Task].suffix; own != suffix {
		return pgerr.Invalid("fit %q is of a %s model", fit.Name, fit.Data.Task).WithHint("Use %s%s.", name, own)
	}
	return nil
}

// readQuestions reads the arguments that put other responses or features to a fit.
func readQuestions(call *session.Call, fit *store.Fit) (dataset.Questions, error) {
	q := dataset.Questions{Dataset: fit.Dataset, Responses: call.Text(fit.Data.ResponseRole()), Features: call.Text(schema.Features)}
	var sequenceErr, orderErr error
	q.SequenceBy, sequenceErr = columnList(call, "sequence_by")
	q.OrderBy, orderErr = columnList(call, "order_by")
	err := cmp.Or(checkArguments(call, fit.Model, fit.Data.Task), sequenceErr, orderErr)
	if err == nil && q.Responses == "" && (q.SequenceBy != nil || q.OrderBy != nil) {
		err = pgerr.Invalid("sequence_by and order_by describe other trials, and need judgments")
	}
	return q, err
}
