package scalar

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/engine"
	"catdb/internal/num/kernel"
	"catdb/models/choice"
	"catdb/models/measure"
)

// likelihood scores batches of rows. Its buffers hold their values end to end.
type likelihood struct {
	*space
	rule                      *choiceRule
	memory                    pointsColumn
	counts, labels, strengths arrayColumn

	spans         [batchRows]span // of memory
	logs          []float64       // ln similarity to each point in memory
	support, work []float64       // by category
}

func prototypeLoglik(c *call, out *engine.Vector) error {
	return scoreRows(c, out, prototypes, (*likelihood).takePrototypes)
}

func exemplarLoglik(c *call, out *engine.Vector) error {
	return scoreRows(c, out, exemplars, (*likelihood).sumExemplars)
}

// scoreRows finds each row's log likelihood. gather turns logs into each category's ln support.
func scoreRows(c *call, out *engine.Vector, memory *argument, gather func(*likelihood, []int) error) error {
	l := &likelihood{
		space: newSpace(c), rule: newChoiceRule(c), memory: c.points(memory),
		counts: c.array(counts), labels: c.array(categories), strengths: c.array(strength),
	}
	for rows := range slices.Chunk(c.rows, batchRows) {
		if err := l.compare(rows); err != nil {
			return err
		}
		if err := gather(l, rows); err != nil {
			return err
		}
		if err := l.score(rows, engine.Values[float64](out)); err != nil {
			return err
		}
	}
	return nil
}

// compare fills logs, and makes room for support.
func (l *likelihood) compare(rows []int) error {
	points, outcomes := 0, 0
	for i, row := range rows {
		n := len(l.counts.at(row))
		if n == 0 {
			return l.counts.empty()
		}
		l.spans[i] = spanOf(l.memory.vector, row)
		points, outcomes = points+l.spans[i].length, outcomes+n
	}
	l.logs, l.support, l.work = kernel.Resize(l.logs, points), kernel.Resize(l.support, outcomes), kernel.Resize(l.work, outcomes)
	return l.logSimilarities(l.logs, rows, &l.memory.points, l.spans[:])
}

func (l *likelihood) takePrototypes(rows []int) error {
	for i, row := range rows {
		if n := len(l.counts.at(row)); n != l.spans[i].length {
			return l.counts.wrongSize(n, l.spans[i].length, "prototype")
		}
	}
	copy(l.support, l.logs)
	return nil
}

// sumExemplars sums each category's similarities relative to its greatest, so that no sum underflows.
func (l *likelihood) sumExemplars(rows []int) error {
	logs, support := l.logs, l.support
	for i, row := range rows {
		if err := l.rebase(row, take(&logs, l.spans[i].length), take(&support, len(l.counts.at(row)))); err != nil {
			return err
		}
	}
	kernel.Exp(l.logs, l.logs)
	clear(l.work)
	similarities, work := l.logs, l.work
	for _, row := range rows {
		labels, sums := l.labels.at(row), take(&work, len(l.counts.at(row)))
		for i, s := range take(&similarities, len(labels)) {
			sums[int(labels[i])-1] += s
		}
	}
	kernel.Log(l.work, l.work)
	floats.Add(l.support, l.work)
	return nil
}

// rebase adds ln strength to one row's logs, and moves each category's greatest from them to greatest.
func (l *likelihood) rebase(row int, logs, greatest []float64) error {
	labels, err := l.labels.sized(row, len(logs), "exemplar")
	if err != nil {
		return err
	}
	strengths, err := l.strengths.optional(row, len(logs), "exemplar")
	for i, strength := range strengths {
		logs[i] += math.Log(strength)
	}
	for k := range greatest {
		greatest[k] = -math.MaxFloat64
	}
	for i, label := range labels {
		k := int(label) - 1
		if float64(k+1) != label || uint(k) >= uint(len(greatest)) {
			return fmt.Errorf("categories must be positions in counts, from 1 to %d, not %g", len(greatest), label)
		}
		greatest[k] = max(greatest[k], logs[i])
	}
	for i, label := range labels {
		logs[i] -= greatest[int(label)-1]
	}
	return err
}

// score applies the choice rule to support.
func (l *likelihood) score(rows []int, results []float64) error {
	support := l.support
	for _, row := range rows {
		if err := l.rule.weigh(row, take(&support, len(l.counts.at(row)))); err != nil {
			return err
		}
	}
	kernel.Exp(l.work, l.support)
	work := l.work
	for _, row := range rows {
		results[row] = choice.Share(take(&work, len(l.counts.at(row))), l.rule.lapse.at(row))
	}
	kernel.Log(l.work, l.work)
	support, work = l.support, l.work
	for _, row := range rows {
		const underflow = -700
		observed := l.counts.at(row)
		logP := take(&work, len(observed))
		for k, weight := range take(&support, len(observed)) {
			if logP[k] < underflow {
				logP[k] = weight - math.Log(results[row])
			}
		}
		results[row] = 0 - measure.ItemNLL(observed, logP)
	}
	return nil
}
