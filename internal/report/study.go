package report

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/internal/report/chart"
	"catdb/models"
)

const (
	maxConditions = 8 // with a panel each
	// With fewer answers than this, a stimulus's proportion is mostly noise.
	fewAnswers = 5
)

// study is the fits of one kind of answer, and what several parts know of them.
type study struct {
	Request
	conn *pgx.Conn
	// fits starts with the rivals, once they are ranked.
	fits []*fit
	// rivals explain the same answers. The first ranks highest.
	rivals []*fit
	// totals and inGroups are compare's rows, and unranked is why it refused some or all of the fits.
	totals, inGroups []standing
	unranked         error
	design
	// sorted is kept by sortStimuli, and splits by splitBy.
	sorted sorting
	splits map[string]split
}

// design is the shape of the best fit's data, which decides the panels.
type design struct {
	// items counts the stimuli, or the lists, of each condition.
	people, stimuli, items, matches, answers int
	responses                                []string
	// lengths counts those of the lists, and lagged is true where most targets have the id of an item in theirs.
	lengths int
	lagged  bool
	// uncounted is true of published proportions.
	uncounted bool
	// condition is SQL for the panel of a row of answers or stimuli, and conditions counts its values.
	condition  string
	conditions int
}

const (
	onePanel = "''"
	// firstCondition is the value of the first of the columns, where together they have too many.
	firstCondition = "split_part(condition, '/', 1)"
)

func (s *study) best() *fit { return s.fits[0] }

// sampled is true where the stimuli are so many that they stand for others.
func (d design) sampled() bool { return d.stimuli >= models.MinSampled }

// repeated is true where a single item has a proportion worth drawing.
func (d design) repeated() bool { return d.uncounted || d.answers >= fewAnswers*d.items }

// graded is true of many stimuli that can be sorted by how much people disagree on them.
func (d design) graded() bool { return d.sampled() && d.repeated() && !d.uncounted }

func (s *study) parts(ctx context.Context) ([]Part, error) {
	s.rank(ctx)
	path := sharedPath(s.fits)
	for i, f := range s.fits {
		f.label, f.style = strings.TrimPrefix(f.Name, path), chart.Style(i)
	}
	if err := s.readDesign(ctx); err != nil {
		return nil, err
	}
	return s.run(ctx, slices.Concat(
		[]step{{"The answer", s.answer}, {"Best model in each group", s.winners}, {"Each person's best model in each condition", s.strategies}},
		[]step{{"The population", s.population}, {"Effects", s.effects}, {"People against their posterior predictions", s.posterior}, {"People against new, simulated people", s.predictive}},
		[]step{{"Response times", s.times}},
		s.taskSteps(),
		[]step{
			{"Attention weights", s.attention},
			{"Model comparison", s.comparison},
			{"Fits", s.fitsTable},
			{"Parameters", s.parameters},
			{"Methods", s.methods},
		}))
}

// taskSteps lists what may be drawn of this kind of answer. Each step declines a design that it does not suit.
func (s *study) taskSteps() []step {
	switch f := s.best(); {
	case f.Rating != "":
		return slices.Concat(
			[]step{{"ROC", s.roc(rocScale)("")}, {"zROC", s.roc(zScale)("")}, {"Use of the ratings", s.ratings}},
			s.forColumns("ROC by ", s.roc(rocScale)),
			s.forColumns("zROC by ", s.roc(zScale)),
			[]step{{"Similarity curve", s.similarity}})
	case slices.ContainsFunc(s.rivals, (*fit).learner):
		return slices.Concat(
			[]step{{"Learning curves", s.learning("")}, {"Learning curves, with the conditions together", s.learningTogether}},
			s.forColumns("Learning curves by ", s.learning),
			s.forColumns("Choices by ", s.choicesBy),
			[]step{{"Observed against predicted", s.agreementOfChoices}})
	case f.recognition():
		return slices.Concat(
			[]step{{"Accuracy by lag", s.byLag("")}, {"Accuracy by list length", s.byLength}},
			s.forColumns("Accuracy by lag and ", s.byLag),
			[]step{{"Observed against predicted", s.agreementByLag}, {"Observed against predicted, by list length", s.agreementByLength}},
			s.forColumns("Observed against predicted, by ", s.agreementBy),
			[]step{{"Hits and false alarms", s.rates("")}},
			s.forColumns("Hits and false alarms by ", s.rates),
			[]step{{"Similarity curve", s.similarity}, {"Worst-fitted lists", s.misfits}})
	}
	return slices.Concat(
		[]step{
			{"Fit by representation and model", s.layers},
			{"From clear to ambiguous", s.examples},
			{"Stimulus space", s.space},
			{"Each person's boundary", s.boundaries},
			{"Choices by stimulus", s.byStimulus},
		},
		s.forColumns("Choices by ", s.choicesBy),
		[]step{
			{"Observed against predicted", s.agreementOfChoices},
			{"Entropy of the judgments", s.entropy},
			{"Rank correlation by ambiguity", s.spearman},
			{"Second-best accuracy", s.secondBest},
			{"Confusion matrices", s.confusions},
			{"LDA projections", s.projections},
			{"Dimensionality simulation", s.dimensionality},
			{"Worst-fitted stimuli", s.misfits},
		})
}

