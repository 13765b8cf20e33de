package sqlfuncs

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/models"
	"catdb/models/represent"
	"catdb/schema"
)

const (
	defaultDimensions = 2
	defaultPairFolds  = 5
	maxCompared       = 30 // dimensions, in mds_dimensions
)

var dimensionsParam = session.Param{Name: "dimensions", Kind: session.IntArg}

// spaceFunctions make representations that are ready to fit on.
func (s *Set) spaceFunctions() []session.Function {
	projectionParams := []session.Param{{Name: schema.Features}, dimensionsParam, {Name: "dataset"}, {Name: "columns"}, {Name: "apply_to"}}
	scalingParams := []session.Param{
		{Name: "pairs", Required: true}, dimensionsParam, {Name: "kind", Required: true},
		{Name: "metric", Kind: session.BoolArg}, {Name: "dataset"}, seedParam,
	}
	return []session.Function{{
		Name:    "pca",
		Summary: "Projects features onto their axes of greatest variance",
		Params:  projectionParams,
		Columns: coordinateRows(nil, nil, "explained", 0).Columns(),
		Run: s.projection("pca", func(ctx context.Context, call *session.Call, f *models.Features) (*represent.Projection, error) {
			return represent.PCA(ctx, f.Values, len(f.Dimensions), intOr(call, "dimensions", defaultDimensions))
		}),
	}, {
		Name:    "lda",
		Summary: "Projects features onto the axes that best separate their categories",
		Params:  append(projectionParams, session.Param{Name: schema.Labels}, session.Param{Name: "shrinkage", Kind: session.FloatArg}),
		Columns: coordinateRows(nil, nil, "explained", 0).Columns(),
		Run:     s.projection("lda", discriminate),
	}, {
		Name:    "mds",
		Summary: "Places stimuli in a space, from similarity ratings, distances or confusions",
		Params:  scalingParams,
		Columns: coordinateRows(nil, nil, "stress", 0).Columns(),
		Run:     s.mds,
	}, {
		Name:    "mds_dimensions",
		Summary: "Scores mds on held-out pairs, in each number of dimensions",
		Params:  append(scalingParams, session.Param{Name: "folds", Kind: session.IntArg}),
		Columns: dimensionRows(nil).Columns(),
		Run:     s.mdsDimensions,
	}}
}

func intOr(call *session.Call, argument string, fallback int) int {
	if call.Has(argument) {
		return int(call.Int(argument))
	}
	return fallback
}

// coordinateRows has the same figure of merit on every row.
func coordinateRows(stimuli []string, coordinates []float64, merit string, value float64) *engine.Frame {
	return engine.NewFrame(len(stimuli),
		engine.Texts(schema.Stimulus, engine.At(stimuli)),
		engine.FixedLists(schema.FeatureArray, engine.Double, func(i int) []float64 {
			k := len(coordinates) / len(stimuli)
			return coordinates[i*k:][:k]
		}),
		engine.Floats(merit, func(int) float64 { return value }))
}

type projector func(context.Context, *session.Call, *models.Features) (*represent.Projection, error)

func (s *Set) projection(name string, find projector) func(context.Context, *session.Call) (engine.Source, error) {
	return func(ctx context.Context, call *session.Call) (engine.Source, error) {
		columns, err := columnList(call, "columns")
		if err != nil {
			return nil, err
		}
		defer s.running.start(call, name, "", "projecting").finish()
		features, err := dataset.ReadFeatures(ctx, call, call.Text("dataset"), call.Text(schema.Features), columns)
		if err != nil {
			return nil, err
		}
		projection, err := find(ctx, call, features)
		if err != nil {
			return nil, err
		}
		if call.Has("apply_to") {
			if features, err = dataset.ReadFeatures(ctx, call, call.Text("dataset"), call.Text("apply_to"), features.Dimensions); err != nil {
				return nil, err
			}
		}
		coordinates, err := projection.Apply(ctx, features.Values)
		return coordinateRows(features.Stimuli, coordinates, "explained", floats.Sum(projection.Explained)), err
	}
}

