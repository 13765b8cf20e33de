package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

func init() { suites["interfaces"] = interfacesSuite }

// call is something to select all from. @ stands for the dataset's name.
type call struct{ work, from string }

var calls = []call{
	{"`fit`, `linear_prototype`", "fit('@_new', model => 'linear_prototype', dataset => '@', replace => true)"},
	{"`fit`, `gcm_recognition`", "fit('@_new', model => 'gcm_recognition', dataset => '@_lists', replace => true)"},
	{"`models.predictions`", "models.predictions WHERE fit = '@_exemplar'"},
	{"`predict`", "predict('@_exemplar')"},
	{"`predict`, given features", "predict('@_linear_prototype', 'features')"},
	{"`predict_proba`", "(SELECT predict_proba('@_linear_prototype', features) FROM @.features) AS each"},
	{"`similarity`", "(SELECT similarity(features, features, '2') FROM @.features) AS each"},
	{"`predict_lists`", "predict_lists('@_lists', 'trials')"},
	{"`evaluate`", "evaluate('@_exemplar')"},
	{"`compare`", "compare(ARRAY['@_exemplar', '@_linear_prototype'])"},
	{"`misfits`", "misfits('@_exemplar')"},
	{"`diagnostic_stimuli`", "diagnostic_stimuli(ARRAY['@_exemplar', '@_linear_prototype'])"},
	{"`simulate`", "simulate('@_exemplar')"},
	{"`simulate_lists`", "simulate_lists('@_lists')"},
	{"`bootstrap`, 10 samples", "bootstrap('@_linear_prototype', samples => 10)"},
	{"`recover`, 10 samples", "recover(ARRAY['@_linear_prototype'], samples => 10)"},
	{"`methods`", "methods('@_exemplar')"},
	{"`pca`", "pca('@.features')"},
	{"`lda`", "lda(dataset => '@')"},
	{"`mds`", "mds('@.pairs', kind => 'distance')"},
	{"`mds_dimensions`", "mds_dimensions('SELECT * FROM @.pairs WHERE b::int < 100', kind => 'distance')"},
}

// callsOfPeople are on the studies of writePeople.
var callsOfPeople = []call{
	{"`fit`, `alcove` by person", fitOfPeople("model => 'alcove', group_by => 'participant'")},
	{"`fit`, `sustain` by person", fitOfPeople("model => 'sustain', group_by => 'participant'")},
	{"`trace`", "trace('@_alcove')"},
	{"`models.trial_predictions`", "models.trial_predictions WHERE fit = '@_alcove'"},
	{"`fit`, a population", fitOfPeople("model => 'gcm', population => 'participant'")},
	{"`fit`, `random_walk` by person", fitOfPeople("model => 'random_walk', group_by => 'participant'")},
	{"`predict_times`", "predict_times('@_random_walk')"},
	{"`fit`, ratings by person", fitOfPeople("model => 'unequal_variance', rating => 'rating', group_by => 'participant'")},
	{"`roc`", "roc('@_ratings')"},
	{"`fit`, `quadratic_bound` by person", fitOfPeople("model => 'quadratic_bound', group_by => 'participant'")},
	{"`fit`, `gcm` by person and rmsd", fitOfPeople("model => 'gcm', objective => 'rmsd', group_by => 'participant'")},
	{"`fit_grid`, three models by person", "fit_grid('@_grid', dataset => '@_people', models => ARRAY['gcm', 'prototype', 'rule'], group_by => 'participant', replace => true)"},
	{"`answers`", "answers('@_alcove')"},
	{"`stimuli`", "stimuli('@_random_walk')"},
	{"`compare`, by person", "compare(ARRAY['@_alcove', '@_gcm'])"},
	{"`evaluate`, a learner", "evaluate('@_alcove')"},
	{"`simulate`, a learner", "simulate('@_alcove')"},
	{"`simulate`, times", "simulate('@_random_walk')"},
}

func fitOfPeople(arguments string) string {
	return "fit('@_new', dataset => '@_people', replace => true, " + arguments + ")"
}

var wideCall = call{"`fit`, a wide `linear_prototype`", "fit('@_new', model => 'linear_prototype', dataset => '@_wide', replace => true)"}

