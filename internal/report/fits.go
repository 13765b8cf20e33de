package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/internal/phrase"
	"catdb/internal/report/chart"
)

const (
	maxFits     = 40 // in a figure with a row for each, and in the parameters and methods
	maxDetailed = 6  // in a figure with a panel or a line for each
	maxGroups   = 6  // past this, groups are pooled or summarized
)

// fit is a stored fit, with its figures summed over the groups that were fitted.
type fit struct {
	Name, Model, Features, Memory, Dimensions, GroupBy, MatchOn, FoldBy string
	// Outdated marks a fit whose held-out scores and intervals cannot be trusted.
	Outdated                                                              bool
	Folds, Groups, HeldoutGroups, Failed, Warned, BelowChance, Answers, K int
	NLL, Heldout, AIC                                                     number
	Warning                                                               string

	recognition bool
	// itemsHeldOut is true if each stimulus or list has one held-out prediction.
	itemsHeldOut bool
	scores       []score
	estimates    []estimate
}

// study is the fits of one task, and what several parts know of them.
type study struct {
	Request
	conn *pgx.Conn
	// fits starts with the rivals, once they are compared.
	fits []*fit
	// rivals explain the same answers. The first ranks highest.
	rivals []*fit
	// sorted is kept by sortStimuli.
	sorted sorting
}

func (s *study) best() *fit { return s.fits[0] }

func readFits(ctx context.Context, conn *pgx.Conn, request Request) ([]*fit, error) {
	stored, err := query[fit](ctx, conn, `
		SELECT fit, model, features, coalesce(memory, ''), dimensions, coalesce(group_by, ''), coalesce(match_on, ''),
			coalesce(fold_by, ''), outdated, coalesce(folds, 0), count(nll), count(heldout_nll) FILTER (WHERE NOT outdated), count(*) - count(nll),
			count(warnings), count(*) FILTER (WHERE warnings LIKE '%worse than guessing%'), sum(n)::bigint, sum(k)::bigint, sum(nll),
			CASE WHEN count(heldout_nll) = count(nll) AND NOT outdated THEN sum(heldout_nll) END, sum(aic),
			coalesce(min(CASE WHEN group_by IS NULL THEN warnings ELSE grp || ': ' || warnings END), '')
		FROM models.fits WHERE dataset = $1 GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 ORDER BY min(created_at), fit`, request.Dataset)
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 {
		return nil, unknownDataset(ctx, conn, request.Dataset)
	}
	var ofLists []string
	if err := conn.QueryRow(ctx, "SELECT array_agg(DISTINCT fit) FROM models.list_predictions").Scan(&ofLists); err != nil {
		return nil, err
	}
	var fits []*fit
	for _, f := range stored {
		f.recognition = slices.Contains(ofLists, f.Name)
		fits = append(fits, &f)
	}
	for _, name := range request.Fits {
		if !slices.Contains(names(fits), name) {
			return nil, fmt.Errorf("dataset %q: %w", request.Dataset, phrase.Unknown("fit", name, names(fits)))
		}
	}
	fits = slices.DeleteFunc(fits, func(f *fit) bool { return len(request.Fits) > 0 && !slices.Contains(request.Fits, f.Name) })
	if len(request.By) > 0 && !slices.ContainsFunc(fits, func(f *fit) bool { return f.recognition }) {
		return nil, fmt.Errorf("--by splits hits and false alarms, and none of these is a recognition fit: %s", phrase.First(names(fits), maxFits))
	}
	for _, f := range fits {
		view, column := f.view()
		sql := "SELECT count(*) > 0 FROM (SELECT 1 FROM " + view + " WHERE fit = $1 AND heldout_" + column + " IS NOT NULL LIMIT 1) AS first"
		if heldoutScores(f) {
			if err := conn.QueryRow(ctx, sql, f.Name).Scan(&f.itemsHeldOut); err != nil {
				return nil, err
			}
		}
	}
	return fits, nil
}

func names(fits []*fit) []string {
	list := make([]string, len(fits))
	for i, f := range fits {
		list[i] = f.Name
	}
	return list
}

func (s *study) fitsTable(_ context.Context, p *Part) error {
	table := Table{Columns: columns(4, "Fit", "Model", "Representation", "Groups", "Answers", "k", "nll", "Held-out nll", "Folds", "AIC")}
	for _, f := range s.fits {
		groups := ""
		if f.GroupBy != "" {
			groups = whole(f.Groups) + " by " + f.GroupBy
		}
		if f.Failed > 0 {
			groups += ", and " + whole(f.Failed) + " not fitted"
		}
		folds, item := "", "stimulus"
		if f.recognition {
			item = "list"
		}
		if heldoutScores(f) {
			folds = whole(f.Folds) + " by " + cmp.Or(f.FoldBy, item)
		}
		table.add(f.Name, f.Model, clip(f.Features, 60), groups, whole(f.Answers), whole(f.K), f.NLL.decimals(1), f.Heldout.decimals(1), folds, f.AIC.decimals(1))
		if text := f.cautions(); text != "" {
			p.Passages = append(p.Passages, Passage{f.Name, text})
		}
	}
	p.Tables = []Table{table.withoutBlanks()}
	p.say("nll is the negative log-likelihood in nats, and k the number of free parameters. A fit's groups are summed.")
	return nil
}

// cautions starts with what matters most, since the warnings are cut short.
func (f *fit) cautions() string {
	var sentences []string
	if f.Outdated {
		sentences = append(sentences, "An earlier catdb made this fit, so its held-out scores and intervals are not shown. Call fit again.")
	}
	if f.BelowChance > 0 && f.Groups > 1 {
		sentences = append(sentences, fmt.Sprintf("It predicts worse than guessing in %s of %s groups.", whole(f.BelowChance), whole(f.Groups)))
	} else if f.BelowChance > 0 {
		sentences = append(sentences, "It predicts worse than guessing.")
	}
	if f.Warned > 1 {
		sentences = append(sentences, fmt.Sprintf("Warnings in %s groups, such as %s", whole(f.Warned), clip(f.Warning, 200)))
	} else if f.Warned == 1 {
		sentences = append(sentences, "Warning: "+clip(f.Warning, 200))
	}
	return strings.Join(sentences, " ")
}

// byRepresentation gives a fit's point the style that its features have in every figure.
func (s *study) byRepresentation(f *fit, mark chart.Mark, point chart.Point) chart.Series {
	var all []string
	for _, other := range s.fits {
		place(&all, other.Features)
	}
	series := chart.Series{Mark: mark, Style: chart.Style(place(&all, f.Features)), Points: []chart.Point{point}}
	if len(all) > 1 {
		series.Name = f.Features
	}
	return series
}

func (s *study) methods(ctx context.Context, p *Part) error {
	for _, f := range firstOf(p, s.fits, maxFits, "fits") {
		passage := Passage{Fit: f.Name}
		if err := s.conn.QueryRow(ctx, "SELECT methods FROM methods($1)", f.Name).Scan(&passage.Text); err != nil {
			p.lacks(f.Name, err)
			continue
		}
		p.Passages = append(p.Passages, passage)
	}
	return nil
}
