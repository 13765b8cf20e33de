// Package store keeps fits in the database file, in the tables that package
// schema makes, and reads them back.
//
// A fit's results are written in the caller's transaction. Its data are large,
// immutable and often shared, so they are kept apart under their hash, and
// removed when no fit names them.
package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"catdb/internal/dataset"
	"catdb/models"
)

// Fit is a model fitted to data.
type Fit struct {
	Name    string
	Model   string
	Options models.Options
	Data    *dataset.Data
	// Results has one entry for each of the data's groups.
	Results []models.Result

	Dataset   string
	Origin    dataset.Origin
	Release   string
	CreatedBy string
	CreatedAt time.Time
	Seconds   float64

	identity
	bytes int // about the memory that it takes
}

// weigh sets bytes, given the size of the encoded data.
func (f *Fit) weigh(encoded int) {
	const perFit, perItem, perCell, perParameter = 64 << 10, 96, 24, 96
	f.bytes = perFit + 2*encoded
	for i, group := range f.Data.Groups {
		f.bytes += perItem*len(group.Items) + perCell*len(group.Counts) + perParameter*len(f.Results[i].Parameters)
		for _, unit := range slices.Concat(group.People, group.Blocks) {
			f.bytes += 32 + 16*len(unit.Tallies)
		}
		for _, item := range group.Items {
			f.bytes += 8 * len(item.Study)
		}
	}
}

// identity tells fits apart.
type identity struct {
	fingerprint string
	// The hashes of the parts of the encoded data. unitsKey is "" if that part is empty.
	featuresKey, designKey, unitsKey string
	// formerly is the fingerprint that the same call had in format 1. It is not stored.
	formerly string
	// Outdated marks a fit of format 1, whose held-out scores and intervals are not to be trusted.
	Outdated bool
}

func identify(fit *Fit, data dataset.Encoded) identity {
	id, options := identity{featuresKey: hash(data.Features), designKey: hash(data.Design)}, fit.Options
	if data.Units != nil {
		id.unitsKey = hash(data.Units)
	}
	made := fmt.Appendf(nil, "%q %q %q %d %d %d %v %t %q %q %s",
		fit.Model, options.Params, periodsText(options.Periods), options.Folds, options.Seed, options.Starts,
		options.Ridge, options.RidgeByCV, options.Objective, options.Optimizer, id.DataHash())
	if options.PointEstimates {
		made = append(made, " without intervals"...)
	}
	if id.fingerprint = hash(fmt.Appendf(made, " units %q", id.unitsKey)); fit.Data.FoldBy == "" {
		id.formerly = hash(made)
	}
	return id
}

// Fingerprint is equal for fits of one model, with the same options, to the same data.
func (id identity) Fingerprint() string { return id.fingerprint }

// DataHash is equal for fits of the same features, memory and responses.
func (id identity) DataHash() string { return hash([]byte(id.featuresKey + id.designKey)) }

func (id identity) keys() [3]string { return [3]string{id.featuresKey, id.designKey, id.unitsKey} }

// hash is the first half of SHA-256, in hexadecimal.
func hash(bytes []byte) string {
	sum := sha256.Sum256(bytes)
	return hex.EncodeToString(sum[:len(sum)/2])
}

func periodsText(periods map[string]float64) string {
	if len(periods) == 0 {
		return ""
	}
	text, _ := json.Marshal(periods) // they came from JSON, so they are finite
	return string(text)
}
