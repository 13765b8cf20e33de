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
	by, err := s.sortStimuli(ctx)
	if err != nil {
		return err
	}
	categories, all, err := s.commonest(ctx, by, mostCategories)
	if err != nil {
		return err
	}
	p.say("Each row has the shares of the answers to one category's stimuli. Shading follows their square root.")
	if all > len(categories) {
		if categories, err = s.mostConfused(ctx, by, categories); err != nil {
			return err
		}
		p.say("Of %s categories, only the %d that people confuse most are shown.", whole(all), len(categories))
	}
	fits := slices.DeleteFunc(slices.Clone(s.rivals), func(f *fit) bool { return by.byMatch && f.MatchOn != s.best().MatchOn })
	side := min(max(36*float64(len(categories)), 120), max(160, 10*float64(len(categories))))
	p.Chart = &chart.Chart{Columns: 3, Width: side, Height: side}
	for i, f := range firstOf(p, fits, mostDetailed-1, "fits") {
		cells, err := query[confusion](ctx, s.conn, `
			SELECT * FROM (
				SELECT sorted.category, p.category AS response, sum(observed * n) / sum(n)::float8, sum(probability * n) / sum(n)::float8
				FROM `+by.withPredictions()+` WHERE fit = $1 AND sorted.category = ANY ($2::text[]) GROUP BY 1, 2
			) AS cells WHERE $3 OR response = ANY ($2::text[]) ORDER BY 1, 2`, f.Name, categories, all < mostCategories)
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

// withPredictions joins each row of models.predictions, as p, to its stimulus's row, as sorted.
func (by sorting) withPredictions() string {
	join := "models.predictions AS p JOIN (" + by.sql + ") AS sorted ON sorted.stimulus = p.stimulus"
	if by.byMatch {
		join += " AND sorted.matched = p.matched"
	}
	return join
}

// mostConfused takes the categories of the commonest wrong answers, and fills up from the largest.
func (s *study) mostConfused(ctx context.Context, by sorting, largest []string) (categories []string, err error) {
	pairs, err := query[struct{ Category, Response string }](ctx, s.conn, `
		SELECT sorted.category, p.category FROM `+by.withPredictions()+`
		WHERE fit = $1 AND observed > 0 AND p.category <> sorted.category AND p.category IN (SELECT category FROM (`+by.sql+`) AS known)
		GROUP BY 1, 2 ORDER BY round(sum(observed * n)) DESC, 1, 2 LIMIT $2`, s.best().Name, mostCategories*mostCategories)
	for _, pair := range pairs {
		place(&categories, pair.Category)
		place(&categories, pair.Response)
	}
	for _, category := range largest {
		place(&categories, category)
	}
	categories = categories[:len(largest)]
	slices.SortFunc(categories, compareNames)
	return categories, err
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
