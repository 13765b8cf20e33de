package matlab

import (
	"bytes"
	"slices"
	"strings"

	"catdb/internal/pg/pgerr"
	"catdb/loaders/source/variable"
)

// The classes of array. Those from mxInt8 to mxUint64 are integers.
const (
	mxCell     = 1
	mxStruct   = 2
	mxObject   = 3
	mxChar     = 4
	mxSparse   = 5
	mxDouble   = 6
	mxSingle   = 7
	mxInt8     = 8
	mxUint64   = 15
	mxFunction = 16
	mxOpaque   = 17
)

const (
	logicalFlag = 1 << 9
	complexFlag = 1 << 11
)

// cures says how to save the objects that researchers use most. Their format is not published.
var cures = map[string]string{
	"table":       "In MATLAB, write it with writetable(x, 'x.csv'), and load that.",
	"timetable":   "In MATLAB, write it with writetimetable(x, 'x.csv'), and load that.",
	"dataset":     "In MATLAB, write it with writetable(dataset2table(x), 'x.csv'), and load that.",
	"string":      "In MATLAB, save cellstr(x) instead.",
	"categorical": "In MATLAB, save cellstr(x) instead.",
	"datetime":    "In MATLAB, save cellstr(x) instead.",
	"duration":    "In MATLAB, save seconds(x) instead.",
}

func object(class string) *variable.Value {
	cure, ok := cures[class]
	if !ok {
		cure = "In MATLAB, save its contents as matrices, cell arrays or structs."
	}
	return variable.Refuse("is a MATLAB "+class+" object, whose format is not published", cure)
}

func (e element) name() string {
	name, _, _ := bytes.Cut(e.data, []byte{0})
	return strings.ToValidUTF8(string(name), "\uFFFD")
}

// matrix decodes the contents of a matrix element. The value is nil after an error.
func (d *decoder) matrix(rest []byte, depth int) (name string, value *variable.Value) {
	if depth > maxDepth && d.Err == nil {
		d.Err = pgerr.Invalid("cells or structs are nested more than %d deep", maxDepth)
	}
	if !d.Spend(1, variable.ValueBytes) {
		return "", nil
	}
	if len(rest) == 0 {
		return "", variable.NewArray(variable.Vector{})
	}
	header := d.next(&rest)
	if !d.Require(len(header.data) == 8) {
		return "", nil
	}
	flags := d.order.Uint32(header.data)
	class := flags & 0xff
	if class == mxOpaque {
		name = d.next(&rest).name()
		d.next(&rest) // the type system
		return name, object(d.next(&rest).name())
	}
	shape := numbers[int](d, d.next(&rest))
	name = d.next(&rest).name()
	if !d.Require(len(shape) >= 2 && variable.Elements(shape) >= 0) {
		return "", nil
	}
	switch {
	case flags&complexFlag != 0:
		value = variable.Refuse("holds complex numbers", "In MATLAB, save real(x) or abs(x) instead.")
	case class == mxFunction:
		value = &variable.Value{Form: variable.Code}
	case class == mxObject:
		value = object(d.next(&rest).name())
	case class == mxCell:
		value = &variable.Value{Form: variable.List, Shape: squeeze(shape), Items: d.items(&rest, variable.Elements(shape), depth)}
	case class == mxStruct:
		value = d.structs(rest, shape, depth)
	case class == mxChar:
		value = d.chars(d.next(&rest), shape)
	case class == mxSparse:
		value = d.sparse(rest, shape, flags&logicalFlag != 0)
	case d.Require(class >= mxDouble && class <= mxUint64):
		value = &variable.Value{Shape: squeeze(shape), Vector: d.vector(d.next(&rest), flags)}
		d.Require(value.Len() == variable.Elements(shape))
	}
	return name, value
}

// squeeze gives a vector one axis. MATLAB's users write rows and columns alike.
func squeeze(shape []int) []int {
	if size := variable.Elements(shape); size == 0 || slices.Contains(shape, size) {
		return []int{size}
	}
	return shape
}

func (d *decoder) items(rest *[]byte, count, depth int) (items []*variable.Value) {
	for range count {
		e := d.next(rest)
		if !d.Require(e.kind == miMatrix) {
			return nil
		}
		_, item := d.matrix(e.data, depth+1)
		items = append(items, item)
	}
	return items
}

func (d *decoder) structs(rest []byte, shape []int, depth int) *variable.Value {
	width, packed := numbers[int](d, d.next(&rest)), d.next(&rest)
	if len(packed.data) == 0 {
		return variable.NewArray(variable.Vector{})
	}
	if !d.Require(len(width) == 1 && width[0] > 0) || !d.Spend(len(packed.data)/width[0], 16+width[0]) {
		return nil
	}
	var names []string
	for name := range slices.Chunk(packed.data, width[0]) {
		names = append(names, element{data: name}.name())
	}
	list := &variable.Value{Form: variable.List, Shape: squeeze(shape)}
	for range variable.Elements(shape) {
		if !d.Spend(1, variable.ValueBytes) {
			return nil
		}
		list.Items = append(list.Items, &variable.Value{Form: variable.Record, Names: names, Items: d.items(&rest, len(names), depth)})
	}
	if len(list.Items) == 1 {
		return list.Items[0]
	}
	return list
}

// sparse fills in the zeros of a matrix that is stored by columns.
func (d *decoder) sparse(rest []byte, shape []int, logical bool) *variable.Value {
	rows, starts, stored := numbers[int](d, d.next(&rest)), numbers[int](d, d.next(&rest)), d.next(&rest)
	if !d.Require(len(shape) == 2 && len(starts) == shape[1]+1 && starts[0] == 0 && slices.IsSorted(starts)) {
		return nil
	}
	count := starts[shape[1]]
	if logical && len(stored.data) < 8*count && stored.kind == miDouble {
		stored.kind = miUint8 // MATLAB mislabels these
	}
	values := numbers[float64](d, stored)
	if !d.Require(count <= min(len(rows), len(values))) {
		return nil
	}
	if d.Budget.Spend(variable.Elements(shape), 8) != nil {
		return variable.Refuse("is a sparse matrix that is too large with its zeros", "In MATLAB, save the three vectors of [i, j, value] = find(x).")
	}
	full := make([]float64, variable.Elements(shape))
	for column := range shape[1] {
		for k := starts[column]; k < starts[column+1] && d.Require(rows[k] >= 0 && rows[k] < shape[0]); k++ {
			full[column*shape[0]+rows[k]] = values[k]
		}
	}
	return &variable.Value{Shape: squeeze(shape), Vector: variable.Vector{Floats: full}}
}
