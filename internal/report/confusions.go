package report

import (
	"context"
	"slices"

	"catdb/internal/report/chart"
)

const maxCategories = 20 // in a matrix

type confusion struct {
	Category, Response  string
	Observed, Predicted number
}

func (s *study) confusions(ctx context.Context, p *Part) error {
	if len(s.responses) < 3 {
		return errUnsuited
	}
	by, err := s.sortStimuli(ctx)
	if err != nil {
		return err
	}
	categories, all, err := s.commonest(ctx, by, maxCategories)
	if err != nil {
		return err
	}
	rowName := by.name
	if by.byAnswers {
		rowName = "Others' commonest choice"
		p.say("Each answer is in the row of the commonest of the other answers to its stimulus, so that none sorts itself. A stimulus's only answer is left out.")
	} else {
		p.say("Each row has the answers to one category's stimuli.")
	}
	if all > len(categories) {
		if categories, err = s.maxConfused(ctx, by, categories); err != nil {
			return err
		}
		p.say("Of %s categories, only the %d that people confuse most are shown.", whole(all), len(categories))
	}
	fits := keep(s.rivals, func(f *fit) bool { return !by.byMatch || f.MatchOn == s.best().MatchOn })
	p.Chart = &chart.Chart{Columns: 4, Side: max(70, 22*float64(len(categories))), MinWidth: max(110, 16*float64(len(categories))), SharedY: true,
		Scale: &chart.Scale{Label: "Share of the row's answers", Max: 1, Kind: chart.Root}}
	fits = firstOf(p, fits, maxDetailed-1, "fits")
	for i, label := range basis(heldoutItems).labels(fits) {
		cells, err := query[confusion](ctx, s.conn, by.confusions(fits[i]), fits[i].Name, categories, all < maxCategories)
		if err != nil {
			return err
		}
		if len(cells) == 0 {
			return errUnsuited // with one answer to each stimulus and no labels, people's matrix would be perfect by construction
		}
		if i == 0 {
			p.Chart.Panels = append(p.Chart.Panels, matrix("People", categories, cells, func(c confusion) number { return c.Observed }))
		}
		p.Chart.Panels = append(p.Chart.Panels, matrix(label, categories, cells, func(c confusion) number { return c.Predicted }))
	}
	p.say("%s", basis(heldoutItems).describe(fits))
	for i := range p.Chart.Panels {
		p.Chart.Panels[i].Y.Label = rowName
	}
	return nil
}

// predictions returns a relation of the fit $1 that has the column predicted.
func (f *fit) predictions() string {
	return "(SELECT *, " + f.predicted() + " AS predicted FROM models.predictions WHERE fit = $1 AND " + f.predicted() + " IS NOT NULL)"
}

// confusions returns a query for the cells of the fit $1 in the rows $2, and unless $3 only in those columns.
func (by sorting) confusions(f *fit) string {
	return `
		WITH answers AS (
			SELECT grp, coalesce(p.matched, '') AS matched, p.stimulus, p.category AS response, observed * n AS chosen,
				CASE WHEN p.category = sorted.category THEN otherwise ELSE sorted.category END AS place
			FROM ` + by.joinedTo(f.predictions()) + ` WHERE observed > 0
		), items AS (
			SELECT grp, matched, stimulus, place, sum(chosen) AS weight FROM answers WHERE place = ANY ($2::text[]) GROUP BY 1, 2, 3, 4
		), model AS (
			SELECT place, category AS response, sum(weight) AS total, sum(predicted * weight) AS expected
			FROM ` + f.predictions() + ` AS p JOIN items ON items.grp = p.grp AND items.matched = coalesce(p.matched, '') AND items.stimulus = p.stimulus
			WHERE $3 OR category = ANY ($2::text[]) GROUP BY 1, 2
		), people AS (SELECT place, response, sum(chosen) AS chosen FROM answers GROUP BY 1, 2)
		SELECT place, response, coalesce(chosen, 0) / total, expected / total FROM model LEFT JOIN people USING (place, response) ORDER BY 1, 2`
}

// joinedTo joins each row of some predictions, as p, to its stimulus's row, as sorted.
func (by sorting) joinedTo(predictions string) string {
	join := predictions + " AS p JOIN (" + by.sql + ") AS sorted ON sorted.stimulus = p.stimulus"
	if by.byMatch {
		join += " AND sorted.matched = p.matched"
	}
	return join
}

// maxConfused takes the categories of the commonest wrong answers, and fills up from the largest.
func (s *study) maxConfused(ctx context.Context, by sorting, largest []string) (categories []string, err error) {
	pairs, err := query[struct{ Category, Response string }](ctx, s.conn, `
		SELECT sorted.category, p.category FROM `+by.joinedTo("models.predictions")+`
		WHERE fit = $1 AND observed > 0 AND p.category <> sorted.category AND p.category IN (SELECT category FROM (`+by.sql+`) AS known)
		GROUP BY 1, 2 ORDER BY round(sum(observed * n)) DESC, 1, 2 LIMIT $2`, s.best().Name, maxCategories*maxCategories)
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
		if len(responses) < maxCategories || slices.Contains(responses, cell.Response) {
			x, y := place(&responses, cell.Response), slices.Index(categories, cell.Category)
			series.Points = append(series.Points, chart.Point{X: float64(x), Y: float64(y), Value: float64(share(cell))})
		}
	}
	return chart.Panel{Title: title, X: chart.Axis{Label: "Response", Names: responses}, Y: chart.Axis{Names: categories}, Series: []chart.Series{series}}
}
