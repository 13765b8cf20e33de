// Package learn has the models that learn from feedback, trial by trial.
//
// On each trial a learner first gives its evidence for each category, which one choice rule turns into
// probabilities, and then learns from the feedback. Package step has the equations of a trial.
package learn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"catdb/models"
	"catdb/models/param"
)

// Model is one of the learners.
type Model struct {
	name string
	// own has the parameters that precede attention, in the order in which package step reads them.
	own func(space) []param.Spec
	// gain and background name the parameters of the choice rule. Without one, it is 1 or 0.
	gain, background string
	// logged is true where evidence is raised to the gain, and false where their product is exponentiated.
	logged bool
	// attends is true of a model with attention, a metric and a shape.
	attends, freeAttention bool
	// jumps is true of a model whose likelihood jumps when another cluster wins.
	jumps bool
	// widening is the factor on a profile's allowance that single people's intervals needed in simulations, or 0.
	widening float64
	text     string
}

// The learners.
var (
	ALCOVE      = &Model{name: "alcove", own: alcoveSpecs, gain: decisiveness, attends: true, widening: 1.3, text: alcoveText}
	ALCOVERatio = &Model{name: "alcove_ratio", own: alcoveRatioSpecs, background: background, logged: true, attends: true, widening: 2.5, text: alcoveRatioText}
	SUSTAIN     = &Model{name: "sustain", own: sustainSpecs, gain: decisiveness, jumps: true, text: sustainText}
	GCM         = &Model{name: "gcm_learning", own: exemplarSpecs, gain: gamma, background: background, logged: true, attends: true, freeAttention: true, text: gcmText}
	Prototype   = &Model{name: "prototype_learning", own: prototypeSpecs, gain: gamma, background: background, logged: true, attends: true, freeAttention: true, widening: 1.3, text: prototypeText}
	Rational    = &Model{name: "rational", own: rationalSpecs, gain: gamma, logged: true, jumps: true, text: rationalText}
)

// Info implements [models.Model].
func (m *Model) Info() models.Info { return models.Info{Name: m.name, Task: models.Learning} }

// Bind implements [models.Model].
func (m *Model) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	if len(group.Sequences) == 0 && len(group.Items) > 0 {
		return nil, fmt.Errorf("%s needs trials in order", m.name)
	}
	space, err := m.newSpace(group, options.Periods)
	if err != nil {
		return nil, err
	}
	l := &likelihood{Model: m, space: space, group: group, categories: len(group.Outcomes)}
	l.specs = l.newSpecs(1)
	l.exact = sync.OnceValue(func() *course[float64] { return newCourse[float64](l) })
	l.rough = sync.OnceValue(func() *course[float32] { return newCourse[float32](l) })
	return l, nil
}

// likelihood is a model bound to a group.
type likelihood struct {
	*Model
	space
	group      *models.Group
	categories int
	specs      []param.Spec
	exact      func() *course[float64]
	rough      func() *course[float32]
}

// Params implements [models.Likelihood].
func (l *likelihood) Params() []param.Spec { return l.specs }

var errOverflow = errors.New("learning overflows on these trials; lower learning_rate, or raise sensitivity")

// Predict implements [models.Likelihood].
func (l *likelihood) Predict(ctx context.Context, values, logP []float64) error {
	if err := (lenient{l}).Predict(ctx, values, logP); err != nil {
		return err
	}
	for _, x := range logP {
		if math.IsNaN(x) {
			return errOverflow
		}
	}
	return nil
}

// lenient gives NaN where learning overflows, which to a search is only a point to avoid.
type lenient struct{ *likelihood }

func (l lenient) Predict(ctx context.Context, values, logP []float64) error {
	return l.exact().predict(ctx, values, logP)
}