// callsWithoutSize need no dataset, or only the small one.
var callsWithoutSize = []call{
	{"a statement that does nothing", "(SELECT 1) AS one WHERE 'a' <> ''"},
	{"`fit`, `nemo`, small", "fit('small_new', model => 'nemo', dataset => 'small_lists', replace => true)"},
	{"`grating_lists`", "grating_lists('1')"},
	{"`grating_images`", "grating_images('SELECT * FROM grating_features(1)')"},
	{"`dimensionality_simulation`, 2 draws", "dimensionality_simulation(draws => '2')"},
}

// interfacesSuite fetches all the rows of every function, in each way that people call it.
func interfacesSuite(b *bench) {
	s := b.serve()
	b.prepareCalls(s, "small", study{16, 2, 2}, 40, 4)
	b.prepareCalls(s, "large", study{10000, 64, 10}, 5000, 30)
	b.preparePeople(s, "small", 6, 64)
	b.preparePeople(s, "large", 50, 192)
	b.simulateStudy(s, "small_wide", study{60, 256, 3})
	b.simulateStudy(s, "large_wide", study{3000, 2048, 8})
	printHeading("work", "simple query", "bound parameters", "psql", "`catdb sql`")
	for _, c := range callsWithoutSize {
		s.timeInterfaces(c.work, c.from)
	}
	for _, c := range slices.Concat(calls, callsOfPeople, []call{wideCall}) {
		for _, dataset := range []string{"small", "large"} {
			s.timeInterfaces(c.work+", "+dataset, strings.ReplaceAll(c.from, "@", dataset))
		}
	}
}

func (b *bench) prepareCalls(s *served, dataset string, size study, lists, longest int) {
	b.simulateStudy(s, dataset, size)
	b.simulateLists(s, dataset+"_lists", lists, longest)
	s.exec(strings.ReplaceAll(`
		SELECT * FROM fit('@_exemplar', model => 'exemplar', dataset => '@');
		SELECT * FROM fit('@_linear_prototype', model => 'linear_prototype', dataset => '@');
		SELECT * FROM fit('@_lists', model => 'gcm_recognition', dataset => '@_lists');
		CREATE TABLE @.pairs AS
		SELECT a.stimulus AS a, b.stimulus AS b, abs(a.features[1] - b.features[1]) + abs(a.features[2] - b.features[2]) AS value
		FROM @.features a, @.features b WHERE a.stimulus::int < b.stimulus::int AND b.stimulus::int < 500`, "@", dataset))
}

func (b *bench) preparePeople(s *served, dataset string, people, trials int) {
	s.catdb("load", dataset+"_people", writePeople(b.scratch(), people, trials))
	s.exec(strings.ReplaceAll(`
		SELECT * FROM fit('@_alcove', model => 'alcove', dataset => '@_people', group_by => 'participant', intervals => false);
		SELECT * FROM fit('@_gcm', model => 'gcm_learning', dataset => '@_people', group_by => 'participant', intervals => false);
		SELECT * FROM fit('@_random_walk', model => 'random_walk', dataset => '@_people', group_by => 'participant', intervals => false);
		SELECT * FROM fit('@_ratings', model => 'unequal_variance', dataset => '@_people', rating => 'rating', group_by => 'participant')`, "@", dataset))
}

func (s *served) timeInterfaces(work, from string) {
	if !s.b.wants(work) {
		return
	}
	sql := "SELECT * FROM " + from
	var arguments [][]byte
	bound := regexp.MustCompile(`'[^']*'`).ReplaceAllStringFunc(sql, func(literal string) string {
		arguments = append(arguments, []byte(strings.Trim(literal, "'")))
		return fmt.Sprintf("$%d", len(arguments))
	})
	cells := []string{work}
	for _, send := range []func(){
		func() { s.exec(sql) },
		func() { must(s.conn.PgConn().ExecParams(s.b.ctx, bound, arguments, nil, nil, nil).Close()) },
		func() { s.b.command("psql", "-X", "-v", "ON_ERROR_STOP=1", "-c", sql, s.url) },
		func() { s.catdb("sql", "-c", sql) },
	} {
		took := timeOf(send)
		if runs := min(11, int(400*time.Millisecond/took)); runs > 1 {
			took = medianTime(runs, send)
		}
		cells = append(cells, spell(took.Round(time.Microsecond)))
	}
	printRow(cells...)
}
