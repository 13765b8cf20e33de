package report

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/report/chart"
)

const (
	mostCategories = 20   // in a confusion matrix
	mostProjected  = 1200 // stimuli in an LDA panel
)

func (s *study) categorizationSteps() []step {
	return []step{
		{"Observed against predicted", s.agreement},
		{"Spearman correlation by entropy band", s.spearman},
		{"Second-best accuracy", s.secondBest},
		{"Entropy of the judgments", s.entropy},
		{"Confusion matrices", s.confusions},
		{"LDA projections", s.projections},
		{"Attention weights", s.attention},
		{"Worst-fitted stimuli", s.misfits},
	}
}

// sorting puts each judged stimulus in one category.
type sorting struct {
	// sql gives matched, stimulus and category. It has no parameters, since lda takes it as text.
	sql, name string
	// byMatch is true where a stimulus's category depends on the fit's match_on.
	byMatch bool
}

// literal quotes text for a query that is itself an argument.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}

// sortingOf uses the dataset's labels if they give every judged stimulus one category, and else people's commonest choice.
func (s *study) sortingOf(ctx context.Context, f *fit) (sorting, error) {
	predictions := "models.predictions WHERE fit = " + literal(f.Name)
	labelled, err := s.hasTable(ctx, "labels")
	if labelled {
		labels := "SELECT DISTINCT NULL::text AS matched, stimulus::text AS stimulus, category::text AS category FROM " + pgx.Identifier{s.Dataset, "labels"}.Sanitize()
		err = s.conn.QueryRow(ctx, `SELECT count(*) = count(category) AND count(*) = count(DISTINCT stimulus)
			FROM (SELECT DISTINCT stimulus FROM `+predictions+`) AS judged LEFT JOIN (`+labels+`) AS labels USING (stimulus)`).Scan(&labelled)
		if labelled {
			return sorting{labels, "True category", false}, err
		}
	}
	return sorting{`SELECT DISTINCT ON (matched, stimulus) matched, stimulus, category FROM (
		SELECT matched, stimulus, category, round(sum(observed * n)) AS chosen FROM ` + predictions + ` AND observed > 0 GROUP BY 1, 2, 3
	) AS totals ORDER BY matched, stimulus, chosen DESC, category`, "Commonest choice", f.MatchOn != ""}, err
}

func (s *study) hasTable(ctx context.Context, name string) (found bool, err error) {
	const sql = "SELECT count(*) > 0 FROM information_schema.tables WHERE table_schema = $1 AND table_name = $2"
	err = s.conn.QueryRow(ctx, sql, s.Dataset, name).Scan(&found)
	return found, err
}

// commonest returns the categories that have the most stimuli, in the order of their names, and counts them all.
func (s *study) commonest(ctx context.Context, by sorting, limit int) (categories []string, all int, err error) {
	err = s.conn.QueryRow(ctx, `SELECT (array_agg(category ORDER BY stimuli DESC, category))[1:$1::int], count(*)
		FROM (SELECT category, count(*) AS stimuli FROM (`+by.sql+`) AS sorted GROUP BY category) AS sizes`, limit).Scan(&categories, &all)
	slices.SortFunc(categories, compareNames)
	return categories, all, err
}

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

func (s *study) projections(ctx context.Context, p *Part) error {
	var spaces []*fit
	for _, f := range s.fits {
		if f.Memory != "" && !slices.ContainsFunc(spaces, func(g *fit) bool { return g.Features == f.Features && g.Dimensions == f.Dimensions }) {
			spaces = append(spaces, f)
		}
	}
	if spaces == nil {
		return errors.New("the baselines have no representation to project")
	}
	by, err := s.sortingOf(ctx, s.best())
	if err != nil {
		return err
	}
	categories, all, err := s.commonest(ctx, by, chart.Styles)
	if err != nil {
		return err
	}
	var matches []string
	if err := s.conn.QueryRow(ctx, "SELECT array_agg(DISTINCT coalesce(matched, '')) FROM ("+by.sql+") AS sorted").Scan(&matches); err != nil {
		return err
	}
	slices.SortFunc(matches, compareNames)
	p.say("Each representation on the axes that best separate the stimuli by %s.", strings.ToLower(by.name))
	if all > len(categories) {
		p.say("Only the %d largest of %s categories are shown.", len(categories), whole(all))
	}
	spaces = firstOf(p, spaces, mostDetailed, "representations")
	matches = firstOf(p, matches, max(1, mostDetailed/len(spaces)), "values of "+s.best().MatchOn)
	c, thinned := &chart.Chart{Columns: 2, Width: 240, Height: 200}, false
	for _, f := range spaces {
		for _, match := range matches {
			title := strings.TrimSuffix(clip(f.Features, 60)+", "+match, ", ")
			points, err := s.project(ctx, f, "SELECT stimulus, category FROM ("+by.sql+") AS sorted WHERE coalesce(matched, '') = "+literal(match), categories)
			if err != nil {
				p.lacks(title, err)
				continue
			}
			c.Panels, thinned = append(c.Panels, scatter(title, categories, points)), thinned || len(points) == mostProjected
		}
	}
	if thinned {
		p.say("The axes come from all the stimuli, and a sample of %s is drawn.", whole(mostProjected))
	}
	if len(c.Panels) == 0 {
		p.Caption = ""
		return nil
	}
	if p.Chart = c; all == 2 {
		c.Height = 70
	}
	return nil
}

type projected struct {
	Category string
	X, Y     number
}

// arrayDimensions matches how models.fits names all, or some, of the array features.
var arrayDimensions = regexp.MustCompile(`^features\[(?:1:\d+|([\d,]+))\]$`)

func (s *study) project(ctx context.Context, f *fit, labels string, categories []string) ([]projected, error) {
	return query[projected](ctx, s.conn, fmt.Sprintf(`
		SELECT category, features[1], features[2]
		FROM lda(dataset => $1, features => $2, columns => nullif($3, ''), labels => $4) JOIN (%s) AS labels USING (stimulus)
		WHERE category = ANY ($5::text[]) ORDER BY md5(stimulus) LIMIT %d`, labels, mostProjected),
		s.Dataset, f.Features, arrayDimensions.ReplaceAllString(f.Dimensions, "$1"), labels, categories)
}

// scatter gives each category a strip of its own where there is only one axis.
func scatter(title string, categories []string, points []projected) chart.Panel {
	panel := chart.Panel{Title: title, X: chart.Axis{Label: "Discriminant 1"}, Y: chart.Axis{Label: "Discriminant 2"}}
	for i, category := range categories {
		panel.Series = append(panel.Series, chart.Series{Name: category, Mark: chart.Cloud, Style: chart.Style(i)})
	}
	for i, point := range points {
		row := slices.Index(categories, point.Category)
		if !point.Y.known() {
			panel.Y, panel.Series[row].Name = chart.Axis{Names: categories}, ""
			point.Y = number(float64(row) + 0.6*(math.Mod(float64(i)*math.Phi, 1)-0.5))
		}
		panel.Series[row].Points = append(panel.Series[row].Points, xy(point.X, point.Y))
	}
	return panel
}
