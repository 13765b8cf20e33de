package rdata

import (
	"math"
	"slices"
	"strconv"

	"catdb/loaders/source/variable"
)

func (o *object) inherits(class string) bool {
	return slices.Contains(o.attribute("class").Texts, class)
}

// value gives an object the meaning that its attributes have in R.
func (d *decoder) value(o *object) *variable.Value {
	switch {
	case o.refusal != nil:
		return o.refusal
	case o.kind == nilType:
		return variable.NewArray(variable.Vector{})
	case o.inherits("POSIXlt"):
		return variable.Refuse("holds times of class POSIXlt", "In R, convert it with as.POSIXct(x).")
	case o.kind == listType:
		return d.list(o)
	case !slices.Contains([]int{logicalType, integerType, doubleType, stringType}, o.kind):
		return &variable.Value{Form: variable.Code}
	}
	v := variable.NewArray(o.Vector)
	switch {
	case o.inherits("factor"):
		levels := o.attribute("levels")
		if levels.refusal != nil {
			return levels.refusal
		}
		v.Vector = d.factor(o, levels)
	case o.inherits("integer64") && o.kind == doubleType:
		v.Vector = d.convert(o, variable.Int, func(x float64) (int64, bool) {
			n := int64(math.Float64bits(x))
			return n, n != math.MinInt64
		})
	case o.Kind == variable.Text:
	case o.inherits("Date"):
		v.Vector = d.convert(o, variable.Date, func(days float64) (int64, bool) { return int64(math.Floor(days)), math.Abs(days) < 1e8 })
		v.Note = lostNote(o, v)
	case o.inherits("POSIXct"):
		v.Vector = d.convert(o, variable.Time, func(seconds float64) (int64, bool) {
			return int64(math.Round(seconds * 1e6)), math.Abs(seconds) < 9e12
		})
		v.Note = lostNote(o, v)
	case o.inherits("difftime"):
		v.Note = "is in " + o.attribute("units").text()
	case o.inherits("haven_labelled"):
		v.Note = "holds codes, without their labels"
	case o.inherits("dist"):
		return d.dist(o)
	}
	return d.shaped(v, o)
}

func lostNote(o *object, v *variable.Value) string {
	for i := range v.Len() {
		if v.IsMissing(i) && !o.IsMissing(i) {
			return "has infinite dates, which are read as missing"
		}
	}
	return ""
}

func (d *decoder) convert(o *object, kind variable.Kind, convert func(float64) (n int64, ok bool)) variable.Vector {
	v := variable.Vector{Kind: kind}
	if !d.Spend(o.Len(), 9) {
		return v
	}
	for i := range o.Len() {
		var x float64
		if o.IsFloat() {
			x = o.Floats[i] // with its bits, which may spell a NaN
		} else {
			x = o.Float(i)
		}
		n, ok := convert(x)
		v.Ints, v.Missing = append(v.Ints, n), append(v.Missing, !ok)
	}
	return v
}

func (d *decoder) factor(o, levels *object) variable.Vector {
	v := variable.Vector{Kind: variable.Text}
	if !d.Require(o.kind == integerType) || !d.Spend(o.Len(), 17) {
		return v
	}
	v.Texts, v.Missing = make([]string, o.Len()), make([]bool, o.Len())
	for i, level := range o.Ints {
		if o.IsMissing(i) {
			v.Missing[i] = true
		} else if d.Require(level >= 1 && int(level) <= levels.Len()) {
			v.Texts[i], v.Missing[i] = levels.Text(int(level-1)), levels.IsMissing(int(level-1))
		}
	}
	return v
}

// shaped applies an object's dim, and its names or dimnames.
func (d *decoder) shaped(v *variable.Value, o *object) *variable.Value {
	names := []*object{o.attribute("names")}
	if dim := o.attribute("dim"); len(dim.Ints) > 0 {
		size := v.Shape[0]
		v.Shape, names = nil, o.attribute("dimnames").items
		for _, length := range dim.Ints {
			v.Shape = append(v.Shape, int(length))
		}
		d.Require(variable.Elements(v.Shape) == size)
	}
	for axis, target := range []*[]string{&v.RowNames, &v.ColumnNames} {
		if axis >= min(len(names), len(v.Shape)) {
			break
		}
		if names[axis].refusal != nil {
			return names[axis].refusal
		}
		if names[axis].Len() > 0 && d.Require(names[axis].Len() == v.Shape[axis]) {
			*target = names[axis].Strings()
		}
	}
	return v
}

func (d *decoder) list(o *object) *variable.Value {
	v := &variable.Value{Form: variable.List, Shape: []int{len(o.items)}}
	for _, item := range o.items {
		v.Items = append(v.Items, d.value(item))
	}
	names := o.attribute("names")
	if names.Len() == 0 || d.Err != nil {
		return d.shaped(v, o)
	}
	if names.refusal != nil {
		return names.refusal
	}
	d.Require(names.Len() == len(o.items))
	v.Form, v.Shape, v.Names = variable.Record, nil, names.Strings()
	if o.inherits("data.frame") {
		return d.frame(v, o.attribute("row.names"))
	}
	return v
}

func (d *decoder) frame(v *variable.Value, rowNames *object) *variable.Value {
	if rowNames.refusal != nil {
		return rowNames.refusal
	}
	v.Form, v.Shape = variable.Frame, []int{rowNames.Len()}
	if len(rowNames.Ints) == 2 && rowNames.IsMissing(0) { // stands for 1 to n
		v.Shape[0] = int(max(rowNames.Ints[1], -rowNames.Ints[1]))
	} else if d.Spend(rowNames.Len(), 24) {
		if names := rowNames.Strings(); !slices.Equal(names, counting(len(names))) {
			v.RowNames = names
		}
	}
	for _, column := range v.Items {
		// A list column may have a name for each row.
		if column.Form == variable.Record && len(column.Items) == v.Shape[0] {
			column.Form, column.Shape, column.Names = variable.List, v.Shape, nil
		}
	}
	return v
}

func counting(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

// dist unfolds a lower triangle into a square matrix, as as.matrix() does.
func (d *decoder) dist(o *object) *variable.Value {
	n := int(math.Round((1 + math.Sqrt(1+8*float64(o.Len()))) / 2))
	labels := o.attribute("Labels")
	if labels.refusal != nil {
		return labels.refusal
	}
	if !d.Require(n*(n-1)/2 == o.Len() && (labels.Len() == 0 || labels.Len() == n)) || !d.Spend(n*n, 8) {
		return variable.NewArray(variable.Vector{})
	}
	names := labels.Strings()
	if len(names) == 0 {
		names = counting(n)
	}
	full, next := make([]float64, n*n), 0
	for column := range n {
		for row := column + 1; row < n; row++ {
			full[column*n+row], full[row*n+column] = o.Float(next), o.Float(next)
			next++
		}
	}
	return &variable.Value{Shape: []int{n, n}, Vector: variable.Vector{Floats: full}, RowNames: names, ColumnNames: names}
}
