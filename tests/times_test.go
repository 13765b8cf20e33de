package tests

import "testing"

func TestRandomWalkReferenceFits(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load garner garner")
	loadReference(t, s, "load cox cox")
	conn := s.connect(t)
	expectNear(t, conn, 21.5972, 1e-3, `SELECT nll FROM fit('cox', model => 'random_walk_recognition', dataset => 'cox', params => '{"attention": "equal", "lapse": 0}')`)
	for name, want := range map[string]float64{"sensitivity": 9.781, "criterion": 0.1035, "rate": 1.247, "boundary": 2.146, "start": 0.4488, "nondecision": 0.6884} {
		expectNear(t, conn, want, want/200, "SELECT value FROM models.parameters WHERE fit = 'cox' AND parameter = $1", name)
	}
	const walks = "SELECT sum(nll) FROM fit($1, model => 'random_walk', dataset => 'garner', group_by => 'participant', params => $2, intervals => false)"
	expectNear(t, conn, -5445.270, 2e-3, walks, "walks", `{}`)
	expectNear(t, conn, -5133.414, 2e-3, walks, "no background", `{"background": 0}`)
	expectNear(t, conn, -717.606, 1e-3, "SELECT nll FROM models.fits WHERE fit = 'walks' AND grp = '1' AND k = 8")

	// The observed figures are those of SQL, and a simulation has the predicted ones.
	expectNear(t, conn, 0, 1e-9, `SELECT max(abs(observed_rt_70 - late) + abs(observed_mean_rt - mean) + abs(n - answers)) FROM predict_times('walks')
		JOIN (SELECT participant::text AS grp, stimulus::text, response::text, percentile_cont(0.7) WITHIN GROUP (ORDER BY rt) AS late, avg(rt) AS mean, count(*) AS answers
			FROM garner.judgments GROUP BY 1, 2, 3) AS observed USING (grp, stimulus, response)`)
	expectNear(t, conn, 0.3, 0.01, `SELECT avg((rt < rt_30)::int) FROM simulate('walks') JOIN predict_times('walks') USING (grp, stimulus, response)`)
}

func TestDecisionBoundReferenceFits(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load ellipses ellipses")
	conn := s.connect(t)
	for _, want := range []struct {
		model, params string
		k             int
		nll           float64
	}{
		{"guessing", `{}`, 0, 22901.583},
		{"guessing", `{"bias": "free"}`, 1, 22356.995},
		{"rule", `{}`, 2, 16383.844},
		{"conjunctive_rule", `{}`, 3, 14774.513},
		{"linear_bound", `{}`, 3, 15101.449},
		{"quadratic_bound", `{}`, 6, 13671.678},
	} {
		expectNear(t, conn, want.nll, 1e-3, `SELECT sum(nll) FROM fit($1, model => $2, params => $3, dataset => 'ellipses', group_by => 'participant,structure,block')
			WHERE k = $4 AND converged HAVING count(*) = 485`, want.model+want.params, want.model, want.params, want.k)
	}
	expectNear(t, conn, 37.101, 1e-3, "SELECT nll FROM models.fits WHERE model = 'conjunctive_rule' AND grp = '1/conjunctive/5'")
}