// forColumns has a step for each --by.
func (s *study) forColumns(title string, fill func(column string) func(context.Context, *Part) error) []step {
	return each(s.By, func(column string) step { return step{title + column, fill(column)} })
}

func (s *study) readDesign(ctx context.Context) error {
	f := s.best()
	s.uncounted = f.uncounted()
	var conditions, firsts int
	err := s.conn.QueryRow(ctx, `SELECT count(DISTINCT participant), count(DISTINCT stimulus), sum(chosen)::bigint, array_agg(DISTINCT response),
		count(DISTINCT condition), count(DISTINCT `+firstCondition+`), count(DISTINCT matched), count(DISTINCT cardinality(study)), coalesce(avg((stimulus = ANY (study))::int) FILTER (WHERE target) > 0.5, false)
		FROM answers($1)`, f.Name).Scan(&s.people, &s.stimuli, &s.answers, &s.responses, &conditions, &firsts, &s.matches, &s.lengths, &s.lagged)
	if err != nil {
		return err
	}
	slices.SortFunc(s.responses, compareNames)
	switch {
	case conditions > 1 && conditions <= maxConditions:
		s.condition, s.conditions = "condition", conditions
	case s.matches > 1 && s.matches <= maxConditions && !f.ownStimuli():
		s.condition, s.conditions = "matched", s.matches
	case firsts > 1 && firsts <= maxConditions && len(f.conditionColumns()) > 1:
		s.condition, s.conditions = firstCondition, firsts
	default:
		s.condition, s.conditions = onePanel, 1
	}
	if s.items = s.answers; f.learner() {
		return nil // no two trials have the same prediction
	}
	return s.conn.QueryRow(ctx, "SELECT count(*) FROM (SELECT DISTINCT "+s.condition+", stimulus, study, target FROM answers($1)) AS items", f.Name).Scan(&s.items)
}

// conditionsOf names the columns that give a fit's panels.
func (s *study) conditionsOf(f *fit) string {
	switch s.condition {
	case onePanel:
		return ""
	case "matched":
		return f.MatchOn
	case firstCondition:
		return append(f.conditionColumns(), "")[0]
	}
	return strings.Join(f.conditionColumns(), ",")
}

// alongside keeps those of the fits that can share the best one's panels.
func (s *study) alongside(p *Part, fits []*fit) []*fit {
	alike := keep(fits, func(f *fit) bool { return s.conditionsOf(f) == s.conditionsOf(s.best()) })
	if len(alike) < len(fits) {
		p.say("Fits that are not split by %s are left out.", s.conditionsOf(s.best()))
	}
	return firstOf(p, alike, maxDetailed, "fits")
}

// titled names the panel of a column's value, unless that is a phrase, which speaks for itself.
func titled(column, value string) string {
	if column == "" || value == "" || strings.Contains(value, " ") {
		return value
	}
	return strings.ReplaceAll(column, ",", "/") + ": " + value
}
