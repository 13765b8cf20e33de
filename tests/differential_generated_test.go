package tests

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var (
	expressionSeed  = flag.Uint64("expression-seed", 1, "seed of the generated expressions")
	expressionCount = flag.Int("expressions", 3000, "how many expressions to generate")
)

// grammar gives, for each kind of value, its leaves and then its forms, split by " ; ". <kind> is a hole.
// The leaves are constants, and the columns of testdata/differential/fixture.sql.
var grammar = map[string][2]string{
	"int": {"id ; small ; big ; 0 ; 1 ; 2 ; -3 ; 7 ; 2147483647 ; 5::int2 ; 4::int8 ; null::int",
		"<int> + <int> ; <int> - <int> ; <int> * <int> ; <int> / <int> ; <int> % <int> ; - <int> ; abs(<int>) ; <int> & <int> ; <int> # <int> ; " +
			"<exact>::int ; <float>::bigint ; <bool>::int ; length(<text>) ; strpos(<text>, <text>) ; ascii(<text>) ; <date> - <date> ; " +
			"(<ints>)[<index>] ; cardinality(<ints>) ; array_position(<ints>, <index>) ; array_upper(<ints>, 1) ; (select max(id) from u where t_id = <int>)"},
	"index": {"id ; 0 ; 1 ; 2 ; 3 ; -1 ; -2 ; null::int", "<index> + <index> ; - <index>"},
	"exact": {"pay ; 0.1 ; 2.5 ; -0.35 ; 100.00 ; 3::numeric ; null::numeric",
		"<exact> + <exact> ; <exact> - <int> ; <exact> * <exact> ; <index> * <exact> ; <exact> % <exact> ; - <exact> ; abs(<exact>) ; sign(<exact>) ; " +
			"round(<exact>) ; round(<exact>, 1) ; trunc(<exact>, 1) ; ceil(<exact>) ; floor(<quotient>) ; round(<quotient>, 3) ; <int>::numeric ; " +
			"<exact>::numeric(8, 1) ; <float>::numeric(12, 3) ; extract(day from <date>) ; extract(second from <stamp>) ; extract(isodow from <instant>) ; " +
			"extract(epoch from <span>) ; extract(hour from <span>) ; extract(week from <stamp>)"},
	"quotient": {"pay / 4 ; 1 / 8.0", "<exact> / <exact> ; <int> / <exact> ; <quotient> * <exact> ; <float>::numeric ; sqrt(abs(<exact>)::float8)::numeric"},
	"float": {"rt ; weight ; 0.1::float8 ; 2.5::float8 ; -1.5::real ; 0::float8 ; null::float8",
		"<float> + <float> ; <float> - <exact> ; <float> * <int> ; <float> / <float> ; <int> / <float> ; - <float> ; abs(<float>) ; round(<float>) ; " +
			"floor(<float>) ; trunc(<float>) ; sqrt(<float>) ; ln(<float>) ; <float> ^ <index> ; atan(<float>) ; sign(<float>) ; <int>::float8 ; <exact>::float8 ; " +
			"<exact>::real ; date_part('epoch', <instant>)"},
	"text": {`subj ; cond ; 'a'::text ; ''::text ; ' Ab é'::text ; 's_'::text ; '%a%'::text ; null::text`,
		"<text> || <text> ; <text> || <int> ; concat(<text>, <bool>, <float>) ; upper(<text>) ; lower(<text>) ; initcap(<text>) ; trim(<text>) ; reverse(<text>) ; " +
			"substr(<text>, <index>) ; substr(<text>, <index>, <index>) ; left(<text>, <index>) ; right(<text>, <index>) ; lpad(<text>, <index>, <text>) ; " +
			"replace(<text>, <text>, <text>) ; split_part(<text>, <text>, <index>) ; repeat(<text>, <index>) ; rtrim(<text>, <text>) ; translate(<text>, <text>, <text>) ; " +
			"<int>::text ; <bool>::text ; <date>::text ; <instant>::text ; <span>::text ; <ints>::text ; array_to_string(<ints>, <text>) ; quote_nullable(<text>) ; " +
			"regexp_replace(<text>, '[a-z]+', <text>, 'g') ; to_char(<instant>, 'IYYY-IW Dy HH12 TZ') ; to_char(<exact>, 'S990.99') ; doc ->> <text> ; to_json(<ints>)::text"},
	"bool": {"correct ; true ; false ; null::bool",
		"<bool> and <bool> ; <bool> or <bool> ; not <bool> ; <bool> is not true ; <int> < <exact> ; <int> = <int> ; <float> >= <exact> ; <float> <> <int> ; " +
			"<text> < <text> ; <text> like <text> ; <text> ilike <text> ; <text> ~ <text> ; <int> in (<int>, <exact>) ; <int> between <int> and <float> ; " +
			"<int> = any(<ints>) ; <int> > all(<ints>) ; <ints> @> <ints> ; <ints> && <ints> ; <ints> < <ints> ; <ints> = <ints> ; <text> is null ; " +
			"<int> is distinct from <exact> ; <date> <= <instant> ; <stamp> > <instant> ; <span> < <span> ; (<int>, <text>) <= (<int>, <text>) ; " +
			"<int> not in (select t_id from u where id < <index>)"},
	"date": {"run_on ; date '2024-01-31' ; date '2023-03-26' ; null::date", "<date> + <index> ; <date> - <index> ; <stamp>::date ; <instant>::date"},
	"stamp": {"at_local ; timestamp '2024-03-31 02:30:00.25'",
		"<stamp> + <span> ; <date> - <span> ; <instant>::timestamp ; <instant> at time zone 'America/Sao_Paulo' ; date_trunc('week', <stamp>)"},
	"instant": {"seen_at ; timestamptz '2024-10-26 02:30:00+02'",
		"<instant> + <span> ; <instant> - <span> ; <stamp>::timestamptz ; <stamp> at time zone 'Asia/Kolkata' ; date_trunc('hour', <instant>) ; date_trunc('month', <date>)"},
	"span": {"took ; interval '1 month' ; interval '1 day' ; interval '-90 minutes' ; interval '1 mon -3 days 0.5 seconds'",
		"<span> + <span> ; - <span> ; <span> * <index> ; <span> / 7 ; <span> * 0.3 ; <stamp> - <stamp> ; <instant> - <instant> ; age(<stamp>, <stamp>) ; justify_interval(<span>)"},
	"ints": {"lags ; '{}'::int[] ; array[2, 1] ; null::int[]",
		"array[<index>, <index>] ; <ints> || <ints> ; <ints> || <index> ; (<ints>)[<index>:<index>] ; array_remove(<ints>, <index>)"},
}