func discriminate(ctx context.Context, call *session.Call, f *models.Features) (*represent.Projection, error) {
	categories, err := dataset.ReadLabels(ctx, call, call.Text("dataset"), call.Text(schema.Labels), f)
	if err != nil {
		return nil, err
	}
	all := min(slices.Max(categories), len(f.Dimensions))
	shrinkage := math.NaN()
	if call.Has("shrinkage") {
		if shrinkage = call.Float("shrinkage"); !(shrinkage >= 0 && shrinkage <= 1) {
			return nil, pgerr.Invalid("shrinkage must be from 0 to 1, not %g", shrinkage)
		}
	}
	projection, err := represent.LDA(ctx, f.Values, len(f.Dimensions), categories, intOr(call, "dimensions", all), shrinkage)
	if err == nil && projection.Shrinkage > 0 && !call.Has("shrinkage") {
		call.Notice("lda: there are few stimuli for %d dimensions, so shrinkage is %.3g", len(f.Dimensions), projection.Shrinkage)
	}
	return projection, err
}

// readScaling reads the arguments and the pairs of mds or mds_dimensions.
func readScaling(ctx context.Context, call *session.Call, name string, dimensions int) (*dataset.Pairs, represent.ScalingOptions, error) {
	options := represent.ScalingOptions{
		Kind: represent.PairKind(call.Text("kind")), Dimensions: intOr(call, "dimensions", dimensions),
		Metric: call.Bool("metric"), Seed: call.Int("seed"),
	}
	if !call.Has("metric") {
		options.Metric = options.Kind != represent.Similarity // ratings have an order, but no unit
	}
	pairs, err := dataset.ReadPairs(ctx, call, call.Text("dataset"), call.Text("pairs"), options.Kind)
	if err != nil {
		return nil, options, err
	}
	if pairs.Skipped > 0 {
		call.Notice("%s: skipped %d pairs with a NULL value", name, pairs.Skipped)
	}
	if pairs.ZeroHalf {
		call.Notice("%s: the matrix has only zeros on one side of its diagonal, and they count as missing", name)
	}
	return pairs, options, nil
}

func (s *Set) mds(ctx context.Context, call *session.Call) (engine.Source, error) {
	defer s.running.start(call, "mds", "", "scaling").finish()
	pairs, options, err := readScaling(ctx, call, "mds", defaultDimensions)
	if err != nil {
		return nil, err
	}
	scaling, err := represent.MDS(ctx, pairs.Stimuli, pairs.Pairs, options)
	if err != nil {
		return nil, err
	}
	if !scaling.Converged {
		call.Notice("mds: the error was still falling at the last step")
	}
	return coordinateRows(pairs.Stimuli, scaling.Coordinates, "stress", scaling.Stress), nil
}

func (s *Set) mdsDimensions(ctx context.Context, call *session.Call) (engine.Source, error) {
	if err := cmp.Or(checkRange(call, "dimensions", 1, maxCompared), checkRange(call, "folds", 2, maxRepeats)); err != nil {
		return nil, err
	}
	defer s.running.start(call, "mds_dimensions", "", "scaling").finish()
	pairs, options, err := readScaling(ctx, call, "mds_dimensions", 0)
	if err != nil {
		return nil, err
	}
	fits, err := represent.CompareDimensions(ctx, pairs.Stimuli, pairs.Pairs, options, intOr(call, "folds", defaultPairFolds))
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(fits, func(fit represent.DimensionFit) bool { return !fit.Converged }); i >= 0 {
		call.Notice("mds_dimensions: in %d dimensions, the error was still falling at the last step", i)
	}
	return dimensionRows(fits), nil
}

func dimensionRows(fits []represent.DimensionFit) *engine.Frame {
	return engine.NewFrame(len(fits),
		engine.Ints("dimensions", func(i int) int64 { return int64(fits[i].Dimensions) }),
		engine.Floats("stress", func(i int) float64 { return fits[i].Stress }),
		engine.Floats("explained", func(i int) float64 { return fits[i].Explained }),
		engine.Floats("heldout_explained", func(i int) float64 { return fits[i].Heldout }),
		engine.Floats("delta", func(i int) float64 { return fits[i].Delta }),
		engine.Floats("delta_se", func(i int) float64 { return fits[i].DeltaSE }),
		engine.Bools("chosen", func(i int) bool { return fits[i].Chosen }))
}
