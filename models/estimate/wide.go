package estimate

import (
	"slices"

	"catdb/models"
	"catdb/models/param"
)

// A fit is wide when it has more than maxPlainWeights free attention weights, and more than one for every stimuliPerWeight stimuli.
const maxPlainWeights, stimuliPerWeight = 32, 10

// minToStopEarly is the number of stimuli from which a tenth of them can tell when to stop.
const minToStopEarly = 200

// IsWide reports whether a model has so many attention weights, in any of the groups, that their plain
// optimum would follow the noise. Settings that do not suit a group are left for [Fit] to refuse.
func IsWide(model models.Model, groups []*models.Group, options models.Options) bool {
	return options.Population == "" && options.Objective != models.RMSD && slices.ContainsFunc(groups, func(g *models.Group) bool {
		if g.Sequences != nil || len(g.Features.Dimensions)*len(g.Outcomes) <= maxPlainWeights {
			return false
		}
		form, err := NewForm(model, g, options)
		return err == nil && isWide(form.Layout, g)
	})
}

func isWide(layout *param.Layout, g *models.Group) bool {
	weights := len(ridgedValues(layout))
	return weights > maxPlainWeights && stimuliPerWeight*weights > countStimuli(g)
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
func (p *pool) stopsEarly() bool {
	m := p.members[0]
	return p.options.RidgeByCV && len(p.members) == 1 && m.Minibatcher != nil && isWide(m.Layout, m.group) && countStimuli(m.group) >= minToStopEarly
}

// Dense returns the number of parameters that a fit holds matrices of, for [crossval.Each].
func Dense(layout *param.Layout, stopsEarly bool) int {
	const vectorsPerMatrix = 100 // early stopping holds only vectors, but several for each weight
	if stopsEarly {
		return len(layout.Coordinates) / vectorsPerMatrix
	}
	return len(layout.Coordinates)
}
