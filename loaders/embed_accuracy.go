package loaders

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"catdb/internal/cell"
	"catdb/schema"
)

// accuracy is the note on how often the network's highest output is a picture's label. A wrong normalization lowers it.
func (r *embedPass) accuracy(ctx context.Context, d *dataset) (notes []string, err error) {
	labels, err := r.labels(ctx, d)
	if err != nil || len(labels) == 0 {
		return nil, err
	}
	outputs := r.session.Layers[r.position(r.logits)].Shape.Len()
	classOf, assumed := r.classes(slices.Compact(slices.Sorted(maps.Values(labels))), outputs)
	right, scored := 0, 0
	for i, id := range r.found.ids {
		label, labelled := labels[id]
		if class, known := classOf[label]; labelled && known {
			scored++
			if class == int(r.choices[i]) {
				right++
			}
		}
	}
	if scored == 0 {
		return []string{fmt.Sprintf("no accuracy: no picture's label names one of the network's %s; --columns names them", counted(outputs, "output"))}, nil
	}
	return []string{fmt.Sprintf("accuracy %.1f%% on %s%s", 100*float64(right)/float64(scored), counted(scored, "labelled picture"), assumed)}, nil
}

// labels are those of the pictures' folders, or else the dataset's.
func (r *embedPass) labels(ctx context.Context, d *dataset) (map[string]string, error) {
	labels := map[string]string{}
	for i, category := range r.found.categories {
		labels[r.found.ids[i]] = category
	}
	if len(labels) > 0 || !defines(schema.Labels, d.tables[schema.Labels], schema.Category) {
		return labels, nil
	}
	rows, _ := d.conn.Query(ctx, "SELECT stimulus::text, min(category::text) FROM "+d.ident(schema.Labels)+
		" WHERE stimulus IS NOT NULL GROUP BY 1 HAVING count(DISTINCT category) = 1")
	var stimulus, category string
	_, err := pgx.ForEachRow(rows, []any{&stimulus, &category}, func() error {
		labels[stimulus] = category
		return nil
	})
	return labels, err
}

// classes finds each category's output, and says what that assumes. The categories come sorted.
func (r *embedPass) classes(categories []string, outputs int) (classOf map[string]int, assumed string) {
	named, numbered, sorted := map[string]int{}, map[string]int{}, map[string]int{}
	columns := each(r.Columns, cell.Name)
	for i, category := range categories {
		if at := slices.Index(columns, cell.Name(category)); at >= 0 {
			named[category] = at
		}
		if number, err := strconv.Atoi(category); err == nil && number >= 0 && number < outputs {
			numbered[category] = number
		}
		sorted[category] = i
	}
	switch {
	case len(named) > 0:
		return named, ""
	case len(numbered) == len(categories):
		return numbered, ", if the labels number the outputs from 0"
	case len(columns) == 0 && len(categories) == outputs:
		return sorted, ", if the outputs are the categories in alphabetical order"
	}
	return nil, ""
}
