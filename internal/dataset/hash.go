package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"math"
	"slices"
	"strconv"

	"catdb/models"
)

// Hash is equal for the same features, memory and responses. Papers quote it, so it never
// changes, whatever becomes of the encoding. It is the hash of the hashes of
//
//	features = [dimension] [space]
//	space    = [stimulus] width values    row-major, 4 or 8 bytes each; 4 only if exact
//	design   = has_lists whole_arrays [group_by] [match_on] [layout] [group] later
//	layout   = space [outcome] [match] [memory]
//	match    = [value] first end
//	memory   = [stimulus category strength]
//	group    = layout [value] self_match skipped problem [item]
//	item     = probe memory target [study] counts
//
// A number is an unsigned varint, a strength a little-endian double, a text its length and
// UTF-8 bytes, and a [list] its length and elements. Within a rule, space and layout are indexes.
// "later" is empty for whole counts of choices in no order: see [digest.later].
func (d *Data) Hash() string {
	spaces, layouts := d.shared()
	features, design := newDigest(), newDigest()
	features.texts(d.Dimensions)
	digestList(features, spaces.values, features.space)

	design.flag(d.Task == models.Recognition)
	design.flag(d.WholeArrays)
	design.texts(d.GroupBy)
	design.texts(d.MatchOn)
	digestList(design, layouts.values, func(group *Group) {
		design.number(spaces.index[group.Features])
		design.layout(group)
	})
	digestList(design, d.Groups, func(group *Group) {
		design.number(layouts.index[&group.Matches[0]])
		design.group(group)
	})
	for _, group := range d.Groups {
		design.later(group)
	}
	both := newDigest()
	both.pending = []byte(features.sum() + design.sum())
	return both.sum()
}

// digest streams values into SHA-256.
type digest struct {
	hash    hash.Hash
	pending []byte
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) flush() {
	d.hash.Write(d.pending)
	d.pending = d.pending[:0]
}

// sum is the first half of the hash, in hexadecimal.
func (d *digest) sum() string {
	d.flush()
	return hex.EncodeToString(d.hash.Sum(nil)[:sha256.Size/2])
}

func digestList[T any](d *digest, list []T, element func(T)) {
	d.number(len(list))
	for _, value := range list {
		element(value)
	}
}

func (d *digest) number(n int)     { d.pending = binary.AppendUvarint(d.pending, uint64(n)) }
func (d *digest) text(s string)    { d.pending = appendKey(d.pending, s) }
func (d *digest) texts(s []string) { digestList(d, s, d.text) }
func (d *digest) float(x float64) {
	d.pending = binary.LittleEndian.AppendUint64(d.pending, math.Float64bits(x))
}

func (d *digest) flag(set bool) { d.number(oneIf(set)) }

func (d *digest) space(features *models.Features) {
	d.texts(features.Stimuli)
	width := 4
	if !models.AreSingles(features.Values) {
		width = 8
	}
	d.number(width)
	for singles := range slices.Chunk(features.Singles, 4096) {
		d.pending = appendSingles(d.pending, singles)
		d.flush()
	}
	for values := range slices.Chunk(features.Values, 4096) {
		if width == 4 {
			d.pending = appendSingles(d.pending, values)
		} else {
			for _, x := range values {
				d.float(x)
			}
		}
		d.flush()
	}
}

func appendSingles[T float32 | float64](bytes []byte, values []T) []byte {
	for _, x := range values {
		bytes = binary.LittleEndian.AppendUint32(bytes, math.Float32bits(float32(x)))
	}
	return bytes
}

func (d *digest) layout(group *Group) {
	d.texts(group.Outcomes)
	digestList(d, group.Matches, func(match Match) {
		d.texts(match.Values)
		d.number(match.First)
		d.number(match.End)
	})
	digestList(d, group.Memories, func(memory []models.Trace) {
		digestList(d, memory, func(trace models.Trace) {
			d.number(trace.Stimulus)
			d.number(trace.Category)
			d.float(trace.Strength)
		})
	})
}

func (d *digest) group(group *Group) {
	d.texts(group.Values)
	d.flag(group.SelfMatch)
	d.number(int(group.Skipped))
	d.text(group.Problem)
	d.number(len(group.Items))
	outcomes := len(group.Outcomes)
	for i, item := range group.Items {
		d.number(item.Probe)
		d.number(item.Memory)
		d.flag(item.Target)
		digestList(d, item.Study, d.number)
		for _, count := range group.Counts[i*outcomes : (i+1)*outcomes] {
			d.number(int(count))
		}
	}
	d.flush()
}

// later adds, each under its name, those further kinds of data that a group has.
func (d *digest) later(group *Group) {
	if slices.ContainsFunc(group.Counts, isFraction) {
		d.text("counts")
		digestList(d, group.Counts, d.float)
	}
	if slices.ContainsFunc(group.Items, func(item models.Item) bool { return item.Time != 0 }) {
		d.text("times")
		digestList(d, group.Items, func(item models.Item) { d.float(item.Time) })
	}
	if group.Sequences != nil {
		d.text("sequences")
		digestList(d, group.Sequences, func(s models.Sequence) { d.number(s.End) })
		digestList(d, group.Items, func(item models.Item) { d.number(item.Feedback - models.NoFeedback) })
	}
	if group.Covariates != nil {
		d.text("covariates")
		for _, c := range group.Covariates {
			d.texts([]string{c.Name, c.Value, strconv.FormatBool(c.Numeric)})
		}
	}
	d.flush()
}
