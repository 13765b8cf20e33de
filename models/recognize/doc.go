// Package recognize has the models of old/new recognition: NEMO, the noisy
// exemplar model of Kahana & Sekuler (2002), the generalized context model, and
// signal detection. Each fits yes and no, or ratings.
//
// NEMO's probabilities have no closed form, so package simulator draws them. The
// default optimizer keeps its quasi-random draws fixed and blurs the threshold,
// which makes the loss smooth, and descends by Fisher scoring: from many starts
// on few draws, then from the best on many. What is reported comes from other
// draws and the sharp threshold.
package recognize
