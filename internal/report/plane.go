package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/internal/report/chart"
)

const (
	maxMapped = 4  // dimensions, of which a map shows two
	gridSide  = 32 // cells
)

// dimension is one of a fit's, with where its stimuli lie on it.
type dimension struct {
	Name                    string
	Subscript               int
	Least, Median, Most, SD float64

	cells int // of the grid, along it
}

// extent leaves a margin around the stimuli.
func (d dimension) extent() chart.Range {
	margin := 0.12 * (d.Most - d.Least)
	return chart.Range{Low: d.Least - margin, High: d.Most + margin}
}

// cell returns the middle and the sides of a column or row of the grid.
func (d dimension) cell(i int) (float64, chart.Range) {
	all := d.extent()
	step := (all.High - all.Low) / float64(d.cells)
	return all.Low + (float64(i)+0.5)*step, chart.Range{Low: all.Low + float64(i)*step, High: all.Low + float64(i+1)*step}
}

func (d dimension) axis() chart.Axis {
	label := d.Name
	if isNumber(label) {
		label = "Dimension " + label
	}
	return chart.Axis{Label: label, Span: []float64{d.extent().Low, d.extent().High}, Tight: true}
}

// plane is one or two dimensions to draw, and the others, which are held at their medians.
type plane struct {
	drawn, held []dimension
	// sliced is true where the plane has only the stimuli that lie in it.
	sliced bool
}

// planeOf declines a space of many dimensions, and a classifier's outputs.
func (s *study) planeOf(ctx context.Context, f *fit) (plane, error) {
	if f.Dimensions == "" || f.countDimensions() > maxMapped || f.learner() {
		return plane{}, errUnsuited
	}
	all, err := query[dimension](ctx, s.conn, `
		SELECT dimensions[i], i, min(features[i]), percentile_cont(0.5) WITHIN GROUP (ORDER BY features[i]), max(features[i]), stddev_pop(features[i])
		FROM (SELECT DISTINCT dimensions, features FROM stimuli($1)) AS s JOIN generate_series(1, $2::int) AS i ON i <= cardinality(features)
		GROUP BY 1, 2 ORDER BY 2`, f.Name, maxMapped)
	if err != nil {
		return plane{}, err
	}
	outputs := f.Memory == "" && !slices.ContainsFunc(all, func(d dimension) bool {
		return !slices.ContainsFunc(s.responses, func(response string) bool { return strings.EqualFold(response, d.Name) })
	})
	varying := len(keep(all, func(d dimension) bool { return d.Most > d.Least }))
	if outputs || varying == 0 {
		return plane{}, errUnsuited
	}
	estimates, err := s.estimatesOf(ctx, f)
	weight := func(d dimension) float64 {
		sum := 1e-9
		for _, e := range only("attention", estimates) {
			if e.Element == d.Name && e.Value.finite() {
				sum += float64(e.Value)
			}
		}
		return sum * d.SD * d.SD
	}
	slices.SortStableFunc(all, func(a, b dimension) int { return cmp.Compare(weight(b), weight(a)) })
	for i := range all {
		all[i].cells = gridSide
	}
	on := plane{drawn: all[:min(varying, 2)], held: all[min(varying, 2):]}
	for _, some := range [][]dimension{on.drawn, on.held} {
		slices.SortFunc(some, func(a, b dimension) int { return a.Subscript - b.Subscript })
	}
	return on, err
}

// slicesOf gives a plane for each place that stimuli have on the held dimensions, unless those are too many.
func (s *study) slicesOf(ctx context.Context, f *fit, on plane, most int) ([]plane, error) {
	if len(on.held) == 0 {
		return []plane{on}, nil
	}
	held := each(on.held, func(d dimension) string { return fmt.Sprintf("features[%d]", d.Subscript) })
	places, err := query[struct{ Values []float64 }](ctx, s.conn, "SELECT DISTINCT ARRAY["+strings.Join(held, ", ")+"] FROM stimuli($1) ORDER BY 1", f.Name)
	if err != nil || len(places) > most {
		return []plane{on}, err
	}
	planes := make([]plane, len(places))
	for i, place := range places {
		planes[i] = plane{on.drawn, slices.Clone(on.held), true}
		for j, value := range place.Values {
			planes[i].held[j].Median = value
		}
	}
	return planes, nil
}

