package models

import (
	"context"
	"slices"

	"catdb/models/param"
)

// Model gives a likelihood for any group of its task. Estimators do the rest.
type Model interface {
	Info() Info
	// Bind readies the model for one group's items. It is cheap, and reads no answers.
	Bind(group *Group, options Options) (Likelihood, error)
	// Methods describes the model for a paper, with equations.
	Methods(options Options) string
}

// Info says what a model explains.
type Info struct {
	Name string
	Task Task
	// NeedsMemory is true of a model that reads Group.Memories.
	NeedsMemory bool
	// OutputsAsFeatures is true of a model whose features are a classifier's outputs, and so name the categories.
	// With neither these nor a memory, the categories are those of the feedback, or else of the responses.
	OutputsAsFeatures bool
	// NoFeatures is true of a model that reads none. Its Features have ids and no dimensions.
	NoFeatures bool
	// Responses lists the kinds of answer that it can fit, its default first. Nil means Choice alone.
	Responses []Response
	// DiscreteForm is true of a model that picks one of several forms for each group, such as
	// the dimension of a rule. Its parameters do not mean the same in every group.
	DiscreteForm bool
	// Optimizers lists those that the model has besides the default.
	Optimizers []string
}

// Response is the kind of answer that the model fits unless asked for another.
func (i Info) Response() Response {
	if i.Responses == nil {
		return Choice
	}
	return i.Responses[0]
}

// Fits reports whether the model explains a kind of answer.
func (i Info) Fits(r Response) bool { return r == i.Response() || slices.Contains(i.Responses, r) }

// Likelihood is a model bound to a group. Several goroutines may use it at once.
// Package estimate has optional interfaces for those that can do better than differences.
type Likelihood interface {
	Params() []param.Spec
	// Predict writes log probabilities, items × outcomes, or log densities for a continuous [Response].
	// values has each element of Params, in order.
	Predict(ctx context.Context, values, logP []float64) error
}

// Options are a fit's settings. The zero value of each is its default.
type Options struct {
	Params    string // JSON that fixes, frees, bounds, ties or shares parameters
	Periods   map[string]float64
	Folds     int
	Seed      int64
	Starts    int
	Ridge     float64
	RidgeByCV bool
	Objective string // "likelihood" or "rmsd"
	Optimizer string // "default" or "genetic"
	// Population names the column of people, for a population fit.
	Population string
	// PointEstimates skips standard errors and intervals, and gives the warning [Unchecked].
	PointEstimates bool
	// Progress, when set, may be called from any goroutine.
	Progress func(Progress) `json:"-" stored:"-"`
}

// Shrinks reports whether attention is shrunk, by a ridge that is given or one that is chosen.
func (o Options) Shrinks() bool { return o.Ridge > 0 || o.RidgeByCV }

// Progress is how far a long computation has come.
type Progress struct {
	Stage       string // such as "fold 2 of 5"
	Done, Total int    // units of work; Total is 0 when unknown
	NLL         float64
}

// Result is one group's fit. A figure that does not apply is NaN.
type Result struct {
	Err        error   `stored:"-"`
	N          float64 // judgments
	K          int     // identified free parameters
	NLL        float64
	NLLError   float64 // Monte Carlo standard error of NLL
	HeldoutNLL float64
	AIC, BIC   float64
	RMSD       float64
	Ridge      float64 // the penalty used
	// Epochs is above 0 if attention was shrunk by early stopping: the passes over the answers that were kept.
	Epochs     float64
	Converged  bool
	Warnings   []string
	Parameters []Parameter
	// LogP and HeldoutLogP are items × outcomes. HeldoutLogP is nil without folds,
	// and where several folds have answers to one item. ByFold is set in its place.
	LogP, HeldoutLogP []float64
	ByFold            Rows
	Posterior         *Posterior // of a population fit
}

// Shrunken reports whether attention was held near uniform, so that the fit is no maximum of the likelihood.
func (r *Result) Shrunken() bool { return r.Ridge > 0 || r.Epochs > 0 }

// Rows has some answers to items, and their predictions. An item may come more than once.
type Rows struct {
	Items        []int
	Counts, LogP []float64 // rows × outcomes
}

// Parameter is one element of a fitted or fixed parameter.
type Parameter = param.Parameter

// Unchecked is the warning of every fit that has only point estimates.
const Unchecked = "intervals => false, so no parameter was checked for lying on a bound or not being identified"
