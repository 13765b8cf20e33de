package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/schema"
)

// axes says where a relation keeps its dimensions: in columns, or in the array.
// An array's dimensions are named by their subscripts, from 1.
type axes struct {
	columns []string
	// subscripts pick from the array, counting from 0. Nil takes all of it.
	subscripts []int
	inferred   bool // the user did not pick the columns
}

func (a axes) inArray() bool { return a.columns == nil }

// pickAxes finds the named dimensions.
func pickAxes(features *relation, named []string) (axes, error) {
	if features.has(schema.FeatureArray) && len(features.having(named)) < len(named) {
		if subscripts, ok := parseSubscripts(named); ok {
			return axes{subscripts: subscripts}, nil
		}
	}
	var picked axes
	for _, name := range named {
		column, found := features.column(name)
		if !found {
			return axes{}, pgerr.Invalid("%s: %v", features, phrase.Unknown("dimension", name, numericColumns(features, nil)))
		}
		picked.columns = append(picked.columns, column.Name)
	}
	return picked, nil
}

func parseSubscripts(named []string) ([]int, bool) {
	subscripts := make([]int, len(named))
	for i, name := range named {
		subscript, err := strconv.Atoi(name)
		if err != nil || subscript < 1 {
			return nil, false
		}
		subscripts[i] = subscript - 1
	}
	return subscripts, true
}

// inferAxes takes the array, or else every numeric column that has no other
// meaning. It refuses where one of those may be an answer.
func inferAxes(features, responses *relation, grouping []string) (axes, error) {
	if features.has(schema.FeatureArray) {
		return axes{}, nil
	}
	candidates := numericColumns(features, grouping)
	if len(candidates) == 0 {
		return axes{}, pgerr.Invalid("%s has no dimensions; its columns are %s", features, phrase.First(features.columnNames(), 20)).
			WithHint("Features need a numeric column for each dimension, or one array column named features.")
	}
	if suspects := responses.having(candidates); len(suspects) > 0 {
		return axes{}, pgerr.Invalid("cannot tell the dimensions of %s: %s has %s too, which may be an answer", features, responses, phrase.First(suspects, 20)).
			WithHint("Pick with dimensions => 'a,b', from %s.", phrase.First(candidates, 40))
	}
	return axes{columns: candidates, inferred: true}, nil
}

func numericColumns(features *relation, grouping []string) []string {
	var names []string
	for _, column := range features.columns {
		if column.Type.ID.IsNumber() && !isSpokenFor(column.Name, grouping) {
			names = append(names, column.Name)
		}
	}
	return names
}

// noticePassedOver names the columns that only their type keeps from being
// dimensions, as with R's factors and logicals.
func noticePassedOver(source Source, features *relation, grouping []string) {
	var names []string
	for _, column := range features.columns {
		if !column.Type.ID.IsNumber() && !isSpokenFor(column.Name, grouping) {
			names = append(names, column.Name)
		}
	}
	if names != nil {
		source.Notice("%s: not numeric, so not taken as dimensions: %s", features, phrase.First(names, 8))
	}
}

func isSpokenFor(name string, grouping []string) bool {
	return schema.IsContractColumn(name) || schema.IsRowNumber(name) || containsName(grouping, name)
}

// refuseRowNumbers catches the columns X, X.1, …, which are R's names for row
// numbers that went through a CSV file, but could be true dimensions.
func (s *space) refuseRowNumbers() error {
	for column, name := range s.axes.columns {
		if s.axes.inferred && schema.MayBeRowNumber(name) && s.numbersRows(column) {
			return pgerr.Invalid("cannot tell the dimensions of %s: column %q counts its rows, as R's row numbers do", s.parts.of, name).
				WithHint("Pick with dimensions => 'a,b', from %s.", phrase.First(s.axes.columns, 40))
		}
	}
	return nil
}

// numbersRows allows the gaps of a subset where the column stands as R puts it: before the ids, and with no Y.
func (s *space) numbersRows(column int) bool {
	var values []float64
	for _, point := range slices.Concat(s.blocks...) {
		values = append(values, point.at(column))
	}
	slices.Sort(values)
	for i, value := range values {
		if value < 0 || value != math.Trunc(value) || i > 0 && value == values[i-1] {
			return false
		}
	}
	names := s.parts.of.columnNames()
	leads := !containsName(names[:slices.Index(names, s.axes.columns[column])], schema.Stimulus) && !slices.Contains(names, "Y")
	return leads || values[0] == 1 && values[len(values)-1] == float64(len(values))
}

// expressions returns the SQL that reads the dimensions.
func (a axes) expressions(features *relation) []string {
	var expressions []string
	for _, name := range a.columns {
		expressions = append(expressions, engine.Ident(name)+"::DOUBLE")
	}
	if !a.inArray() {
		return expressions
	}
	array, _ := features.column(schema.FeatureArray)
	switch name := engine.Ident(array.Name); {
	case array.Type.Elem != nil && array.Type.Elem.ID == engine.Real:
		return []string{name + "::FLOAT[]"}
	case array.Type.Elem != nil:
		return []string{name + "::DOUBLE[]"}
	default: // pandas writes a column of lists as text
		return []string{"translate(" + name + "::VARCHAR, '{}', '[]')::DOUBLE[]"}
	}
}

// names returns the dimensions' names, given the length of the arrays.
func (a axes) names(length int) []string {
	names := slices.Clone(a.columns)
	for _, subscript := range a.subscripts {
		names = append(names, strconv.Itoa(subscript+1))
	}
	if names == nil {
		for i := range length {
			names = append(names, strconv.Itoa(i+1))
		}
	}
	return names
}

// summary names the dimensions for models.fits.
func (a axes) summary(names []string) string {
	switch {
	case !a.inArray():
		return strings.Join(names, ",")
	case a.subscripts == nil:
		return fmt.Sprintf("%s[1:%d]", schema.FeatureArray, len(names))
	}
	return fmt.Sprintf("%s[%s]", schema.FeatureArray, strings.Join(names, ","))
}
