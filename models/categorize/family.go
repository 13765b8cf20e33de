package categorize

import (
	"context"
	"errors"
	"slices"
	"sync"

	"catdb/internal/num/summed"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// family is a preset with one group's data.
type family struct {
	Preset
	group            *models.Group
	dims, categories int
	periods          []float64 // nil when no dimension is circular
	parts            []part
	large            bool // worth float32, a warm-up, and no more than one start
	shrunken         bool // the fit has a ridge
	scratch          *sync.Pool
	// load sets parts and large, once. The parameters alone do not need them.
	load func() error
}

// part is some items that share a memory.
type part struct {
	items []int
	source
}

// source gives ln S for the items of a part, in blocks whose First counts within the part.
type source interface {
	// run computes what want asks for. For the gradient by weight, the visitor fills Adjoint and run adds to sum.
	run(ctx context.Context, s similarity, want derivative, sum []float64, visit summed.Visitor) error
	subset(positions []int) source
}

// similarity has a run of weights for each category if they differ by category, and otherwise one.
type similarity = summed.Similarity

// derivative is what a source gives beyond LogSum.
type derivative int

const (
	none       derivative = iota
	byScale               // Mean
	byWeight              // Jacobian
	byAdjoints            // the gradient by weight, of whatever Adjoint is the gradient of
)

// largeWork is the number of differences in a pass from which a problem counts as large.
const largeWork = 1 << 19

func (p Preset) newFamily(group *models.Group, options models.Options) (f *family, err error) {
	f = &family{Preset: p, group: group, dims: len(group.Features.Dimensions), categories: len(group.Outcomes), shrunken: options.Shrinks()}
	if f.categories < 2 {
		return nil, errors.New("there must be at least two categories")
	}
	f.load = sync.OnceValue(f.findParts)
	f.periods, err = group.Features.Periods(options.Periods)
	return f, err
}

func (f *family) findParts() error {
	group := f.group
	f.scratch = &sync.Pool{New: func() any { return new(scratch) }}
	byMemory := make([][]int, max(len(group.Memories), 1))
	for i, item := range group.Items {
		memory := min(item.Memory, len(byMemory)-1)
		byMemory[memory] = append(byMemory[memory], i)
	}
	work := 0
	for memory, items := range byMemory {
		if items == nil {
			continue
		}
		source, err := f.newSource(memory, items)
		if err != nil {
			return err
		}
		f.parts = append(f.parts, part{items, source})
		if work += len(items) * f.categories * f.dims; f.Memory == Exemplars {
			work += len(items) * len(group.Memories[memory]) * f.dims
		}
	}
	f.large = work > largeWork
	return nil
}

func (f *family) newSource(memory int, items []int) (source, error) {
	probes := make([]int, len(items))
	for i, item := range items {
		probes[i] = f.group.Items[item].Probe
	}
	if !f.hasMemory() {
		return f.classifierOutputs(probes)
	}
	problem := summed.Problem{
		Features: f.group.Features, Periods: f.periods, Probes: probes,
		Traces: f.group.Memories[memory], Categories: f.categories, SelfMatch: f.group.SelfMatch,
	}
	if f.group.TwinsOut {
		problem.Traces = mergeTwins(problem.Features, probes, problem.Traces)
	}
	if f.Memory == Prototypes {
		return newPrototypes(problem, f.group.Outcomes)
	}
	return exemplars{summed.New(problem)}, nil
}

// keeping returns the parts with only some of their items.
func keeping(all []part, keep func(item int) bool) (parts []part) {
	for _, whole := range all {
		if !slices.ContainsFunc(whole.items, func(item int) bool { return !keep(item) }) {
			parts = append(parts, whole)
			continue
		}
		var positions []int
		for position, item := range whole.items {
			if keep(item) {
				positions = append(positions, position)
			}
		}
		if positions != nil {
			parts = append(parts, whole.at(positions))
		}
	}
	return parts
}

func (p part) at(positions []int) part {
	return part{models.Pick(p.items, positions), p.subset(positions)}
}

// Plan implements [estimate.Planner].
func (f *family) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	if err := f.load(); err != nil {
		return nil, err
	}
	columns := f.newColumns(layout, layout.Frees(attention))
	problem := &estimate.Problem{
		Layout:      layout,
		Objective:   func(counts []float64) (estimate.Objective, error) { return f.newObjective(columns, counts), nil },
		Minibatcher: func() estimate.Minibatcher { return f.newMinibatches(columns) },
		Starts:      1,
		MatrixFree:  estimate.IsSaturated(layout, f.group),
	}
	if f.isConvex(layout) && layout.Frees(attention) {
		problem.LastResort = f.faintStart(layout)
	}
	if !f.isConvex(layout) {
		problem.MaxObserved = estimate.MaxProfiled / 2
	}
	if !f.large {
		problem.MaxObserved *= 2
		problem.Profile = layout.Slots() <= estimate.MaxProfiled
		// A ridge penalizes the shares, so the loss is no longer convex in the weights.
		if !f.isConvex(layout) || f.shrunken && problem.Profile {
			problem.LastResort = nil
			f.planStarts(problem)
		}
		return problem, nil
	}
	answers := 0.0
	for _, n := range f.group.Counts {
		answers += n
	}
	// Above the rounding of float32 passes, and far below any difference that matters.
	problem.Tolerance = min(max(2e-8*answers, 1e-5), 0.1)
	if columns.byWeight() && (f.Memory == Prototypes || columns.count > maxPerBlock) {
		problem.Frugal, problem.CheapSteps = 0.02*answers, f.cheapSteps(columns)
	}
	if stride := f.warmUpStride(layout); stride > 1 {
		problem.RoughTolerance = 500 * problem.Tolerance
		problem.Rough = func(counts []float64) (estimate.Objective, error) {
			return f.newObjective(columns, estimate.Thin(counts, f.categories, stride)), nil
		}
	}
	return problem, nil
}

