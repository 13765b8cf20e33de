package dataset

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"catdb/engine"
	"catdb/internal/num/kernel"
	"catdb/internal/pg/pgerr"
	"catdb/models"
	"catdb/schema"
)

// manyValues is the size of features from which freed memory is reclaimed at once, to keep the peak low.
const manyValues = 4 << 20

type spaceReader struct {
	*space
	*reading
	arrayLength int
	expected    int                  // stimuli, if that is known
	known       byStimulus[[2]int32] // partition and stimulus → index in the block
	row         []float64            // the one being read
	// The room for further points.
	free        []float64
	freeSingles []float32

	missing, ragged, conflicting offenders
}

func (r *reading) readSpace(ctx context.Context, parts partitions, axes axes) (*space, error) {
	features := parts.of
	if err := features.require(schema.Stimulus); err != nil {
		return nil, err
	}
	s := &spaceReader{space: &space{parts: parts, axes: axes, dimensions: axes.names(0)}, reading: r}
	if axes.inArray() || len(s.dimensions) >= models.ManyDimensions {
		var err error
		if s.expected, err = features.countStimuli(ctx); err != nil {
			return nil, err
		}
	}
	if err := features.scan(ctx, append([]string{features.id(schema.Stimulus)}, axes.expressions(features)...), &s.parts, s.readChunk); err != nil {
		return nil, err
	}
	if len(s.stimuli.list)*len(s.dimensions) > manyValues {
		engine.ReturnFreed()
	}
	err := cmp.Or(
		s.missing.err(features, "a NULL, NaN or infinite feature for stimulus", "Every dimension needs a finite value for every stimulus."),
		s.ragged.err(features, fmt.Sprintf("ragged features, of another length than %d for stimulus", s.arrayLength), "All the arrays must be equally long."),
		s.conflicting.err(features, "conflicting features for stimulus", "If people saw different stimuli under one id, name the column that tells them apart in match_on."),
	)
	switch {
	case err != nil:
		return nil, err
	case len(s.blocks) == 0:
		return nil, features.empty()
	}
	return s.space, s.refuseRowNumbers()
}

func (s *spaceReader) readChunk(chunk *engine.Chunk) error {
	ids := chunk.Vector(0)
	for row := range chunk.Len() {
		if ids.IsNull(row) {
			return s.parts.of.nullIn(schema.Stimulus)
		}
		part, err := s.parts.place(chunk, row)
		if err != nil {
			return err
		}
		if int(part) == len(s.blocks) {
			s.blocks = append(s.blocks, nil)
		}
		stimulus := s.stimuli.intern(ids.Bytes(row))
		fault, err := s.readPoint(chunk, row, part, stimulus)
		if err != nil {
			return err
		}
		if fault != nil {
			fault.add(s.stimuli.list[stimulus] + describe(s.parts.columns, s.parts.values[part]))
		}
	}
	return nil
}

// readPoint keeps a row, or returns the offenders that it belongs with.
func (s *spaceReader) readPoint(chunk *engine.Chunk, row int, part, stimulus int32) (*offenders, error) {
	if s.axes.inArray() {
		if fault, err := s.checkArray(chunk.Vector(1), row); fault != nil || err != nil {
			return fault, err
		}
	}
	s.row = kernel.Resize(s.row, len(s.dimensions))
	if !s.copyValues(chunk, row, s.row) {
		return &s.missing, nil
	}
	p, err := s.keepRow(stimulus, chunk.Len()-row)
	if err != nil {
		return nil, err
	}
	if i, repeated := s.known.number(stimulus, [2]int32{part, stimulus}, int32(len(s.blocks[part]))); repeated {
		if !p.equal(s.blocks[part][i]) {
			return &s.conflicting, nil
		}
		return nil, nil
	}
	s.blocks[part] = append(s.blocks[part], p)
	s.free, s.freeSingles = s.free[len(p.values):], s.freeSingles[len(p.singles):]
	return nil, nil
}

// keepRow copies the row just read to the start of the free room. When that runs out, it makes room for some more rows.
func (s *spaceReader) keepRow(stimulus int32, more int) (p point, err error) {
	width := len(s.row)
	if width >= models.ManyDimensions && models.AreSingles(s.row) {
		if len(s.freeSingles) < width {
			// All in one piece if possible, which the features can then share.
			more, s.expected = cmp.Or(s.expected, more), 0
			if err := s.budget.spend(more*(width*bytesPerValue/2+bytesPerItem), "features of "+s.parts.of.String()); err != nil {
				return p, err
			}
			if more*width > manyValues {
				debug.FreeOSMemory() // the last statement's features make room for these
			}
			s.freeSingles = make([]float32, more*width)
		}
		return point{stimulus: stimulus, singles: kernel.Convert(s.freeSingles, s.row)}, nil
	}
	if len(s.free) < width {
		if err := s.budget.spend(more*(width*bytesPerValue+bytesPerItem), "features of "+s.parts.of.String()); err != nil {
			return p, err
		}
		s.free = make([]float64, more*width)
	}
	copy(s.free, s.row)
	return point{stimulus: stimulus, values: s.free[:width]}, nil
}

// checkArray takes the length of all arrays from the first.
func (s *spaceReader) checkArray(arrays *engine.Vector, row int) (*offenders, error) {
	if arrays.IsNull(row) {
		return &s.missing, nil
	}
	switch _, length := arrays.List(row); {
	case length == 0:
		return &s.missing, nil
	case s.arrayLength == 0:
		s.arrayLength, s.dimensions = length, s.axes.names(length)
		if s.axes.subscripts != nil && slices.Max(s.axes.subscripts) >= length {
			return nil, pgerr.Invalid("%s has arrays of length %d, but dimension %d is needed", s.parts.of, length, slices.Max(s.axes.subscripts)+1)
		}
	case length != s.arrayLength:
		return &s.ragged, nil
	}
	return nil, nil
}

// copyValues reports whether all of the row's values are finite.
func (s *spaceReader) copyValues(chunk *engine.Chunk, row int, values []float64) bool {
	if !s.axes.inArray() {
		for k := range values {
			values[k] = chunk.Vector(1 + k).Float(row)
		}
		return settle(values, values)
	}
	offset, length := chunk.Vector(1).List(row)
	switch elements := chunk.Vector(1).Child(); {
	case s.axes.subscripts != nil:
		for k, subscript := range s.axes.subscripts {
			values[k] = elements.Float(offset + subscript)
		}
	case elements.MayHaveNulls():
		for k := range values {
			values[k] = elements.Float(offset + k)
		}
	case elements.Type.ID == engine.Real:
		return settle(values, engine.Values[float32](elements)[offset:offset+length])
	default:
		return settle(values, engine.Values[float64](elements)[offset:offset+length])
	}
	return settle(values, values)
}

// settle copies values with −0 made 0, so that equal rows are equal in their
// bytes too, and reports whether all are finite.
func settle[T float32 | float64](to []float64, from []T) bool {
	to = to[:len(from)]
	for k, value := range from {
		if value*0 != 0 {
			return false
		}
		to[k] = float64(value) + 0
	}
	return true
}
