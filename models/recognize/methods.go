package recognize

import (
	"fmt"

	"catdb/models"
	"catdb/models/recognize/genetic"
)

// Methods implements [models.Model].
func (NEMO) Methods(options models.Options) string {
	loss := "the negative log likelihood"
	if options.Objective == "rmsd" {
		loss = "the unweighted root mean squared difference between observed and predicted proportions of \"yes\" over distinct lists"
	}
	search := "by Fisher scoring from several starting points, on fixed quasi-random draws and with a smoothed threshold"
	if options.Optimizer == "genetic" {
		search = fmt.Sprintf("by the genetic search of Kahana and Sekuler (%d individuals, %d generations, %d draws a list)",
			genetic.Individuals, genetic.Generations, geneticDraws)
	}
	return "We used the noisy exemplar model, NEMO (Kahana & Sekuler, 2002). Each studied item s_i is remembered as m_i = s_i + ε_i, " +
		"where ε_ik ~ Normal(0, noise_k²), and the probe p is exact. Similarity is η(a, b) = exp(−sensitivity · d^shape), " +
		"with d = (Σ_k |weight_k · (a_k − b_k)|^metric)^(1/metric). The evidence is E = Σ_i recency_lag(i) · η(p, m_i) + " +
		"homogeneity · mean_{i<j} η(m_i, m_j), and P(yes) = (1 − lapse) · Pr[E > criterion] + lapse/2. Each list length has its own criterion: " +
		"unless fixed or estimated, the midpoint of the mean evidence on target trials and on lure trials. " +
		fmt.Sprintf("We minimized %s, %s. Reported probabilities come from at least %d fresh draws a list.", loss, search, DefaultDraws)
}

// Methods implements [models.Model].
func (GCM) Methods(models.Options) string {
	return "We used the generalized context model of recognition. The similarity of the probe p to a studied item x is " +
		"s(p, x) = exp(−sensitivity · d^shape), with d = (Σ_k attention_k · |p_k − x_k|^metric)^(1/metric) and attention summing to 1. " +
		"Familiarity is F = Σ_x s(p, x), and P(yes) = (1 − lapse) · F / (F + criterion) + lapse/2. " +
		"We maximized the likelihood by Fisher scoring from several starting points."
}
