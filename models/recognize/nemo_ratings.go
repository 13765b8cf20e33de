package recognize

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
	"catdb/models/recognize/simulator"
)

func (d *design) totalsByLength(counts []float64) [][]float64 {
	return totals(d.group, counts, len(d.lengths), func(item int) int { return d.kind[item] })
}

// Reduce implements [estimate.Reducer].
func (n *noisyExemplars) Reduce(layout *param.Layout) (*param.Layout, []string, error) {
	return reduceScale(layout, n.group, n.totalsByLength(n.group.Counts))
}

// planRatings runs the starts of a large study on a sample of its lists.
func (f *fitting) planRatings(p *estimate.Problem) {
	const sampledLists, answersEach = 256, 30 // for each free value
	stride := min(len(f.offsets)/sampledLists, int(floats.Sum(f.group.Counts))/(answersEach*max(f.layout.Slots(), 1)))
	if stride > 1 {
		p.Margin, p.RoughTolerance = p.Margin*float64(stride), p.RoughTolerance*float64(stride)
		p.Rough = func(counts []float64) (estimate.Objective, error) {
			return f.newObjective(thin(f.group, counts, stride), rough)
		}
	}
}

// calibrate puts the criteria at quantiles of the evidence, so that each rating is about as common as it was.
func (f *fitting) calibrate(counts, values []float64) {
	p, k := f.view(values), len(f.group.Outcomes)
	s := simulator.Borrow(&p.Parameters, free{})
	defer s.Release()
	answered := answeredItems(counts, k)
	for kind, own := range f.totalsByLength(counts) {
		var evidence []float64
		for run, item := range someOf(slices.DeleteFunc(slices.Clone(answered), func(item int) bool { return f.kind[item] != kind })) {
			const draws = 8
			evidence = s.Evidence(f.offsets[item], f.pool().Window(run, simulator.Width)).AppendTo(evidence, draws)
		}
		slices.Sort(evidence)
		for j := 0; j < k-1 && evidence != nil; j++ {
			criteriaOf(p.criteria, kind, k)[j] = stat.Quantile(sharesBelow(own)[j], stat.LinInterp, evidence, nil)
		}
	}
}

// isSparse reports whether most outcomes of most lists have no answer. A search then reads
// only the criteria around those that have one, and steers by the outer product of their gradients.
func (a *answers) isSparse(response models.Response) bool {
	return response == models.Rating && 2*floats.Count(func(n float64) bool { return n > 0 }, a.counts) < len(a.counts)
}
