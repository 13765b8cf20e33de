package models

import "context"

// Tracer is a [Likelihood] whose state changes from trial to trial.
type Tracer interface {
	// Trace follows the state under values, which are those of Predict.
	Trace(ctx context.Context, values []float64) ([]State, error)
}

// State is one quantity of a learner, as it stands when each trial's answer is given: before that trial's feedback.
type State struct {
	Name    string
	Element string    // the dimension or category; "" for a scalar
	Values  []float64 // by item; NaN where there is none, as for the winner among no clusters
}