// faintStart is close to guessing. At the usual start, a few far-out values can make the model so sure
// of wrong answers that the information says nothing of the way down.
func (f *family) faintStart(layout *param.Layout) []float64 {
	values := layout.Initial()
	for at := f.sensitivityAt(); at < f.attentionAt(); at++ {
		if layout.Entries[at].Free {
			values[at] *= 1e-4
		}
	}
	return values
}

// planStarts gives a small problem more starts for each parameter that makes for local optima.
func (f *family) planStarts(problem *estimate.Problem) {
	if problem.Layout.Slots() > estimate.MaxProfiled {
		switch {
		case problem.Layout.Frees(lapse): // a sharp model that often lapses is an optimum of its own
			problem.Starts, problem.MaxStarts = 16, 40
			problem.MatrixFree = problem.MatrixFree && problem.Layout.Slots() > 4*estimate.MaxProfiled // scoring finds it more often
		case !problem.MatrixFree:
			problem.Starts = 4
		}
		return
	}
	if problem.Layout.Frees(attention) {
		problem.Corners = min(f.dims, 12)
	}
	problem.Starts, problem.MaxStarts = 6+problem.Corners, 40
	for _, name := range []string{gamma, lapse, shape, metric, background} {
		if problem.Layout.Frees(name) {
			problem.Starts += 4
		}
	}
}

// cheapSteps is how many passes cost as much as one scoring step, if that is enough for L-BFGS to have a chance.
// Where there are local optima, its path can end at a far worse one than scoring's.
func (f *family) cheapSteps(c *columns) int {
	if _, shared := c.layout.Count(); shared > 0 || !f.isConvex(c.layout) {
		return 0
	}
	const cellWork, least = 100, 30 // a cell's choice rule, in multiply-adds
	cells, n := float64(len(f.group.Items)*f.categories), float64(c.count)
	pass, rows := cells*float64(4*f.dims+cellWork), min(cells, float64(c.steeringRows()))
	if !f.ByCategory {
		// A sampled item may give a row for every category, and a pass is in float32.
		pass, rows = pass/2, min(cells, 2.5*rows)
	}
	if steps := n * n * (rows/2 + n) / pass; steps >= least {
		return int(steps)
	}
	return 0
}

// isConvex reports whether the likelihood is a multinomial regression, which has one optimum.
func (f *family) isConvex(layout *param.Layout) bool {
	if lapse := layout.Entries[f.lapseAt()]; lapse.Free || lapse.Value > 0 || layout.Frees(metric) || layout.Frees(shape) || f.hasBackground(layout) {
		return false
	}
	if !layout.Frees(attention) {
		return f.Memory != Exemplars || !layout.Frees(sensitivity)
	}
	values := f.read(layout.Initial())
	return f.Memory == Prototypes && values.shape == values.metric && layout.Frees(sensitivity)
}

// warmUpStride thins the items for the first steps, which need only the rough shape of the likelihood.
func (f *family) warmUpStride(layout *param.Layout) int {
	if f.Memory != Exemplars {
		return 1
	}
	return min(len(f.group.Items)/max(500, 16*layout.Slots()), 32)
}

// predict writes the log probabilities of the parts' items.
func (f *family) predict(ctx context.Context, parts []part, values, logP []float64) error {
	v := f.read(values)
	s := f.similarityAt(v, nil)
	for _, p := range parts {
		err := p.run(ctx, s, none, nil, overBackground(v.background, none, func(block *summed.Block) func() {
			w := f.scratch.Get().(*scratch)
			defer f.scratch.Put(w)
			w.choose(v, block.LogSum)
			w.scatter(logP, p.items[block.First:][:block.Count], f.categories)
			return nil
		}))
		if err != nil {
			return err
		}
	}
	return nil
}
