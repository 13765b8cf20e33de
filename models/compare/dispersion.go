package compare

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/num/kernel"
	"catdb/models"
	"catdb/models/estimate"
)

// dispersion is a fit's misfit, as a multiple of what chance alone would give.
type dispersion struct {
	within float64 // item by item; 1 if no item has two answers, or the fit has no freedom left
	// common is measured after adding up each stimulus's counts over groups and matches. It is greater where they all miss alike.
	common float64
	df     float64
	copies float64 // the mean number of items that a stimulus is
	// unevenness is 1 if the items are equally informative, and more if they are not.
	unevenness float64
	left       float64 // the share of the proportions that the fit does not absorb
	// shift, for ratings, is measured on each item's place on the scale alone. What a model misses about a list moves
	// all its ratings one way, and so do most parameters, so an average over the ratings would dilute what matters.
	shift *dispersion
	// saturated marks repeated answers whose every proportion the fit can match.
	saturated bool
}

// borne returns the dispersion as it affects the estimates, which is more than its average over items. Noise in the
// log odds inflates the most informative items most. Those dominate a fit, and the fit hides part of their misfit.
func (d dispersion) borne() dispersion {
	factor := d.unevenness / max((1-(1-d.left)*d.unevenness)/d.left, 0.5)
	d.within, d.common = min(d.within, 1)+max(d.within-1, 0)*factor, min(d.common, 1)+max(d.common-1, 0)*factor
	if d.common > 1 && d.df >= 1 {
		d.df = max(d.df/factor, d.copies)
	}
	if d.shift != nil && d.shift.df >= 1 {
		if shift := d.shift.borne(); shift.common > max(d.common, 1) {
			return shift
		}
	}
	return d
}

// rest is the dispersion without the common part, which cancels in a contrast between groups.
func (d dispersion) rest() float64 {
	if d.copies < 1.5 {
		return d.within
	}
	return (d.copies*d.within - d.common) / (d.copies - 1)
}

// isSignificant reports whether the misfit is more than chance.
func (d dispersion) isSignificant() bool {
	return d.df > 0 && distuv.ChiSquared{K: d.df}.Survival(d.within*d.df) < 0.05
}

// dispersion is that of the closest fit that has some freedom left.
func (c *Comparison) dispersion(of scope) dispersion {
	for _, f := range slices.SortedStableFunc(slices.Values(c.fits), func(a, b *entry) int { return cmp.Compare(a.nll(of(a)), b.nll(of(b))) }) {
		if d := f.dispersion(of(f)); d.df >= 1 {
			return d
		}
	}
	return dispersion{within: 1, common: 1, copies: 1, unevenness: 1, left: 1}
}

func (f *entry) nll(groups []int) (nll float64) {
	for _, i := range groups {
		nll += f.Results[i].NLL
	}
	return nll
}

// deviance sums the observed deviance, and what is expected of a true model, over items with several answers.
// The ratio of the two stays near 1 where counts are small, unlike that of the deviance or of Pearson's X² to their df.
type deviance struct {
	observed, expected, cells float64
	information               [3]float64 // the number of items, the sum of their information, and the sum of its squares
}

func (d *deviance) unevenness() float64 {
	if d.information[1] == 0 {
		return 1
	}
	return d.information[0] * d.information[2] / (d.information[1] * d.information[1])
}

func (d *deviance) add(counts, means []float64) {
	n := floats.Sum(counts)
	if n < 2 {
		return
	}
	for c, mean := range means {
		if d.expected += expectedDeviance(n, mean/n); counts[c] > 0 {
			d.observed += 2 * counts[c] * math.Log(counts[c]/max(mean, math.SmallestNonzeroFloat64))
		}
	}
	d.count(len(counts)-1, n-floats.Dot(means, means)/n)
}

// addShift adds the score statistic for a shift of all the cumulative log odds of an item's ratings.
func (d *deviance) addShift(counts, means []float64) {
	n := floats.Sum(counts)
	if n < 2 {
		return
	}
	var below, score, information float64
	for c, mean := range means {
		rank := (2*below+mean)/n - 1
		score += counts[c] * rank
		information += mean * rank * rank
		below += mean
	}
	// The deviance, which is the less for a very unlikely answer, bounds what any one direction can have.
	var whole deviance
	whole.add(counts, means)
	if information > 0 {
		d.observed += min(score*score/information, whole.observed)
		d.expected++
	}
	d.count(1, information)
}

func (d *deviance) count(cells int, information float64) {
	d.cells += float64(cells)
	d.information = [3]float64{d.information[0] + 1, d.information[1] + information, d.information[2] + information*information}
}

// expectedDeviance is the mean of 2·y·ln(y/np) for a binomial y.
func expectedDeviance(n, p float64) (sum float64) {
	mean := n * p
	if mean > 20 || p > 1-1e-9 {
		return (1 - p) * (1 + (1+p)/(6*mean))
	}
	mass, odds, logMean := math.Exp(n*math.Log1p(-p)), p/(1-p), math.Log(mean)
	for y := 1.0; y <= n && (y < mean+1 || mass > 1e-6*mean) && mean > 0; y++ {
		mass *= odds * (n - y + 1) / y
		sum += mass * 2 * y * (logOfCount(y) - logMean)
	}
	return sum
}

