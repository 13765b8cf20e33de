package dataset

import (
	"context"
	"reflect"
	"slices"

	"catdb/models"
)

// Reader serves requests that differ in their model or features, and reads a relation once for all that use it alike.
// The zero value is ready. It is not to be used again after an error.
type Reader struct{ kinds []*kind }

// kind is what has been read for requests that are alike but for their features.
type kind struct {
	request Request
	inputs
	byFeatures map[string]result
	// last has the memory and the responses, as they were read for plan.
	last *builder
	plan *plan
}

type result struct {
	data   *Data
	origin Origin
}

// Read checks the relations against the dataset contract and arranges them in groups.
// Requests may get the same data, which must not be changed.
func (r *Reader) Read(ctx context.Context, source Source, request Request) (_ *Data, _ Origin, err error) {
	k := r.kindOf(request)
	got, known := k.byFeatures[request.Features]
	if !known {
		got.data, got.origin, err = k.read(ctx, source, request)
		k.byFeatures[request.Features] = got
	}
	return got.data, got.origin, err
}

func (r *Reader) kindOf(request Request) *kind {
	m := request.Model
	request.Features, request.Model = "", models.Info{Task: m.Task, NeedsMemory: m.NeedsMemory, NoFeatures: m.NoFeatures, OutputsAsFeatures: m.OutputsAsFeatures}
	if at := slices.IndexFunc(r.kinds, func(k *kind) bool { return reflect.DeepEqual(k.request, request) }); at >= 0 {
		return r.kinds[at]
	}
	r.kinds = append(r.kinds, &kind{request: request, byFeatures: map[string]result{}})
	return r.kinds[len(r.kinds)-1]
}

// answersSuit reports whether the last memory and responses serve a plan for other features.
func (k *kind) answersSuit(p *plan) bool {
	if k.last == nil || k.request.Model.NoFeatures {
		return false
	}
	if k.request.Model.OutputsAsFeatures && (p.axes.inArray() || !slices.Equal(p.axes.columns, k.plan.axes.columns)) {
		return false // the categories are named by the features
	}
	alike := func(a, b partitions) bool {
		return slices.Equal(a.columns, b.columns) && slices.Equal(a.watched, b.watched)
	}
	return alike(p.cells, k.plan.cells) && alike(p.memory, k.plan.memory)
}
