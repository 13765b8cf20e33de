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
	"catdb/models"
)

const (
	maxFits     = 40 // in a figure with a row for each, and in the parameters and methods
	maxDetailed = 6  // in a figure with a panel or a line for each
	maxGroups   = 6  // past this, groups are pooled or summarized
)

// fit is a stored fit, with its figures summed over the groups that were fitted.
type fit struct {
	Name, Model, Task, Features, Memory, Dimensions string
	GroupBy, MatchOn, SequenceBy, FoldBy            string
	// These name columns of the responses, or are empty.
	Participant, Rating, Time, Population string
	// Outdated marks a fit whose held-out scores and intervals cannot be trusted.
	Outdated                                                              bool
	Folds, Groups, HeldoutGroups, Failed, Warned, BelowChance, Answers, K int
	NLL, Heldout, AIC, RMSD                                               number
	Warning                                                               string

	// itemsHeldOut is true if each stimulus or list has one held-out prediction.
	itemsHeldOut bool
	// label and style are the same in every figure.
	label     string
	style     chart.Style
	scores    []score
	estimates []estimate
}

func (f *fit) recognition() bool { return f.Task == "recognition" }

func (f *fit) learner() bool { return f.Task == "learning" }

// uncounted is true of a fit to published proportions, whose numbers of answers are not known.
func (f *fit) uncounted() bool { return f.Answers == 0 }

// subject names the kind of answer. Only fits of one kind can be compared.
func (f *fit) subject() string {
	subject := "Categorization"
	if f.recognition() {
		subject = "Recognition"
	}
	switch {
	case f.uncounted():
		return subject + ", from proportions"
	case f.Time != "":
		return subject + " with response times"
	case f.Rating != "":
		return subject + " with ratings"
	}
	return subject
}

func columnsIn(lists ...string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' })
}

// byPerson is true where each group is of one person.
func (f *fit) byPerson() bool { return slices.Contains(columnsIn(f.GroupBy), f.Participant) }

// ownStimuli is true where each person has exemplars or features of their own.
func (f *fit) ownStimuli() bool { return slices.Contains(columnsIn(f.MatchOn), f.Participant) }

// conditionColumns are those behind the condition that answers gives.
func (f *fit) conditionColumns() (names []string) {
	for _, name := range columnsIn(f.GroupBy, f.MatchOn, f.SequenceBy) {
		if name != f.Participant {
			place(&names, name)
		}
	}
	return names
}

func readFits(ctx context.Context, conn *pgx.Conn, request Request) ([]*fit, error) {
	stored, err := query[fit](ctx, conn, `
		SELECT fit, model, task, coalesce(features, ''), coalesce(memory, ''), coalesce(dimensions, ''),
			coalesce(group_by, ''), coalesce(match_on, ''), coalesce(sequence_by, ''), coalesce(fold_by, ''),
			coalesce(participant, ''), coalesce(rating, ''), coalesce(rt, ''), coalesce(population, ''),
			outdated, coalesce(folds, 0), count(coalesce(nll, rmsd)), count(heldout_nll) FILTER (WHERE NOT outdated), count(*) - count(coalesce(nll, rmsd)),
			count(faults), count(*) FILTER (WHERE faults LIKE '%worse than guessing%'), coalesce(sum(n), 0)::bigint, sum(k)::bigint, sum(nll),
			CASE WHEN count(heldout_nll) = count(nll) AND NOT outdated THEN sum(heldout_nll) END, sum(aic), avg(rmsd),
			coalesce(min(CASE WHEN group_by IS NULL THEN faults ELSE grp || ': ' || faults END), '')
		FROM (SELECT *, nullif(array_to_string(array_remove(string_to_array(warnings, '; '), $2), '; '), '') AS faults FROM models.fits) AS fits
		WHERE dataset = $1 GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 ORDER BY min(created_at), fit`, request.Dataset, models.Unchecked)
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 {
		return nil, unknownDataset(ctx, conn, request.Dataset)
	}
	fits := each(stored, func(f fit) *fit { return &f })
	for _, name := range request.Fits {
		if !slices.Contains(names(fits), name) {
			return nil, fmt.Errorf("dataset %q: %w", request.Dataset, phrase.Unknown("fit", name, names(fits)))
		}
	}
	fits = keep(fits, func(f *fit) bool { return len(request.Fits) == 0 || slices.Contains(request.Fits, f.Name) })
	for _, f := range keep(fits, heldoutScores) {
		const sql = "SELECT count(heldout_probability) > 0 FROM answers($1)"
		if err := conn.QueryRow(ctx, sql, f.Name).Scan(&f.itemsHeldOut); err != nil {
			return nil, err
		}
	}
	return fits, nil
}

func names(fits []*fit) []string { return each(fits, func(f *fit) string { return f.Name }) }

func labelsOf(fits []*fit) []string { return each(fits, func(f *fit) string { return f.label }) }

// sharedPath is what the names of a grid's fits have in common, as in "grid/features/model".
func sharedPath(fits []*fit) string {
	for path := fits[0].Name; path != ""; {
		path = path[:strings.LastIndex(path[:len(path)-1], "/")+1]
		if !slices.ContainsFunc(fits, func(f *fit) bool { return !strings.HasPrefix(f.Name, path) || !strings.HasSuffix(f.Name, "/"+f.Model) }) {
			return path
		}
	}
	return ""
}

func (s *study) fitsTable(_ context.Context, p *Part) error {
	table := Table{Columns: columns(4, "Fit", "Model", "Representation", "Groups", "Answers", "k", "nll", "Held-out nll", "Folds", "AIC")}
	for _, f := range s.fits {
		groups := ""
		if f.GroupBy != "" {
			groups = whole(f.Groups) + " by " + spaced(f.GroupBy)
		}
		if f.Failed > 0 {
			groups += ", and " + whole(f.Failed) + " not fitted"
		}
		folds, item := "", "stimulus"
		if f.recognition() {
			item = "list"
		}
		if heldoutScores(f) {
			folds = whole(f.Folds) + " by " + cmp.Or(f.FoldBy, item)
		}
		answers := whole(f.Answers)
		if f.uncounted() {
			answers = ""
		}
		table.add(f.Name, f.Model, clip(f.Features, 60), groups, answers, whole(f.K), f.NLL.decimals(1), f.Heldout.decimals(1), folds, f.AIC.decimals(1))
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
