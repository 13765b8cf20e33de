package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestColorRatings(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load color_ratings color_ratings/")
	conn := s.connect(t)
	const fit = `SELECT sum(nll) FROM fit($1, model => $2, dataset => 'color_ratings', rating => 'rating', intervals => false, `
	const six, hue = `trials => 'SELECT * FROM trials WHERE set_size = 6'`, `, periods => '{"hue": 360}'`
	const value = "SELECT max(value) FROM models.parameters WHERE fit = $1 AND parameter = $2 AND free"
	expectNear(t, conn, 14593.368, 0.001, fit+six+")", "equal", "equal_variance")
	expectNear(t, conn, 1.382, 0.001, value, "equal", "separation")
	expectNear(t, conn, 14593.062, 0.001, fit+six+")", "unequal", "unequal_variance")
	expectNear(t, conn, 1.395, 0.001, value, "unequal", "separation")
	expectNear(t, conn, 1.020, 0.001, value, "unequal", "spread")
	expectNear(t, conn, 12051.131, 0.002, fit+six+", group_by => 'participant')", "equal_each", "equal_variance")
	expectNear(t, conn, 12010.247, 0.002, fit+six+", group_by => 'participant')", "unequal_each", "unequal_variance")
	wantText(t, conn, "SELECT count(*) FROM models.fits WHERE fit = 'equal_each' AND k < 12", "46")
	expectNear(t, conn, 14790.825, 0.001, fit+six+hue+")", "gcm", "gcm_recognition")
	expectNear(t, conn, 0.05346, 0.00001, value, "gcm", "sensitivity")
	expectNear(t, conn, 14509.812, 0.001, fit+six+hue+`, params => '{"gamma": "free", "recency": "equal"}')`, "recent", "gcm_recognition")
	expectNear(t, conn, 0.01061, 0.00001, value, "recent", "sensitivity")
	expectNear(t, conn, 2.718, 0.002, value, "recent", "gamma")
	expectNear(t, conn, 0.215, 0.001, value, "recent", "recency")

	const ofSix = " FROM color_ratings.trials WHERE set_size = 6"
	wantText(t, conn, "SELECT abs(hit_rate - (SELECT avg((rating > 6)::int)"+ofSix+" AND target)) < 1e-12 FROM roc('equal') WHERE rating = 6", "t")
	wantText(t, conn, `WITH own AS (SELECT target, rating`+ofSix+` AND participant = 3)
		SELECT DISTINCT abs(auc - (SELECT avg(sign(a.rating - b.rating) + 1) / 2 FROM own a, own b WHERE a.target AND NOT b.target)) < 1e-12
		FROM roc('gcm', group_by => 'participant') WHERE condition = '3'`, "t")
	wantText(t, conn, `SELECT abs(predicted_false_alarm_rate - (SELECT sum(probability) / count(*) * 11 FROM predict_lists('equal') WHERE NOT target AND rating > 1)) < 1e-9
		FROM roc('equal') WHERE rating = 1`, "t")
	wantText(t, conn, "SELECT count(*) FROM models.list_predictions", "0")
	wantText(t, conn, "SELECT sum(n), min(rating), max(rating), count(response) FROM simulate_lists('recent')", "7000|1|12|0")
	wantText(t, conn, "SELECT fit FROM compare(ARRAY['equal', 'gcm', 'recent']) ORDER BY rank", "recent\nequal\ngcm")

	expectNear(t, conn, 2962.152, 1.5, fit+`trials => 'SELECT * FROM trials WHERE set_size = 1', params => '{"sensitivity": 0.01}'`+hue+")", "nemo", "nemo")
	expectNear(t, conn, 41.12, 1, value, "nemo", "noise")
}

func TestBackgroundAndGammaReferences(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load faces faces/")
	loadReference(t, s, "load shin1992 shin1992/")
	conn := s.connect(t)
	const fit = "SELECT nll FROM fit($1, model => $2, dataset => $3, params => $4)"
	const value = "SELECT value FROM models.parameters WHERE fit = $1 AND parameter = $2"
	expectNear(t, conn, 1027.758, 0.001, fit, "plain", "gcm", "faces", `{"bias": 0.5}`)
	expectNear(t, conn, 4.106, 0.001, value, "plain", "sensitivity")
	expectNear(t, conn, 1024.935, 0.001, fit, "background", "gcm", "faces", `{"bias": 0.5, "background": "free"}`)
	expectNear(t, conn, 4.847, 0.002, value, "background", "sensitivity")
	expectNear(t, conn, 0.0495, 0.0001, value, "background", "background")
	expectNear(t, conn, 2308.330, 0.001, fit, "gamma", "gcm_recognition", "shin1992", `{"gamma": "free"}`)
	expectNear(t, conn, 5.530, 0.002, value, "gamma", "sensitivity")
	expectNear(t, conn, 0.842, 0.001, value, "gamma", "gamma")
}

