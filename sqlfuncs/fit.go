package sqlfuncs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/registry"
	"catdb/schema"
)

func (s *Set) fitFunction() session.Function {
	return session.Function{
		Name:    "fit",
		Summary: "Fits a model to a dataset, stores the fit under a name, and returns its rows of models.fits",
		Params: slices.Concat(
			[]session.Param{nameParam, {Name: "model", Required: true}}, dataParams, optionParams,
			[]session.Param{{Name: "replace", Kind: session.BoolArg}, {Name: "intervals", Kind: session.BoolArg}}, unitParams, populationParams),
		ColumnsOf: schema.FitsView,
		Writes:    true,
		Run:       s.fit,
	}
}

func (s *Set) fit(ctx context.Context, call *session.Call) (engine.Source, error) {
	j, err := newFitJob(call, call.Text("name"), call.Text("model"))
	if err != nil {
		return nil, err
	}
	kept, err := s.runFit(ctx, call, j)
	if err != nil {
		return nil, err
	}
	return kept.Summary(call.Columns()), nil
}

// fitJob is a fit that a call asks for.
type fitJob struct {
	fit     *store.Fit
	model   models.Model
	request dataset.Request
	reader  *dataset.Reader // if the data are shared with other fits
	stage   string          // precedes each stage of its progress
}

func newFitJob(call *session.Call, name, model string) (j *fitJob, err error) {
	if call.Text("name") == "" {
		return nil, pgerr.Invalid("a fit needs a name that is not empty")
	}
	j = &fitJob{fit: &store.Fit{Name: name, Model: model, Dataset: call.Text("dataset"), Release: schema.Release, CreatedBy: call.User()}}
	if j.model, err = registry.Find(model); err != nil {
		return nil, err
	}
	if j.fit.Options, err = readOptions(call); err != nil {
		return nil, err
	}
	if j.request, err = readRequest(call, j.model); err != nil {
		return nil, err
	}
	return j, readPopulation(call, &j.request)
}

// runFit reads the data, and returns the stored fit.
func (s *Set) runFit(ctx context.Context, call *session.Call, j *fitJob) (kept *store.Fit, err error) {
	fit := j.fit
	fit.CreatedAt = time.Now()
	job := s.running.start(call, fit.Name, fit.Model, j.stage+"reading")
	defer job.finish()
	report := func(p models.Progress) {
		p.Stage = j.stage + p.Stage
		job.report(p)
	}
	if fit.Data, fit.Origin, err = cmp.Or(j.reader, new(dataset.Reader)).Read(ctx, call, j.request); err != nil {
		return nil, err
	}
	shrinkByDefault(call, fit, j.model)
	kept, err = s.fits.Keep(ctx, call, fit, call.Bool("replace"), func() (err error) {
		options := fit.Options
		options.Progress = report
		report(models.Progress{Stage: "fitting"})
		if fit.Results, err = fitGroups(ctx, call, fit, j.model, options); err != nil {
			return err
		}
		fit.Seconds = time.Since(fit.CreatedAt).Seconds()
		report(models.Progress{Stage: "storing"})
		return nil
	})
	if err == nil {
		noticeOmissions(call, kept)
	}
	return kept, err
}

// fitGroups returns a result for each group. It fails only if none can be fitted.
func fitGroups(ctx context.Context, call *session.Call, fit *store.Fit, model models.Model, options models.Options) ([]models.Result, error) {
	groups := fit.Data.Groups
	var sound []*models.Group
	for _, group := range groups {
		if group.Problem == "" {
			sound = append(sound, &group.Group)
		}
	}
	var fitted []models.Result
	if len(sound) > 0 {
		var err error
		if fitted, err = fitInUnits(ctx, call, fit.Fingerprint, model, sound, options); err != nil {
			return nil, err
		}
	}
	results := make([]models.Result, len(groups))
	for i, group := range groups {
		if group.Problem == "" {
			results[i], fitted = fitted[0], fitted[1:]
			if options.PointEstimates {
				results[i].Warnings = append(results[i].Warnings, models.Unchecked)
			}
		} else {
			results[i].Err = errors.New(group.Problem)
		}
	}
	switch {
	case slices.ContainsFunc(results, func(r models.Result) bool { return r.Err == nil }):
		return results, nil
	case len(groups[0].Values) == 0:
		return nil, results[0].Err
	}
	return nil, fmt.Errorf("no group could be fitted; group %s: %w", groups[0].Name(), results[0].Err)
}

// portable is a result that can be written to a file.
type portable struct {
	Result  models.Result
	Failure string
}

// fitInUnits makes each group a unit of work, unless they must be fitted together.
func fitInUnits(ctx context.Context, call *session.Call, identity func() string, model models.Model, groups []*models.Group, options models.Options) ([]models.Result, error) {
	estimator := registry.Estimator(options)
	joint, err := estimator.Joint(options)
	if err != nil {
		return nil, err
	}
	size := 1
	if joint {
		size = len(groups)
	}
	units, err := perform(ctx, call, identity, len(groups)/size, func(units []int) ([][]portable, error) {
		var own []*models.Group
		for _, unit := range units {
			own = append(own, groups[unit*size:][:size]...)
		}
		// A fault common to some of the groups need not be common to all.
		results, err := estimator.Fit(ctx, model, own, options)
		if err != nil && (results == nil || len(own) == len(groups)) {
			return nil, err
		}
		packed := make([]portable, len(results))
		for i, result := range results {
			if packed[i].Result = result; result.Err != nil {
				packed[i].Result.Err, packed[i].Failure = nil, result.Err.Error()
			}
		}
		return slices.Collect(slices.Chunk(packed, size)), nil
	})
	var results []models.Result
	for _, p := range slices.Concat(units...) {
		if p.Failure != "" {
			p.Result.Err = errors.New(p.Failure)
		}
		results = append(results, p.Result)
	}
	return results, err
}

// noticeOmissions points at what a reader of a few columns or rows would miss.
func noticeOmissions(call *session.Call, fit *store.Fit) {
	skipped, failed := 0.0, 0
	for i, group := range fit.Data.Groups {
		skipped += group.Skipped
		if fit.Results[i].Err != nil {
			failed++
		}
	}
	if skipped > 0 {
		call.Notice("%s: skipped %.0f with no response", fit.Name, skipped)
	}
	if failed > 0 {
		call.Notice("%s: %d of %d groups could not be fitted; their warnings say why", fit.Name, failed, len(fit.Results))
	}
	noticeUnconverged(call, fit)
}

func (s *Set) dropFitFunction() session.Function {
	rows := func(name string, dropped bool) *engine.Frame {
		return engine.NewFrame(1, engine.Texts("fit", engine.At([]string{name})), engine.Bools("dropped", engine.At([]bool{dropped})))
	}
	return session.Function{
		Name:    "drop_fit",
		Summary: "Removes a stored fit",
		Params:  []session.Param{nameParam, {Name: "if_exists", Kind: session.BoolArg}},
		Columns: rows("", false).Columns(),
		Writes:  true,
		Run: func(ctx context.Context, call *session.Call) (engine.Source, error) {
			dropped, err := s.fits.Drop(ctx, call, call.Text("name"), call.Bool("if_exists"))
			return rows(call.Text("name"), dropped), err
		},
	}
}
