package scalar

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"catdb/engine"
	"catdb/models/kernel"
)

var errNoSupport = errors.New("no category has both a similarity and a bias above 0")

// choiceRule reads each row's gamma, bias and lapse.
type choiceRule struct {
	gamma, lapse numberColumn
	bias         sharesColumn
}

func newChoiceRule(c *call) *choiceRule {
	return &choiceRule{gamma: c.number(gamma), lapse: c.number(lapse), bias: c.shares(bias)}
}

// weigh replaces each category's ln similarity by ln(bias·similarity^gamma),
// less the greatest.
func (r *choiceRule) weigh(row int, logs []float64) error {
	gamma := r.gamma.at(row)
	if len(r.bias.at(row)) > 0 {
		bias, err := r.bias.sized(row, len(logs), "category")
		if err != nil {
			return err
		}
		for k := range logs {
			logs[k] += math.Log(bias[k]) / gamma
		}
	}
	greatest := slices.Max(logs) // branch-free, as the winner cannot be predicted
	if math.IsInf(greatest, -1) {
		return errNoSupport
	}
	for k, x := range logs {
		logs[k] = gamma * (x - greatest)
	}
	return nil
}

// share replaces the exponentials of what weigh gave by probabilities, and returns their sum.
func (r *choiceRule) share(row int, weights []float64) float64 {
	sum, lapse := 0.0, r.lapse.at(row)
	for _, weight := range weights {
		sum += weight
	}
	scale, guess := (1-lapse)/sum, lapse/float64(len(weights))
	for k := range weights {
		weights[k] = weights[k]*scale + guess
	}
	return sum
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
	if c.vector(gamma) != nil {
		kernel.Log(all, all)
		for _, row := range c.rows {
			if err := rule.weigh(row, results.at(row)); err != nil {
				return err
			}
		}
		kernel.Exp(all, all)
	}
	for _, row := range c.rows {
		if sum := rule.share(row, results.at(row)); sum < 1e-300 || math.IsInf(sum, 0) {
			return fmt.Errorf("similarities sum to %g, so they cannot be scaled to 1", sum)
		}
	}
	return nil
}
