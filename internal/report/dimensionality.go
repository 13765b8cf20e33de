package report

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/internal/report/chart"
)

// dimensionality draws a table of the dataset that holds the result of dimensionality_simulation.
func (s *study) dimensionality(ctx context.Context, p *Part) error {
	var table string
	err := s.conn.QueryRow(ctx, `SELECT coalesce(min(table_name::text), '') FROM (
		SELECT table_name FROM information_schema.columns WHERE table_schema = $1 AND column_name IN ('structure', 'dimensions', 'size', 'exemplar_lead')
		GROUP BY 1 HAVING count(*) = 4) AS tables`, s.Dataset).Scan(&table)
	if table == "" {
		return cmp.Or(err, errUnsuited)
	}
	type result struct {
		Structure        string
		Dimensions, Size int
		Lead             float64
	}
	rows, err := query[result](ctx, s.conn, "SELECT structure, dimensions, size, 100 * avg(exemplar_lead) FROM "+pgx.Identifier{s.Dataset, table}.Sanitize()+
		" GROUP BY 1, 2, 3 ORDER BY 1, 2, 3")
	if len(rows) == 0 {
		return cmp.Or(err, errUnsuited)
	}
	p.say("Simulated categories, from the table %s: the exemplar model's accuracy less the prototype model's, for each structure of the categories.", table)
	p.say("A cell with no number rounds to 0.")
	// A table of the user's may leave this column out.
	var largest number
	if s.conn.QueryRow(ctx, "SELECT 100 * max(lead_std_error) FROM "+pgx.Identifier{s.Dataset, table}.Sanitize()).Scan(&largest) == nil && largest.known() {
		p.say("The largest standard error is %s points.", largest.decimals(1))
	}
	dimensions := distinct(rows, func(r result) string { return strconv.Itoa(r.Dimensions) })
	sizes := distinct(rows, func(r result) string { return strconv.Itoa(r.Size) })
	slices.Reverse(sizes)
	reach := max(2, slices.Max(each(rows, func(r result) float64 { return max(r.Lead, -r.Lead) })))
	p.Chart = &chart.Chart{Columns: 3, MinWidth: 120, Height: 100, SharedY: true,
		Scale: &chart.Scale{Label: "Exemplar lead (percentage points)", Min: -reach, Max: reach, Kind: chart.Diverging}}
	structures := distinct(rows, func(r result) string { return r.Structure })
	simplestFirst := []string{"linear", "simple", "medium", "complex", "ill_conditioned"}
	slices.SortStableFunc(structures, func(a, b string) int { return slices.Index(simplestFirst, a) - slices.Index(simplestFirst, b) })
	for _, structure := range firstOf(p, structures, maxDetailed, "structures") {
		cells := chart.Series{Mark: chart.Cells}
		for _, r := range keep(rows, func(r result) bool { return r.Structure == structure }) {
			x, y := slices.Index(dimensions, strconv.Itoa(r.Dimensions)), slices.Index(sizes, strconv.Itoa(r.Size))
			cells.Add(chart.Point{X: float64(x), Y: float64(y), Value: r.Lead})
		}
		p.Chart.Panels = append(p.Chart.Panels, chart.Panel{
			Title: strings.ReplaceAll(structure, "_", "-"), Series: []chart.Series{cells},
			X: chart.Axis{Label: "Dimensions", Names: dimensions}, Y: chart.Axis{Label: "Stimuli studied in a category", Names: sizes},
		})
	}
	return nil
}
