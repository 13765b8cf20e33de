package models

import (
	"iter"
	"slices"
)

// Recalled yields the traces that an item's probe is compared with.
func (g *Group) Recalled(item Item) iter.Seq[Trace] {
	return func(yield func(Trace) bool) {
		for _, trace := range g.Memories[item.Memory] {
			isSelf := trace.Stimulus == item.Probe || g.TwinsOut && slices.Equal(g.Features.Row(trace.Stimulus), g.Features.Row(item.Probe))
			if (g.SelfMatch || !isSelf) && !yield(trace) {
				return
			}
		}
	}
}
