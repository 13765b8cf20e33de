package loaders

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/schema"
)

// maxNamed is how many categories, dimensions or offenders a message names.
const maxNamed = 10

func (s *staged) from() string { return " FROM (" + s.rows + ")" }

func (s *staged) column(name string) (engine.Column, bool) {
	at := slices.IndexFunc(s.columns, func(c engine.Column) bool { return c.Name == name })
	if at < 0 {
		return engine.Column{}, false
	}
	return s.columns[at], true
}

// refuse fails if any row meets the condition, and names the first few by their ids.
func (s *staged) refuse(ctx context.Context, condition, problem, hint string) error {
	var ids []string
	column := s.idColumn()
	if _, ok := s.column(column); !ok && s.Kind == schema.Trials {
		column = schema.Target
	}
	query := fmt.Sprintf("SELECT coalesce(CAST(%s AS VARCHAR), '')%s WHERE %s LIMIT 1000", column, s.from(), condition)
	err := s.conn.EachRow(ctx, query, func(row engine.Row) error {
		if id := fmt.Sprintf("%.40q", row.Text(0)); len(ids) <= maxNamed && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
		return nil
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	if len(ids) > maxNamed {
		ids[maxNamed] = "…"
	}
	return pgerr.Invalid("%s, for %s %s", problem, column, commas(ids)).WithHint("%s", hint)
}

const mendHint = "Mend those rows, or leave them out with --where."

func (s *staged) countStimuli(ctx context.Context) (err error) {
	s.summary.Stimuli, err = s.count(ctx, "SELECT count(*) FROM (SELECT DISTINCT stimulus"+s.from()+")")
	if err != nil {
		return err
	}
	return s.conn.EachRow(ctx, "SELECT stimulus"+s.from()+" WHERE stimulus IN ('Total', 'TOTAL', 'Sum', 'Mean', 'Average') LIMIT 1", func(row engine.Row) error {
		s.note("warning: %[1]q was read as a stimulus; if that row sums up the others, give --missing %[1]s", row.Text(0))
		return nil
	})
}

func (s *staged) inspectFeatures(ctx context.Context) error {
	if err := s.countStimuli(ctx); err != nil {
		return err
	}
	if _, ok := s.column(schema.FeatureArray); ok {
		return s.inspectFeatureArray(ctx)
	}
	var dimensions, others []string
	for _, column := range s.columns[1:] {
		if column.Type.ID.IsNumber() && !schema.IsContractColumn(column.Name) && !schema.IsRowNumber(column.Name) {
			dimensions = append(dimensions, column.Name)
		} else {
			others = append(others, column.Name)
		}
	}
	if len(dimensions) == 0 {
		return pgerr.Invalid("features need columns of numbers, or one column of arrays named features").
			WithHint("If a column holds arrays, say which with --map features=COLUMN.")
	}
	s.state(fmt.Sprintf("%s (%s)", counted(len(dimensions), "dimension"), phrase.First(dimensions, maxNamed)))
	if len(others) > 0 {
		s.note("kept, but not as dimensions: %s", phrase.First(others, maxNamed))
	}
	return s.checkFinite(ctx, dimensions)
}

func (s *staged) checkFinite(ctx context.Context, dimensions []string) error {
	finite := each(dimensions, func(name string) string { return "count(*) = count_if(isfinite(" + engine.Ident(name) + "))" })
	damaged := ""
	err := s.conn.EachRow(ctx, "SELECT "+commas(finite)+s.from(), func(row engine.Row) error {
		for i, name := range slices.Backward(dimensions) {
			if !row.Bool(i) {
				damaged = name
			}
		}
		return nil
	})
	if err != nil || damaged == "" {
		return err
	}
	return s.refuse(ctx, "isfinite("+engine.Ident(damaged)+") IS NOT TRUE", "dimension "+damaged+" is missing (NULL or NaN) or infinite",
		mendHint+" If the column is no dimension, give --drop "+damaged+".")
}

func (s *staged) inspectFeatureArray(ctx context.Context) error {
	width, err := s.count(ctx, "SELECT len(features)"+s.from()+" LIMIT 1")
	if err != nil {
		return err
	}
	s.state(counted(width, "dimension"))
	// A sum is finite only if all its terms are, and it takes one pass.
	damaged := "(len(features) > 0 AND list_count(features) = len(features) AND isfinite(list_sum(features))) IS NOT TRUE"
	ragged := fmt.Sprint("len(features) <> ", width)
	if n, err := s.count(ctx, "SELECT count(*)"+s.from()+" WHERE "+damaged+" OR "+ragged); err != nil || n == 0 {
		return err
	}
	if err := s.refuse(ctx, damaged, "a feature is missing (NULL or NaN) or infinite", mendHint); err != nil {
		return err
	}
	return s.refuse(ctx, ragged, fmt.Sprintf("the features are ragged: their length is not the first row's %d", width), mendHint)
}

func (s *staged) inspectMemory(ctx context.Context) error {
	if err := s.refuse(ctx, "category IS NULL", "the category is empty", mendHint); err != nil {
		return err
	}
	if _, ok := s.column(schema.Strength); ok && s.Kind == schema.Exemplars {
		if err := s.refuse(ctx, "(strength >= 0 AND isfinite(strength)) IS NOT TRUE", "the strength is negative or missing", mendHint); err != nil {
			return err
		}
	}
	tally, err := s.tallyBy(ctx, schema.Category, "count(*)")
	if err != nil {
		return err
	}
	s.stateCategories(tally.values)
	return s.countStimuli(ctx)
}

func (s *staged) inspectJudgments(ctx context.Context) error {
	tally, err := s.tallyAnswers(ctx)
	if err != nil {
		return err
	}
	s.stateCategories(tally.values)
	s.state(counted(tally.total, "judgment"))
	return s.countStimuli(ctx)
}

func (s *staged) inspectTrials(ctx context.Context) error {
	if _, ok := s.column(schema.Study); ok {
		if err := s.inspectLists(ctx); err != nil {
			return err
		}
	}
	tally, err := s.tallyAnswers(ctx)
	if s.answerColumn() == ratingColumn {
		s.state(counted(tally.total, "rating"))
	} else {
		s.state(fmt.Sprintf("%s (%.0f%% yes)", counted(tally.total, "answer"), 100*float64(tally.counts["true"])/float64(max(tally.total, 1))))
	}
	return err
}

func (s *staged) inspectLists(ctx context.Context) (err error) {
	if err := s.refuse(ctx, "coalesce(len(study), 0) = 0", "the study list is empty", mendHint); err != nil {
		return err
	}
	s.summary.Stimuli, err = s.count(ctx, "SELECT count(DISTINCT id) FROM (SELECT unnest(study) AS id"+s.from()+" UNION ALL SELECT probe"+s.from()+")")
	if err != nil {
		return err
	}
	return s.conn.EachRow(ctx, "SELECT min(len(study)), max(len(study))"+s.from(), func(row engine.Row) error {
		lengths := counted(int(row.Int(1)), "item")
		if row.Int(0) < row.Int(1) {
			lengths = fmt.Sprint(row.Int(0), " to ", lengths)
		}
		s.state("lists of " + lengths)
		return nil
	})
}

// tally is the weight of each value of a column, but for NULL.
type tally struct {
	values        []string
	counts        map[string]int
	total, absent int
}

func (s *staged) tallyBy(ctx context.Context, column, weight string) (tally, error) {
	t := tally{counts: map[string]int{}}
	query := fmt.Sprintf("SELECT CAST(%[1]s AS VARCHAR), CAST(%s AS BIGINT), count(*)%s GROUP BY %[1]s ORDER BY 1", column, weight, s.from())
	err := s.conn.EachRow(ctx, query, func(row engine.Row) error {
		if row.IsNull(0) {
			t.absent = int(row.Int(2))
			return nil
		}
		t.values = append(t.values, row.Text(0))
		t.counts[row.Text(0)] = int(row.Int(1))
		t.total += int(row.Int(1))
		return nil
	})
	return t, err
}

// answerColumn is the response, unless trials have only ratings.
func (s *staged) answerColumn() string {
	if _, ok := s.column(schema.Response); !ok {
		return ratingColumn
	}
	return schema.Response
}

func (s *staged) tallyAnswers(ctx context.Context) (tally, error) {
	weight, answer := "count(*)", s.answerColumn()
	if _, ok := s.column(schema.Count); ok {
		weight = "sum(n)"
		if err := s.refuse(ctx, "n < 0 OR NOT isfinite(n) OR n IS NULL AND "+answer+" IS NOT NULL", "the count n is negative, infinite or missing", mendHint); err != nil {
			return tally{}, err
		}
	}
	t, err := s.tallyBy(ctx, answer, weight)
	if t.absent > 0 {
		s.note("kept %s with no %s, which fits skip", counted(t.absent, "row"), answer)
	}
	return t, err
}

func (s *staged) stateCategories(categories []string) {
	shown := slices.Clone(categories)
	if at := slices.Index(shown, space); at >= 0 {
		shown[at] = `" "`
	}
	s.state(fmt.Sprintf("%s (%s)", counted(len(categories), "category"), phrase.First(shown, maxNamed)))
	spellings := map[string]string{}
	for _, category := range categories {
		folded := strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(category))), " ")
		if other, seen := spellings[folded]; seen {
			s.note("warning: %+q and %+q are different categories", other, category)
			return
		}
		spellings[folded] = category
	}
}
