package dataset

import (
	"encoding/binary"
	"math"
	"slices"

	"catdb/models"
)

// Encoded is Data as bytes. Equal data give equal bytes, and the layout is part
// of the file format. The features stand apart because they are large, and many
// fits share them.
//
// A number is an unsigned varint, a float a little-endian IEEE 754 double, a
// text its length and UTF-8 bytes, and a [list] its length and elements.
//
//	Features = [dimension] [space]
//	space    = [stimulus] width values    row-major, 4 or 8 bytes each; 4 only if exact
//	Design   = task whole_arrays [group_by] [match_on] [layout] [group]
//	layout   = space [outcome] [match] [memory]
//	match    = [value] first end
//	memory   = [stimulus category strength]                 strength is a float
//	group    = layout [value] self_match skipped problem [item]
//	item     = probe memory target [study] counts           a number for each outcome
//	Units    = participant fold_by twins_out, and for each group its people and its blocks, as [unit]
//	unit     = id [gap count]      gap is from the last cell; a group's only unit has just its id
//
// Units is empty where there is nothing to say.
// Where space and layout stand within a rule, they are indexes into their lists.
type Encoded struct{ Features, Design, Units []byte }

// Size returns the number of bytes.
func (e Encoded) Size() int { return len(e.Features) + len(e.Design) + len(e.Units) }

// Encode returns the bytes of d.
func (d *Data) Encode() Encoded {
	var spaces distinct[models.Features, *models.Features]
	var layouts distinct[Match, *Group]
	for _, group := range d.Groups {
		spaces.add(group.Features, group.Features)
		layouts.add(&group.Matches[0], group)
	}
	var features, design encoder
	features.texts(d.Dimensions)
	encodeList(&features, spaces.values, features.space)

	design.number(int(d.Task))
	design.flag(d.WholeArrays)
	design.texts(d.GroupBy)
	design.texts(d.MatchOn)
	encodeList(&design, layouts.values, func(group *Group) {
		design.number(spaces.index[group.Features])
		design.layout(group)
	})
	encodeList(&design, d.Groups, func(group *Group) {
		design.number(layouts.index[&group.Matches[0]])
		design.group(group)
	})
	return Encoded{Features: features.bytes, Design: design.bytes, Units: d.encodeUnits()}
}

func (d *Data) encodeUnits() []byte {
	if d.Participant == "" && d.FoldBy == "" && !d.Groups[0].TwinsOut {
		return nil
	}
	var e encoder
	e.text(d.Participant)
	e.text(d.FoldBy)
	e.flag(d.Groups[0].TwinsOut)
	for _, group := range d.Groups {
		e.units(group.People)
		e.units(group.Blocks)
	}
	return e.bytes
}

func (e *encoder) units(units []models.Unit) {
	encodeList(e, units, func(u models.Unit) {
		if e.number(u.ID); len(units) == 1 {
			return
		}
		last := 0
		encodeList(e, u.Tallies, func(t models.Tally) {
			e.number(t.Cell - last)
			e.number(int(t.N))
			last = t.Cell
		})
	})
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

type encoder struct{ bytes []byte }

func encodeList[T any](e *encoder, list []T, element func(T)) {
	e.number(len(list))
	for _, value := range list {
		element(value)
	}
}

func (e *encoder) number(n int)     { e.bytes = binary.AppendUvarint(e.bytes, uint64(n)) }
func (e *encoder) text(s string)    { e.bytes = appendKey(e.bytes, s) }
func (e *encoder) texts(s []string) { encodeList(e, s, e.text) }

func (e *encoder) flag(set bool) {
	if set {
		e.number(1)
	} else {
		e.number(0)
	}
}

func (e *encoder) space(features *models.Features) {
	e.texts(features.Stimuli)
	if singles, exact := appendSingles(append(e.bytes, 4), features.Values); exact {
		e.bytes = singles
		return
	}
	e.bytes = slices.Grow(append(e.bytes, 8), 8*len(features.Values))
	for _, value := range features.Values {
		e.float(value)
	}
}

// appendSingles gives up at a value that single precision would change.
func appendSingles(bytes []byte, values []float64) (_ []byte, exact bool) {
	bytes = slices.Grow(bytes, 4*len(values))
	for _, value := range values {
		single := float32(value)
		if float64(single) != value {
			return nil, false
		}
		bytes = binary.LittleEndian.AppendUint32(bytes, math.Float32bits(single))
	}
	return bytes, true
}

func (e *encoder) float(x float64) {
	e.bytes = binary.LittleEndian.AppendUint64(e.bytes, math.Float64bits(x))
}

func (e *encoder) layout(group *Group) {
	e.texts(group.Outcomes)
	encodeList(e, group.Matches, func(match Match) {
		e.texts(match.Values)
		e.number(match.First)
		e.number(match.End)
	})
	encodeList(e, group.Memories, func(memory []models.Trace) {
		encodeList(e, memory, func(trace models.Trace) {
			e.number(trace.Stimulus)
			e.number(trace.Category)
			e.float(trace.Strength)
		})
	})
}

func (e *encoder) group(group *Group) {
	e.texts(group.Values)
	e.flag(group.SelfMatch)
	e.number(int(group.Skipped))
	e.text(group.Problem)
	e.number(len(group.Items))
	outcomes := len(group.Outcomes)
	for i, item := range group.Items {
		e.number(item.Probe)
		e.number(item.Memory)
		e.flag(item.Target)
		encodeList(e, item.Study, e.number)
		for _, count := range group.Counts[i*outcomes : (i+1)*outcomes] {
			e.number(int(count))
		}
	}
}
