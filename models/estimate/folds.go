package estimate

import (
	"context"
	"fmt"

	"catdb/models"
	"catdb/models/crossval"
)

// Fitter returns [Fit] for one model.
func Fitter(model models.Model) crossval.Fit {
	return func(ctx context.Context, groups []*models.Group, options models.Options) ([]models.Result, error) {
		return Fit(ctx, model, groups, options)
	}
}

// deal gives the members their folds before any work is done, so that too few stimuli fail at once.
func (p *pool) deal() ([]crossval.Plan, error) {
	if p.options.Folds == 0 {
		return nil, nil
	}
	return crossval.Default(p.groups(), p.options.Folds, p.options.Seed)
}

func (p *pool) groups() []*models.Group {
	groups := make([]*models.Group, len(p.members))
	for i, m := range p.members {
		groups[i] = m.group
	}
	return groups
}

// fitWithFolds fits all the answers, and cross-validates.
func (p *pool) fitWithFolds(ctx context.Context, plans []crossval.Plan) ([]crossval.Heldout, error) {
	options := p.options
	if p.report.groups > 1 && !p.report.pooled {
		options.Progress = nil // which counts whole groups
	}
	fit := Fitter(p.model)
	if p.stopsEarly() {
		fit = p.stopFold
	}
	return crossval.Run(ctx, fit, p.groups(), plans, options, Dense(p.members[0].Layout, p.stopsEarly()), func() error { return p.fitAll(ctx) })
}

func (p *pool) recordFolds(heldout []crossval.Heldout) error {
	for i, m := range p.members {
		h, r := heldout[i], m.result
		if h.Err != nil {
			return h.Err
		}
		if r.HeldoutNLL, r.HeldoutLogP = h.NLL(), h.ByItem(m.group); r.HeldoutLogP == nil {
			r.ByFold = h.Joined()
		}
		if r.Converged && !h.Converged {
			r.Warnings = append(r.Warnings, "the search did not converge in every fold")
		}
		warnOfGuessing(m, "heldout_nll", r.HeldoutNLL, "the model does not predict answers that it has not seen")
	}
	return nil
}

func warnOfGuessing(m *member, name string, nll float64, meaning string) {
	if guessing := m.group.GuessingNLL(m.group.Counts); nll > guessing+max(0.5, 1e-6*guessing) {
		m.result.Warnings = append(m.result.Warnings, fmt.Sprintf("%s is worse than guessing (%.1f): %s", name, guessing, meaning))
	}
}
