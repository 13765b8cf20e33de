package scalar

import (
	"errors"
	"math"

	"catdb/engine"
	"catdb/models/kernel"
	"catdb/models/pairwise"
)

var errNoSupport = errors.New("no category has both a similarity and a bias above 0")

// choiceRule reads each row's gamma, bias and lapse.
type choiceRule struct {
	gamma, lapse numberColumn
	bias         sharesColumn
	scratch      []float64
}

func newChoiceRule(c *call) *choiceRule {
	return &choiceRule{gamma: c.number(gamma), lapse: c.number(lapse), bias: c.shares(bias)}
}

// weigh replaces each category's ln similarity by ln(bias·similarity^gamma),
// less the greatest.
func (r *choiceRule) weigh(row int, logs []float64) error {
	gamma, greatest := r.gamma.at(row), math.Inf(-1)
	for k := range logs {
		logs[k] *= gamma
	}
	if len(r.bias.at(row)) > 0 {
		bias, err := r.bias.sized(row, len(logs), "category")
		if err != nil {
			return err
		}
		r.scratch = sized(r.scratch, len(logs))
		kernel.Log(r.scratch, bias)
		for k := range logs {
			logs[k] += r.scratch[k]
		}
	}
	for _, x := range logs {
		greatest = max(greatest, x)
	}
	if !(greatest > math.Inf(-1)) {
		return errNoSupport
	}
	for k := range logs {
		logs[k] -= greatest
	}
	return nil
}

// share replaces the exponentials of what weigh gave by probabilities.
func (r *choiceRule) share(row int, weights []float64) {
	sum, lapse := 0.0, r.lapse.at(row)
	for _, weight := range weights {
		sum += weight
	}
	scale, guess := (1-lapse)/sum, lapse/float64(len(weights))
	for k := range weights {
		weights[k] = weights[k]*scale + guess
	}
}

// logProbabilities replaces each category's ln similarity by its ln probability.
func (r *choiceRule) logProbabilities(row int, logs []float64) error {
	if err := r.weigh(row, logs); err != nil {
		return err
	}
	if r.lapse.at(row) > 0 {
		kernel.Exp(logs, logs)
		r.share(row, logs)
		kernel.Log(logs, logs)
		return nil
	}
	r.scratch = append(r.scratch[:0], logs...)
	logSum := pairwise.Normalize(r.scratch)
	for k := range logs {
		logs[k] -= logSum
	}
	return nil
}

// choiceProbabilities takes logarithms and exponentials of the whole chunk at once.
func choiceProbabilities(c *call, out *engine.Vector) error {
	rule, given, total := newChoiceRule(c), c.array(similarities), 0
	for _, row := range c.rows {
		total += len(given.at(row))
	}
	offset := out.Extend(total)
	results := newArrayColumn("", out)
	all := results.values[offset:]
	for _, row := range c.rows {
		x, err := given.filled(row)
		if err != nil {
			return err
		}
		out.SetList(row, offset, len(x))
		offset += copy(results.at(row), x)
	}
	kernel.Log(all, all)
	for _, row := range c.rows {
		if err := rule.weigh(row, results.at(row)); err != nil {
			return err
		}
	}
	kernel.Exp(all, all)
	for _, row := range c.rows {
		rule.share(row, results.at(row))
	}
	return nil
}
