package loaders

import (
	"context"
	"regexp"
	"slices"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

func (p *plan) features(context.Context) error {
	if err := p.addStimulus(); err != nil {
		return err
	}
	if matrix := p.matrixFields(); len(matrix) > 0 && len(p.Columns) == 0 {
		return p.addPacked(matrix)
	}
	if p.sources(schema.FeatureArray) != nil {
		return p.addOptional(schema.FeatureArray, p.featureArray)
	}
	// A damaged dimension would become text, and fits would go on without it.
	for _, f := range p.input.fields {
		if p.used[f] || slices.Contains(p.Drop, f.name) || p.isText(f) || !f.Untyped {
			continue
		}
		if _, err := p.usesComma(f); err != nil && f.words == 0 {
			return err
		}
		if f.isDamaged() {
			return pgerr.Invalid("column %s: %.80q is not a number", f.name, f.word).
				WithHint("Mend the cell. Give --decimal if thousands are grouped, or --text %s if the column is no dimension.", f.name)
		}
	}
	return nil
}

// numberLike matches a measurement with a unit, brackets or grouped thousands.
var numberLike = regexp.MustCompile(`^[-−(]?(\d+([.,]\d+)+|\d+(\p{Zs}\d{3})+([.,]\d+)?)\p{Zs}?[-)%°\pL]{0,4}$|^-?\d+\p{Zs}?(%|°|deg|px|mm|cm|ms|Hz)$`)

func (f *field) isDamaged() bool {
	if !f.class.Has(cell.Text|cell.Boolean) && !f.class.Has(cell.Fraction) || personColumn.MatchString(f.name) {
		return false
	}
	return f.words > 0 && (4*f.numbers >= f.words || numberLike.MatchString(f.word))
}

func (p *plan) featureArray(f *field) (string, error) {
	switch {
	case f.Type.ID == engine.Varchar:
		return "CAST(" + f.call("cell_items") + " AS DOUBLE[])", nil
	case f.Type.Elem == nil || !f.Type.Elem.ID.IsNumber():
		return "", pgerr.Invalid("column %s must hold arrays of numbers", f.name)
	case f.Type.Elem.ID == engine.Real:
		return "CAST(" + f.ident + " AS FLOAT[])", nil
	}
	return "CAST(" + f.ident + " AS DOUBLE[])", nil
}

// addPacked stores the columns of a matrix as one array.
func (p *plan) addPacked(matrix []*field) error {
	if matrix[0].Type.Elem != nil {
		p.add(schema.FeatureArray, matrix[0].ident, matrix[0])
		return nil
	}
	values := make([]string, len(matrix))
	for i, f := range matrix {
		var err error
		if values[i], err = p.number(f, false); err != nil {
			return err
		}
	}
	p.add(schema.FeatureArray, "CAST(["+commas(values)+"] AS DOUBLE[])", matrix...)
	return nil
}
