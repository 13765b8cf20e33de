package sqlfuncs

import (
	"context"
	"math"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
)

func (s *Set) stimuliFunction() session.Function {
	return session.Function{
		Name:    "stimuli",
		Summary: "Gives the features and the memory that a fit holds",
		Params:  []session.Param{nameParam},
		Columns: stimulusRows(new(dataset.Data), nil).Columns(),
		Run:     s.stimuli,
	}
}

// heldStimulus is a trace in memory, or a stimulus that has none, with noOutcome as its category.
type heldStimulus struct {
	group *dataset.Group
	match int
	models.Trace
}

func (s *Set) stimuli(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	var held []heldStimulus
	for _, i := range fittedGroups(fit) {
		group := fit.Data.Groups[i]
		// Other groups' stimuli may share the features, and are left out.
		listed := map[[2]int]bool{}
		for match, memory := range group.Memories {
			for _, trace := range memory {
				held = append(held, heldStimulus{group, match, trace})
				listed[[2]int{match, trace.Stimulus}] = true
			}
		}
		for _, item := range group.Items {
			for _, row := range append([]int{item.Probe}, item.Study...) {
				if key := [2]int{item.Memory, row}; !listed[key] {
					held = append(held, heldStimulus{group, item.Memory, models.Trace{Stimulus: row, Category: noOutcome, Strength: math.NaN()}})
					listed[key] = true
				}
			}
		}
	}
	return stimulusRows(fit.Data, held), ctx.Err()
}

func stimulusRows(data *dataset.Data, held []heldStimulus) *engine.Frame {
	original := data.OriginalRows()
	return engine.NewFrame(len(held),
		engine.Texts("grp", func(i int) string { return held[i].group.Name() }),
		store.OptionalTexts("matched", func(i int) string { return held[i].group.Matches[held[i].match].Name() }),
		engine.Texts("condition", func(i int) string { return conditionOf(data, held[i].group, held[i].match, -1) }),
		engine.Texts("stimulus", func(i int) string { return held[i].group.Features.Stimuli[held[i].Stimulus] }),
		engine.TextLists("dimensions", func(i int) []string { return held[i].group.Features.Dimensions }),
		engine.FixedLists("features", engine.Double, func(i int) []float64 { return original(held[i].group, held[i].Stimulus) }),
		store.OptionalTexts("category", func(i int) string {
			if held[i].Category == noOutcome {
				return ""
			}
			return held[i].group.Outcomes[held[i].Category]
		}),
		engine.Floats("strength", func(i int) float64 { return held[i].Strength }))
}
