package report

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"catdb/internal/report/chart"
)

const people = "people" // the name of the data in a legend

// profile draws observed and predicted shares along an axis of names.
type profile struct {
	cut
	x, y string
	// title names a panel by its value. Without it the value is the name.
	title func(string) string
	// joined draws a line through each model's predictions at the places that are numbers.
	joined bool
	// rising orders the places by the first fit's predictions.
	rising bool
	// rename turns the places into their labels.
	rename func(string) string
}

// panels has people first in each place, and the fits beside them.
func (s *study) panels(ctx context.Context, p *Part, fits []*fit, how profile) (panels []chart.Panel, err error) {
	byFit := make([][]share, len(fits))
	for i, f := range fits {
		if byFit[i], err = s.shares(ctx, p, f, how.cut); err != nil {
			return nil, err
		}
	}
	if how.rising {
		slices.SortStableFunc(byFit[0], func(a, b share) int { return cmp.Compare(a.Predicted, b.Predicted) })
	}
	labels := basis(heldoutItems).labels(fits)
	for _, value := range distinct(byFit[0], func(row share) string { return row.Panel }) {
		inPanel := func(row share) bool { return row.Panel == value }
		places := each(keep(byFit[0], inPanel), func(row share) string { return row.Place })
		panel := chart.Panel{Title: value, X: chart.Axis{Label: how.x, Names: places}, Y: chart.Axis{Label: how.y}}
		if how.title != nil {
			panel.Title = how.title(value)
		}
		if how.rename != nil {
			panel.X.Names = each(places, how.rename)
		}
		observed := chart.Series{Name: people, Style: chart.Observed, Slots: len(fits) + 1}
		for x, row := range keep(byFit[0], inPanel) {
			observed.Add(row.observedAt(float64(x)))
		}
		panel.Add(observed)
		for i, f := range fits {
			dots := chart.Series{Name: labels[i], Style: f.style, Slot: i + 1, Slots: observed.Slots}
			for _, row := range keep(byFit[i], inPanel) {
				if x := slices.Index(places, row.Place); x >= 0 {
					dots.Add(chart.Point{X: float64(x), Y: row.Predicted})
				}
			}
			if how.joined {
				dots.Joined = len(keep(places, isNumber))
			}
			panel.Add(dots)
		}
		panels = append(panels, panel)
	}
	return panels, nil
}

func isNumber(text string) bool {
	value, err := strconv.ParseFloat(text, 64)
	return err == nil && !math.IsInf(value, 0) && !math.IsNaN(value)
}

// profileChart gives each place room for all its dots.
func profileChart(panels []chart.Panel, columns int) *chart.Chart {
	var widest float64
	for _, panel := range panels {
		widest = max(widest, float64(len(panel.X.Names)*(3*len(panel.Series)+2)))
	}
	return &chart.Chart{Panels: panels, Columns: columns, MinWidth: max(110, widest+25), Height: 95, SharedY: true, Wide: widest > chart.SingleColumn-40}
}

// rowsHeight is that of a panel with a row for each of some names.
func rowsHeight(rows int) float64 { return max(30, 12*float64(rows)) }
