package bounds

import (
	"context"
	"math"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// Guessing ignores the stimulus: P(C) = bias_C.
type Guessing struct{}

// Info implements [models.Model].
func (Guessing) Info() models.Info {
	return models.Info{Name: "guessing", Task: models.Categorization, NoFeatures: true}
}

// Methods implements [models.Model].
func (Guessing) Methods(models.Options) string {
	return "We used a guessing model, which ignores the stimulus. The probability of choosing category C is bias_C, and the biases sum to 1."
}

// Bind implements [models.Model].
func (Guessing) Bind(group *models.Group, _ models.Options) (models.Likelihood, error) {
	return guess(group.Outcomes), nil
}

type guess []string // the outcomes

func (g guess) Params() []param.Spec {
	return []param.Spec{{Name: "bias", Domain: param.Unit, Log: true, Shares: len(g), Elements: param.Each(g, param.Element{})}}
}

func (g guess) Predict(_ context.Context, bias, logP []float64) error {
	for cell := range logP {
		if cell < len(g) {
			logP[cell] = math.Log(bias[cell])
		} else {
			logP[cell] = logP[cell-len(g)]
		}
	}
	return nil
}

// Plan implements [estimate.Planner]. The loss is convex, so one start will do.
func (g guess) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	even := layout.Initial()
	return &estimate.Problem{Layout: layout, Starts: 1, Variants: func(context.Context, []float64) ([][]float64, error) {
		return [][]float64{even}, nil
	}}, nil
}
