package scalar

import (
	"math"
	"slices"
	"sync"

	"catdb/engine"
	"catdb/internal/num/kernel"
	"catdb/models/measure"
)

// batchRows is how many rows take their logarithms and exponentials together:
// enough to fill the vector units, and few enough to stay in the nearest cache.
const batchRows = 64

var categorizationFunctions = []function{
	{
		name: "similarity", summary: "exp(−sensitivity · distance^shape) between two stimuli",
		required: []*argument{probe, stimulus, sensitivity}, optional: []*argument{attention, shape, metric, periods},
		result: number, run: similarity,
	},
	{
		name: "prototype_loglik", summary: "log likelihood of a probe's counts of responses, given a prototype for each category",
		required: []*argument{probe, prototypes, counts, sensitivity},
		optional: []*argument{attention, shape, metric, gamma, bias, lapse, periods, background},
		result:   number, run: prototypeLoglik,
	},
	{
		name: "exemplar_loglik", summary: "log likelihood of a probe's counts of responses, given exemplars and their categories",
		required: []*argument{probe, exemplars, categories, counts, sensitivity},
		optional: []*argument{attention, shape, metric, gamma, bias, lapse, periods, strength, background},
		result:   number, run: exemplarLoglik,
	},
	{
		name: "choice_probabilities", summary: "the probability of each response, from the similarity to each category",
		required: []*argument{similarities}, optional: []*argument{gamma, bias, lapse, background},
		result: numbers, run: choiceProbabilities,
	},
	{
		name: "choice_entropy", summary: "entropy in nats of counts or probabilities, after adding smoothing to each",
		required: []*argument{counts}, optional: []*argument{smoothing},
		result: number, run: choiceEntropy,
	},
}

func similarity(c *call, out *engine.Vector) error {
	s, stimuli, results := newSpace(c), c.array(stimulus), engine.Values[float64](out)
	var spans [batchRows]span
	values := make([]float64, batchRows)
	for rows := range slices.Chunk(c.rows, batchRows) {
		for i, row := range rows {
			spans[i] = span{row, 1}
		}
		if err := s.logSimilarities(values[:len(rows)], rows, &stimuli, spans[:]); err != nil {
			return err
		}
		kernel.Exp(values, values)
		for i, row := range rows {
			results[row] = values[i]
		}
	}
	return nil
}

var entropyBatches = sync.Pool{New: func() any { return new(measure.EntropyBatch) }}

func choiceEntropy(c *call, out *engine.Vector) error {
	weights, added, results := c.array(counts), c.number(smoothing), engine.Values[float64](out)
	batch, entropies := entropyBatches.Get().(*measure.EntropyBatch), make([]float64, batchRows)
	for rows := range slices.Chunk(c.rows, batchRows) {
		for _, row := range rows {
			x, err := weights.filled(row)
			if err != nil {
				return err
			}
			batch.Add(x, added.at(row))
		}
		entropies = batch.Drain(entropies[:0])
		for i, row := range rows {
			if results[row] = entropies[i]; math.IsNaN(entropies[i]) {
				out.SetNull(row) // nobody answered
			}
		}
	}
	entropyBatches.Put(batch) // only when drained
	return nil
}
