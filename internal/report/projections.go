package report

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"catdb/internal/report/chart"
)

const maxProjected = 1200 // stimuli in a panel

func (s *study) projections(ctx context.Context, p *Part) error {
	var spaces []*fit
	for _, f := range s.fits {
		if f.Memory != "" && f.countDimensions() > maxMapped && !f.ownStimuli() && !slices.ContainsFunc(spaces, func(g *fit) bool { return g.Features == f.Features && g.Dimensions == f.Dimensions }) {
			spaces = append(spaces, f)
		}
	}
	if spaces == nil || !s.sampled() {
		return errUnsuited
	}
	by, err := s.sortStimuli(ctx)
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
	p.say("Half of the stimuli give the axes, and the held-out half is drawn.")
	if all > len(categories) {
		p.say("Only the %d largest of %s categories are shown.", len(categories), whole(all))
	}
	spaces = firstOf(p, spaces, maxDetailed, "representations")
	matches = firstOf(p, matches, max(1, maxDetailed/len(spaces)), "values of "+s.best().MatchOn)
	c := &chart.Chart{Columns: 3, MinWidth: 160}
	var thinned bool
	for _, f := range spaces {
		for _, match := range matches {
			title := strings.TrimSuffix(clip(f.Features, 60)+", "+match, ", ")
			points, err := s.project(ctx, f, "SELECT stimulus, category FROM ("+by.sql+") AS sorted WHERE coalesce(matched, '') = "+literal(match), categories)
			if err != nil {
				p.lacks(title, err)
				continue
			}
			c.Panels, thinned = append(c.Panels, projectionPanel(title, categories, points)), thinned || len(points) == maxProjected
		}
	}
	if thinned {
		p.say("A sample of %s stimuli is drawn.", whole(maxProjected))
	}
	if len(c.Panels) == 0 {
		p.Caption = ""
		return nil
	}
	if p.Chart = c; all == 2 {
		c.Height = 80
	}
	return nil
}

type projected struct {
	Stimulus, Category string
	X, Y               number
}

// arrayDimensions matches how models.fits names all, or some, of the array features.
var arrayDimensions = regexp.MustCompile(`^features\[(?:1:(\d+)|([\d,]+))\]$`)

func (f *fit) countDimensions() int {
	if found := arrayDimensions.FindStringSubmatch(f.Dimensions); found != nil && found[1] != "" {
		all, _ := strconv.Atoi(found[1]) // it is only digits
		return all
	}
	return 1 + strings.Count(f.Dimensions, ",")
}

// project keeps the stimuli that it draws from shaping the axes.
func (s *study) project(ctx context.Context, f *fit, labels string, categories []string) ([]projected, error) {
	var stimuli int
	if err := s.conn.QueryRow(ctx, "SELECT count(*) FROM ("+labels+") AS labels").Scan(&stimuli); err != nil {
		return nil, err
	}
	if dimensions := f.countDimensions(); stimuli/2 <= dimensions+len(categories) {
		return nil, fmt.Errorf("%s dimensions would separate %s stimuli whatever their categories", whole(dimensions), whole(stimuli))
	}
	half := "SELECT stimulus, category FROM (SELECT *, row_number() OVER (PARTITION BY category ORDER BY md5(stimulus)) AS place FROM (" +
		labels + ") AS labels) AS dealt WHERE place % 2 = "
	return query[projected](ctx, s.conn, fmt.Sprintf(`
		SELECT stimulus, category, features[1], features[2]
		FROM lda(dataset => $1, features => $2, columns => nullif($3, ''), labels => $4) JOIN (%s) AS labels USING (stimulus)
		WHERE category = ANY ($5::text[]) ORDER BY md5(stimulus) LIMIT %d`, half+"0", maxProjected),
		s.Dataset, f.Features, arrayDimensions.ReplaceAllString(f.Dimensions, "$2"), half+"1", categories)
}

// projectionPanel gives each category a strip of its own where there is only one axis.
func projectionPanel(title string, categories []string, points []projected) chart.Panel {
	panel := chart.Panel{Title: title, X: chart.Axis{Label: "First discriminant"}, Y: chart.Axis{Label: "Second discriminant"}}
	for i, category := range categories {
		panel.Add(chart.Series{Name: category, Mark: chart.Cloud, Style: chart.Style(i)})
	}
	for _, point := range points {
		row := slices.Index(categories, point.Category)
		series := &panel.Series[row]
		if !point.Y.known() {
			panel.Y, point.Y = chart.Axis{Names: categories}, number(row)
			series.Mark, series.Unlisted = chart.Swarm, true
		}
		series.Add(chart.Point{X: float64(point.X), Y: float64(point.Y), Label: point.Stimulus})
	}
	return panel
}
