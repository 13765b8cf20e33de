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
	"fmt"
	"slices"
	"time"

	"catdb/internal/dataset"
	"catdb/internal/tagged"
	"catdb/models"
)

// Fit is a model fitted to data.
type Fit struct {
	Name    string
	Model   string
	Options models.Options
	// ShrunkByDefault says that Options.RidgeByCV was not asked for. It is not stored.
	ShrunkByDefault bool
	Data            *dataset.Data
	// Results has one entry for each of the data's groups.
	Results []models.Result

	Dataset   string
	Origin    dataset.Origin
	Release   string
	CreatedBy string
	CreatedAt time.Time
	Seconds   float64

	identity
	// identifying, if set, is closed once the identity is known.
	identifying chan struct{}
	bytes       int // about the memory that it takes
}

// weigh sets bytes.
func (f *Fit) weigh() {
	const perFit, perItem, perCell, perParameter, perTrace = 64 << 10, 96, 24, 96, 24
	f.bytes = perFit
	counted := map[*models.Features]bool{}
	for i, group := range f.Data.Groups {
		if features := group.Features; !counted[features] {
			counted[features] = true
			f.bytes += 8*len(features.Values) + 4*len(features.Singles) + (perItem+perTrace)*len(features.Stimuli)
		}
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
	// fingerprint covers the model, and the options and data as they are encoded. [Store.Open] encodes
	// older fits anew, so a stored fingerprint is always the one that the same call would have today.
	fingerprint            string
	featuresKey, designKey string // the hashes of the parts of the encoded data
	dataHash               string
	// Outdated marks a fit of format 1, whose held-out scores and intervals are not to be trusted.
	Outdated bool
}

// identify encodes the data, and sets the keys and the fingerprint.
func (f *Fit) identify() dataset.Encoded {
	data := f.Data.Encode()
	f.featuresKey, f.designKey = hash(data.Features...), hash(data.Design)
	f.fingerprint = hash(fmt.Appendf(nil, "%q %x %q", f.Model, tagged.Marshal(f.Options), f.keys()))
	return data
}

// Fingerprint is equal for fits of one model, with the same options, to the same data.
func (f *Fit) Fingerprint() string {
	if f.identifying != nil {
		<-f.identifying
	}
	return f.fingerprint
}

// DataHash is equal for fits of the same features, memory and responses.
func (id identity) DataHash() string { return id.dataHash }

func (id identity) keys() []string { return []string{id.featuresKey, id.designKey} }

// hash is the first half of SHA-256, in hexadecimal.
func hash(parts ...[]byte) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write(part)
	}
	return hex.EncodeToString(sum.Sum(nil)[:sha256.Size/2])
}
