package tests

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"catdb/engine"
	"catdb/internal/testenv"
)

func TestLoadFolderIsAllOrNothing(t *testing.T) {
	s := newShell(t)
	s.write("study/features.csv", "stimulus,x\na,1\nb,2\n")
	s.write("study/Labels.tsv", "stimulus\tcategory\na\tNA\nb\tEU\n")
	s.write("study/notes.txt", "not data")
	s.write("study/judgments.csv", "stimulus,response,n\na,NA,-1\n")
	s.fails("judgments.csv: the count n is negative", "load", "My study", "study")
	s.holds("SELECT count(*) FROM pg_namespace WHERE nspname = 'My study'", "0")

	s.write("study/judgments.csv", "stimulus,response\na,NA\nb,null\n")
	s.prints(`"My study".features: 2 rows, 2 stimuli, 1 dimension (x)`, "load", "My study", "study")
	s.holds(`SELECT * FROM "My study".judgments`, "a,NA\nb,")
	s.fails("--replace or --append", "load", "My study", "study")
	s.fails("reserved", "load", "models", "study")
	s.fails("absent.csv: no such file", "load", "other", "labels", "absent.csv")
	s.fails("choose from features, exemplars", "load", "other", "judgements", "study/judgments.csv")
}

func TestFailedLoadMakesNoDatabase(t *testing.T) {
	s := newShell(t)
	s.write("bad.csv", "stimulus,response,n\na,A,-1\n")
	s.fails("negative", "load", "d", "judgments", "bad.csv")
	s.fails("there is no folder absent", "load", "d", "absent")
	s.fails("there is no folder absent", "load", "d", "judgments", "bad.csv", "--db", "absent/lab.duckdb")
	if left, _ := filepath.Glob(s.db + "*"); left != nil {
		t.Errorf("the loads left %v", left)
	}
}

func TestFirstLoadsAtOnceAreAllKept(t *testing.T) {
	s := newShell(t)
	s.write("p.csv", "stimulus,response\na,A\n")
	var loads []*exec.Cmd
	for range 3 {
		load := s.command("load", "d", "judgments", "p.csv", "--append")
		if err := load.Start(); err != nil {
			t.Fatal(err)
		}
		loads = append(loads, load)
	}
	for _, load := range loads {
		if err := load.Wait(); err != nil {
			t.Error(err)
		}
	}
	s.holds("SELECT count(*) FROM d.judgments", "3")
}

func TestLoadReplaceAndAppend(t *testing.T) {
	s, _ := servedShell(t)
	s.write("p1.csv", "stimulus,response,rt,participant\na,A,500,1\n")
	s.write("p2.csv", "stimulus,response,rt,participant,note\nb,B,0.5,007,late\n")
	s.write("counts.csv", "stimulus,response,n\nb,B,2\n")
	s.write("bad.csv", "stimulus,response,n\nb,B,x\n")
	s.run("load", "d", "judgments", "p1.csv", "--append")
	s.run("load", "d", "judgments", "p2.csv", "--append")
	s.fails("cannot append with column n", "load", "d", "judgments", "counts.csv", "--append")
	s.fails(`"x" is not a whole number`, "load", "d", "judgments", "bad.csv", "--replace")
	s.holds("SELECT * FROM d.judgments", "a,A,500,1,\nb,B,0.5,007,late")
	s.run("load", "d", "judgments", "counts.csv", "--replace")
	s.holds("SELECT * FROM d.judgments", "b,B,2")
}

