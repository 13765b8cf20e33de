package lanes

import (
	"math"
	"slices"
	"sync"

	"catdb/internal/num/kernel"
)

// Choices is the negative log likelihood of some answers, in float32, under the rule
//
//	S_C  = background_C + Σ_{x in C} strength_x·exp( −(Σ_k weight_k·term_xk)^power )
//	P(C) = (1−lapse)·bias_C·S_C^gamma / Σ_J bias_J·S_J^gamma + lapse/K
type Choices struct {
	dims, categories int
	blocks           []*choiceBlock
	scales           []float64 // by dimension; they keep terms and weights within float32's range
}

// choiceBlock is some items that have as many traces as each other in every category.
type choiceBlock struct {
	traces []int       // by category
	terms  [][]float32 // by category: items × traces × dimensions
	costs  [][]float32 // by category: −ln strength, items × traces
	counts []float32   // items × categories
}

// MaxAnswers is the number of answers up to which float32 holds the loss to about 0.01.
const MaxAnswers = 100_000

const (
	blockPairs = 320  // of a category, so that they stay in the first-level cache
	never      = 1e30 // the cost of what has no strength
)

// NewChoices starts with no items. scales has the typical size of each dimension's terms.
func NewChoices(scales []float64, categories int) *Choices {
	c := &Choices{dims: len(scales), categories: categories, scales: slices.Clone(scales)}
	for k, scale := range scales {
		if !(scale > 0) {
			c.scales[k] = 1
		}
	}
	return c
}

// Add appends an item. By category, terms are traces × dimensions, and strengths are by trace.
// It is quickest if items with equal numbers of traces come together.
func (c *Choices) Add(counts []float64, terms, strengths [][]float64) {
	traces := make([]int, c.categories)
	for category := range traces {
		traces[category] = len(strengths[category])
	}
	var b *choiceBlock
	if len(c.blocks) > 0 {
		b = c.blocks[len(c.blocks)-1]
	}
	if b == nil || !slices.Equal(b.traces, traces) || len(b.counts)/c.categories*slices.Max(traces) >= blockPairs {
		b = &choiceBlock{traces: traces, terms: make([][]float32, c.categories), costs: make([][]float32, c.categories)}
		c.blocks = append(c.blocks, b)
	}
	for category, n := range counts[:c.categories] {
		b.counts = append(b.counts, float32(n))
		for at, term := range terms[category] {
			b.terms[category] = append(b.terms[category], float32(term/c.scales[at%c.dims]))
		}
		for _, strength := range strengths[category] {
			b.costs[category] = append(b.costs[category], float32(min(-math.Log(strength), never)))
		}
	}
}

// Points is the values of the rule's parameters, for each lane.
type Points struct {
	Weights             []Row // by dimension, or by category and dimension
	Bias, Background    []Row // by category
	Power, Gamma, Lapse Row
}

// choiceRoom is the work space of [Choices.Losses].
type choiceRoom struct {
	Points
	logs                                           []float64
	weights, logBias, floors, powered, sums, other []float32
}

var choiceRooms = sync.Pool{New: func() any { return new(choiceRoom) }}

// Losses sets each of the losses, with the values that fill gives to a lane. runs is the number of runs of weights.
func (c *Choices) Losses(losses []float64, runs int, fill func(point int, into *Points, lane int)) {
	room := choiceRooms.Get().(*choiceRoom)
	defer choiceRooms.Put(room)
	if len(room.Weights) != runs*c.dims || len(room.Bias) != c.categories {
		room.Points = Points{Weights: Make(runs * c.dims), Bias: Make(c.categories), Background: Make(c.categories)}
	}
	for first := 0; first < len(losses); first += Width {
		for lane := range Width {
			fill(min(first+lane, len(losses)-1), &room.Points, lane)
		}
		total := c.loss(room)
		copy(losses[first:], total[:])
	}
}

// narrowLogs sets dst to sign·ln(rows), within float32's range.
func (r *choiceRoom) narrowLogs(dst []float32, rows []Row, sign float64) []float32 {
	dst, r.logs = kernel.Resize(dst, len(rows)*Width), kernel.Resize(r.logs, len(rows)*Width)
	kernel.Log(r.logs, Flat(rows))
	for i, log := range r.logs {
		if log < -never {
			log = -never
		}
		dst[i] = float32(sign * log)
	}
	return dst
}

