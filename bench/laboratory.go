package main

import "fmt"

func init() { suites["laboratory"] = laboratorySuite }

func laboratorySuite(b *bench) {
	const participants = 1000
	s := b.serve()
	s.catdb("load", "class", b.data("class_simulated"))
	s.exec("CREATE TABLE class.first AS SELECT * FROM class.judgments WHERE participant = 'p000'")
	peer := b.peer("participants.py", b.data("class_simulated"))

	took, nll := s.timeFit(5, "model => 'gcm', dataset => 'class', group_by => 'participant'")
	b.againstPeer("1,000 GCM fits", took, nll, peer, 30)
	took, nll = s.timeFit(51, "model => 'gcm', dataset => 'class', judgments => 'first'")
	b.faster("one GCM fit, stored", took, peer.time()/participants, 2, fmt.Sprintf("nll %.1f; the peer's time is its mean", nll))

	s.exec("SELECT * FROM fit('first', model => 'gcm', dataset => 'class', judgments => 'first')")
	took = medianTime(5, func() { s.exec("SELECT * FROM bootstrap('first', samples => 1000)") })
	b.faster("1,000 bootstrap refits of a GCM", took, peer.time(), 30, "the peer fits 1,000 participants of the same size")

	s.exec(`SELECT * FROM fit('even', model => 'gcm', dataset => 'class', judgments => 'first', params => '{"bias": "equal"}')`)
	took = medianTime(5, func() { s.exec("SELECT * FROM recover(ARRAY['first', 'even'], samples => 250)") })
	b.faster("1,000 refits in `recover`", took, peer.time(), 2, "likewise")

	s.exec("CREATE TABLE class.many AS SELECT participant || '_' || copy AS participant, stimulus, response, n FROM class.judgments, generate_series(1, 10) AS copy")
	took, _ = s.timeFit(1, "model => 'gcm', dataset => 'class', judgments => 'many', group_by => 'participant'")
	b.faster("10,000 GCM fits", took, 10*peer.time(), 30, "ten copies of each participant, against ten times the peer's time")
}
