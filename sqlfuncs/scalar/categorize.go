package scalar

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/engine"
	"catdb/models/kernel"
	"catdb/models/measure"
	"catdb/models/pairwise"
)

var categorizationFunctions = []function{
	{
		name: "similarity", summary: "exp(−sensitivity · distance^shape) between two stimuli",
		required: []*argument{probe, stimulus, sensitivity}, optional: []*argument{attention, shape, metric, periods},
		result: number, run: similarity,
	},
	{
		name: "prototype_loglik", summary: "log likelihood of a probe's counts of responses, given a prototype for each category",
		required: []*argument{probe, prototypes, counts, sensitivity},
		optional: []*argument{attention, shape, metric, gamma, bias, lapse, periods},
		result:   number, run: prototypeLoglik,
	},
	{
		name: "exemplar_loglik", summary: "log likelihood of a probe's counts of responses, given exemplars and their categories",
		required: []*argument{probe, exemplars, categories, counts, sensitivity},
		optional: []*argument{attention, shape, metric, gamma, bias, lapse, periods, strength},
		result:   number, run: exemplarLoglik,
	},
	{
		name: "choice_probabilities", summary: "the probability of each response, from the similarity to each category",
		required: []*argument{similarities}, optional: []*argument{gamma, bias, lapse},
		result: numbers, run: choiceProbabilities,
	},
	{
		name: "choice_entropy", summary: "entropy in nats of counts or probabilities, after adding smoothing to each",
		required: []*argument{counts}, optional: []*argument{smoothing},
		result: number, run: choiceEntropy,
	},
}

// space reads each row's probe and similarity.
type space struct {
	pairwise.Similarity
	probe, scratch []float64

	probes, periods             arrayColumn
	sensitivity, shape, metrics numberColumn
	attention                   sharesColumn
}

func newSpace(c *call) *space {
	return &space{
		probes: c.array(probe), periods: c.array(periods), attention: c.shares(attention),
		sensitivity: c.number(sensitivity), shape: c.number(shape), metrics: c.number(metric),
	}
}

func (s *space) read(row int) (err error) {
	if s.probe, err = s.probes.filled(row); err != nil {
		return err
	}
	if s.Attention, err = s.attention.sized(row, len(s.probe), "dimension"); err != nil {
		return err
	}
	s.Sensitivity, s.Shape, s.Metric = s.sensitivity.at(row), s.shape.at(row), s.metrics.at(row)
	s.scratch = sized(s.scratch, len(s.probe))
	s.Periods, err = s.periods.optional(row, len(s.probe), "dimension")
	return err
}

// logSimilarities sets logs to those between the probe and consecutive arrays of a column.
func (s *space) logSimilarities(logs []float64, stimuli *arrayColumn, first int) error {
	for i := range logs {
		x, err := stimuli.sized(first+i, len(s.probe), "dimension of the probe")
		if err != nil {
			return err
		}
		logs[i] = s.Powered(s.probe, x, s.scratch)
	}
	s.Logs(logs)
	return nil
}

func similarity(c *call, out *engine.Vector) error {
	s, stimuli, results := newSpace(c), c.array(stimulus), engine.Values[float64](out)
	for _, row := range c.rows {
		if err := s.read(row); err != nil {
			return err
		}
		if err := s.logSimilarities(results[row:row+1], &stimuli, row); err != nil {
			return err
		}
	}
	kernel.Exp(results, results)
	return nil
}

func prototypeLoglik(c *call, out *engine.Vector) error {
	return eachLoglik(c, out, prototypes, func(_ int, logs, support []float64) error {
		if len(logs) != len(support) {
			return fmt.Errorf("counts needs one value for each prototype (%d), and has %d", len(logs), len(support))
		}
		copy(support, logs)
		return nil
	})
}

func exemplarLoglik(c *call, out *engine.Vector) error {
	labels, strengths := c.array(categories), c.array(strength)
	var sums []float64
	return eachLoglik(c, out, exemplars, func(row int, logs, support []float64) error {
		members, badLabels := labels.sized(row, len(logs), "exemplar")
		weights, badStrengths := strengths.optional(row, len(logs), "exemplar")
		if err := errors.Join(badLabels, badStrengths); err != nil {
			return err
		}
		for i, weight := range weights {
			logs[i] += math.Log(weight)
		}
		sums = sized(sums, len(support))
		return sumByCategory(support, sums, logs, members)
	})
}

// sumByCategory sets each category's support to ln Σ exp(logs) over its members,
// which are numbered from 1. It overwrites sums and logs.
func sumByCategory(support, sums, logs, members []float64) error {
	for k := range support {
		support[k], sums[k] = -math.MaxFloat64, 0
	}
	for i, member := range members {
		if member != math.Trunc(member) || member > float64(len(support)) {
			return fmt.Errorf("categories must be positions in counts, from 1 to %d, not %g", len(support), member)
		}
		if k := int(member) - 1; logs[i] > support[k] {
			support[k] = logs[i]
		}
	}
	for i, member := range members {
		logs[i] -= support[int(member)-1]
	}
	kernel.Exp(logs, logs)
	for i, member := range members {
		sums[int(member)-1] += logs[i]
	}
	kernel.Log(sums, sums)
	floats.Add(support, sums)
	return nil
}

// eachLoglik scores each row's counts. gather turns the log similarities to the
// points in memory into each category's log support.
func eachLoglik(c *call, out *engine.Vector, memory *argument, gather func(row int, logs, support []float64) error) error {
	s, rule, stored, responses := newSpace(c), newChoiceRule(c), c.points(memory), c.array(counts)
	results := engine.Values[float64](out)
	var logs, logP []float64
	for _, row := range c.rows {
		observed, err := responses.filled(row)
		if err != nil {
			return err
		}
		first, n := stored.vector.List(row)
		logs, logP = sized(logs, n), sized(logP, len(observed))
		if err := s.read(row); err != nil {
			return err
		}
		if err := s.logSimilarities(logs, &stored.points, first); err != nil {
			return err
		}
		if err := gather(row, logs, logP); err != nil {
			return err
		}
		if err := rule.logProbabilities(row, logP); err != nil {
			return err
		}
		results[row] = 0 - measure.Table{Counts: observed, LogP: logP}.NLL()
	}
	return nil
}

func choiceEntropy(c *call, out *engine.Vector) error {
	weights, added, results := c.array(counts), c.number(smoothing), engine.Values[float64](out)
	for _, row := range c.rows {
		x, err := weights.filled(row)
		if err != nil {
			return err
		}
		if results[row] = measure.Entropy(x, added.at(row)); math.IsNaN(results[row]) {
			out.SetNull(row) // nobody answered
		}
	}
	return nil
}
