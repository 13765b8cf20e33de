package models

import (
	"context"
	"math"
)

// Estimator turns a model's likelihoods into results: each group's maximum, or a population's posterior.
type Estimator interface {
	// Fit has a result for each group. One that cannot be fitted has Err set. The error is for faults common to all.
	Fit(ctx context.Context, model Model, groups []*Group, options Options) ([]Result, error)
	// Joint reports whether the groups must be fitted together.
	Joint(options Options) (bool, error)
	// Predict returns a result's log probabilities for any items, items × outcomes.
	Predict(ctx context.Context, model Model, group *Group, result *Result, options Options) ([]float64, error)
	// Methods describes the estimation for a paper, as far as the model does not.
	Methods(ctx context.Context, model Model, groups []*Group, results []Result, options Options) (string, error)
}

// Search passes on a model's account of its search for the best values, unless the fit is a population's, which has none.
func (o Options) Search(account string) string {
	if o.Population != "" {
		return ""
	}
	return account
}

// StartingPoints says in a methods paragraph where the search began.
func (o Options) StartingPoints() string {
	if o.Starts == 1 {
		return "one starting point"
	}
	return "the best of several starting points"
}

// Covariate is a group's value of a column of the responses.
type Covariate struct {
	Name, Value string
	Numeric     bool // the column holds numbers, not labels
}

// Person names whose answers a group of a population fit has. The column of people is the first of GroupBy.
func (g *Group) Person() string { return g.Values[0] }

// Posterior is what a population fit adds to a group's result.
type Posterior struct {
	// LeaveOneOut is the log probability of the person's answers, given everyone else's. It is in the
	// person's first group, and 0 in their others, so that sums over groups are right.
	LeaveOneOut float64
	// Coordinates has the group's free parameters on the scales of the terms mean and sd.
	Coordinates []Term
	// Draws has some vectors of values from the posterior, in the order of Result.Parameters. Predictions are their mean.
	Draws [][]float64
	// Population is in the first group that was fitted.
	Population *Population
}

// Population describes how a model's parameters vary between people.
type Population struct {
	Terms []Term
	// Coefficients and SDs are the posterior means, as the sampler orders them. New people are drawn from them.
	Coefficients, SDs []float64
	// The sampler's work: iterations of each chain, and the least effective sample size of any term.
	Iterations int
	MinESS     float64
}

// Term summarizes the posterior of one number.
type Term struct {
	Parameter, Element string
	// Name is "mean", "sd", "typical", a covariate, or "sd:" and a covariate. Level is that of a categorical covariate.
	Name, Level                   string
	Value, StdError, Lower, Upper float64
	PPositive                     float64 // NaN where the sign is no question
}

// LeaveOneOut is that of the result's posterior, or NaN if it has none.
func (r *Result) LeaveOneOut() float64 {
	if r.Posterior == nil {
		return math.NaN()
	}
	return r.Posterior.LeaveOneOut
}
