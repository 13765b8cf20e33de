package dataset

import (
	"fmt"

	"catdb/internal/tagged"
	"catdb/models"
)

// Encoded is Data as bytes. Equal data give equal bytes. The features stand
// apart because they are large, and many fits share them.
type Encoded struct {
	Features [][]byte // in consecutive parts, some of which are the features' own memory
	Design   []byte
}

// Size returns the number of bytes.
func (e Encoded) Size() int {
	size := len(e.Design)
	for _, part := range e.Features {
		size += len(part)
	}
	return size
}

// storedDesign is Data without the features, and with what groups share stored once.
type storedDesign struct {
	Data    Data
	Layouts []storedLayout
	Groups  []storedGroup
}

type storedLayout struct {
	Space    int // index of the stored features
	Outcomes []string
	Matches  []Match
	Memories [][]models.Trace
}

type storedGroup struct {
	Layout int
	Own    Group
}

// Encode returns the bytes of d. Every exported field of d, its groups and their items is stored.
func (d *Data) Encode() Encoded {
	spaces, layouts := d.shared()
	design := storedDesign{Data: *d}
	design.Data.Groups = nil
	for _, g := range layouts.values {
		design.Layouts = append(design.Layouts, storedLayout{spaces.index[g.Features], g.Outcomes, g.Matches, g.Memories})
	}
	for _, g := range d.Groups {
		own := *g
		own.Features, own.Outcomes, own.Matches, own.Memories, own.GroupBy = nil, nil, nil, nil, nil
		design.Groups = append(design.Groups, storedGroup{layouts.index[&g.Matches[0]], own})
	}
	return Encoded{Features: tagged.MarshalParts(spaces.values), Design: tagged.Marshal(design)}
}

// Decode returns the data that were encoded, given the parts of the features as one.
func Decode(features, design []byte) (*Data, error) {
	spaces, err := tagged.Unmarshal[[]*models.Features](features)
	if err != nil {
		return nil, fmt.Errorf("the stored data of a fit: %w", err)
	}
	return decodeDesign(spaces, design)
}

// WithDesign is [Decode] for data whose encoded features are those of d. The two share them.
func (d *Data) WithDesign(design []byte) (*Data, error) {
	spaces, _ := d.shared()
	return decodeDesign(spaces.values, design)
}

func decodeDesign(spaces []*models.Features, encoded []byte) (*Data, error) {
	design, err := tagged.Unmarshal[storedDesign](encoded)
	if err != nil {
		return nil, fmt.Errorf("the stored data of a fit: %w", err)
	}
	data := design.Data
	for _, stored := range design.Groups {
		g, l := stored.Own, design.Layouts[stored.Layout]
		g.Features, g.Outcomes, g.Matches, g.Memories, g.GroupBy = spaces[l.Space], l.Outcomes, l.Matches, l.Memories, data.GroupBy
		data.Groups = append(data.Groups, &g)
	}
	return &data, nil
}

// shared lists the distinct features, and the first group that has each layout.
func (d *Data) shared() (spaces distinct[models.Features, *models.Features], layouts distinct[Match, *Group]) {
	for _, group := range d.Groups {
		spaces.add(group.Features, group.Features)
		layouts.add(&group.Matches[0], group)
	}
	return spaces, layouts
}

// distinct keeps the first value added under each address.
type distinct[K, V any] struct {
	index  map[*K]int
	values []V
}

func (d *distinct[K, V]) add(address *K, value V) {
	if d.index == nil {
		d.index = map[*K]int{}
	}
	if _, known := d.index[address]; !known {
		d.index[address] = len(d.values)
		d.values = append(d.values, value)
	}
}
