package report

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/internal/report/chart"
)

const maxPeople = 24 // with a panel each

// boundaries draws, over each person's answers, where their own best fit changes its choice.
func (s *study) boundaries(ctx context.Context, p *Part) error {
	f := s.best()
	if !f.byPerson() || len(s.responses) != 2 {
		return errUnsuited
	}
	// A model that reads no features has no boundary, and no space to draw the others' in.
	placed := keep(s.rivals, func(g *fit) bool { return g.Dimensions != "" && g.GroupBy == f.GroupBy })
	if len(placed) == 0 {
		return errUnsuited
	}
	f = placed[0]
	on, err := s.planeOf(ctx, f)
	if err != nil {
		return err
	}
	if len(on.drawn) != 2 || len(on.held) > 0 {
		return errUnsuited
	}
	groups, err := s.lastGroups(ctx, f)
	if err != nil {
		return err
	}
	p.say("Each person's answers, under the line where their own best fit gives both responses equally often. The title names that fit.")
	if f.GroupBy != f.Participant {
		p.say("Of a person's groups by %s, the last in order is drawn.", spaced(f.GroupBy))
	}
	groups = firstOf(p, groups, maxPeople, "people")
	spots, err := s.spots(ctx, f, on, "grp", "response = "+literal(s.responses[0])+" AND "+oneOf("grp", groups))
	if err != nil {
		return err
	}
	p.Chart = &chart.Chart{Columns: 6, MinWidth: 80, SharedY: true, Scale: s.responseScale()}
	best := s.bestInGroups()
	for _, group := range groups {
		winner := cmp.Or(best[group], f)
		panel := chart.Panel{Title: group + ": " + winner.label, X: on.drawn[0].axis(), Y: on.drawn[1].axis()}
		panel.Add(discs(keep(spots, func(at spot) bool { return at.Panel == group })))
		if winner.Features == f.Features && winner.Dimensions == f.Dimensions {
			line := chart.Series{Name: "boundary", Mark: chart.Line, Style: chart.Observed}
			if line.Points, err = s.boundary(ctx, winner, group, on); err != nil {
				return err
			}
			panel.Add(line)
		}
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	return nil
}

// lastGroups has one group of each person.
func (s *study) lastGroups(ctx context.Context, f *fit) (groups []string, err error) {
	type group struct {
		Person int
		Name   string
	}
	rows, err := query[group](ctx, s.conn, "SELECT DISTINCT participant, grp FROM answers($1) ORDER BY 1", f.Name)
	last := map[int]string{}
	for _, row := range rows {
		if name, seen := last[row.Person]; !seen || slices.CompareFunc(strings.Split(row.Name, "/"), strings.Split(name, "/"), compareNames) > 0 {
			last[row.Person] = row.Name
		}
	}
	for _, row := range rows {
		if last[row.Person] == row.Name {
			groups = append(groups, row.Name)
		}
	}
	return groups, err
}

// boundary asks only one group for its predictions, by giving the grid that group's values.
func (s *study) boundary(ctx context.Context, f *fit, group string, on plane) ([]chart.Point, error) {
	type value struct{ Column, Value string }
	values, err := query[value](ctx, s.conn, "SELECT column_name, value FROM models.groups WHERE fit = $1 AND grp = $2", f.Name, group)
	if err != nil {
		return nil, err
	}
	columns := each(values, func(v value) string { return literal(v.Value) + "::text AS " + pgx.Identifier{v.Column}.Sanitize() })
	var odds []float64
	err = s.conn.QueryRow(ctx, `SELECT array_agg(odds ORDER BY cell) FROM (
		SELECT stimulus::int AS cell, 2 * avg(CASE WHEN category = $3 THEN 1 ELSE -1 END * greatest(log_probability, -1e100)) AS odds
		FROM predict($1, features => $2) GROUP BY 1) AS cells`,
		f.Name, "SELECT *, "+strings.Join(columns, ", ")+" FROM ("+on.grid()+") AS grid", s.responses[0]).Scan(&odds)
	if len(odds) != gridSide*gridSide {
		return nil, err
	}
	return on.contour(odds), err
}

// contour finds where values on the grid cross 0, by marching squares. Its pieces have a break between them.
func (on plane) contour(values []float64) (points []chart.Point) {
	at := func(i, j int) chart.Point {
		x, _ := on.drawn[0].cell(i)
		y, _ := on.drawn[1].cell(j)
		// The log odds of a sharp bound grow with the square of the distance from it.
		return chart.Point{X: x, Y: y, Value: math.Copysign(math.Sqrt(math.Abs(values[j*gridSide+i])+4)-2, values[j*gridSide+i])}
	}
	for j := range gridSide - 1 {
		for i := range gridSide - 1 {
			corners := [5]chart.Point{at(i, j), at(i+1, j), at(i+1, j+1), at(i, j+1), at(i, j)}
			crossings := 0
			for side := range 4 {
				a, b := corners[side], corners[side+1]
				if a.Value > 0 == (b.Value > 0) {
					continue
				}
				share := a.Value / (a.Value - b.Value)
				points = append(points, chart.Point{X: a.X + share*(b.X-a.X), Y: a.Y + share*(b.Y-a.Y)})
				if crossings++; crossings%2 == 0 {
					points = append(points, xy(unknown, unknown))
				}
			}
		}
	}
	return points
}
