package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

func init() { suites["interfaces"] = interfacesSuite }

// calls has one use of each function. In its strings, @ stands for the dataset's name.
var calls = []string{
	"fit('@_new', model => 'linear_prototype', dataset => '@', replace => true)",
	"fit('@_new', model => 'gcm_recognition', dataset => '@_lists', replace => true)",
	"predict('@_exemplar')",
	"predict('@_linear_prototype', 'features')",
	"predict_lists('@_lists', 'trials')",
	"evaluate('@_exemplar')",
	"compare(ARRAY['@_exemplar', '@_linear_prototype'])",
	"misfits('@_exemplar')",
	"diagnostic_stimuli(ARRAY['@_exemplar', '@_linear_prototype'])",
	"simulate('@_exemplar')",
	"simulate_lists('@_lists')",
	"bootstrap('@_linear_prototype', samples => 10)",
	"recover(ARRAY['@_linear_prototype'], samples => 10)",
	"methods('@_exemplar')",
	"pca('@.features')",
	"lda(dataset => '@')",
	"mds('@.pairs', kind => 'distance')",
}

// interfacesSuite fetches all the rows of every function, in each way that people call it.
func interfacesSuite(b *bench) {
	s := b.serve()
	b.prepareCalls(s, "small", study{16, 2, 2}, 40, 4)
	b.prepareCalls(s, "large", study{10000, 64, 10}, 5000, 30)
	printHeading("function", "simple query", "bound parameters", "psql", "catdb sql")
	s.timeInterfaces("`SELECT 1`", "SELECT 1 WHERE 'a' <> ''")
	for _, dataset := range []string{"small", "large"} {
		for _, call := range calls {
			work := fmt.Sprintf("`%s`, %s", call[:strings.Index(call, "(")], dataset)
			if model := regexp.MustCompile(`model => '(\w+)'`).FindStringSubmatch(call); model != nil {
				work += ", `" + model[1] + "`"
			} else if strings.Contains(call, "'features'") {
				work += ", new stimuli"
			}
			s.timeInterfaces(work, "SELECT * FROM "+strings.ReplaceAll(call, "@", dataset))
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

func (s *served) timeInterfaces(work, sql string) {
	if !s.b.wants(work) {
		return
	}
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
		cells = append(cells, spell(medianTime(11, send).Round(time.Microsecond)))
	}
	printRow(cells...)
}
