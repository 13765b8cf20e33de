package crossval

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/measure"
)

// Fit fits a model to some groups.
type Fit func(ctx context.Context, groups []*models.Group, options models.Options) ([]models.Result, error)

// Heldout is one group's answers, each with its prediction by a fit that did not see it.
type Heldout struct {
	Plan      Plan
	Folds     []models.Rows
	Converged bool
	Err       error
}

// maxConcurrent is the number of parameters past which folds take turns, as each holds several matrices.
const maxConcurrent = 1000

// Each visits the folds of a model with that many parameters, at once if they are few.
func Each(ctx context.Context, folds, parameters int, visit func(fold int) error) error {
	if parameters <= maxConcurrent {
		return parallel.For(ctx, folds, visit)
	}
	for fold := range folds {
		if err := visit(fold); err != nil {
			return err
		}
	}
	return nil
}

// Run cross-validates groups whose plans have the same number of folds. The jobs beside take their turns with the folds.
func Run(ctx context.Context, fit Fit, groups []*models.Group, plans []Plan, options models.Options, parameters int, beside ...func() error) ([]Heldout, error) {
	folds := len(plans[0])
	type outcome struct {
		converged bool
		err       error
	}
	heldout, outcomes := make([]Heldout, len(groups)), make([]outcome, len(groups)*folds)
	for i := range heldout {
		heldout[i] = Heldout{Plan: plans[i], Folds: make([]models.Rows, folds), Converged: true}
	}
	err := Each(ctx, len(beside)+folds, parameters, func(job int) error {
		if job < len(beside) {
			return beside[job]()
		}
		fold := job - len(beside)
		stage, training := fmt.Sprintf("fold %d of %d", fold+1, folds), make([]*models.Group, len(groups))
		for i, g := range groups {
			training[i] = plans[i].Without(g, fold)
		}
		results, err := fit(ctx, training, within(options, stage))
		if results == nil {
			return err
		}
		for i, r := range results {
			if outcomes[i*folds+fold].converged = r.Converged; r.Err != nil {
				outcomes[i*folds+fold].err = fmt.Errorf("%s: %w", stage, r.Err)
				continue
			}
			k := len(groups[i].Outcomes)
			heldout[i].Folds[fold] = plans[i].predicted(fold, r.LogP, k)
			groups[i].Response.Hedge(heldout[i].Folds[fold].LogP, k, &r)
		}
		return nil
	})
	for at, o := range outcomes {
		h := &heldout[at/folds]
		h.Converged, h.Err = h.Converged && o.converged, cmp.Or(h.Err, o.err)
	}
	return heldout, err
}

func (p Plan) predicted(fold int, logP []float64, outcomes int) models.Rows {
	rows := p.Rows(fold, outcomes)
	rows.LogP = make([]float64, 0, len(rows.Counts))
	for _, item := range rows.Items {
		rows.LogP = append(rows.LogP, logP[item*outcomes:][:outcomes]...)
	}
	return rows
}

// within returns the options of one fold's fit.
func within(options models.Options, stage string) models.Options {
	if send := options.Progress; send != nil {
		options.Progress = func(p models.Progress) {
			p.Stage = stage + ", " + p.Stage
			send(p)
		}
	}
	options.Folds, options.PointEstimates = 0, true
	return options
}

// NLL sums over the folds.
func (h *Heldout) NLL() (nll float64) {
	for _, rows := range h.Folds {
		nll += measure.Table{Counts: rows.Counts, LogP: rows.LogP}.NLL()
	}
	return nll
}

// ByItem returns the log probabilities as items × outcomes, or nil if an item is in several folds.
// An item that nobody answered is in none, and has NaN.
func (h *Heldout) ByItem(g *models.Group) []float64 {
	logP, seen, k := slices.Repeat([]float64{math.NaN()}, len(g.Counts)), make([]bool, len(g.Items)), len(g.Outcomes)
	for _, rows := range h.Folds {
		for row, item := range rows.Items {
			if seen[item] {
				return nil
			}
			seen[item] = true
			copy(logP[item*k:][:k], rows.LogP[row*k:])
		}
	}
	return logP
}

// Joined returns the rows of all the folds.
func (h *Heldout) Joined() (all models.Rows) {
	for _, rows := range h.Folds {
		all = models.Rows{Items: append(all.Items, rows.Items...), Counts: append(all.Counts, rows.Counts...), LogP: append(all.LogP, rows.LogP...)}
	}
	return all
}

// EachUnit gives the nll of every unit of the plan.
func (h *Heldout) EachUnit(outcomes int, visit func(u models.Unit, nll float64)) {
	for fold, units := range h.Plan {
		rows := h.Folds[fold]
		for _, u := range units {
			nll := 0.0
			for _, t := range u.Tallies {
				row, _ := slices.BinarySearch(rows.Items, t.Cell/outcomes)
				nll -= t.N * rows.LogP[row*outcomes+t.Cell%outcomes]
			}
			visit(u, nll)
		}
	}
}
