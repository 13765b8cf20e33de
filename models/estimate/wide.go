package estimate

import (
	"context"
	"errors"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/param"
)

// A fit is wide when it has more than maxPlainWeights free attention weights, and more than one for every stimuliPerWeight stimuli.
const maxPlainWeights, stimuliPerWeight = 32, 10

// minToStopEarly is the number of stimuli from which a tenth of them can tell when to stop.
const minToStopEarly = 200

// Pairwise is a likelihood that may compare every probe with every stimulus in memory.
type Pairwise interface {
	IsPairwise() bool
}

// manyPairwiseWeights makes such a fit wide however many the stimuli, since its plain optimum takes many times as long as early stopping.
const manyPairwiseWeights = 512

// IsWide reports whether a model has so many attention weights, in any of the groups, that their plain
// optimum would follow the noise. Settings that do not suit a group are left for [Fit] to refuse.
func IsWide(model models.Model, groups []*models.Group, options models.Options) bool {
	return options.Population == "" && options.Objective != models.RMSD && slices.ContainsFunc(groups, func(g *models.Group) bool {
		if g.Sequences != nil || len(g.Features.Dimensions)*len(g.Outcomes) <= maxPlainWeights {
			return false
		}
		likelihood, layout, err := bindAndLayOut(model, g, options)
		return err == nil && isWide(likelihood, len(ridgedValues(layout)), g)
	})
}

func isWide(likelihood models.Likelihood, weights int, g *models.Group) bool {
	if p, ok := likelihood.(Pairwise); ok && p.IsPairwise() && weights >= manyPairwiseWeights {
		return true
	}
	return weights > maxPlainWeights && stimuliPerWeight*weights > countStimuli(g)
}

// chooseShrinkage decides whether ridge => 'cv' means early stopping for the member.
func (m *member) chooseShrinkage() {
	if m.stopsEarly = m.Minibatcher != nil && isWide(m.likelihood, len(m.ridged), m.group) && countStimuli(m.group) >= minToStopEarly; !m.stopsEarly {
		return
	}
	m.squares = squaresFromCentre(m.group)
	if far := m.farItems(); len(far) > 0 {
		m.Warnings = append(m.Warnings, farWarning(m.group, far))
	}
}

// countStimuli counts the distinct probes, or the lists. It reads no answers, so every fold gets the same count.
func countStimuli(g *models.Group) (count int) {
	if g.HasLists() {
		return len(g.Items)
	}
	seen := make([]bool, len(g.Features.Stimuli))
	for _, item := range g.Items {
		if !seen[item.Probe] {
			seen[item.Probe] = true
			count++
		}
	}
	return count
}

// stopsEarly reports whether the shrinkage is chosen by early stopping, in place of a search among ridges.
func (p *pool) stopsEarly() bool { return len(p.members) == 1 && p.members[0].stopsEarly }

// stopFold is [Fit] for a fold of a pool that stops early, as far as the predictions. It shares the member's problem, which may be large.
func (p *pool) stopFold(ctx context.Context, groups []*models.Group, options models.Options) ([]models.Result, error) {
	m, g := *p.members[0], groups[0]
	m.group = g
	fold := &pool{[]*member{&m}, options, newReporter(options, 1, false), p.model}
	plans, err := fold.innerPlans(watchedFolds)
	if err != nil {
		return Fit(ctx, p.model, groups, options)
	}
	s, err := fold.stopEarly(ctx, plans[0])
	if errors.Is(err, errImpossible) {
		return []models.Result{failure(err)}, nil
	}
	if err != nil {
		return nil, err
	}
	// The counts are the fold's own copy, and are done with.
	r := models.Result{Converged: s.status == optimize.Converged, LogP: g.Counts}
	if _, err := s.objective.Score(ctx, s.values(), g.HeldOut, r.LogP); err != nil {
		return nil, err
	}
	return []models.Result{r}, nil
}

// Dense returns the number of parameters that a fit holds matrices of, for [crossval.Each].
func Dense(layout *param.Layout, stopsEarly bool) int {
	const vectorsPerMatrix = 1000 // early stopping holds only vectors, but several for each weight
	if stopsEarly {
		return len(layout.Coordinates) / vectorsPerMatrix
	}
	return len(layout.Coordinates)
}
