package recognize

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/recognize/simulator"
)

// ownAnswers returns an objective whose counts are just what it predicts at some values.
func ownAnswers(t *testing.T, lists int, at fidelity, set func(o *objective, values []float64)) (*objective, []float64) {
	g := simulated([]int{3}, lists, 2, 1)
	d, err := newDesign(g, nil)
	if err != nil {
		t.Fatal(err)
	}
	likelihood := &noisyExemplars{d, models.Options{}}
	layout, err := likelihood.Layout(nil)
	if err != nil {
		t.Fatal(err)
	}
	o, values := smoothed(t, likelihood.newFitting(layout), g.Counts, at), layout.Initial()
	set(o, values)
	lossAt(t, o, values, optimize.Curvature)
	for item, row := range o.rowOf {
		floats.ScaleTo(g.Counts[2*item:][:2], 2, o.row(o.p, row))
	}
	return smoothed(t, o.fitting, g.Counts, at), values
}

func smoothed(t *testing.T, f *fitting, counts []float64, at fidelity) *objective {
	o, err := f.newObjective(counts, at)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func lossAt(t *testing.T, o *objective, values []float64, need optimize.Need) (point optimize.Point) {
	point.Reset(o.slots, need)
	if err := o.Evaluate(t.Context(), values, need, &point); err != nil {
		t.Fatal(err)
	}
	return point
}

// onTheEdge makes similarity so steep that most evidence is near 0, and puts the midpoint there too.
func onTheEdge(t *testing.T, midpoint float64) func(*objective, []float64) {
	return func(o *objective, values []float64) {
		numbers := values[o.evidenceValues()-4:]
		numbers[1] = 100
		at := func(homogeneity float64) float64 {
			numbers[0] = homogeneity
			criteria, err := o.criteria(t.Context(), o.view(values), o.draws)
			if err != nil {
				t.Fatal(err)
			}
			return criteria[0]
		}
		plain := at(0)
		numbers[0] = (midpoint - plain) / (at(1) - plain)
	}
}

func TestTheReportedMidpointGivesTheLossThatWasFitted(t *testing.T) {
	for _, midpoint := range []float64{-1e-6, 1e-6} {
		o, values := ownAnswers(t, 200, fidelityOf(512), onTheEdge(t, midpoint))
		fitted, logP := lossAt(t, o, values, optimize.Value).Value, make([]float64, len(o.byItem))
		if _, err := o.Score(t.Context(), values, o.order, logP); err != nil {
			t.Fatal(err)
		}
		near(t, "nll", -floats.Dot(o.byItem, logP), fitted, 0.02*fitted)
	}
}

// Rare draws make even the reference uncertain here, but a search's draws give errors up to six times too small.
func TestTheInformationIsNotTheNoiseOfTheDraws(t *testing.T) {
	o, values := ownAnswers(t, 200, fidelityOf(512), onTheEdge(t, 1e-5))
	got := lossAt(t, o, values, optimize.Information).Curvature
	const many = 1 << 18
	draws, exact := simulator.NewDraws(3, 2, many, 1), optimize.Point{}
	o.pool = func() drawPool { return draws }
	exact.Reset(o.slots, optimize.Information)
	if err := o.evaluateAt(t.Context(), o.view(values), []float64{1e-5}, many, optimize.Information, &exact); err != nil {
		t.Fatal(err)
	}
	want := exact.Curvature
	// The midpoint makes one direction stiff, so what matters is each value's information with homogeneity refitted.
	h := o.layout.Slot(o.evidenceValues() - 4)
	partial := func(information []float64, slot int) float64 {
		cross := information[slot*o.slots+h]
		return information[slot*o.slots+slot] - cross*cross/information[h*o.slots+h]
	}
	for slot := range o.slots {
		if slot != h {
			near(t, "log₂ of the ratio of standard errors", math.Log2(partial(want, slot)/partial(got, slot))/2, 0, 1)
		}
	}
}

// At its own predictions a list has no gradient, so all that it does comes through the midpoint.
func TestAListPullsTheGradientThroughTheMidpoint(t *testing.T) {
	const step = 0.05
	at := fidelityOf(1 << 15)
	o, values := ownAnswers(t, 12, at, func(*objective, []float64) {})
	for item := range 3 {
		unit := models.Unit{Tallies: []models.Tally{{Cell: 2 * item, N: o.byItem[2*item]}, {Cell: 2*item + 1, N: o.byItem[2*item+1]}}}
		got, want := make([]float64, o.slots), make([]float64, o.slots)
		if err := o.Gradients(t.Context(), values, []models.Unit{unit}, got); err != nil {
			t.Fatal(err)
		}
		for _, side := range []float64{-step, step} {
			counts := slices.Clone(o.byItem)
			floats.Scale(1+side, counts[2*item:][:2])
			floats.AddScaled(want, 1/(2*side), lossAt(t, smoothed(t, o.fitting, counts, at), values, optimize.Gradient).Gradient)
		}
		near(t, "distance from the differences", floats.Distance(got, want, 2), 0, 0.02*floats.Norm(want, 2))
	}
}
