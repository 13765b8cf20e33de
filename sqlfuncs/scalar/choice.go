package scalar

import (
	"errors"
	"fmt"
	"math"

	"catdb/engine"
	"catdb/internal/num/kernel"
	"catdb/models/choice"
)

var errNoSupport = errors.New("no category has both a similarity and a bias above 0")

// choiceRule reads each row's gamma, bias, lapse and background.
type choiceRule struct {
	gamma, lapse, background numberColumn
	bias                     sharesColumn
	// Room for a row's ln bias, and the zeros that serve for a uniform one.
	logBias, zeros []float64
}

func newChoiceRule(c *call) *choiceRule {
	return &choiceRule{gamma: c.number(gamma), lapse: c.number(lapse), background: c.number(background), bias: c.shares(bias)}
}

// weigh replaces each category's ln similarity by ln(bias·(similarity+background)^gamma),
// less the greatest.
func (r *choiceRule) weigh(row int, logs []float64) error {
	if len(r.zeros) < len(logs) {
		r.logBias, r.zeros = make([]float64, len(logs)), make([]float64, len(logs))
	}
	logBias := r.zeros[:len(logs)]
	if len(r.bias.at(row)) > 0 {
		bias, err := r.bias.sized(row, len(logs), "category")
		if err != nil {
			return err
		}
		logBias = r.logBias[:len(logs)]
		for k, share := range bias {
			logBias[k] = math.Log(share)
		}
	}
	if background := r.background.at(row); background > 0 {
		for k, logS := range logs {
			logs[k], _ = choice.OverBackground(logS, math.Log(background))
		}
	}
	if math.IsInf(choice.Weigh(logs, logs, logBias, r.gamma.at(row)), -1) {
		return errNoSupport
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
		if sum := choice.Share(results.at(row), rule.lapse.at(row)); sum < 1e-300 || math.IsInf(sum, 0) {
			return fmt.Errorf("similarities sum to %g, so they cannot be scaled to 1", sum)
		}
	}
	return nil
}
