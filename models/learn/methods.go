package learn

import (
	"fmt"
	"maps"
	"slices"

	"catdb/internal/phrase"
	"catdb/models"
)

const (
	similarityText = "The similarity of stimuli is s(x, z) = exp(−sensitivity · d^shape), with d = (Σ_k attention_k · |x_k − z_k|^metric)^(1/metric). "

	networkText = similarityText + "Each stimulus that ever had feedback has a node z_j, whose weights start at 0. " +
		"Stimulus x activates node j by h_j = s(x, z_j), and the output for category C is o_C = Σ_j w_Cj · h_j"
	stepText = "With the old weights, Δ_k = −attention_rate · sensitivity · Σ_j (Σ_C e_C · w_Cj) · h_j · |x_k − z_jk|. Then w_Cj gains learning_rate · e_C · h_j, "

	alcoveText = "We used ALCOVE (Kruschke, 1992). " + networkText + ". The error is e_C = max(1 − o_C, 0) for the correct category, and min(−1 − o_C, 0) for the others. " +
		stepText + "and attention_k gains Δ_k but stays at 0 or more. Choices follow Q(C) ∝ bias_C · exp(decisiveness · o_C)."

	alcoveRatioText = "We used ALCOVE with a ratio rule (Nosofsky, Gluck, Palmeri, McKinley & Glauthier, 1994). " + networkText + ", or 0 if that is negative. " +
		"The error is e_C = max(1 − o_C, 0) for the correct category, and −o_C for the others. " +
		stepText + "and attention_k gains Δ_k less the mean of Δ, stays at 0 or more, and is rescaled to sum to 1. Choices follow Q(C) ∝ bias_C · (o_C + background)."

	sustainText = "We used supervised SUSTAIN (Love, Medin & Gureckis, 2004). Cluster j has a position z_j, a label and weights, and each dimension has a tuning λ_k, which starts at 1. " +
		"With μ_jk = |x_k − z_jk|, a cluster's activation is H_j = Σ_k λ_k^focus · exp(−λ_k · μ_jk) / Σ_k λ_k^focus. The most active cluster m wins, or the oldest of those that tie. " +
		"Its output is A = H_m^(1 + competition) / Σ_j H_j^competition, and o_C = w_mC · A. Choices follow Q(C) ∝ bias_C · exp(decisiveness · o_C). " +
		"If the winner's label is not the feedback, a cluster with that label and no weights is recruited at x, and the winner is found again. " +
		"Then w_mC gains learning_rate · e_C · A, where e_C = max(1 − o_C, 0) for the correct category and min(−o_C, 0) for the others; " +
		"z_mk gains learning_rate · (x_k − z_mk); and λ_k gains learning_rate · exp(−λ_k · μ_mk) · (1 − λ_k · μ_mk)."

	traceText  = similarityText + "Each earlier trial i with feedback leaves a trace of strength M_i = exp(−decay · lag_i), where lag counts the trials with feedback since. "
	summedText = " Choices follow Q(C) ∝ bias_C · (S_C + background)^gamma."

	gcmText = "We used a trial-by-trial form of the generalized context model (Nosofsky, 1986). " + traceText +
		"The evidence for category C is S_C = Σ_{i in C} M_i · s(x, x_i)." + summedText

	prototypeText = "We used a trial-by-trial prototype model. " + traceText +
		"With N_C = Σ_{i in C} M_i, the evidence for category C is S_C = N_C · s(x, Σ_{i in C} M_i · x_i / N_C)." + summedText

	rationalText = "We used the rational model (Anderson, 1991), with local MAP assignment. Cluster j has n_j members and the weight q_j = coupling · n_j · Π_k p(x_k | j); " +
		"one empty cluster has 1 − coupling in place of coupling · n_j. On a dimension with two values, p = (n_jv + feature_prior) / (n_j + 2 · feature_prior). " +
		"On any other it is Student's t density, under a prior worth one member whose mean is the middle of the dimension's range and whose scale is a quarter of it. " +
		"With L_jC = (n_jC + label_prior) / (n_j + K · label_prior), choices follow Q(C) ∝ bias_C · (Σ_j q_j · L_jC)^gamma. " +
		"After feedback f, the stimulus joins the cluster with the greatest q_j · L_jf, or the oldest of those that tie."
)

// Methods implements [models.Model].
func (m *Model) Methods(options models.Options) string {
	text := m.text
	if len(options.Periods) > 0 {
		text += fmt.Sprintf(" Differences in %s wrap around.", phrase.First(slices.Sorted(maps.Keys(options.Periods)), 8))
	}
	text += " Among K categories, P(C) = (1 − lapse) · Q(C) + lapse/K. Each sequence starts afresh. On each trial the model first predicts the response, " +
		"and then learns from the feedback, if there was any."
	search := "from " + options.StartingPoints()
	if m.jumps || m == ALCOVERatio {
		search = "by differential evolution, since it is not smooth"
	}
	if m == ALCOVE || m == ALCOVERatio {
		search += ". Points at which learning oscillates, since learning_rate · Σ_j h_j² exceeds 2 on a trial with an error, were excluded"
	}
	if m.widening > 0 {
		search += fmt.Sprintf(". Its likelihood ratios exceed χ² in simulations, so the critical value of any profile interval was multiplied by %g", m.widening)
	}
	loss := options.Loss()
	if options.Objective == models.RMSD {
		loss = "the root mean squared error of the predicted probabilities"
	}
	return text + options.Search(" We minimized "+loss+" for the single responses, within the parameters' bounds, "+search+".")
}
