// Package summed computes summed similarity, the costly part of exemplar models:
// ln Σ strength·s(probe, trace) for each probe and category, with derivatives.
//
// A pass takes the probes a panel at a time (see package kernel), and sweeps the
// memory category by category. It finds the nearest trace first and measures the
// others from it, so nothing underflows. Probes × traces are never held.
//
// A panel is computed by the fastest of three methods whose estimated rounding
// error is within the tolerance:
//
//   - With metric 2, |y−x|² = |y|² − 2y·x + |x|² is a float32 matrix product, and
//     so are the moments E[x] and E[x²] that give the derivatives. This loses
//     digits when points are close together and far from the centre.
//   - Differences in float32, for any metric and for circular dimensions.
//   - Differences in float64, which small problems always use.
//
// When the probes are the traces themselves, a pass without derivatives by
// dimension computes each pair once and adds it to both stimuli's sums.
//
// The choice depends on the data and parameters alone, and partial sums are added
// in a fixed order, so results do not depend on the number of threads.
package summed
