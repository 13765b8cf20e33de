// Package battery holds the tests that every registered model must pass: that its
// likelihood is right, that its folds do not leak, that its comparisons are not fooled
// by noise, and that its intervals cover. All their data are simulated.
//
// With -long, they draw enough samples for the figures in docs/validation.md.
package battery
