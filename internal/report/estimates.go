package report

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// estimate is an element of a parameter in one group. For a fit of many groups it is their median,
// Low and High hold the middle 95% of them, and Width is the median width of their own intervals.
// A value that diverged is +Inf, as is a percentile that falls among such values.
type estimate struct {
	Group, Parameter, Element string
	// Method is that of the interval. Of many groups it may be several, with semicolons between.
	Method                            string
	Value, StdError, Low, High, Width number
	Free                              bool
	// Diverged and Unidentified count the groups whose value is only where the search stopped.
	Diverged, Unidentified int
	// Common is true where all the groups have one value, as when they share it. Low and High are then its own interval.
	Common bool
}

func (f *fit) summarized() bool { return f.Groups > maxGroups }

// judgedEstimates is models.parameters for the fit $1, with what its warnings say of each value.
// Where a warning's list is cut short, it covers every value that has no standard error.
const judgedEstimates = `
	WITH clauses AS (
		SELECT grp, unnest(string_to_array(warnings, '; ')) AS clause FROM models.fits WHERE fit = $1
	), lists AS (
		SELECT grp, string_agg(labels, '') FILTER (WHERE clause LIKE 'diverging%') AS diverging,
			string_agg(labels, '') FILTER (WHERE clause LIKE 'not identified by the data%') AS unknown
		FROM (SELECT *, ',' || substr(clause, strpos(clause, ':') + 1) || ',' AS labels FROM clauses) AS split GROUP BY grp
	), named AS (
		SELECT *, free AND std_error IS NULL AS doubted, ', ' || parameter || coalesce('[' || element || ']', '') || ',' AS label
		FROM models.parameters LEFT JOIN lists USING (grp) WHERE fit = $1
	), judged AS (
		SELECT *, doubted AND coalesce(strpos(diverging, label) > 0 OR diverging LIKE '% more,%', false) AS diverged,
			doubted AND coalesce(strpos(unknown, label) > 0 OR unknown LIKE '% more,%', false) AS unidentified
		FROM named
	) `

const eachEstimate = judgedEstimates + `
	SELECT CASE WHEN $2 THEN grp ELSE '' END, parameter, coalesce(element, ''), coalesce("interval", ''), CASE WHEN diverged THEN 1e300 ELSE value END,
		std_error, lower, upper, NULL::float8, free, diverged::int, (unidentified AND NOT diverged)::int, false
	FROM judged`

// Leaving diverged estimates out would drop the largest and bias the median, so they count as larger than any other.
const summaryOfEstimates = judgedEstimates + `, ranked AS (
		SELECT *, CASE WHEN diverged THEN 1e300 WHEN NOT unidentified THEN value END AS place,
			CASE WHEN unidentified THEN NULL WHEN diverged OR lower IS NOT NULL AND upper IS NULL THEN 1e300 ELSE upper - lower END AS width,
			min(value) OVER same = max(value) OVER same AND count(*) OVER same > 1 AS common
		FROM judged WHERE $2 WINDOW same AS (PARTITION BY parameter, element)
	)
	SELECT '', parameter, coalesce(element, ''), coalesce(string_agg(DISTINCT "interval", ';'), ''),
		percentile_cont(0.5) WITHIN GROUP (ORDER BY place), NULL::float8,
		CASE WHEN common THEN min(lower) ELSE percentile_cont(0.025) WITHIN GROUP (ORDER BY place) END,
		CASE WHEN common THEN max(upper) ELSE percentile_cont(0.975) WITHIN GROUP (ORDER BY place) END,
		percentile_cont(0.5) WITHIN GROUP (ORDER BY width), bool_or(free),
		count(*) FILTER (WHERE diverged), count(*) FILTER (WHERE unidentified AND NOT diverged), common
	FROM ranked GROUP BY parameter, element, common`

func (s *study) estimatesOf(ctx context.Context, f *fit) (_ []estimate, err error) {
	if f.estimates != nil {
		return f.estimates, nil
	}
	sql := eachEstimate
	if f.summarized() {
		sql = summaryOfEstimates
	}
	f.estimates, err = query[estimate](ctx, s.conn, sql, f.Name, f.GroupBy != "")
	for i := range f.estimates {
		e := &f.estimates[i]
		if f.Outdated {
			e.Method, e.StdError, e.Width = "", unknown, unknown
			if e.Common || !f.summarized() {
				e.Low, e.High = unknown, unknown
			}
		}
		for _, n := range []*number{&e.Value, &e.Low, &e.High, &e.Width} {
			// SQL holds a large number in place of infinity, between which and another a percentile is undefined.
			if *n > 1e200 {
				*n = number(math.Inf(1))
			}
		}
	}
	slices.SortFunc(f.estimates, func(a, b estimate) int {
		if order := cmp.Compare(a.Parameter, b.Parameter); order != 0 {
			return order
		}
		if a.Element != b.Element {
			return compareNames(a.Element, b.Element)
		}
		return compareNames(a.Group, b.Group)
	})
	return f.estimates, err
}

// byParameter splits sorted estimates into the runs of each parameter.
func byParameter(estimates []estimate) (runs [][]estimate) {
	for len(estimates) > 0 {
		end := slices.IndexFunc(estimates, func(e estimate) bool { return e.Parameter != estimates[0].Parameter })
		if end < 0 {
			end = len(estimates)
		}
		runs, estimates = append(runs, estimates[:end]), estimates[end:]
	}
	return runs
}

func only(parameter string, estimates []estimate) []estimate {
	return slices.DeleteFunc(slices.Clone(estimates), func(e estimate) bool { return e.Parameter != parameter })
}

func anyFree(run []estimate) bool {
	return slices.ContainsFunc(run, func(e estimate) bool { return e.Free })
}

func elementsOf(run []estimate) []string {
	elements := make([]string, len(run))
	for i, e := range run {
		elements[i] = e.Element
	}
	return slices.Compact(elements)
}

func largestFirst(run []estimate) []estimate {
	return slices.SortedStableFunc(slices.Values(run), func(a, b estimate) int { return cmp.Compare(b.Value, a.Value) })
}
