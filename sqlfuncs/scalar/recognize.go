package scalar

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"catdb/engine"
	"catdb/models/measure"
	"catdb/models/recognize"
	"catdb/models/recognize/simulator"
)

var evidenceArguments = []*argument{noise, weight, recency, homogeneity, sensitivity, nemoShape}

var recognitionFunctions = []function{
	{
		name: "nemo_p_yes", summary: `NEMO's probability of "yes" to a probe after a study list`,
		required: slices.Concat([]*argument{study, probe}, evidenceArguments, []*argument{criterion}),
		optional: []*argument{draws, nemoLapse, nemoMetric, periods},
		result:   number, run: simulating(recognize.PYes),
	},
	{
		name: "nemo_loglik", summary: `NEMO's log likelihood of yes out of n answers to a probe after a study list`,
		required: slices.Concat([]*argument{study, probe, yes, answers}, evidenceArguments, []*argument{criterion}),
		optional: []*argument{draws, nemoLapse, nemoMetric, periods},
		result:   number, run: nemoLoglik,
	},
	{
		name: "nemo_evidence", summary: "NEMO's mean evidence for a probe after a study list, from which midpoint criteria follow",
		required: slices.Concat([]*argument{study, probe}, evidenceArguments),
		optional: []*argument{draws, nemoMetric, periods},
		result:   number, run: simulating(recognize.MeanEvidence),
	},
}

type simulation func(ctx context.Context, trials []recognize.Trial, draws int) ([]float64, error)

// simulating runs together the rows that ask for the same number of draws.
func simulating(simulate simulation) func(*call, *engine.Vector) error {
	return func(c *call, out *engine.Vector) error {
		reader, wanted, results := newTrialReader(c), c.number(draws), engine.Values[float64](out)
		trials, rows := map[int][]recognize.Trial{}, map[int][]int{}
		for _, row := range c.rows {
			trial, err := reader.read(row)
			if err != nil {
				return err
			}
			n := int(math.Ceil(wanted.at(row)))
			trials[n], rows[n] = append(trials[n], trial), append(rows[n], row)
		}
		for n := range trials {
			values, err := simulate(context.Background(), trials[n], n)
			if err != nil {
				return err
			}
			for i, row := range rows[n] {
				results[row] = values[i]
			}
		}
		return nil
	}
}

func nemoLoglik(c *call, out *engine.Vector) error {
	said, asked, results := c.number(yes), c.number(answers), engine.Values[float64](out)
	for _, row := range c.rows {
		if said.at(row) > asked.at(row) {
			return fmt.Errorf("yes (%g) is more than n (%g)", said.at(row), asked.at(row))
		}
	}
	if err := simulating(recognize.PYes)(c, out); err != nil {
		return err
	}
	for _, row := range c.rows {
		results[row] = 0 - measure.Table{
			Counts: []float64{asked.at(row) - said.at(row), said.at(row)},
			LogP:   []float64{math.Log1p(-results[row]), math.Log(results[row])},
		}.NLL()
	}
	return nil
}

// trialReader reads each row's list and parameters.
type trialReader struct {
	study                                                     pointsColumn
	probe, noise, weight, recency, periods                    arrayColumn
	homogeneity, sensitivity, shape, metric, criterion, lapse numberColumn
}

func newTrialReader(c *call) *trialReader {
	return &trialReader{
		study: c.points(study), probe: c.array(probe), noise: c.array(noise), weight: c.array(weight),
		recency: c.array(recency), periods: c.array(periods), homogeneity: c.number(homogeneity),
		sensitivity: c.number(sensitivity), shape: c.number(nemoShape), metric: c.number(nemoMetric),
		criterion: c.number(criterion), lapse: c.number(nemoLapse),
	}
}

func (r *trialReader) read(row int) (t recognize.Trial, err error) {
	at, err := r.probe.filled(row)
	if err != nil {
		return t, err
	}
	first, length := r.study.vector.List(row)
	if err := recognize.CheckSize(length, len(at)); err != nil {
		return t, err
	}
	if t.Parameters, err = r.parameters(row, length, len(at)); err != nil {
		return t, err
	}
	t.List, t.Criterion, t.Lapse = make(simulator.List, 0, length*len(at)), r.criterion.at(row), r.lapse.at(row)
	for lag := range length {
		item, err := r.study.points.sized(first+length-1-lag, len(at), "dimension of the probe")
		if err != nil {
			return t, err
		}
		t.List = t.List.With(item, at, t.Periods)
	}
	return t, nil
}

func (r *trialReader) parameters(row, length, dimensions int) (*simulator.Parameters, error) {
	p := &simulator.Parameters{
		Recency: orOnes(r.recency.at(row), length), Homogeneity: r.homogeneity.at(row),
		Sensitivity: r.sensitivity.at(row), Shape: r.shape.at(row), Metric: r.metric.at(row),
	}
	if len(p.Recency) < length {
		return nil, r.recency.wrongSize(len(p.Recency), length, "lag of the list")
	}
	var faults [3]error
	p.Noise, faults[0] = r.noise.sized(row, dimensions, "dimension")
	p.Weight, faults[1] = r.weight.optional(row, dimensions, "dimension")
	p.Periods, faults[2] = r.periods.optional(row, dimensions, "dimension")
	p.Weight, p.Recency = orOnes(p.Weight, dimensions), p.Recency[:length]
	return p, errors.Join(faults[:]...)
}

func orOnes(x []float64, n int) []float64 {
	if len(x) == 0 {
		return slices.Repeat([]float64{1}, n)
	}
	return x
}