func (c *Choices) loss(r *choiceRoom) (total Row) {
	r.weights, r.other = kernel.Resize(r.weights, len(r.Weights)*Width), kernel.Resize(r.other, 5*Width)
	for k := range r.Weights {
		weights, scale := r.weights[k*Width:][:Width], c.scales[k%c.dims]
		for lane, weight := range &r.Weights[k] {
			weights[lane] = float32(weight * scale)
		}
	}
	r.logBias, r.floors = r.narrowLogs(r.logBias, r.Bias, 1), r.narrowLogs(r.floors, r.Background, -1)
	power, gamma, lapse, loss := r.other[:Width], r.other[Width:], r.other[2*Width:], r.other[4*Width:]
	for lane := range Width {
		power[lane], gamma[lane] = float32(r.Power[lane]), float32(r.Gamma[lane])
		lapse[lane], lapse[Width+lane] = float32(1-r.Lapse[lane]), float32(r.Lapse[lane]/float64(c.categories))
	}
	sum, rule := sumPowers, chooseOrLapse
	switch r.Power {
	case ones:
		sum = sumPlain
	case halves:
		sum = sumRoots
	}
	if r.Lapse == zeros {
		rule = choose
	}
	for _, b := range c.blocks {
		items := len(b.counts) / c.categories
		r.sums = kernel.Resize(r.sums, len(b.counts)*Width)
		for category, traces := range b.traces {
			weights := r.weights[category*c.dims*Width%len(r.weights):]
			r.powered = kernel.Resize(r.powered, items*traces*Width)
			kernel.Product(kernel.Dense(r.powered, items*traces, Width), kernel.Dense(b.terms[category], items*traces, c.dims), kernel.Dense(weights, c.dims, Width))
			sum(r.sums[category*Width:], r.powered, b.costs[category], r.floors[category*Width:], power, items, traces, c.categories*Width)
		}
		rule(loss, r.sums, b.counts, r.logBias, gamma, lapse, items, c.categories)
		for lane := range total {
			total[lane] += float64(loss[lane])
		}
	}
	return total
}

var halves = Fill(0.5)

// sumPortable sets each item's row of logSums, which lie step apart, to ln S. floor is −ln background.
func sumPortable(logSums, powered, costs, floor, power []float32, items, traces, step int) {
	for item := range items {
		for lane := range Width {
			least := floor[lane]
			for pair := item * traces; pair < (item+1)*traces; pair++ {
				x := &powered[pair*Width+lane]
				*x = float32(math.Pow(float64(*x), float64(power[lane]))) + costs[pair]
				least = min(least, *x)
			}
			total := math.Exp(float64(least - floor[lane]))
			for pair := item * traces; pair < (item+1)*traces; pair++ {
				total += math.Exp(float64(least - powered[pair*Width+lane]))
			}
			logSums[item*step+lane] = float32(math.Log(total)) - least
		}
	}
}

// choosePortable sets the loss, and overwrites logSums. lapse has a row of 1 − lapse, and one of lapse/K.
func choosePortable(loss, logSums, counts, logBias, gamma, lapse []float32, items, categories int) {
	for lane := range Width {
		nll := 0.0
		for item := range items {
			row, greatest, total := logSums[item*categories*Width+lane:], float32(math.Inf(-1)), 0.0
			for c := range categories {
				row[c*Width] = row[c*Width]*gamma[lane] + logBias[c*Width+lane]
				greatest = max(greatest, row[c*Width])
			}
			for c := range categories {
				total += math.Exp(float64(row[c*Width] - greatest))
			}
			for c, n := range counts[item*categories:][:categories] {
				logP := float64(row[c*Width]-greatest) - math.Log(total)
				if lapse[Width+lane] > 0 {
					logP = math.Log(math.Exp(logP)*float64(lapse[lane]) + float64(lapse[Width+lane]))
				}
				nll -= float64(n) * logP
			}
		}
		loss[lane] = float32(nll)
	}
}
