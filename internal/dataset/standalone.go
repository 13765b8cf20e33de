package dataset

import (
	"context"
	"slices"

	"catdb/internal/pg/pgerr"
	"catdb/models"
	"catdb/schema"
)

// ReadFeatures reads a features relation by itself, ordered by id. With no
// columns named, it picks the dimensions as a fit would.
func ReadFeatures(ctx context.Context, source Source, dataset, name string, columns []string) (*models.Features, error) {
	features, err := open(ctx, source, dataset, schema.Features, name)
	if err != nil {
		return nil, err
	}
	var axes axes
	if len(columns) > 0 {
		axes, err = pickAxes(features, columns)
	} else {
		axes, err = inferAxesAlone(ctx, source, dataset, features)
	}
	if err != nil {
		return nil, err
	}
	var r reading
	s, err := r.readSpace(ctx, partitions{of: features}, axes)
	if err != nil {
		return nil, err
	}
	s.sort(r.stimuli.ranks())
	read := s.features(models.Features{Dimensions: s.dimensions}, joining{distinct: []int32{0}, end: len(s.blocks[0])}, &r.stimuli)
	read.Values, read.Singles = read.Doubles(), nil // projections work in float64
	return read, nil
}

func inferAxesAlone(ctx context.Context, source Source, dataset string, features *relation) (axes, error) {
	if dataset == "" || features.has(schema.FeatureArray) {
		return inferAxes(features, &relation{}, nil)
	}
	judgments, err := open(ctx, source, dataset, schema.Judgments, "")
	if isAbsent(err) {
		judgments, err = &relation{}, nil
	}
	if err != nil {
		return axes{}, err
	}
	inferred, err := inferAxes(features, judgments, nil)
	if err != nil {
		return axes{}, pgerr.From(err, "").WithHint("Pick with columns => 'a,b'.")
	}
	return inferred, nil
}

// ReadLabels numbers the category of each row of features, with -1 for a stimulus that has none.
// It reads the dataset's labels or exemplars unless a relation is named.
func ReadLabels(ctx context.Context, source Source, dataset, name string, features *models.Features) ([]int, error) {
	labels, err := Request{Dataset: dataset, Labels: name}.openMemory(ctx, source)
	if err != nil {
		return nil, err
	}
	var r reading
	for _, id := range features.Stimuli {
		r.stimuli.intern([]byte(id))
	}
	m, err := r.readMemory(ctx, partitions{of: labels})
	if err != nil {
		return nil, err
	}
	categories, ranks := slices.Repeat([]int{-1}, len(features.Stimuli)), r.outcomes.ranks()
	var unknown, conflicting offenders
	for _, t := range m.blocks[0] {
		switch row, category := int(t.stimulus), int(ranks[t.category]); {
		case row >= len(categories):
			unknown.add(r.stimuli.list[row])
		case categories[row] >= 0 && categories[row] != category:
			conflicting.add(r.stimuli.list[row])
		default:
			categories[row] = category
		}
	}
	if err := unknown.err(labels, "a stimulus that has no features", "Leave it out with labels => 'SELECT … WHERE …'."); err != nil {
		return nil, err
	}
	return categories, conflicting.err(labels, "more than one category for stimulus", "Pick one condition with labels => 'SELECT … WHERE …'.")
}
