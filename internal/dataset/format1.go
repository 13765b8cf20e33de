package dataset

import (
	"encoding/binary"
	"errors"
	"math"

	"catdb/models"
)

var errDamaged = errors.New("the stored data of a fit are damaged")

// DecodeFormat1 returns the data of a fit of format 1, which stored the very bytes that [Data.Hash] describes.
func DecodeFormat1(featureBytes, designBytes []byte) (*Data, error) {
	features, design := &decoder{rest: featureBytes}, &decoder{rest: designBytes}
	data := &Data{Dimensions: features.texts(), Task: decodeIndex(design, []models.Task{models.Categorization, models.Recognition}), WholeArrays: design.flag()}
	data.GroupBy, data.MatchOn = design.texts(), design.texts()
	spaces := decodeList(features, func() *models.Features { return features.space(data.Dimensions) })
	layouts := decodeList(design, func() Group { return design.layout(decodeIndex(design, spaces)) })
	data.Groups = decodeList(design, func() *Group { return design.group(decodeIndex(design, layouts)) })
	if features.damaged || design.damaged || len(features.rest)+len(design.rest) > 0 {
		return nil, errDamaged
	}
	for _, group := range data.Groups {
		group.GroupBy = data.GroupBy
	}
	return data, nil
}

// decoder gives zero values once it is damaged.
type decoder struct {
	rest    []byte
	damaged bool
}

// require reports whether the bytes are sound so far.
func (d *decoder) require(sound bool) bool {
	d.damaged = d.damaged || !sound
	return !d.damaged
}

func decodeList[T any](d *decoder, element func() T) []T {
	length := d.number()
	if !d.require(length <= len(d.rest)) || length == 0 {
		return nil
	}
	list := make([]T, length)
	for i := range list {
		list[i] = element()
	}
	return list
}

func decodeIndex[T any](d *decoder, list []T) (value T) {
	if i := d.number(); d.require(i < len(list)) {
		value = list[i]
	}
	return value
}

func (d *decoder) number() int {
	n, size := binary.Uvarint(d.rest)
	if !d.require(size > 0 && n <= math.MaxInt) {
		return 0
	}
	d.rest = d.rest[size:]
	return int(n)
}

func (d *decoder) take(size int) []byte {
	if !d.require(size <= len(d.rest)) {
		return nil
	}
	taken := d.rest[:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) flag() bool      { return d.number() != 0 }
func (d *decoder) text() string    { return string(d.take(d.number())) }
func (d *decoder) texts() []string { return decodeList(d, d.text) }

func (d *decoder) float() float64 {
	if bytes := d.take(8); bytes != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(bytes))
	}
	return 0
}

func (d *decoder) space(dimensions []string) *models.Features {
	features := &models.Features{Dimensions: dimensions, Stimuli: d.texts()}
	width := d.number()
	if !d.require(width == 4 || width == 8) {
		return features
	}
	bytes := d.take(width * len(features.Stimuli) * len(dimensions))
	features.Values = make([]float64, len(bytes)/width)
	for i := range features.Values {
		if width == 4 {
			features.Values[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(bytes[4*i:])))
		} else {
			features.Values[i] = math.Float64frombits(binary.LittleEndian.Uint64(bytes[8*i:]))
		}
	}
	features.Compact()
	return features
}

func (d *decoder) layout(features *models.Features) Group {
	var group Group
	group.Features, group.Outcomes = features, d.texts()
	group.Matches = decodeList(d, func() Match { return Match{Values: d.texts(), First: d.number(), End: d.number()} })
	group.Memories = decodeList(d, func() []models.Trace {
		return decodeList(d, func() models.Trace {
			return models.Trace{Stimulus: d.number(), Category: d.number(), Strength: d.float()}
		})
	})
	return group
}

func (d *decoder) group(group Group) *Group {
	group.Values, group.SelfMatch, group.Skipped, group.Problem = d.texts(), d.flag(), float64(d.number()), d.text()
	group.Items = decodeList(d, func() models.Item {
		item := models.Item{Probe: d.number(), Memory: d.number(), Target: d.flag(), Study: decodeList(d, d.number)}
		for range group.Outcomes {
			group.Counts = append(group.Counts, float64(d.number()))
		}
		return item
	})
	return &group
}
