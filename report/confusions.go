package report

import (
	"context"
	"slices"

	"catdb/report/chart"
)

const mostCategories = 20 // in a matrix

type confusion struct {
	Category, Response  string
	Observed, Predicted number
}

func (s *study) confusions(ctx context.Context, p *Part) error {
	by, err := s.sortingOf(ctx, s.best())
	if err != nil {
		return err
	}
	categories, all, err := s.commonest(ctx, by, mostCategories)
	if err != nil {
		return err
	}
	p.say("Each row has the shares of the answers to one category's stimuli. Shading follows their square root.")
	if all > len(categories) {
		p.say("Only the %d largest of %s categories are shown.", len(categories), whole(all))
	}
	fits := slices.DeleteFunc(slices.Clone(s.rivals), func(f *fit) bool { return by.byMatch && f.MatchOn != s.best().MatchOn })
	side := min(max(36*float64(len(categories)), 120), 160)
	p.Chart = &chart.Chart{Columns: 3, Width: side, Height: side}
	for i, f := range firstOf(p, fits, mostDetailed-1, "fits") {
		cells, err := query[confusion](ctx, s.conn, `
			SELECT * FROM (
				SELECT sorted.category, p.category AS response, sum(observed * n) / sum(n)::float8, sum(probability * n) / sum(n)::float8
				FROM models.predictions AS p JOIN (`+by.sql+`) AS sorted
					ON sorted.stimulus = p.stimulus AND coalesce(sorted.matched, '') = CASE WHEN $2 THEN p.matched ELSE '' END
				WHERE fit = $1 AND sorted.category = ANY ($3::text[]) GROUP BY 1, 2
			) AS cells WHERE $4 OR response = ANY ($3::text[]) ORDER BY 1, 2`, f.Name, by.byMatch, categories, all < mostCategories)
		if err != nil {
			return err
		}
		if i == 0 {
			p.Chart.Panels = append(p.Chart.Panels, matrix("People", categories, cells, func(c confusion) number { return c.Observed }))
		}
		p.Chart.Panels = append(p.Chart.Panels, matrix(f.Name, categories, cells, func(c confusion) number { return c.Predicted }))
	}
	for i := range p.Chart.Panels {
		if y := &p.Chart.Panels[i].Y; i%p.Chart.Columns == 0 {
			y.Label, y.Bare = by.name, false
		}
	}
	return nil
}

// matrix has a column for each category, and then for other responses while there is room.
func matrix(title string, categories []string, cells []confusion, share func(confusion) number) chart.Panel {
	responses, series := slices.Clone(categories), chart.Series{Mark: chart.Cells}
	for _, cell := range cells {
		if len(responses) < mostCategories || slices.Contains(responses, cell.Response) {
			x, y := place(&responses, cell.Response), slices.Index(categories, cell.Category)
			series.Points = append(series.Points, chart.Point{X: float64(x), Y: float64(y), Value: float64(share(cell))})
		}
	}
	return chart.Panel{Title: title, X: chart.Axis{Label: "Response", Names: responses}, Y: chart.Axis{Names: categories, Bare: true}, Series: []chart.Series{series}}
}
