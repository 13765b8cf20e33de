package sqlfuncs

import (
	"context"
	"slices"

	"catdb/engine"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/registry"
	"catdb/models/resample"
	"catdb/pgerr"
	"catdb/session"
	"catdb/sqlfuncs/dataset"
	"catdb/sqlfuncs/store"
)

func (s *Set) compareFunction() session.Function {
	return session.Function{
		Name:    "compare",
		Summary: "Compares fits of the same responses by AIC, BIC, held-out likelihood and likelihood ratio",
		Params:  []session.Param{fitsParam},
		Columns: standingRows(nil).Columns(),
		Run:     s.compare,
	}
}

// contender is a fit in a comparison.
type contender struct {
	*store.Fit
	// By group.
	forms    []estimate.Form
	criteria []resample.Criteria
}

func (s *Set) compare(ctx context.Context, call *session.Call) (engine.Source, error) {
	fits, err := s.loadSeveral(ctx, call, 2)
	if err != nil {
		return nil, err
	}
	contenders, aligned := make([]*contender, len(fits)), true
	for i, fit := range fits {
		if contenders[i], err = newContender(fit); err != nil {
			return nil, err
		}
		aligned = aligned && slices.EqualFunc(fits[0].Data.Groups, fit.Data.Groups, func(a, b *dataset.Group) bool { return a.Name() == b.Name() })
	}
	var rows []standing
	if aligned {
		rows, err = compareByGroup(contenders, fittedGroups(fits...))
	} else {
		rows, err = compareWhole(contenders)
	}
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if row.isTotal && row.note != "" {
			call.Notice("%s: %s", row.Name, row.note)
		}
	}
	return standingRows(rows), nil
}

func newContender(fit *store.Fit) (*contender, error) {
	c := &contender{Fit: fit, forms: make([]estimate.Form, len(fit.Results))}
	model, err := registry.Find(fit.Model)
	if err != nil {
		return nil, err
	}
	for _, i := range fittedGroups(fit) {
		if c.forms[i], err = model.Form(&fit.Data.Groups[i].Group, fit.Options); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *contender) size(groups []int) (size resample.Size) {
	for _, i := range groups {
		own, shared := c.forms[i].Layout.Count()
		size.Own, size.Shared = append(size.Own, own), max(size.Shared, shared)
	}
	return size
}

// enter sets the criteria of the groups that are compared.
func (c *contender) enter(groups []int) {
	results := make([]models.Result, len(groups))
	for at, i := range groups {
		results[at] = c.Results[i]
	}
	c.criteria = make([]resample.Criteria, len(c.Results))
	for at, criteria := range c.size(groups).Criteria(results) {
		c.criteria[groups[at]] = criteria
	}
}

// compareByGroup ranks the fits in each group that all completed, and then in total.
func compareByGroup(contenders []*contender, kept []int) (rows []standing, err error) {
	if len(kept) == 0 {
		return nil, errNoCommonGroup
	}
	for _, c := range contenders {
		c.enter(kept)
	}
	groups, won := contenders[0].Data.Groups, make([]float64, len(contenders))
	for _, group := range kept {
		standings, err := rank(contenders, groups[group].Name(), func(*contender) []int { return []int{group} }, true)
		if err != nil {
			return nil, err
		}
		for i, share := range resample.Shares(figures(standings, func(s standing) float64 { return s.aic })) {
			won[i] += share
		}
		rows = append(rows, standings...)
	}
	totals := rows // data that are not grouped are their own total
	if len(contenders[0].Data.GroupBy) > 0 {
		if totals, err = rank(contenders, totalName, func(*contender) []int { return kept }, true); err != nil {
			return nil, err
		}
		rows = append(rows, totals...)
	}
	for i := range contenders {
		total := &rows[len(rows)-len(totals)+i]
		total.isTotal, total.won, total.dropped = true, won[i], len(groups)-len(kept)
	}
	return rows, nil
}

// compareWhole ranks fits that group the same responses in different ways.
func compareWhole(contenders []*contender) ([]standing, error) {
	for _, c := range contenders {
		if len(fittedGroups(c.Fit)) < len(c.Results) {
			return nil, pgerr.Invalid("the fits have different groups, and %q did not complete all of its own", c.Name)
		}
		c.enter(fittedGroups(c.Fit))
	}
	totals, err := rank(contenders, totalName, func(c *contender) []int { return fittedGroups(c.Fit) }, false)
	for i := range totals {
		totals[i].isTotal = true
	}
	return totals, err
}

const totalName = "total"
