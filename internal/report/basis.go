package report

import (
	"slices"

	"catdb/internal/phrase"
)

// basis says whether a part uses a fit's held-out predictions.
type basis func(*fit) bool

// heldoutScores is the basis of whatever comes from evaluate.
func heldoutScores(f *fit) bool { return f.HeldoutGroups > 0 }

// heldoutItems is the basis of whatever needs a prediction for each stimulus or list.
func heldoutItems(f *fit) bool { return heldoutScores(f) && f.itemsHeldOut }

// predicted names the column of the fit's predictions that the figures draw.
func (f *fit) predicted() string {
	if heldoutItems(f) {
		return "heldout_probability"
	}
	return "probability"
}

func (heldout basis) split(fits []*fit) (held, fitted []*fit) {
	for _, f := range fits {
		if heldout(f) {
			held = append(held, f)
		} else {
			fitted = append(fitted, f)
		}
	}
	return held, fitted
}

// describe says in a sentence or two which predictions a part uses.
func (heldout basis) describe(fits []*fit) string {
	held, fitted := heldout.split(fits)
	if held == nil {
		return "The predictions are fitted to these same answers, which favours flexible models."
	}
	text := "The predictions are held out: each was made without the answers that it predicts."
	if fitted != nil {
		text = "Only the predictions marked so are held out. The others are fitted to these same answers, which favours them."
	}
	if slices.ContainsFunc(held, func(f *fit) bool { return f.FoldBy != held[0].FoldBy }) {
		text += " The fits differ in what their folds hold out, so these predictions cannot rank them."
	}
	if partly := slices.DeleteFunc(held, func(f *fit) bool { return f.HeldoutGroups == f.Groups }); len(partly) > 0 {
		text += " Groups that have none are left out, in " + phrase.First(names(partly), maxDetailed) + "."
	}
	return text
}

// labels names the fits, and marks the held-out ones where they stand among others.
func (heldout basis) labels(fits []*fit) []string {
	labels := labelsOf(fits)
	_, fitted := heldout.split(fits)
	for i, f := range fits {
		if fitted != nil && heldout(f) {
			labels[i] += " (held out)"
		}
	}
	return labels
}
