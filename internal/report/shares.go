package report

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/report/chart"
	"catdb/models"
)

// unit is what an error bar takes for a sample.
type unit string

const (
	overPeople  unit = "people"
	overStimuli unit = "stimuli"
	overLists   unit = "lists"
	overAnswers unit = "answers"
)

const (
	// minUnits is the fewest people or stimuli whose spread gives an interval.
	minUnits       = 4
	normalQuantile = 1.959963984540054
)

// cut sorts a fit's answers into the places of panels. Its texts are SQL on the rows of answers, with the column predicted.
type cut struct {
	// by names columns of the responses, whose values are then the rows' condition.
	by           string
	panel, place string
	// counted picks the response whose share is wanted, at most one for an item in each place.
	counted string
	// join may add the columns of another relation.
	join string
}

// from is the rows of the fit $1 that are counted.
func (c cut) from(f *fit) string {
	call := "answers($1)"
	if c.by != "" {
		call = "answers($1, group_by => " + literal(c.by) + ")"
	}
	return "(SELECT *, " + f.predicted() + " AS predicted FROM " + call + ") AS a " + c.join + " WHERE predicted IS NOT NULL AND (" + c.counted + ")"
}

// share is how often people gave a response in one place, and how often a model does.
type share struct {
	Panel, Place        string
	N                   float64
	Observed, Predicted float64
	// Units counts the people or stimuli, and Variance is that of Observed were they drawn anew.
	Units    int
	Variance number

	interval chart.Range
}

// unit returns what varies from one run of the study to the next, and SQL that tells those apart.
func (s *study) unit() (unit, string) {
	if s.people >= minUnits {
		return overPeople, "participant"
	}
	return s.itemUnit()
}

func (s *study) itemUnit() (unit, string) {
	switch {
	case s.best().recognition() && s.items >= models.MinSampled:
		return overLists, "study, stimulus"
	case s.sampled():
		return overStimuli, "stimulus"
	}
	return overAnswers, "stimulus IS NULL" // one unit holds them all
}

// pooling turns a query for each unit's panel, place, n, chosen and expected into one for shares.
// The variance is that of a ratio, with whole units as the clusters.
func pooling(units string) string {
	return `SELECT panel, place, sum(n), sum(chosen) / sum(n), sum(expected) / sum(n), count(*),
			(sum(chosen * chosen) - 2 * sum(chosen) / sum(n) * sum(chosen * n) + (sum(chosen) / sum(n)) ^ 2 * sum(n * n))
				/ sum(n) ^ 2 * count(*) / nullif(count(*) - 1, 0)
		FROM (` + units + ") AS units GROUP BY 1, 2"
}

// shares pools the answers in each place.
func (s *study) shares(ctx context.Context, p *Part, f *fit, c cut) ([]share, error) {
	return s.pooled(ctx, p, f, func(cluster string) string {
		return `SELECT coalesce((` + c.panel + `)::text, '') AS panel, coalesce((` + c.place + `)::text, '') AS place,
			sum(n) AS n, sum(chosen) AS chosen, sum(n * predicted) AS expected
		FROM ` + c.from(f) + ` GROUP BY 1, 2, ` + cluster
	})
}

// pooled gives the shares of a query of the fit $1, as pooling takes it, with their intervals.
func (s *study) pooled(ctx context.Context, p *Part, f *fit, units func(cluster string) string) ([]share, error) {
	read := func(cluster string) ([]share, error) {
		rows, err := query[share](ctx, s.conn, pooling(units(cluster)), f.Name)
		slices.SortFunc(rows, func(a, b share) int {
			return cmp.Or(compareNames(a.Panel, b.Panel), compareNames(a.Place, b.Place), cmp.Compare(a.Panel, b.Panel), cmp.Compare(a.Place, b.Place))
		})
		return rows, err
	}
	over, cluster := s.unit()
	rows, err := read(cluster)
	// Where people and items are both samples, both add to the variance.
	var byItem, byBoth []share
	items, item := s.itemUnit()
	if err == nil && over == overPeople && items != overAnswers {
		if byItem, err = read(item); err == nil {
			byBoth, err = read(cluster + ", " + item)
		}
	}
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		if s.uncounted {
			rows[i].N = 0
			continue
		}
		if row.Units < minUnits {
			rows[i].interval = wilson(row.Observed, row.N, normalQuantile)
			place(&p.units, overAnswers)
			continue
		}
		place(&p.units, over)
		if len(byItem) == len(rows) && len(byBoth) == len(rows) && byItem[i].Units >= minUnits {
			row = row.crossed(byItem[i], byBoth[i])
			place(&p.units, items)
		}
		rows[i].interval = row.clustered()
	}
	return rows, nil
}

// crossed adds the variance between items to that between people, less the part that both count.
func (row share) crossed(byItem, byBoth share) share {
	row.Variance = max(row.Variance+byItem.Variance-byBoth.Variance, row.Variance, byItem.Variance)
	row.Units = min(row.Units, byItem.Units)
	return row
}

// clustered is Wilson's interval with Student's t, for as many independent answers as would have the share's variance.
func (row share) clustered() chart.Range {
	n := row.N
	if binomial := row.Observed * (1 - row.Observed); binomial > 0 && row.Variance > 0 {
		n = min(n, binomial/float64(row.Variance))
	}
	return wilson(row.Observed, n, studentQuantile(row.Units))
}

// studentQuantile is the multiple of a standard error that gives a 95% interval for a mean of some units.
func studentQuantile(units int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(units - 1)}.Quantile(0.975)
}

func wilson(p, n, z float64) chart.Range {
	shrink := 1 + z*z/n
	centre, half := (p+z*z/(2*n))/shrink, z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))/shrink
	return chart.Range{Low: min(p, max(0, centre-half)), High: max(p, min(1, centre+half))}
}

// observedAt is the data's point, with its error bar.
func (row share) observedAt(x float64) chart.Point {
	return chart.Point{X: x, Y: row.Observed, YRange: row.interval, N: row.N}
}

// sayUnits ends the caption with what the error bars are over.
func (p *Part) sayUnits() {
	samples := keep(p.units, func(u unit) bool { return u != overAnswers })
	over := strings.Join(each(samples, func(u unit) string { return string(u) }), " and ")
	switch {
	case p.Chart == nil || p.units == nil:
	case len(samples) == 0:
		p.say("The data have 95%% intervals over single answers.")
	case len(samples) == len(p.units):
		p.say("The data have 95%% intervals over %s.", over)
	default:
		p.say("The data have 95%% intervals over %s, or over single answers where a point has under %d %s.", over, minUnits, samples[0])
	}
}
