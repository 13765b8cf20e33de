package models

import "context"

// Model is a named model that can be fitted to data.
type Model interface {
	Name() string
	Task() Task
	// NeedsMemory reports whether the model reads Group.Memories.
	NeedsMemory() bool
	// Fit returns one result for each group. A group that cannot be fitted has
	// Result.Err set. The error is for faults common to all, such as bad options.
	Fit(ctx context.Context, groups []*Group, options Options) ([]Result, error)
	// Predict returns log probabilities, items × outcomes, under a fit's parameters.
	Predict(ctx context.Context, group *Group, parameters []Parameter, options Options) ([]float64, error)
	// Methods describes the model and its estimation for a paper, with equations.
	Methods(options Options) string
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
	// PointEstimates skips standard errors and intervals.
	PointEstimates bool
	// Progress, when set, may be called from any goroutine.
	Progress func(Progress) `json:"-"`
}

// Progress is how far a long computation has come.
type Progress struct {
	Stage       string // such as "fold 2 of 5"
	Done, Total int    // units of work; Total is 0 when unknown
	NLL         float64
}

// Result is one group's fit. A figure that does not apply is NaN.
type Result struct {
	Err        error
	N          float64 // judgments
	K          int     // identified free parameters
	NLL        float64
	NLLError   float64 // Monte Carlo standard error of NLL
	HeldoutNLL float64
	AIC, BIC   float64
	RMSD       float64
	Ridge      float64 // the penalty used
	Converged  bool
	Warnings   []string
	Parameters []Parameter
	// LogP and HeldoutLogP are items × outcomes. HeldoutLogP is nil without folds,
	// and where several folds have answers to one item. ByFold is set in its place.
	LogP, HeldoutLogP []float64
	ByFold            Rows
}

// Rows has some answers to items, and their predictions. An item may come more than once.
type Rows struct {
	Items        []int
	Counts, LogP []float64 // rows × outcomes
}

// Parameter is one element of a fitted or fixed parameter.
type Parameter struct {
	Name    string
	Element string // the dimension, category, lag or list length; "" for a scalar
	Value   float64
	// StdError and each limit of the 95% interval are NaN where no true one can be given.
	StdError, Lower, Upper float64
	Free                   bool
	Interval               string // the method, or "" if there is neither limit
}
