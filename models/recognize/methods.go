package recognize

import (
	"fmt"

	"catdb/models"
	"catdb/models/recognize/genetic"
)

// Methods implements [models.Model].
func (NEMO) Methods(options models.Options) string {
	search := "by Fisher scoring from " + options.StartingPoints() + ", on fixed quasi-random draws and with a smoothed threshold"
	if options.Optimizer == "genetic" {
		search = fmt.Sprintf("by the genetic search of Kahana and Sekuler (%d individuals, %d generations, %d draws a list)",
			genetic.Individuals, genetic.Generations, geneticDraws)
	}
	return "We used the noisy exemplar model, NEMO (Kahana & Sekuler, 2002). Each studied item s_i is remembered as m_i = s_i + ε_i, " +
		"where ε_ik ~ Normal(0, noise_k²), and the probe p is exact. Similarity is η(a, b) = exp(−sensitivity · d^shape), " +
		"with d = (Σ_k |weight_k · (a_k − b_k)|^metric)^(1/metric). The evidence is E = Σ_i recency_lag(i) · η(p, m_i) + " +
		"homogeneity · mean_{i<j} η(m_i, m_j), and it passes a criterion with probability Pr[E > criterion]." + ratingsText +
		"Each list length has its own criteria. That for yes and no, unless fixed or estimated, is the midpoint of the mean evidence on target trials and on lure trials. " +
		options.Search(fmt.Sprintf("We minimized %s, %s. Reported probabilities come from at least %d fresh draws a list.", options.Loss(), search, DefaultDraws))
}

const ratingsText = " With R ratings there are R − 1 criteria in rising order, and with Q_j the probability of passing the jth, " +
	"P(rating j) = (1 − lapse) · (Q_(j−1) − Q_j) + lapse/R, where Q_0 = 1 and Q_R = 0. Yes and no are the case R = 2. "

// Methods implements [models.Model].
func (GCM) Methods(options models.Options) string {
	return "We used the generalized context model of recognition. The similarity of the probe p to a studied item x is " +
		"s(p, x) = exp(−sensitivity · d^shape), with d = (Σ_k attention_k · |p_k − x_k|^metric)^(1/metric) and attention summing to 1. " +
		"Familiarity is F = Σ_x recency_lag(x) · s(p, x), and it passes a criterion with probability F^gamma / (F^gamma + criterion^gamma)." +
		ratingsText + options.Search(fmt.Sprintf("We minimized %s, by Fisher scoring from %s.", options.Loss(), options.StartingPoints()))
}

// Methods implements [models.Model].
func (SignalDetection) Methods(options models.Options) string {
	return "We used a Gaussian model of signal detection. Evidence is Normal(0, 1) for a lure and Normal(separation, spread²) for a target, " +
		"so a lure passes a criterion with probability Φ(−criterion), and a target with Φ((separation − criterion)/spread)." +
		ratingsText + options.Search(fmt.Sprintf("We minimized %s, by Fisher scoring.", options.Loss()))
}
