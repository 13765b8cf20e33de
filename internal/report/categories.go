package report

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// sorting puts each judged stimulus in one category.
type sorting struct {
	// sql gives matched, stimulus, category and otherwise, which is the category if one answer that
	// names it is set aside. It has no parameters, since lda takes it as text.
	sql, name string
	// byAnswers is true where the categories come from the answers themselves.
	byAnswers bool
	// byMatch is true where a stimulus's category depends on the fit's match_on.
	byMatch bool
}

// sortStimuli uses the dataset's labels if they give every judged stimulus one category, and else people's commonest choice.
func (s *study) sortStimuli(ctx context.Context) (_ sorting, err error) {
	if s.sorted.sql == "" {
		if s.sorted, err = s.byLabel(ctx); err == nil && s.sorted.sql == "" {
			s.sorted, err = s.byChoice(ctx)
		}
	}
	return s.sorted, err
}

// byLabel returns no sorting if the labels do not give one.
func (s *study) byLabel(ctx context.Context) (sorting, error) {
	if found, err := s.hasTable(ctx, "labels"); !found {
		return sorting{}, err
	}
	labels := "SELECT DISTINCT NULL::text AS matched, stimulus::text AS stimulus, category::text AS category, category::text AS otherwise FROM " +
		pgx.Identifier{s.Dataset, "labels"}.Sanitize()
	var oneEach bool
	err := s.conn.QueryRow(ctx, `SELECT count(*) = count(category) AND count(*) = count(DISTINCT stimulus)
		FROM (SELECT DISTINCT stimulus FROM answers($1)) AS judged LEFT JOIN (`+labels+`) AS labels USING (stimulus)`, s.best().Name).Scan(&oneEach)
	if !oneEach {
		return sorting{}, err
	}
	return sorting{sql: labels, name: "True category"}, nil
}

// byChoice spells its result out, since finding it takes a pass over a row for each stimulus and category.
func (s *study) byChoice(ctx context.Context) (sorting, error) {
	var matched, stimuli, categories, otherwise string
	err := s.conn.QueryRow(ctx, `
		WITH totals AS (
			SELECT matched, stimulus, category, round(sum(observed * n)) AS chosen FROM models.predictions WHERE fit = $1 AND observed > 0 GROUP BY 1, 2, 3
		), ranked AS (
			SELECT *, row_number() OVER own AS place, lead(category) OVER own AS rival, coalesce(lead(chosen) OVER own, 0) AS rival_chosen
			FROM totals WINDOW own AS (PARTITION BY matched, stimulus ORDER BY chosen DESC, category)
		)
		SELECT array_agg(matched)::text, array_agg(stimulus)::text, array_agg(category)::text,
			array_agg(CASE WHEN chosen - 1 > rival_chosen OR chosen - 1 = rival_chosen AND category < rival THEN category ELSE rival END)::text
		FROM ranked WHERE place = 1`, s.best().Name).Scan(&matched, &stimuli, &categories, &otherwise)
	if err != nil {
		return sorting{}, err
	}
	sql := "SELECT * FROM " + spelt([]string{"matched", "stimulus", "category", "otherwise"}, matched, stimuli, categories, otherwise) + " AS chosen"
	return sorting{sql: sql, name: "Commonest choice", byAnswers: true, byMatch: s.best().MatchOn != ""}, nil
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
