package sqlfuncs

import (
	"fmt"
	"slices"
	"strings"

	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/estimate"
)

// shrinkByDefault gives a wide fit ridge => 'cv', unless the call has a ridge. The fit's data must have been read.
func shrinkByDefault(call *session.Call, fit *store.Fit, model models.Model) {
	var groups []*models.Group
	for _, group := range fit.Data.Groups {
		if group.Problem == "" {
			groups = append(groups, &group.Group)
		}
	}
	if !call.Has("ridge") && fit.Options.Population == "" && estimate.IsWide(model, groups, fit.Options) {
		fit.Options.RidgeByCV, fit.ShrunkByDefault = true, true
	}
}

func describeShrinkage(fit *store.Fit) (text string) {
	var ridges, epochs []float64
	farOut := false
	for _, group := range fittedGroups(fit) {
		if r := fit.Results[group]; r.Epochs > 0 {
			epochs = append(epochs, r.Epochs)
			farOut = farOut || slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.HasPrefix(w, estimate.FarOut) })
		} else if r.Ridge > 0 || fit.Options.RidgeByCV {
			ridges = append(ridges, r.Ridge)
		}
	}
	if epochs != nil {
		watched := "the stimuli"
		if fit.Data.FoldBy != "" {
			watched = "the values of " + fit.Data.FoldBy + " (or of the stimuli, if those were fewer than ten)"
		}
		text = " Attention was shrunk toward uniform by early stopping, short of the maximum: from even weights, Adam (Kingma & Ba, 2015) followed minibatches of the answers" +
			" for as long as a tenth of " + watched + ", which were set aside, were predicted better. That took " + span("%.1f", epochs) + " epochs." +
			" The weights were then drawn back toward even ones by the James-Stein factor of that gain."
	}
	if farOut {
		text += " Stimuli far outside the rest were left out of those steps. The parameters were then moved to fit them, at the least cost to the other predictions."
	}
	if ridges == nil {
		return text
	}
	if epochs != nil {
		text += " Groups with few stimuli had a ridge instead."
	}
	text += " Attention was shrunk toward uniform by adding ridge · Σ_k (D · attention_k − 1)² to the nll, for D dimensions, with a ridge of " + span("%g", ridges)
	if fit.Options.RidgeByCV {
		text += ", chosen by three-fold cross-validation"
	}
	return text + "."
}

// span gives the one value, or the least and greatest.
func span(format string, values []float64) string {
	least, most := fmt.Sprintf(format, slices.Min(values)), fmt.Sprintf(format, slices.Max(values))
	if least == most {
		return least
	}
	return least + " to " + most
}