func TestAppendRoundsNoStoredNumber(t *testing.T) {
	s, _ := servedShell(t)
	s.run("sql", "-c", `CREATE SCHEMA d; CREATE TABLE d.log (onset bigint, pay numeric(20, 2), bonus numeric(6, 2));
		INSERT INTO d.log VALUES (1700000000123456789, 123456789012345678.91, 0.1)`)
	for _, column := range []string{"onset", "pay", "bonus"} {
		s.write(column+".csv", column+"\n1.125\n")
	}
	s.fails("would round 1 value", "load", "d", "table", "onset.csv", "--as", "log", "--append")
	s.fails("would round 1 value", "load", "d", "table", "pay.csv", "--as", "log", "--append")
	s.run("load", "d", "table", "bonus.csv", "--as", "log", "--append")
	s.run("load", "d", "table", "onset.csv", "--as", "log", "--append", "--text", "onset")
	s.holds("SELECT * FROM d.log ORDER BY 1", "1.125,,\n1700000000123456789,123456789012345678.91,0.1\n,,1.125")
}

func TestLoadKnowsTheDataset(t *testing.T) {
	s, _ := servedShell(t)
	s.write("labels.csv", "stimulus,category\nnull,Time\n1,Space\n2,Space\n")
	s.write("wide.csv", "stimulus,time,space\n1,2,3\n")
	s.write("matrix.csv", "0.5,1\n2,3\n")
	s.write("lists.csv", "item1,item2,item3,probe,response\n1,null,NA,2,new\n")
	s.run("load", "d", "labels", "labels.csv")
	s.prints("2 categories (Space, Time), 5 judgments", "load", "d", "judgments", "wide.csv")
	s.write("features.csv", "stimulus,size,hue\n1,2,3\n")
	s.fails("judgments need a response column", "load", "d", "judgments", "features.csv", "--replace")
	s.prints("the matrix has 2 rows, but labels has 3 stimuli", "load", "d", "features", "matrix.csv")
	s.run("load", "d", "trials", "lists.csv")
	s.holds("SELECT array_to_string(study, ' '), response FROM d.trials", "1 null,f")
}

