package population

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/internal/num/parallel"
	"catdb/internal/phrase"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// study is a model with the groups of a population.
type study struct {
	*design
	groups   []*models.Group
	problems []*estimate.Problem
	charts   []*chart
}

func newStudy(ctx context.Context, model models.Model, groups []*models.Group, options models.Options) (*study, error) {
	settings, err := param.Parse(options.Params)
	if err != nil {
		return nil, err
	}
	people := findPeople(groups)
	covariates, err := newCovariates(groups, people)
	if err != nil {
		return nil, err
	}
	s := &study{groups: groups, problems: make([]*estimate.Problem, len(groups)), charts: make([]*chart, len(groups))}
	blocks := make([][]block, len(groups))
	options.Progress = nil
	err = parallel.For(ctx, len(groups), func(i int) (err error) {
		if s.problems[i], err = estimate.NewProblem(ctx, model, groups[i], options, settings); err == nil {
			blocks[i], err = newBlocks(s.problems[i].Layout, settings)
		}
		if err != nil && !errors.Is(err, param.ErrSettings) {
			return fmt.Errorf("%s %s: %w", options.Population, groups[i].Person(), err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := s.align(blocks); err != nil {
		return nil, err
	}
	if s.design, err = newDesign(blocks[0], covariates, people, settings); err != nil {
		return nil, err
	}
	return s, s.drawCharts(ctx, model, options, blocks)
}

// align makes the coordinates mean the same for everyone.
func (s *study) align(blocks [][]block) error {
	labels := func(blocks []block) (labels []string) {
		for _, b := range blocks {
			for _, name := range b.names {
				labels = append(labels, (&block{parameter: b.parameter, element: name}).label())
			}
		}
		return labels
	}
	first := labels(blocks[0])
	for i := range blocks {
		if own := labels(blocks[i]); !slices.Equal(own, first) {
			odd := slices.DeleteFunc(slices.Concat(first, own), func(l string) bool { return slices.Contains(own, l) && slices.Contains(first, l) })
			return fmt.Errorf("everyone in a population needs the same free parameters, but %s and %s differ in %s; fix those in params",
				strings.Join(s.groups[0].Values, "/"), strings.Join(s.groups[i].Values, "/"), phrase.First(odd, 6))
		}
	}
	if first == nil {
		return invalid("no parameter is free, so there is no population to fit")
	}
	// A bound that comes from a person's own answers gives way to the domain.
	for at, b := range blocks[0] {
		domain, bounds := s.problems[0].Layout.Entries[b.members[0]].Spec.Domain, b.bounds
		for _, own := range blocks {
			if own[at].bounds.Min != b.bounds.Min {
				bounds.Min = domain.Min
			}
			if own[at].bounds.Max != b.bounds.Max {
				bounds.Max = domain.Max
			}
		}
		for _, own := range blocks {
			own[at].bounds = bounds
		}
	}
	return nil
}

func (s *study) drawCharts(ctx context.Context, model models.Model, options models.Options, blocks [][]block) error {
	features := s.groups[0].Features
	periods, err := features.Periods(options.Periods)
	if err != nil {
		return err
	}
	spreads := models.Spreads(s.groups, periods)
	err = parallel.For(ctx, len(s.groups), func(i int) error {
		likelihood, err := model.Bind(s.groups[i], options)
		layout := s.problems[i].Layout
		units := layout.DistanceUnits(spreads)
		if rescaler, ok := likelihood.(Rescaler); ok && err == nil {
			units = rescaler.Units(layout, spreads)
		}
		s.charts[i] = newChart(blocks[i], layout, units)
		return err
	})
	if err != nil {
		return err
	}
	centre := s.charts[0].centre()
	for _, b := range s.blocks {
		for _, member := range b.members {
			unit := s.charts[0].units(member, centre)
			if k := slices.Index(spreads, 0); k >= 0 && (!(unit > 0) || math.IsInf(unit, 1)) {
				return fmt.Errorf("dimension %s is the same in every stimulus, so %s has no scale; leave it out with dimensions", features.Dimensions[k], b.parameter)
			}
		}
	}
	return nil
}
