package categorize

import (
	"context"
	"fmt"
	"math"
	"slices"

	"catdb/internal/num/parallel"
	"catdb/internal/num/summed"
	"catdb/models"
)

// exemplars sums the similarity to every trace.
type exemplars struct{ pass *summed.Pass }

func (e exemplars) subset(positions []int) source { return exemplars{e.pass.Subset(positions)} }

func (e exemplars) run(ctx context.Context, s similarity, want derivative, sum []float64, visit summed.Visitor) error {
	switch want {
	case byScale:
		return e.pass.Moments(ctx, s, visit)
	case byWeight:
		return e.pass.Jacobians(ctx, s, visit)
	case byAdjoints:
		return e.pass.Gradient(ctx, s, sum, visit)
	}
	return e.pass.Values(ctx, s, visit)
}

// table is evidence that no parameter changes. It has a row for each item.
type table [][]float64

// probabilityFloor keeps a classifier's zeros from ruling an answer out.
const probabilityFloor = 1e-12

func (f *family) classifierOutputs(probes []int) (table, error) {
	features, columns := f.group.Features, make([]int, f.categories)
	for c, category := range f.group.Outcomes {
		if columns[c] = slices.Index(features.Dimensions, category); columns[c] < 0 {
			return nil, fmt.Errorf("the features have no column for category %q", category)
		}
	}
	rows := make(table, len(probes))
	for i, probe := range probes {
		rows[i] = models.Pick(features.Row(probe), columns)
		for c, output := range rows[i] {
			if f.Memory == Logits {
				break
			}
			if output < 0 {
				return nil, fmt.Errorf("stimulus %s has the negative probability %g; for logits, use baseline_logits", features.Stimuli[probe], output)
			}
			rows[i][c] = math.Log(max(output, probabilityFloor))
		}
	}
	return rows, nil
}

// tabulate runs a source once.
func tabulate(ctx context.Context, p part, s similarity) (table, error) {
	rows := make(table, len(p.items))
	return rows, p.run(ctx, s, none, nil, func(block *summed.Block) func() {
		kept, k := slices.Clone(block.LogSum), len(block.LogSum)/block.Count
		for i := range block.Count {
			rows[block.First+i] = kept[i*k:][:k]
		}
		return nil
	})
}

func (t table) subset(positions []int) source { return table(models.Pick(t, positions)) }

func (t table) run(ctx context.Context, _ similarity, _ derivative, _ []float64, visit summed.Visitor) error {
	return inBlocks(ctx, len(t), 256, func(first, count int) func() {
		return visit(&summed.Block{First: first, Count: count, LogSum: slices.Concat(t[first : first+count]...)})
	})
}

// inBlocks visits ranges of items on all cores, and runs what the visits return in order.
func inBlocks(ctx context.Context, items, size int, visit func(first, count int) (merge func())) error {
	if items <= size {
		if merge := visit(0, items); merge != nil {
			merge()
		}
		return ctx.Err()
	}
	return parallel.Ordered(ctx, (items+size-1)/size, func(i int) (func(), error) { return visit(i*size, min(size, items-i*size)), nil })
}
