package sqlfuncs

import (
	"context"
	"slices"

	"catdb/engine"
	"catdb/models/measure"
	"catdb/pgerr"
	"catdb/schema"
	"catdb/session"
	"catdb/sqlfuncs/dataset"
	"catdb/sqlfuncs/store"
)

// loadSeveral returns the fits that the argument fits names, which must be of one task.
func (s *Set) loadSeveral(ctx context.Context, call *session.Call, least int) ([]*store.Fit, error) {
	names := call.Texts("fits")
	if len(names) < least {
		return nil, pgerr.Invalid("name at least %d of the stored fits, as in ARRAY['a', 'b']", least)
	}
	fits := make([]*store.Fit, len(names))
	for i, name := range names {
		if slices.Index(names, name) < i {
			return nil, pgerr.Invalid("fit %q is named twice", name)
		}
		var err error
		if fits[i], err = s.fits.Load(ctx, call, name); err != nil {
			return nil, err
		}
		if fits[i].Data.Task != fits[0].Data.Task {
			return nil, pgerr.Invalid("fit %q explains %s, but %q explains %s", names[0], fits[0].Data.ResponseRole(), name, fits[i].Data.ResponseRole())
		}
	}
	return fits, nil
}

// fittedResponses names the relation that a fit was made on, as the fit's own arguments did.
func fittedResponses(fit *store.Fit) string {
	if fit.Origin.Responses == fit.Data.ResponseRole() {
		return ""
	}
	return fit.Origin.Responses
}

func tableOf(group *dataset.Group, logP []float64) measure.Table {
	targets := make([]bool, len(group.Items))
	for i, item := range group.Items {
		targets[i] = item.Target
	}
	return measure.Table{Outcomes: len(group.Outcomes), Counts: group.Counts, LogP: logP, Targets: targets}
}

// itemAt is an item of a group, for results that pick or order them.
type itemAt struct {
	group *dataset.Group
	item  int
}

// itemSeries are the columns that say which item a row is about. In recognition the stimulus is the probe.
func itemSeries(at func(row int) itemAt) []engine.Series {
	return []engine.Series{
		engine.Texts("grp", func(row int) string { return at(row).group.Name() }),
		engine.Texts(schema.Stimulus, func(row int) string {
			a := at(row)
			return a.group.Features.Stimuli[a.group.Items[a.item].Probe]
		}),
		engine.TextLists(schema.Study, func(row int) (ids []string) {
			a := at(row)
			for _, stimulus := range a.group.Items[a.item].Study {
				ids = append(ids, a.group.Features.Stimuli[stimulus])
			}
			return ids
		}),
		store.OptionalTexts("matched", func(row int) string {
			a := at(row)
			return a.group.Matches[a.group.Items[a.item].Memory].Name()
		}),
	}
}