// anyKindForms apply to every kind, which stands for <>.
var anyKindForms = []string{"coalesce(<>, <>)", "nullif(<>, <>)", "greatest(<>, <>)", "case when <bool> then <> else <> end"}

var hole = regexp.MustCompile(`<[a-z]+>`)

func generate(random *rand.Rand, kind string, depth int) string {
	pick := func(choices []string) string { return choices[random.IntN(len(choices))] }
	form := pick(strings.Split(grammar[kind][1], " ; "))
	switch chance := random.IntN(10); {
	case depth == 0 || chance < 2:
		return "(" + pick(strings.Split(grammar[kind][0], " ; ")) + ")"
	case chance < 3:
		form = strings.ReplaceAll(pick(anyKindForms), "<>", "<"+kind+">")
	}
	return "(" + hole.ReplaceAllStringFunc(form, func(name string) string { return generate(random, strings.Trim(name, "<>"), depth-1) }) + ")"
}

func TestDifferentialOnGeneratedExpressions(t *testing.T) {
	both := startBoth(t)
	random := rand.New(rand.NewPCG(*expressionSeed, 0))
	kinds := strings.Fields("int exact quotient float text bool text bool date stamp instant span ints")
	compared, oneSided := 0, 0
	for i := range *expressionCount {
		depth := 1 + i%3
		c := comparison{sql: "select " + generate(random, kinds[i%len(kinds)], depth) + " from t order by t.id"}
		want, got := observe(t, both.postgres, c), observe(t, both.catdb, c)
		if want.err == nil {
			compared++
		}
		// Of two faults in one expression, either may be met first.
		if isDataException(want.err) && isDataException(got.err) {
			continue
		}
		// SQL leaves it open whether an operand that cannot change the result is evaluated.
		if depth > 1 && (isDataException(want.err) && got.err == nil || want.err == nil && isDataException(got.err)) {
			oneSided++
			t.Logf("%s\n%s", c.sql, want.difference(got, true))
			continue
		}
		if difference := want.difference(got, true); difference != "" {
			t.Errorf("%s\n%s", c.sql, difference)
		}
	}
	if oneSided > *expressionCount/400 {
		t.Errorf("%d of %d expressions failed on one server alone", oneSided, *expressionCount)
	}
	if compared < *expressionCount*3/4 {
		t.Errorf("only %d of %d expressions gave rows to compare", compared, *expressionCount)
	}
}

func isDataException(err error) bool { return err != nil && strings.HasPrefix(sqlState(err), "22") }
