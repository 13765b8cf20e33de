package population

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"catdb/models"
	"catdb/models/categorize"
	"catdb/models/estimate"
	"catdb/models/recognize"
)

// noisy adds to an exact loss an error like a simulation's, with an SD of 2 at one draw. Each person has their own.
type noisy struct {
	estimate.Objective
	draws, workEach, person float64
}

func (n noisy) Work() float64 { return n.draws * n.workEach }

func (n noisy) Times(factor int) estimate.Objective {
	n.draws *= float64(factor)
	return n
}

func (n noisy) Losses(ctx context.Context, points [][]float64, losses []float64) error {
	err := estimate.Losses(ctx, n.Objective, points, losses)
	for i, values := range points {
		losses[i] += 2 * math.Sqrt(2/n.draws) * math.Sin((1000+100*n.person)*n.draws*values[1])
	}
	return err
}

func fitNoisy(t *testing.T, draws, workEach float64) (*sampler, []models.Result) {
	s := must(newSampler(t.Context(), must(newStudy(t.Context(), categorize.GCM, smallStudy(12), models.Options{})), 0))
	for _, p := range s.persons {
		p.cells[0].objective = noisy{p.cells[0].objective, draws, workEach, float64(p.index)}
	}
	if err := s.run(t.Context(), maxIterations, nil); err != nil {
		t.Fatal(err)
	}
	return s, must(s.results(t.Context()))
}

func TestARoughLikelihoodGetsMoreDraws(t *testing.T) {
	s, results := fitNoisy(t, 1, 1)
	if draws := s.persons[0].work(); !results[0].Converged || draws < 4 || draws > 16 {
		t.Errorf("with %v draws, converged is %v: %q", draws, results[0].Converged, results[0].Warnings)
	}
	got, want := find(t, results, "bias", "sd"), find(t, fit(t, smallStudy(12), ""), "bias", "sd")
	if math.Abs(got.Value-want.Value) > 0.3*want.StdError {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALikelihoodTooCostlyToSmoothDoesNotConverge(t *testing.T) {
	s, results := fitNoisy(t, 1, maxWork/12/20_000)
	if r := results[0]; r.Converged || s.iteration != minIterations || !strings.Contains(r.Warnings[0], "simulated log likelihood has an error") {
		t.Errorf("after %d iterations converged is %v: %q", s.iteration, r.Converged, r.Warnings)
	}
}

func TestTooMuchSimulationIsRefused(t *testing.T) {
	design := lists(newRandom(0, 0))
	for i := range design.Items {
		design.Items[i].Study = slices.Repeat(design.Items[i].Study, 100)
	}
	var groups []*models.Group
	for i := range 5 {
		g := design.WithCounts(slices.Repeat([]float64{1, 1}, len(design.Items)))
		g.GroupBy, g.Values, groups = []string{"participant"}, []string{strconv.Itoa(i)}, append(groups, g)
	}
	// 5 people × 40 lists × 20,100 similarities × 64 draws
	if _, err := (Estimator{}).Fit(t.Context(), recognize.NEMO{}, groups, models.Options{Params: `{"recency": 1}`}); err == nil || !strings.Contains(err.Error(), "simulates 257 million") {
		t.Errorf("got %v", err)
	}
}
