// Package models defines what every model takes and gives.
//
// A model predicts a probability for each outcome of each item. In
// categorization an item is a stimulus and the outcomes are the categories. In
// recognition an item is a study list with its probe, and the outcomes are "no"
// and "yes". Scoring, simulation and resampling need nothing more, so they are
// written once for all models.
//
// Nothing under this directory uses SQL or cgo.
package models
