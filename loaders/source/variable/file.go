package variable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
)

// idNames are those under which a vector names the rows of a matrix beside it.
var idNames = []string{"stimulus", "stimuli", "ids", "names"}

const maxListed = 20

// File is the variables of one file.
type File struct {
	root   *Value
	budget Budget
}

// NewFile returns a file of the named values. Making a table may spend what is left of the budget.
func NewFile(names []string, values []*Value, budget Budget) *File {
	return &File{&Value{Form: Record, Names: names, Items: values}, budget}
}

// member is a value with its path from the top of the file, such as study.trials or blocks.2.
type member struct {
	*Value
	path   string
	parent *Value
}

func (m member) child(i int) member {
	name := m.itemName(i)
	if m.path != "" {
		name = m.path + "." + name
	}
	return member{m.Items[i], name, m.Value}
}

func (v *Value) itemName(i int) string {
	if v.Form == List || v.Names[i] == "" {
		return strconv.Itoa(i + 1)
	}
	return v.Names[i]
}

// find follows a path, in which names may have dots of their own.
func (m member) find(path string) (member, bool) {
	for i := range m.Items {
		name := m.itemName(i)
		if name == path {
			return m.child(i), true
		}
		if rest, ok := strings.CutPrefix(path, name+"."); ok {
			if found, ok := m.child(i).find(rest); ok {
				return found, true
			}
		}
	}
	return member{}, false
}

// contents appends the data in m, and looks inside whatever is not itself a table.
func (m member) contents(found []member) []member {
	for i, item := range m.Items {
		switch {
		case item.Form == Code:
		case item.isContainer():
			found = m.child(i).contents(found)
		default:
			found = append(found, m.child(i))
		}
	}
	return found
}

func (m member) String() string {
	switch {
	case m.Form == Unreadable:
		return m.path + " (unreadable)"
	case m.Form == Frame, m.Form == Record, m.isRecords():
		return m.path + " (table)"
	}
	return m.path + " (" + shapeText(m.Shape) + ")"
}

func shapeText(shape []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", " × ")
}

func list(members []member) string {
	texts := make([]string, len(members))
	for i, m := range members {
		texts[i] = m.String()
	}
	return phrase.First(texts, maxListed)
}

// Table returns the variable of that name, a part of one such as "study.trials",
// or several vectors as columns, such as "stimulus,rt". With no name, it returns
// the file's only table or matrix, or else the only one with an expected name.
func (f *File) Table(name string, expected ...string) (*Table, error) {
	b := &builder{budget: f.budget}
	chosen, err := b.choose(member{Value: f.root}, name, expected)
	if err != nil {
		return nil, err
	}
	if err := b.build(chosen); err != nil {
		return nil, err
	}
	if ids, name := chosen.ids(); ids != nil {
		b.RowNames = ids.Strings()
		b.note("%q names the rows", name)
	}
	return &b.Table, nil
}

func (b *builder) choose(root member, name string, expected []string) (member, error) {
	all := root.contents(nil)
	if len(all) == 0 {
		return member{}, pgerr.Invalid("the file holds no data")
	}
	if name != "" {
		return named(root, name, all)
	}
	data := slices.DeleteFunc(slices.Clone(all), func(m member) bool { return m.Form == Array && m.Len() <= 1 })
	if len(data) == 0 && len(all) == len(root.Items) && len(all) > 1 || areColumns(data) && data[0].parent == root.Value {
		return root, nil
	}
	if len(data) == 0 {
		data = all
	}
	for _, m := range slices.Clone(data) {
		if _, name := m.ids(); name != "" {
			data = slices.DeleteFunc(data, func(other member) bool { return other.Value == m.parent.field(name) })
		}
	}
	if len(data) > 1 {
		data = slices.DeleteFunc(data, func(m member) bool {
			return !slices.Contains(expected, strings.ToLower(m.path[strings.LastIndex(m.path, ".")+1:]))
		})
	}
	if len(data) != 1 {
		return member{}, pgerr.Invalid("the file holds %d variables: %s", len(all), list(all)).
			WithHint("Choose one with --array, or several vectors as columns with --array a,b,c.")
	}
	if len(all) > 1 {
		b.note("read %q, of %s", data[0].path, list(all))
	}
	return data[0], nil
}

// areColumns reports whether there are several members, all vectors of one length in one record.
func areColumns(members []member) bool {
	return len(members) > 1 && !slices.ContainsFunc(members, func(m member) bool {
		return !m.isColumn() || len(m.Shape) > 1 || m.parent != members[0].parent || m.Shape[0] != members[0].Shape[0]
	})
}

func named(root member, name string, all []member) (member, error) {
	if found, ok := root.find(name); ok {
		return found, nil
	}
	frame := &Value{Form: Frame}
	for path := range strings.SplitSeq(name, ",") {
		found, ok := root.find(strings.TrimSpace(path))
		switch {
		case !ok:
			return member{}, pgerr.Invalid("unknown variable %q; choose from %s", path, list(all))
		case found.Err != nil:
			return found, nil
		case !found.isColumn() || frame.Shape != nil && found.Shape[0] != frame.Shape[0]:
			return member{}, pgerr.Invalid("%s cannot be a column of %s", found, name).WithHint("Name vectors of one length.")
		}
		frame.Shape, frame.Names, frame.Items = found.Shape[:1], append(frame.Names, found.path), append(frame.Items, found.Value)
	}
	return member{Value: frame}, nil
}

func (v *Value) field(name string) *Value {
	if i := slices.Index(v.Names, name); i >= 0 {
		return v.Items[i]
	}
	return nil
}

// ids returns the vector beside a matrix that names its rows, if there is one.
func (m member) ids() (ids *Vector, name string) {
	if m.Form != Array || len(m.Shape) != 2 || m.RowNames != nil || m.parent == nil {
		return nil, ""
	}
	for _, name := range idNames {
		switch v := m.parent.field(name); {
		case v == nil || !slices.Equal(v.Shape, m.Shape[:1]):
		case v.Form == Array:
			return &v.Vector, name
		case v.Form == List && v.isColumn():
			if column := gather(v.Items); column.Offsets == nil {
				return &column.Vector, name
			}
		}
	}
	return nil, ""
}
