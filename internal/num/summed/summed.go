package summed

import (
	"context"

	"catdb/models"
)

// Problem is a set of probes and the memory that they are compared with.
type Problem struct {
	Features   *models.Features
	Periods    []float64 // nil, or one for each dimension: 0 unless it is circular
	Probes     []int     // rows of Features
	Traces     []models.Trace
	Categories int
	// SelfMatch is false to leave out the traces whose stimulus is the probe.
	SelfMatch bool
}

// Similarity is s = exp(−v), with v = (Σ_k Weights_k·|Δ_k|^Metric)^(Shape/Metric).
type Similarity struct {
	Weights       []float64 // finite and not negative
	Metric, Shape float64
	// Tolerance is the error allowed in the LogSum of a probe's leading
	// categories. At 0 all arithmetic is float64.
	Tolerance float64
	// Steers says that nothing of the pass will be reported.
	Steers bool
}

// Block holds the results for consecutive probes. Its slices are probes ×
// categories, and are the visitor's to read or overwrite until it returns.
type Block struct {
	First, Count int // a range of Problem.Probes
	// LogSum is ln Σ strength·s. Where a category has no trace it is −Inf, and
	// its derivatives are 0.
	LogSum []float64
	// Mean is that of v under the weights strength·s. So with s = exp(−t·v),
	// LogSum has the derivative −Mean at t = 1.
	Mean []float64
	// Jacobian is ∂LogSum/∂Weights, probes × categories × dimensions.
	Jacobian []float64
	// Adjoint is for the visitor of [Pass.Gradient] to fill with ∂f/∂LogSum.
	Adjoint []float64
}

// Visitor receives the blocks, several at once. The functions that it returns,
// unless nil, run one at a time in the order of the probes.
type Visitor func(*Block) (merge func())

// Values gives LogSum.
func (p *Pass) Values(ctx context.Context, s Similarity, visit Visitor) error {
	return p.run(ctx, s, values, nil, visit)
}

// Moments gives LogSum and Mean, at little more than the cost of Values.
func (p *Pass) Moments(ctx context.Context, s Similarity, visit Visitor) error {
	return p.run(ctx, s, moments, nil, visit)
}

// Jacobians gives LogSum and Jacobian, at about three times the cost of Values.
func (p *Pass) Jacobians(ctx context.Context, s Similarity, visit Visitor) error {
	return p.run(ctx, s, jacobians, nil, visit)
}

// Gradient gives LogSum, takes Adjoint, and adds ∂f/∂Weights to sum, at about
// twice the cost of Values.
func (p *Pass) Gradient(ctx context.Context, s Similarity, sum []float64, visit Visitor) error {
	return p.run(ctx, s, gradient, sum, visit)
}

// form is what a pass computes beyond LogSum.
type form int

const (
	values form = iota
	moments
	jacobians
	gradient
)
