package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/rs/zerolog/log"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/tagged"
	"catdb/models"
	"catdb/schema"
)

// upgrade is the part of the migration from format 1 that SQL cannot do: it encodes each fit's data,
// options and results anew. A fit is changed whole or not at all, and the next start goes on with the rest.
func (s *Store) upgrade(ctx context.Context) error {
	var old []*Fit
	err := s.blobs.connected(func(conn *engine.Conn) error {
		return conn.EachRow(ctx, "SELECT "+format1Columns+" FROM "+schema.FitsTable+" WHERE options IS NULL", func(row engine.Row) error {
			fit, err := scanFormat1(&cursor{Row: row})
			old = append(old, fit)
			return err
		})
	})
	for i := 0; err == nil && i < len(old); i++ {
		err = s.upgradeFit(ctx, *old[i])
	}
	return err
}

const format1Columns = "fit, model, " + identityColumns + ", params, folds, seed, starts, ridge_asked, ridge_by_cv, objective, optimizer, periods"

func scanFormat1(c *cursor) (*Fit, error) {
	f := &Fit{Name: c.text(), Model: c.text(), identity: scanIdentity(c)}
	o := models.Options{
		Params: c.text(), Folds: int(c.int()), Seed: c.int(), Starts: int(c.int()),
		Ridge: c.float(), RidgeByCV: c.bool(), Objective: c.text(), Optimizer: c.text(),
	}
	periods := c.text()
	// Only the fingerprint recorded intervals => false.
	o.PointEstimates = f.fingerprint == hash(fmt.Appendf(nil, "%q %q %q %d %d %d %v %t %q %q %s without intervals",
		f.Model, o.Params, periods, o.Folds, o.Seed, o.Starts, o.Ridge, o.RidgeByCV, o.Objective, o.Optimizer, f.dataHash))
	f.Options = o
	if periods == "" {
		return f, nil
	}
	return f, json.Unmarshal([]byte(periods), &f.Options.Periods)
}

func (s *Store) upgradeFit(ctx context.Context, fit Fit) error {
	parts, err := s.blobs.get(ctx, fit.keys())
	if err != nil {
		return err
	}
	if fit.Data, err = dataset.DecodeFormat1(parts[0], parts[1]); err != nil {
		// Its rows can still be read, and one damaged fit must not close the whole file.
		log.Warn().Err(err).Str("fit", fit.Name).Msg("could not upgrade a fit")
		return nil
	}
	data := s.pin(&fit, fit.identify())
	defer s.unpin(data)
	if err := s.blobs.put(ctx, data); err != nil {
		return err
	}
	return s.blobs.change(ctx, func(conn *engine.Conn) error {
		_, err := conn.Exec(ctx, "UPDATE "+schema.FitsTable+" SET options = $2, fingerprint = $3, features_key = $4, design_key = $5 WHERE fit = $1",
			engine.TextValue(fit.Name), engine.BlobValue(tagged.Marshal(fit.Options)),
			engine.TextValue(fit.fingerprint), engine.TextValue(fit.featuresKey), engine.TextValue(fit.designKey))
		if err != nil {
			return err
		}
		return upgradeResults(ctx, conn, fit.Name)
	})
}

func upgradeResults(ctx context.Context, conn *engine.Conn, name string) error {
	var results []engine.Value
	err := conn.EachRow(ctx, "SELECT "+format1Results+" FROM "+schema.GroupsTable+" WHERE fit = $1 ORDER BY ordinal", func(row engine.Row) error {
		results = append(results, engine.BlobValue(encodeResult(scanFormat1Result(&cursor{Row: row}), false)))
		return nil
	}, engine.TextValue(name))
	if err == nil {
		_, err = conn.Exec(ctx, "UPDATE "+schema.GroupsTable+" SET result = list_extract($2, ordinal + 1) WHERE fit = $1",
			engine.TextValue(name), engine.ListValue(engine.Blob.Type(), results))
	}
	return err
}

const format1Results = `n, k, nll, nll_error, heldout_nll, aic, bic, rmsd, ridge, converged, warning_list, failure,
	parameter, element, interval_method, value, std_error, lower, upper, free`

func scanFormat1Result(c *cursor) models.Result {
	result := models.Result{
		N: float64(c.int()), K: int(c.int()), NLL: c.float(), NLLError: c.float(), HeldoutNLL: c.float(),
		AIC: c.float(), BIC: c.float(), RMSD: c.float(), Ridge: c.float(), Converged: c.bool(), Warnings: c.texts(),
	}
	if failure := c.text(); failure != "" {
		result.Err = errors.New(failure)
	}
	names, elements, methods := c.texts(), c.texts(), c.texts()
	values, stdErrors, lowers, uppers, free := list[float64](c), list[float64](c), list[float64](c), list[float64](c), list[bool](c)
	for i, name := range names {
		result.Parameters = append(result.Parameters, models.Parameter{
			Name: name, Element: elements[i], Value: values[i], StdError: stdErrors[i], Lower: lowers[i], Upper: uppers[i], Free: free[i], Interval: methods[i],
		})
	}
	return result
}

// asFormat1 returns the fit that the same call made in format 1, which kept neither who answered nor twins,
// and shrank nothing unasked.
func (f *Fit) asFormat1() *Fit {
	data := *f.Data
	data.Participant, data.Groups = "", nil
	for _, group := range f.Data.Groups {
		then := *group
		then.People, then.TwinsOut = nil, false
		data.Groups = append(data.Groups, &then)
	}
	old := &Fit{Model: f.Model, Options: f.Options, Data: &data}
	if f.ShrunkByDefault {
		old.Options.RidgeByCV = false
	}
	old.identify()
	return old
}
