package walk

import (
	"math"

	"catdb/internal/num/kernel"
	"catdb/models"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// evidence sums one probe's similarities at a time. One goroutine uses it.
type evidence struct {
	*walk
	traces []models.Trace // Category is 0 for those that drive the walk up
	// terms is traces × dimensions. The rest are by trace: d^metric, ln similarity, and similarity over its side's greatest.
	terms, powered, logs, weights []float64
}

// recall sets the traces that an item is compared with.
func (e *evidence) recall(item *models.Item) {
	e.traces = e.traces[:0]
	for _, row := range item.Study {
		e.traces = append(e.traces, models.Trace{Stimulus: row, Strength: 1})
	}
	if e.lists {
		return
	}
	for _, trace := range e.group.Memories[item.Memory] {
		if trace.Strength > 0 && (e.group.SelfMatch || e.original(trace.Stimulus) != e.original(item.Probe)) {
			e.traces = append(e.traces, trace)
		}
	}
}

func (w *walk) original(row int) int {
	if first, isTwin := w.twins[row]; isTwin {
		return first
	}
	return row
}

// maxLogOdds keeps the drift finite. At such odds a walk never errs, and its time does not vary.
const maxLogOdds = 60

// logOdds returns an item's L. Given a layout, it sets the slopes of L by value, from backgroundAt on.
func (e *evidence) logOdds(at int, values []float64, layout *param.Layout, slopes []float64) float64 {
	item, features, attention := &e.group.Items[at], e.group.Features, values[attentionAt:]
	e.recall(item)
	n, d := len(e.traces), len(attention)
	e.terms, e.powered, e.weights = kernel.Resize(e.terms, n*d), kernel.Resize(e.powered, n), kernel.Resize(e.weights, n)
	for j, trace := range e.traces {
		terms := e.terms[j*d:][:d]
		pairwise.Terms(terms, features.Row(item.Probe), features.Row(trace.Stimulus), e.periods, values[metricAt])
		e.powered[j] = kernel.Dot(attention, terms)
	}
	e.logs = append(e.logs[:0], e.powered...)
	(&pairwise.Similarity{Sensitivity: values[sensitivityAt], Shape: values[shapeAt], Metric: values[metricAt]}).Logs(e.logs)

	// Each side's sum is measured from its greatest term, so that nothing underflows. A criterion is the lower side's background.
	logBackground := math.Log(values[backgroundAt])
	backgrounds := [2]float64{logBackground, logBackground}
	if e.lists {
		backgrounds[0] = math.Inf(-1)
	}
	greatest := [2]float64{max(backgrounds[0], -1e300), max(backgrounds[1], -1e300)}
	for j, trace := range e.traces {
		greatest[trace.Category] = max(greatest[trace.Category], e.logs[j])
	}
	for j, trace := range e.traces {
		e.weights[j] = e.logs[j] - greatest[trace.Category]
	}
	kernel.Exp(e.weights, e.weights)
	sums := [2]float64{math.Exp(backgrounds[0]-greatest[0]) + 1e-300, math.Exp(backgrounds[1]-greatest[1]) + 1e-300}
	for j, trace := range e.traces {
		e.weights[j] *= trace.Strength
		sums[trace.Category] += e.weights[j]
	}
	logOdds := greatest[0] - greatest[1] + math.Log(sums[0]/sums[1])
	clear(slopes)
	if math.Abs(logOdds) > maxLogOdds {
		return math.Copysign(maxLogOdds, logOdds)
	}
	if layout != nil {
		e.differentiate(values, greatest, sums, layout, slopes)
	}
	return logOdds
}

func (e *evidence) differentiate(values []float64, greatest, sums [2]float64, layout *param.Layout, slopes []float64) {
	shape, metric, attention := values[shapeAt], values[metricAt], values[attentionAt:]
	factors, d := [2]float64{1 / sums[0], -1 / sums[1]}, len(attention)
	for side, factor := range factors {
		if side == 1 || !e.lists {
			slopes[backgroundAt] += factor * math.Exp(min(-greatest[side], 100))
		}
	}
	exponents := layout.Slot(shapeAt) >= 0 || layout.Slot(metricAt) >= 0
	byAttention := slopes[attentionAt:][:d]
	for j, trace := range e.traces {
		powered, terms := e.powered[j], e.terms[j*d:][:d]
		if powered == 0 {
			continue
		}
		byLogSensitivity := factors[trace.Category] * e.weights[j] * e.logs[j]
		byPowered := byLogSensitivity * shape / (metric * powered)
		slopes[sensitivityAt] += byLogSensitivity
		for k, term := range terms {
			byAttention[k] += byPowered * term
		}
		if !exponents {
			continue
		}
		logDistance := math.Log(powered) / metric
		slopes[shapeAt] += byLogSensitivity * logDistance
		slopes[metricAt] -= byLogSensitivity * shape * logDistance / metric
		for k, term := range terms {
			if term > 0 {
				slopes[metricAt] += byPowered * attention[k] * term * math.Log(term) / metric
			}
		}
	}
	slopes[sensitivityAt] /= values[sensitivityAt]
}