func TestAPublishedTableOfProportions(t *testing.T) {
	s, dir := startServer(t), t.TempDir()
	for name, text := range map[string]string{
		"features.csv":  "stimulus,x\n1,0\n2,1\n",
		"exemplars.csv": "stimulus,category\n1,A\n2,B\n",
		"judgments.csv": "stimulus,response,n\n1,A,0.9\n1,B,0.1\n2,A,0.3\n2,B,0.7\n",
		"trials.csv":    "study,probe,rating\n1,1,3\n1,1,2\n1,1,1\n1,2,1\n1,2,2\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	loadReference(t, s, "load paper "+dir+"/")
	conn := s.connect(t)
	// Both stimuli get one probability of their own category, and the best is the mean, 0.8.
	wantText(t, conn, `SELECT round(rmsd::numeric, 5) = 0.1, coalesce(n, nll, aic, bic) IS NULL
		FROM fit('f', model => 'gcm', dataset => 'paper', objective => 'rmsd', params => '{"bias": 0.5}')`, "t|t")
	wantText(t, conn, "SELECT round(exp(value)::numeric, 2) = 4, lower IS NULL FROM models.parameters WHERE free", "t|t")
	for _, model := range []string{"prototype", "exemplar", "guessing", "linear_bound"} {
		wantText(t, conn, "SELECT rmsd < 0.32 FROM fit('"+model+"', model => '"+model+"', dataset => 'paper', objective => 'rmsd')", "t")
	}
	for _, call := range []string{"bootstrap('f')", "compare(ARRAY['f', 'exemplar'])", "recover(ARRAY['f'])", "simulate('f')", "misfits('f')", "evaluate('f')"} {
		if message := queryError(t, conn, "SELECT * FROM "+call).Message; !strings.Contains(message, "proportions") {
			t.Errorf("%s: %s", call, message)
		}
	}
	wantText(t, conn, "SELECT count(*), count(n), max(observed) FROM models.predictions WHERE fit = 'f'", "4|0|0.9")
	wantText(t, conn, "SELECT methods LIKE '%proportions, without counts%' FROM methods('f')", "t")
	if hint := queryError(t, conn, "SELECT * FROM fit('g', model => 'gcm', dataset => 'paper')").Hint; !strings.Contains(hint, "rmsd") {
		t.Error(hint)
	}
	wantText(t, conn, "SELECT k FROM fit('rated', model => 'equal_variance', dataset => 'paper', rating => 'rating')", "3")
}

func TestRatingsOfTargetsAndLuresAlone(t *testing.T) {
	s, file := startServer(t), filepath.Join(t.TempDir(), "trials.csv")
	// One answer has the top rating, so that many a sample lacks it.
	const counts = "target,rating,n\n1,1,5\n1,2,10\n1,3,20\n1,4,30\n1,5,1\n0,1,30\n0,2,20\n0,3,10\n0,4,5\n"
	if err := os.WriteFile(file, []byte(counts), 0o600); err != nil {
		t.Fatal(err)
	}
	loadReference(t, s, "load roc trials "+file)
	conn := s.connect(t)
	const fit = "FROM fit($1, model => 'unequal_variance', dataset => 'roc', rating => 'rating', trials => $2)"
	expectNear(t, conn, 162.07, 0.005, "SELECT nll "+fit, "f", "trials")
	wantText(t, conn, "SELECT lower BETWEEN 2 AND value, upper IS NULL, std_error IS NULL, samples < 90 FROM bootstrap('f', samples => 100) WHERE element = '4'", "t|t|t|t")
	wantText(t, conn, "SELECT mean BETWEEN 2.5 AND 5, sd > 0, samples < 40 FROM recover(ARRAY['f'], samples => 40) WHERE element = '4'", "t|t|t")

	expectNear(t, conn, 6, 0, "SELECT k "+fit, "again", "SELECT * FROM simulate_lists('f', repeats => 20000)")
	expectNear(t, conn, 1.408, 0.05, "SELECT value FROM models.parameters WHERE fit = 'again' AND parameter = 'separation'")
	wantText(t, conn, "SELECT count(*) FROM roc('again')", "4")

	expectNear(t, conn, 162.07, 0.005, "SELECT nll "+fit, "backward", "SELECT target, 6 - rating AS rating, n FROM trials")
	wantText(t, conn, "SELECT fit FROM models.fits WHERE warnings LIKE '%run backward%'", "backward")
}
