package report

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

const (
	maxValues = 24  // of a column, past which sparse ones are pooled
	maxPlaces = 100 // along an axis
	rangesOf  = 10  // a column such as response time is cut into so many
	// minTrials is the mean number of answers that a value needs to stand alone.
	minTrials = 20
)

// split is a column that --by names, as the places of an axis.
type split struct {
	cut
	// names has the labels of ranges, whose places are their numbers. It is nil where each value stands alone.
	names  []string
	values []string
}

// splitBy pools neighbouring values where they are many.
func (s *study) splitBy(ctx context.Context, p *Part, column string) (split, error) {
	by, known := s.splits[column]
	if !known {
		var err error
		if by, err = s.readSplit(ctx, column); err != nil {
			return split{}, err
		}
		s.splits[column] = by
	}
	if by.names != nil {
		p.say("The %s values are pooled in ranges with about as many answers each.", whole(len(by.values)))
	}
	return by, nil
}

func (s *study) readSplit(ctx context.Context, column string) (split, error) {
	type value struct {
		Name    string
		Answers float64
	}
	rows, err := query[value](ctx, s.conn, "SELECT condition, sum(chosen) FROM answers($1, group_by => $2) GROUP BY 1", s.best().Name, column)
	if err != nil {
		return split{}, err
	}
	by := split{cut: cut{by: column, place: "condition"}, values: distinct(rows, func(v value) string { return v.Name })}
	answers, total := map[string]float64{}, 0.0
	for _, row := range rows {
		answers[row.Name] = row.Answers
		total += row.Answers
	}
	if len(rows) <= maxValues || len(rows) <= maxPlaces && total >= float64(minTrials*len(rows)) {
		return by, nil
	}
	ranges := make([]string, len(by.values))
	seen, from := 0.0, 0
	for i, name := range by.values {
		ranges[i] = strconv.Itoa(len(by.names))
		seen += answers[name]
		if seen*rangesOf >= total*float64(len(by.names)+1) || i == len(rows)-1 {
			by.names = append(by.names, by.values[from]+" to "+name)
			from = i + 1
		}
	}
	by.place = "range_number"
	by.join = "JOIN " + spelt([]string{"condition", "range_number"}, arrayText(by.values), arrayText(ranges)) + " AS ranges USING (condition)"
	return by, nil
}

// label is that of a place.
func (by split) label(place string) string {
	if number, err := strconv.Atoi(place); err == nil && by.names != nil {
		return by.names[number]
	}
	return place
}

// spelt is a subquery whose columns of text are given as arrays.
func spelt(columns []string, arrays ...string) string {
	var outer, inner []string
	for i, column := range columns {
		// The casts stand apart from the texts, or the planner would copy every element many times.
		outer = append(outer, fmt.Sprintf("unnest(c%d::text[]) AS %s", i, column))
		inner = append(inner, fmt.Sprintf("%s::text AS c%d", literal(arrays[i]), i))
	}
	return "(SELECT " + strings.Join(outer, ", ") + " FROM (SELECT " + strings.Join(inner, ", ") + ") AS spelt)"
}

// arrayText writes an array as PostgreSQL reads it.
func arrayText(texts []string) string {
	escaper := strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	return `{"` + strings.Join(each(texts, escaper.Replace), `","`) + `"}`
}
