package sqlfuncs

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/engine"
	"catdb/models"
	"catdb/models/represent"
	"catdb/schema"
	"catdb/session"
	"catdb/sqlfuncs/dataset"
)

const defaultDimensions = 2

var dimensionsParam = session.Param{Name: "dimensions", Kind: session.IntArg}

// spaceFunctions make representations that are ready to fit on.
func (s *Set) spaceFunctions() []session.Function {
	projectionParams := []session.Param{{Name: schema.Features}, dimensionsParam, {Name: "dataset"}, {Name: "columns"}, {Name: "apply_to"}}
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
		Params:  append(projectionParams, session.Param{Name: schema.Labels}),
		Columns: coordinateRows(nil, nil, "explained", 0).Columns(),
		Run:     s.projection("lda", discriminate),
	}, {
		Name:    "mds",
		Summary: "Places stimuli in a space, from similarity ratings, distances or confusions",
		Params: []session.Param{
			{Name: "pairs", Required: true}, dimensionsParam, {Name: "kind", Required: true},
			{Name: "metric", Kind: session.BoolArg}, {Name: "dataset"}, seedParam,
		},
		Columns: coordinateRows(nil, nil, "stress", 0).Columns(),
		Run:     s.mds,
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
	return represent.LDA(ctx, f.Values, len(f.Dimensions), categories, intOr(call, "dimensions", all))
}

func (s *Set) mds(ctx context.Context, call *session.Call) (engine.Source, error) {
	options := represent.ScalingOptions{
		Kind: represent.PairKind(call.Text("kind")), Dimensions: intOr(call, "dimensions", defaultDimensions),
		Metric: call.Bool("metric"), Seed: call.Int("seed"),
	}
	if !call.Has("metric") {
		options.Metric = options.Kind != represent.Similarity // ratings have an order, but no unit
	}
	defer s.running.start(call, "mds", "", "scaling").finish()
	stimuli, pairs, skipped, err := dataset.ReadPairs(ctx, call, call.Text("dataset"), call.Text("pairs"))
	if err != nil {
		return nil, err
	}
	scaling, err := represent.MDS(ctx, stimuli, pairs, options)
	if err != nil {
		return nil, err
	}
	if skipped > 0 {
		call.Notice("mds: skipped %d pairs with a NULL value", skipped)
	}
	if !scaling.Converged {
		call.Notice("mds: the stress was still falling at the last step")
	}
	return coordinateRows(stimuli, scaling.Coordinates, "stress", scaling.Stress), nil
}