var countLogs = func() (logs [64]float64) {
	for y := range logs {
		logs[y] = math.Log(float64(y))
	}
	return logs
}()

func logOfCount(y float64) float64 {
	if int(y) < len(countLogs) {
		return countLogs[int(y)]
	}
	return math.Log(y)
}

// pooling adds up counts and their means over groups, by stimulus and outcome.
type pooling struct {
	items   []pooledItem
	rows    map[int]int
	columns map[string]int
	// places has the columns of the outcomes that were added last.
	outcomes []string
	places   []int
}

type pooledItem struct{ counts, means []float64 }

// dispersion remembers its answers, as a row of a comparison asks several times. The groups are one, or all that are kept.
func (f *entry) dispersion(groups []int) dispersion {
	key := [2]int{groups[0], len(groups)}
	if known, ok := f.dispersions.Load(key); ok {
		return known.(dispersion)
	}
	d := f.measureDispersion(groups, false)
	if f.Groups[groups[0]].Response == models.Rating {
		shift := f.measureDispersion(groups, true)
		d.shift = &shift
	}
	f.dispersions.Store(key, d)
	return d
}

// measureDispersion reads every proportion, or else one shift an item, which the gaps between criteria do not absorb.
func (f *entry) measureDispersion(groups []int, shifts bool) dispersion {
	var within, common deviance
	var k, size, cells, items float64
	add := (*deviance).add
	if shifts {
		add = (*deviance).addShift
	}
	repeats := f.repeatsStimuli(groups)
	var pooled pooling
	var chances []float64
	for _, i := range groups {
		t := f.table(i)
		width := len(t.outcomes)
		each, ownGaps, sharedGaps := width-1, 0, 0
		if shifts {
			each = 1
			ownGaps, sharedGaps = f.Forms[i].Layout.CountGaps()
		}
		k += max(f.criteria[i].k-float64(ownGaps)-float64(sharedGaps)/float64(len(f.Groups)), 0)
		size = max(size, f.absorbed(i, t.ids)-float64(ownGaps+sharedGaps))
		cells, items = cells+float64(len(t.ids)*each), items+float64(len(t.ids))
		chances = kernel.Resize(chances, len(t.logP))
		kernel.Exp(chances, t.logP)
		for item, id := range t.ids {
			counts, means := t.counts[item*width:][:width], chances[item*width:][:width]
			floats.Scale(floats.Sum(counts), means)
			if add(&within, counts, means); repeats {
				pooled.add(id, t.outcomes, counts, means)
			}
		}
	}
	for _, item := range pooled.items {
		add(&common, item.counts, item.means)
	}
	left := 1 - k/cells
	d := dispersion{within: 1, common: 1, copies: 1, unevenness: max(within.unevenness(), common.unevenness()), saturated: within.cells > 0 && within.cells*left < 1}
	if within.cells*left >= 1 && within.expected > 0 {
		d.within, d.df = within.observed/(within.expected*left), within.cells*left
	}
	if repeats {
		d.copies = items / float64(len(pooled.items))
		left = 1 - max(size, k/d.copies)*d.copies/cells
	}
	d.left = max(left, 0.01)
	if d.common = d.within; common.cells*left >= 1 && common.expected > 0 {
		d.common = max(d.within, common.observed/(common.expected*left))
		d.df = common.cells * left * d.copies
	}
	return d
}

// absorbed is the number of a group's proportions, summed by stimulus, that its fit uses up. That is one for each
// parameter, except in a learner, whose parameters partly describe the course of the trials.
func (f *entry) absorbed(group int, ids []int) float64 {
	g, size := f.Groups[group], float64(f.size([]int{group}))
	if g.Sequences == nil {
		return size
	}
	share, err := estimate.Absorbed(context.Background(), f.Model, g, f.Results[group].Parameters, f.Options, ids)
	if err != nil { // a step made learning overflow
		return size
	}
	return min(share*float64(len(f.stimuli[group])*(len(g.Outcomes)-1)), size)
}

func (p *pooling) add(stimulus int, outcomes []string, counts, means []float64) {
	if p.rows == nil {
		p.rows, p.columns = map[int]int{}, map[string]int{}
	}
	if !slices.Equal(outcomes, p.outcomes) {
		p.outcomes, p.places = outcomes, p.places[:0]
		for _, outcome := range outcomes {
			p.places = append(p.places, number(p.columns, outcome))
		}
	}
	row := number(p.rows, stimulus)
	if row == len(p.items) {
		p.items = append(p.items, pooledItem{})
	}
	item := &p.items[row]
	for c, column := range p.places {
		for len(item.counts) <= column {
			item.counts, item.means = append(item.counts, 0), append(item.means, 0)
		}
		item.counts[column] += counts[c]
		item.means[column] += means[c]
	}
}

// number gives keys the numbers from 0, in the order in which they first come.
func number[K comparable](numbers map[K]int, key K) int {
	n, known := numbers[key]
	if !known {
		n = len(numbers)
		numbers[key] = n
	}
	return n
}
