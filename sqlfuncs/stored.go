package sqlfuncs

import (
	"context"
	"slices"

	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models/measure"
)

// loadSeveral returns the fits that the argument fits names, which must explain one relation.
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
		if fits[i].Data.ResponseRole() != fits[0].Data.ResponseRole() {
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
	return measure.Table{Outcomes: len(group.Outcomes), Counts: group.Counts, LogP: logP}
}

// needCounts refuses fits of proportions, for a result that depends on the number of answers.
func needCounts(what string, fits ...*store.Fit) error {
	for _, fit := range fits {
		if fit.HasProportions() {
			return pgerr.Invalid("fit %q is of proportions, and %s needs the numbers of answers", fit.Name, what).
				WithHint("Read rmsd and k in models.fits, or give the real counts as n.")
		}
	}
	return nil
}
