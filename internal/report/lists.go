package report

import (
	"context"
	"slices"
	"strconv"

	"catdb/internal/report/chart"
)

const maxLengths = 8

// SQL on the rows of answers. A target whose id is not in its list has the lag “?”.
const (
	listLength = "cardinality(study)"
	lagOfProbe = "CASE WHEN target THEN coalesce((array_position(list_reverse(study), stimulus) - 1)::text, '?') ELSE 'lure' END"
	probeKind  = "CASE WHEN target THEN '0' ELSE '1' END"
)

func namedKinds(targets, lures string) func(string) string {
	return func(kind string) string { return map[string]string{"0": targets, "1": lures}[kind] }
}

func (s *study) byLength(ctx context.Context, p *Part) error {
	if s.lengths < 2 {
		return errUnsuited
	}
	p.say("The share of right answers, pooled over all trials.")
	fits := firstOf(p, s.rivals, maxDetailed, "fits")
	panels, err := s.panels(ctx, p, fits, profile{
		cut: cut{panel: probeKind, place: listLength, counted: "correct"},
		x:   "List length", y: "Proportion correct", joined: true, title: namedKinds("Targets", "Lures"),
	})
	p.say("%s", basis(heldoutItems).describe(fits))
	p.Chart = profileChart(panels, 2)
	return err
}

// byLag has a panel for each length of list, and with a column a row of them for each of its values.
func (s *study) byLag(column string) func(context.Context, *Part) error {
	return func(ctx context.Context, p *Part) error {
		if !s.lagged {
			return errUnsuited
		}
		p.say("Lag 0 is the last item of the list, and a repeated item counts where it came last.")
		values := []string{""}
		if column != "" {
			by, err := s.splitBy(ctx, p, column)
			if err != nil || len(by.values) > maxDetailed {
				return errUnsuited // the hits and false alarms tell of a failure
			}
			values = by.values
		}
		how := profile{cut: cut{by: column, panel: listLength, place: lagOfProbe}, x: "Lag", y: "Proportion correct", joined: true}
		fits := firstOf(p, s.rivals, maxDetailed, "fits")
		var panels []chart.Panel
		var columns int
		for _, value := range values {
			how.counted = "correct"
			how.title = func(length string) string { return "Lists of " + length }
			if column != "" {
				how.counted += " AND condition = " + literal(value)
				how.title = func(length string) string { return "Lists of " + length + ", " + titled(column, value) }
			}
			own, err := s.panels(ctx, p, fits, how)
			if err != nil {
				return err
			}
			panels, columns = append(panels, firstOf(p, own, maxLengths, "list lengths")...), max(columns, len(own))
		}
		if slices.ContainsFunc(panels, func(panel chart.Panel) bool { return slices.Contains(panel.X.Names, "?") }) {
			p.say("A target whose id is not in its list stands at “?”.")
		}
		p.say("%s", basis(heldoutItems).describe(fits))
		if columns == 1 {
			columns = len(values)
		}
		p.Chart = profileChart(panels, min(columns, 4))
		return nil
	}
}

// rates goes by the fit's own conditions if no column is named.
func (s *study) rates(column string) func(context.Context, *Part) error {
	return func(ctx context.Context, p *Part) error {
		p.say("The share of “yes” to targets and to lures.")
		how := profile{x: column, y: "Share of “yes”", joined: true, title: namedKinds("Hits", "False alarms")}
		var fits []*fit
		switch {
		case column != "":
			by, err := s.splitBy(ctx, p, column)
			if err != nil {
				return err
			}
			how.cut, how.rename, how.joined = by.cut, by.label, column != s.best().Participant
			fits = firstOf(p, s.rivals, maxDetailed, "fits")
		case s.condition == onePanel && (s.lagged || s.lengths > 1):
			return errUnsuited // the accuracies have said it
		default:
			how.place, how.x = s.condition, s.conditionsOf(s.best())
			fits = s.alongside(p, s.rivals)
		}
		how.panel, how.counted = probeKind, "response = 'yes'"
		panels, err := s.panels(ctx, p, fits, how)
		p.say("%s", basis(heldoutItems).describe(fits))
		p.Chart = profileChart(panels, 2)
		p.Chart.SharedY = false
		return err
	}
}

func (s *study) agreementByLag(ctx context.Context, p *Part) error {
	name := func(lag string) string {
		if _, err := strconv.Atoi(lag); err == nil {
			return "lag " + lag
		}
		return map[string]string{"?": "target not in the list", "lure": "lure"}[lag]
	}
	marked := cut{panel: lagOfProbe, counted: "correct"}
	if !s.lagged {
		marked.panel, name = probeKind, namedKinds("targets", "lures")
	}
	if err := s.agreement(ctx, p, marked, "accuracy", name); err != nil {
		return err
	}
	return s.agreementTable(ctx, p)
}

func (s *study) agreementByLength(ctx context.Context, p *Part) error {
	if !s.repeated() || s.lengths < 2 || s.lengths > maxMarked {
		return errUnsuited
	}
	return s.agreement(ctx, p, cut{panel: listLength, counted: "correct"}, "accuracy", func(length string) string { return "lists of " + length })
}

func (s *study) agreementBy(column string) func(context.Context, *Part) error {
	return func(ctx context.Context, p *Part) error {
		if by, err := s.splitBy(ctx, p, column); err != nil || !s.repeated() || len(by.values) > maxMarked {
			return errUnsuited // the hits and false alarms tell of a failure
		}
		return s.agreement(ctx, p, cut{by: column, panel: "condition", counted: "correct"}, "accuracy", func(value string) string { return titled(column, value) })
	}
}
