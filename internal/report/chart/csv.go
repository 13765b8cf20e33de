package chart

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
)

var csvHeader = []string{"panel", "series", "label", "x", "y", "x_low", "x_high", "y_low", "y_high", "value", "n"}

// WriteCSV gives a row for each point that is drawn, but for the guides that have no name.
func (c Chart) WriteCSV(out io.Writer) error {
	rows := [][]string{csvHeader}
	for _, panel := range c.Panels {
		for _, s := range panel.Series {
			for _, p := range s.Points {
				if !s.shows(p) || s.Mark.guide() && s.Name == "" {
					continue
				}
				row := []string{panel.Title, s.Name, p.Label, panel.X.cell(p.X), panel.Y.cell(p.Y)}
				row = append(append(row, p.XRange.cells()...), p.YRange.cells()...)
				rows = append(rows, append(row, exactIf(s.Mark.shaded(), p.Value), exactIf(p.N > 0, p.N)))
			}
		}
	}
	return csv.NewWriter(out).WriteAll(rows)
}

func (a Axis) cell(value float64) string {
	if a.Names != nil && finite(value) {
		return a.Names[int(math.Round(value))]
	}
	return exactIf(true, value)
}

func (r Range) cells() []string {
	return []string{exactIf(r.given(), r.Low), exactIf(r.given(), r.High)}
}

func exactIf(wanted bool, value float64) string {
	if !wanted || !finite(value) {
		return ""
	}
	return strconv.FormatFloat(value, 'g', 10, 64)
}
