// Package represent makes the spaces that models are fitted in: projections of
// features, coordinates from pairwise judgments, and descriptors of images.
package represent