// A file that needs no change is sent as it is, and the others are written again.
func TestLoadParquet(t *testing.T) {
	db, err := engine.Open(engine.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	s, _ := servedShell(t)
	path := filepath.Join(s.folder, "j.parquet")
	for values, want := range map[string]string{
		"(2.0::float8, 'A', 7)":                 "7,A,2",
		"(2, 'A', 7.0::float8)":                 "7,A,2",
		"(2, ' A', '007')":                      "007,A,2",
		"(2, 1, 'a'), (3, 1, NULL), (3, 1, '')": "a,1,2",
	} {
		if err := conn.Script(t.Context(), "COPY (FROM (VALUES "+values+") v(N, response, stimulus)) TO "+engine.Literal(path)); err != nil {
			t.Fatal(err)
		}
		s.run("load", "d", "judgments", path, "--replace")
		s.holds("SELECT * FROM d.judgments", want)
	}
}

func TestLoadCIFARCountMatrix(t *testing.T) {
	s := newShell(t)
	s.run("load", "c", "judgments", testenv.Shared(t, "data", "cifar10h", "judgments.csv"), "--as", "long")
	s.prints("10,000 stimuli", "load", "c", "judgments", testenv.Shared(t, "data", "cifar10h", "cifar10h-counts.npy"),
		"--columns", "airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck")
	s.holds("SELECT sum(n), count(*) = (SELECT count(*) FROM c.judgments) FROM c.judgments JOIN c.long USING (stimulus, response, n)", "511000,t")
}

func TestLoadExperimentSoftwareFiles(t *testing.T) {
	s := newShell(t)
	jsPsych, psychoPy := testenv.Shared(t, "data", "as_saved", "jspsych_dot_similarity.csv"), testenv.Shared(t, "data", "as_saved", "psychopy_pavlovia_grammar.csv")
	s.prints("303 rows", "load", "d", "table", jsPsych, "--as", "ratings")
	s.holds("SELECT rt + 1, json_array_length(pattern_1::json) FROM d.ratings WHERE trial = 1", "5026,9")
	s.prints("303 judgments", "load", "d", "judgments", jsPsych, "--map", "stimulus=item_label_1+item_label_2,participant=sbjCode")
	s.prints("808 rows", "load", "p", "table", psychoPy)
	s.prints("skipped", "load", "p", "judgments", psychoPy, "--map", "stimulus=test,response=Partz_no_partm.keys")
}

func TestLoadNosofskyFilesGiveThePublishedFit(t *testing.T) {
	for _, c := range []struct{ features, judgments, wide string }{
		{"nosofsky_1989_similarities.csv", "nosofsky_1989_responses.csv", "Cat-{response}-{condition}"},
		{"Nosofsky_1989_MDS_solution.xlsx", "Nosofsky_1989_DataSets.xlsx", "{condition} Cat-{response}"},
	} {
		s, _ := servedShell(t)
		s.run("load", "n", "features", testenv.Shared(t, "data", "as_saved", c.features))
		s.run("load", "n", "judgments", testenv.Shared(t, "data", "as_saved", c.judgments), "--wide", c.wide)
		s.run("load", "n", "exemplars", testenv.Shared(t, "data", "nosofsky1989", "exemplars.csv"))
		// The files spell the conditions in different ways, but start them with the same letter.
		s.run("sql", "-c", `UPDATE n.judgments SET condition = lower(left(condition, 1)); UPDATE n.exemplars SET condition = left(condition, 1);
			SELECT * FROM fit('gcm', model => 'gcm', dataset => 'n', group_by => 'condition', params => '{"shape": 2}')`)
		s.holds(`SELECT grp, round(nll::numeric, 2) FROM models.fits WHERE grp IN ('s', 'a') ORDER BY nll`, "s,814.69\na,1050.49")
		s.holds(`SELECT count(*) FROM models.parameters JOIN (VALUES
			('s', 'sensitivity', 1.60), ('s', 'xi1', 0.10), ('s', '1', 0.50), ('a', 'sensitivity', 3.20), ('a', 'xi1', 0.98), ('a', '1', 0.43)
			) published(grp, name, quoted) USING (grp) WHERE name = coalesce(element, parameter) AND abs(value - quoted) < 0.011`, "6")
	}
}

func TestAppendKeepsTheSpellingOfText(t *testing.T) {
	s, _ := servedShell(t)
	s.write("1.csv", "id,version\n1,pilot\n2,1.1\n")
	s.write("2.csv", "id,version\n3,1.10\n4,2.0\n")
	s.run("load", "d", "table", "1.csv", "--as", "t")
	s.run("load", "d", "table", "2.csv", "--as", "t", "--append", "--where", "version > 1")
	s.holds("SELECT version FROM d.t ORDER BY id", "pilot\n1.1\n1.10\n2.0")
	s.run("load", "d", "table", "2.csv", "--as", "u")
	s.prints("the earlier values lack the spelling of their files", "load", "d", "table", "1.csv", "--as", "u", "--append")
	for _, cell := range []string{"TRUE", "NA", "1.50"} {
		s.write("ok.csv", "id,ok\n1,"+cell+"\n")
		s.run("load", "d", "table", "ok.csv", "--append")
	}
	s.holds("SELECT id, ok FROM d.ok ORDER BY ok", "1,1.50\n1,true\n1,")
}

func TestLoadedPairsAreScaled(t *testing.T) {
	s, _ := servedShell(t)
	s.write("study/pairs.csv", ",a,b,c,d\na,0,3,4,5\nb,3,0,5,4\nc,4,5,0,3\nd,5,4,3,0\n")
	s.write("study/labels.csv", "stimulus,category\na,A\n")
	s.prints("d.pairs: 16 rows, 4 stimuli", "load", "d", "study")
	s.holds("SELECT count(*), max(stress) < 1e-4 FROM mds('d.pairs', kind => 'distance')", "4,t")
	s.write("bare.csv", "1,2\n3,4\n")
	if summary := s.run("load", "d", "table", "bare.csv"); strings.Contains(summary, "warning") {
		t.Errorf("a table with no header gave\n%s", summary)
	}
}
