package main

import (
	"fmt"
	"strconv"
)

func init() { suites["lists"] = listsSuite }

// listsSuite times the recognition models on simulated studies of short and long lists.
func listsSuite(b *bench) {
	s := b.serve()
	for _, c := range []struct{ lists, longest int }{{100, 1}, {120, 30}, {5000, 30}} {
		size := fmt.Sprintf("%d lists of up to %d", c.lists, c.longest)
		gcm, nemo, predict := "`gcm_recognition`, "+size, "`nemo`, "+size, "`predict_lists`, "+size
		if !b.wants(gcm) && !b.wants(nemo) && !b.wants(predict) {
			continue
		}
		folder := b.simulateLists(s, "d", c.lists, c.longest)
		if b.wants(gcm) {
			took, nll := s.timeFit(11, "model => 'gcm_recognition', dataset => 'd'")
			b.againstPeer(gcm, took, nll, medianPeer(func() peerResult { return b.ownPeer("recognition.py", "fit", folder) }), 2)
		}
		// The peer would take hours on the largest study.
		if b.wants(nemo) && c.lists < 1000 {
			took, rmsd := s.timeRMSD(3, "dataset => 'd', objective => 'rmsd'")
			peer := b.peer("nemo.py", folder, "--generations", "1")
			b.faster(nemo, took, peer.time(), 2, fmt.Sprintf("rmsd %.4f against %.4f, after 1 of the peer's 20 generations", rmsd, peer.RMSD))
		}
		if b.wants(predict) && c.lists < 1000 {
			s.exec("SELECT * FROM fit('f', model => 'nemo', dataset => 'd', starts => 1, replace => true)")
			took := medianTime(5, func() { s.exec("SELECT * FROM predict_lists('f', 'trials')") })
			b.faster(predict, took, b.peer("nemo.py", folder, "--evals", "109").time(), 2, "32,768 draws a list")
		}
	}
}

// simulateLists loads a new recognition study, and returns the folder of its files.
func (b *bench) simulateLists(s *served, dataset string, lists, longest int) string {
	folder := b.scratch()
	b.command(b.python, "-B", ownScript("recognition.py"), "inputs", folder, strconv.Itoa(lists), strconv.Itoa(longest))
	s.catdb("load", dataset, folder, "--replace")
	return folder
}
