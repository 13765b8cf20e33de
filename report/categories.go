package report

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

func (s *study) categorizationSteps() []step {
	return []step{
		{"Observed against predicted", s.agreement},
		{"Spearman correlation by entropy band", s.spearman},
		{"Second-best accuracy", s.secondBest},
		{"Entropy of the judgments", s.entropy},
		{"Confusion matrices", s.confusions},
		{"LDA projections", s.projections},
		{"Attention weights", s.attention},
		{"Worst-fitted stimuli", s.misfits},
	}
}

// sorting puts each judged stimulus in one category.
type sorting struct {
	// sql gives matched, stimulus and category. It has no parameters, since lda takes it as text.
	sql, name string
	// byMatch is true where a stimulus's category depends on the fit's match_on.
	byMatch bool
}

// literal quotes text for a query that is itself an argument.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}

// sortingOf uses the dataset's labels if they give every judged stimulus one category, and else people's commonest choice.
func (s *study) sortingOf(ctx context.Context, f *fit) (sorting, error) {
	predictions := "models.predictions WHERE fit = " + literal(f.Name)
	labelled, err := s.hasTable(ctx, "labels")
	if labelled {
		labels := "SELECT DISTINCT NULL::text AS matched, stimulus::text AS stimulus, category::text AS category FROM " + pgx.Identifier{s.Dataset, "labels"}.Sanitize()
		err = s.conn.QueryRow(ctx, `SELECT count(*) = count(category) AND count(*) = count(DISTINCT stimulus)
			FROM (SELECT DISTINCT stimulus FROM `+predictions+`) AS judged LEFT JOIN (`+labels+`) AS labels USING (stimulus)`).Scan(&labelled)
		if labelled {
			return sorting{labels, "True category", false}, err
		}
	}
	return sorting{`SELECT DISTINCT ON (matched, stimulus) matched, stimulus, category FROM (
		SELECT matched, stimulus, category, round(sum(observed * n)) AS chosen FROM ` + predictions + ` AND observed > 0 GROUP BY 1, 2, 3
	) AS totals ORDER BY matched, stimulus, chosen DESC, category`, "Commonest choice", f.MatchOn != ""}, err
}

func (s *study) hasTable(ctx context.Context, name string) (found bool, err error) {
	const sql = "SELECT count(*) > 0 FROM information_schema.tables WHERE table_schema = $1 AND table_name = $2"
	err = s.conn.QueryRow(ctx, sql, s.Dataset, name).Scan(&found)
	return found, err
}

// commonest returns the categories that have the most stimuli, in the order of their names, and counts them all.
func (s *study) commonest(ctx context.Context, by sorting, limit int) (categories []string, all int, err error) {
	err = s.conn.QueryRow(ctx, `SELECT (array_agg(category ORDER BY stimuli DESC, category))[1:$1::int], count(*)
		FROM (SELECT category, count(*) AS stimuli FROM (`+by.sql+`) AS sorted GROUP BY category) AS sizes`, limit).Scan(&categories, &all)
	slices.SortFunc(categories, compareNames)
	return categories, all, err
}
