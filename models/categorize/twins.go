package categorize

import (
	"slices"

	"catdb/models"
)

// mergeTwins moves probes and traces to one row for each distinct set of features,
// so that leaving a probe out of memory leaves out its twins too.
func mergeTwins(features *models.Features, probes []int, traces []models.Trace) []models.Trace {
	rows := make([]int, 0, len(traces)+len(probes))
	for _, trace := range traces {
		rows = append(rows, trace.Stimulus)
	}
	twins := features.Twins(append(rows, probes...))
	first := func(row int) int {
		if twin, has := twins[row]; has {
			return twin
		}
		return row
	}
	for i, probe := range probes {
		probes[i] = first(probe)
	}
	merged, at := make([]models.Trace, 0, len(traces)), make(map[[2]int]int, len(traces))
	for _, trace := range traces {
		trace.Stimulus = first(trace.Stimulus)
		key := [2]int{trace.Stimulus, trace.Category}
		if i, seen := at[key]; seen {
			merged[i].Strength += trace.Strength
		} else {
			at[key], merged = len(merged), append(merged, trace)
		}
	}
	return slices.Clip(merged)
}
