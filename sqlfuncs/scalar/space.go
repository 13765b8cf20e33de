package scalar

import (
	"catdb/internal/num/kernel"
	"catdb/models/pairwise"
)

// space compares each row's probe with its stimuli.
type space struct {
	// Similarity has a sensitivity of 1. Each row's own is applied afterwards.
	pairwise.Similarity
	scratch []float64
	// steady is true when the rows differ in no parameter but sensitivity.
	steady bool

	probes, periods             arrayColumn
	sensitivity, shape, metrics numberColumn
	attention                   sharesColumn
}

func newSpace(c *call) *space {
	return &space{
		Similarity: pairwise.Similarity{Sensitivity: 1}, steady: c.constant(attention, shape, metric, periods),
		probes: c.array(probe), periods: c.array(periods), attention: c.shares(attention),
		sensitivity: c.number(sensitivity), shape: c.number(shape), metrics: c.number(metric),
	}
}

func (s *space) readParameters(row int) error {
	at, err := s.probes.filled(row)
	if err != nil {
		return err
	}
	if s.Attention, err = s.attention.sized(row, len(at), "dimension"); err != nil {
		return err
	}
	s.Shape, s.Metric, s.scratch = s.shape.at(row), s.metrics.at(row), kernel.Resize(s.scratch, len(at))
	s.Periods, err = s.periods.optional(row, len(at), "dimension")
	return err
}

// highMetric is the greatest under which differences are raised as they are.
const highMetric = 8

// logSimilarities fills logs, row after row. spans has each row's part of stimuli.
func (s *space) logSimilarities(logs []float64, rows []int, stimuli *arrayColumn, spans []span) error {
	rest := logs
	for i, row := range rows {
		at := s.probes.at(row)
		if !s.steady || len(at) != len(s.Attention) || len(at) == 0 {
			if err := s.readParameters(row); err != nil {
				return err
			}
		}
		powered := take(&rest, spans[i].length)
		for j := range powered {
			x := stimuli.at(spans[i].offset + j)
			if len(x) != len(at) {
				return stimuli.wrongSize(len(x), len(at), "dimension of the probe")
			}
			if s.Metric > highMetric {
				powered[j] = s.ScaledLog(at, x, s.scratch)
			} else {
				powered[j] = s.Powered(at, x, s.scratch)
			}
		}
		if !s.steady && s.Metric <= highMetric {
			s.Logs(powered)
		}
	}
	if s.steady && s.Metric <= highMetric {
		s.Logs(logs)
	}
	for i, row := range rows {
		own, factor := take(&logs, spans[i].length), s.sensitivity.at(row)
		for j := range own {
			own[j] *= factor
		}
	}
	return nil
}

// take removes the first n values from rest, and returns them.
func take(rest *[]float64, n int) []float64 {
	first := (*rest)[:n]
	*rest = (*rest)[n:]
	return first
}
