package categorize

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/estimate"
)

// awkward moves a group's stimuli to where an expansion of squares loses digits.
func awkward(g *models.Group, kind int) {
	dims, half := len(g.Features.Dimensions), len(g.Items)/2
	switch kind {
	case 1: // probes far from all the traces, in a way that tells no category from another
		g.Memories[0], g.Items, g.Counts = g.Memories[0][:half], g.Items[half:], g.Counts[half*len(g.Outcomes):]
		for i := range g.Features.Stimuli {
			g.Features.Values[i*dims] = 3000 * float64(i/half)
		}
	case 2: // one category very far from the others, and given every time
		for i := 0; i < len(g.Items); i += len(g.Outcomes) {
			g.Features.Values[i*dims] += 1e7
		}
		for cell := range g.Counts {
			if (cell/len(g.Outcomes)%len(g.Outcomes) == 0) != (cell%len(g.Outcomes) == 0) {
				g.Counts[cell] = 0
			}
		}
	}
}

// A search may take sensitivity and gamma far from their starts, often in opposite directions.
func TestShortcutsHoldOverTheWholeRange(t *testing.T) {
	for seed := range uint64(126) {
		random := rand.New(rand.NewPCG(seed, 3))
		decades := func(n float64) float64 { return math.Pow(10, float64(random.IntN(2))*n*(2*random.Float64()-1)) }
		preset, g := withMemory[int(seed)%len(withMemory)], clusters(seed, 48, 5, 3)
		awkward(g, int(seed%3))
		o, values := variant{preset: preset}.at(g, seed)
		sensitivity := decades(9)
		for at := o.sensitivityAt(); at < o.attentionAt(); at++ {
			values[at] = sensitivity
		}
		values[0] = []float64{decades(6), 1 / sensitivity}[random.IntN(2)]
		want := nllOf(g.Counts, reference(preset, g, nil, o.layout.Parameters(values)))
		o.large = true
		for _, need := range []optimize.Need{optimize.Value, optimize.Gradient, optimize.Curvature} {
			o.frozen, o.active = false, o.parts[:1:1]
			near(t, fmt.Sprint(preset.Called, ", case ", seed, ", need ", need), evaluate(t, o, values, need).Value, want, 1e-4*want)
		}
	}
}

func TestExponentsPastFloatingPointAreRefused(t *testing.T) {
	g := clusters(1, 12, 2, 2)
	for params, refused := range map[string]bool{`{"metric": 40}`: false, `{"metric": 1000}`: true, `{"shape": 0.01}`: true} {
		r := must(estimate.Fit(t.Context(), GCM, []*models.Group{g}, models.Options{Params: params, PointEstimates: true}))[0]
		switch {
		case refused != (r.Err != nil && strings.Contains(r.Err.Error(), "floating point")):
			t.Errorf("%s: error %v", params, r.Err)
		case !refused:
			near(t, params, r.NLL, nllOf(g.Counts, reference(GCM, g, nil, r.Parameters)), 1e-8)
		}
	}
}
