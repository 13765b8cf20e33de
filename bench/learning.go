package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

func init() { suites["learning"] = learningSuite }

const byPerson = "group_by => 'participant,condition'"

// smoothLearners have a shared peer, whose bounds are in params. No setting bounds sensitivity times attention, as the peer's GCM does.
var smoothLearners = []struct {
	model, params string
	bestKnown     float64
}{
	{"alcove", `{"sensitivity": {"min": 0.01, "max": 20}, "decisiveness": {"max": 20}, "attention_rate": {"min": 1e-4}}`, 11278.58},
	{"gcm_learning", `{}`, 11230.69},
}

func learningSuite(b *bench) {
	s, shepard := b.serve(), b.data("shepard")
	s.catdb("load", "shepard", shepard)
	for _, l := range smoothLearners {
		if work := "240 fits of `" + l.model + "`"; b.wants(work) {
			peer := medianPeer(func() peerResult { return b.learningPeer(shepard, l.model) })
			call := fmt.Sprintf("model => '%s', dataset => 'shepard', params => '%s', %s", l.model, l.params, byPerson)
			took, nll := s.timeFit(5, call+", intervals => false")
			b.faster(work, took, peer.time(), 10, fmt.Sprintf("nll %.1f against %.1f", nll, peer.NLL))
			b.row(work+": nll", fmt.Sprintf("%.2f", nll), fmt.Sprintf("%.2f", l.bestKnown), "", "within 3 of the best known", nll < l.bestKnown+3, "")
			took, _ = s.timeFit(3, call)
			b.faster(work+", with intervals", took, peer.time(), 3, "the peer gives none")
		}
	}
	for _, model := range []string{"sustain", "rational"} {
		if work := "240 fits of `" + model + "`"; b.wants(work) {
			took, nll := s.timeFit(3, fmt.Sprintf("model => '%s', dataset => 'shepard', %s, intervals => false", model, byPerson))
			b.againstPeer(work, took, nll, b.ownPeer("clusters.py", shepard, model), 5)
		}
	}
	newStimuli(b, s)
}

func (b *bench) learningPeer(folder, model string) (result peerResult) {
	var parts map[string]json.RawMessage
	check(json.Unmarshal(b.command(b.python, "-B", filepath.Join(b.shared, "peers", "learning.py"), folder, "--model", model), &parts))
	check(json.Unmarshal(parts[model], &result))
	return result
}

// newStimuli times people who never see a stimulus twice. The peer takes a second for each, so it fits only some.
func newStimuli(b *bench, s *served) {
	const some, all = 8, 100 // the peer deals its fits out in fours
	folders := map[int]string{}
	for _, l := range smoothLearners {
		work := fmt.Sprintf("`%s` for %d people with 600 new stimuli each", l.model, all)
		if !b.wants(work) {
			continue
		}
		timeFit := func(runs, people int) (peerResult, string) {
			if folders[people] == "" {
				folders[people] = writeLearners(b.scratch(), people)
				s.catdb("load", fmt.Sprint("people", people), folders[people])
			}
			took, nll := s.timeFit(runs, fmt.Sprintf("model => '%s', dataset => 'people%d', params => '%s', %s, intervals => false", l.model, people, l.params, byPerson))
			return peerResult{NLL: nll, Seconds: took.Seconds()}, folders[people]
		}
		few, folder := timeFit(1, some)
		peer := b.learningPeer(folder, l.model)
		tenth, _ := timeFit(3, all/10)
		whole, _ := timeFit(1, all)
		b.faster(work, whole.time(), peer.time()*all/some, 10, fmt.Sprintf("simulated; one run; the peer's time is scaled from %d people, whose nll is %.1f against %.1f", some, few.NLL, peer.NLL))
		b.atMost(work+", against a tenth of them", whole.time(), tenth.time(), 10, "")
	}
}

// writeLearners simulates people who slowly learn a diagonal boundary in the unit square.
func writeLearners(folder string, people int) string {
	var features, judgments strings.Builder
	features.WriteString("stimulus,x,y\n")
	judgments.WriteString("participant,condition,trial,stimulus,response,feedback\n")
	label := map[bool]string{false: "A", true: "B"}
	for person := range people {
		random := rand.New(rand.NewPCG(1, uint64(person)))
		sharpness, pace, weight := 4+8*random.Float64(), 30+200*random.Float64(), 0.35+0.3*random.Float64()
		for trial := range 600 {
			x, y, stimulus := random.Float64(), random.Float64(), 600*person+trial
			logOdds := 2 * sharpness * (weight*(x-0.5) - (1-weight)*(y-0.5)) * -math.Expm1(-float64(trial)/pace)
			fmt.Fprintf(&features, "%d,%.5f,%.5f\n", stimulus, x, y)
			fmt.Fprintf(&judgments, "%d,diagonal,%d,%d,%s,%s\n", person, trial+1, stimulus, label[random.Float64()*(1+math.Exp(-logOdds)) < 1], label[x > y])
		}
	}
	check(os.WriteFile(filepath.Join(folder, "features.csv"), []byte(features.String()), 0o644))
	check(os.WriteFile(filepath.Join(folder, "judgments.csv"), []byte(judgments.String()), 0o644))
	return folder
}