// contains is SQL for whether a row of stimuli is drawn.
func (on plane) contains() string {
	if !on.sliced {
		return "true"
	}
	return strings.Join(each(on.held, func(d dimension) string { return fmt.Sprintf("features[%d] = '%g'::float8", d.Subscript, d.Median) }), " AND ")
}

// title says where a slice lies.
func (on plane) title() string {
	told := keep(on.held, func(d dimension) bool { return on.sliced && d.Most > d.Least })
	return strings.Join(each(told, func(d dimension) string { return d.axis().Label + " = " + number(d.Median).brief() }), ", ")
}

// coordinates is SQL for x and y of a row of stimuli.
func (on plane) coordinates() string {
	return fmt.Sprintf("features[%d] AS x, features[%d] AS y", on.drawn[0].Subscript, on.drawn[len(on.drawn)-1].Subscript)
}

// joined gives the rows of answers($1) their x and y.
func (on plane) joined() string {
	return "JOIN (SELECT DISTINCT grp AS in_group, coalesce(matched, '') AS in_match, stimulus AS id, " + on.coordinates() +
		" FROM stimuli($1) WHERE " + on.contains() + ") AS s ON in_group = grp AND in_match = coalesce(matched, '') AND id = stimulus"
}

// grid is a query for the features of the cells' middles, whose ids are their numbers, row by row.
func (on plane) grid() string {
	columns, cells := []string{"cells.cell AS stimulus"}, 1
	for _, d := range on.drawn {
		first, sides := d.cell(0)
		columns = append(columns, fmt.Sprintf("'%g'::float8 + '%g'::float8 * (cells.cell / %d %% %d) AS %s",
			first, sides.High-sides.Low, cells, d.cells, pgx.Identifier{d.Name}.Sanitize()))
		cells *= d.cells
	}
	for _, d := range on.held {
		columns = append(columns, fmt.Sprintf("'%g'::float8 AS %s", d.Median, pgx.Identifier{d.Name}.Sanitize()))
	}
	return fmt.Sprintf("SELECT %s FROM generate_series(0, %d) AS cells(cell)", strings.Join(columns, ", "), cells-1)
}

// spot is the answers to the stimuli at one place of a panel.
type spot struct {
	Panel, Response, Stimuli string
	X, Y, Observed, N        float64
}

// spots pools the stimuli that would hide each other. panel and where are SQL on the rows of answers.
func (s *study) spots(ctx context.Context, f *fit, on plane, panel, where string) ([]spot, error) {
	return query[spot](ctx, s.conn, `
		SELECT `+panel+`, response, string_agg(DISTINCT stimulus, ' ' ORDER BY stimulus), x, y, sum(chosen) / sum(n), sum(n)
		FROM answers($1) AS a `+on.joined()+`
		WHERE `+where+` GROUP BY 1, 2, 4, 5 ORDER BY 1, 2, 4, 5`, f.Name)
}

func discs(spots []spot) chart.Series {
	return chart.Series{Name: "people's answers", Mark: chart.Discs, Points: each(spots, func(at spot) chart.Point {
		return chart.Point{X: at.X, Y: at.Y, Value: at.Observed, N: at.N, Label: at.Stimuli}
	})}
}

// responseScale is for the shades of one response, or of each in its own panel.
func (d design) responseScale() *chart.Scale {
	if len(d.responses) == 2 {
		return &chart.Scale{Label: shareOf(d.responses[0]), Max: 1, Kind: chart.Diverging}
	}
	return &chart.Scale{Label: "Share of answers", Max: 1, Kind: chart.Root}
}
