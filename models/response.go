package models

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Response is the kind of answer that a group holds. Likelihoods of different kinds cannot be compared.
type Response string

// The kinds of answer. Stored fits hold these strings.
const (
	// Choice is one of the outcomes, which have no order.
	Choice Response = ""
	// Rating is a point of an ordered scale. The outcomes rise from sure new to sure old.
	Rating Response = "rating"
	// TimedChoice is a choice with its [Item.Time].
	TimedChoice Response = "time"
)

// String names the answers in a message.
func (r Response) String() string {
	return map[Response]string{Choice: "choices", Rating: "ratings", TimedChoice: "choices and times"}[r]
}

// Continuous reports whether predictions are log densities. An item's row then does not sum
// to 1, so that it gives no expected counts, proportions or rmsd, and an nll may be negative.
func (r Response) Continuous() bool { return r == TimedChoice }

// GuessingNLL is the nll of answers at random: any outcome, at any time up to the longest.
func (g *Group) GuessingNLL(counts []float64) float64 {
	return floats.Sum(counts)*math.Log(float64(len(g.Outcomes))) + g.uniformTimesNLL(counts)
}

// BaseRateNLL is [Group.GuessingNLL] for one who knows how often each outcome was chosen.
func (g *Group) BaseRateNLL(counts []float64) float64 {
	totals := make([]float64, len(g.Outcomes))
	for cell, n := range counts {
		totals[cell%len(totals)] += n
	}
	all, nll := floats.Sum(totals), g.uniformTimesNLL(counts)
	for _, n := range totals {
		if n > 0 {
			nll -= n * math.Log(n/all)
		}
	}
	return nll
}

func (g *Group) uniformTimesNLL(counts []float64) float64 {
	if !g.Response.Continuous() {
		return 0
	}
	return floats.Sum(counts) * math.Log(g.TimeQuantile(counts, 1))
}

// InformationWeights sets each cell's weight in the information, Σ weight·slope·slopeᵀ over the slopes of logP.
// That is its expected count. A density has none, so its observed count stands in.
func (g *Group) InformationWeights(weights, counts, logP []float64) {
	copy(weights, counts)
	k := len(g.Outcomes)
	for first := 0; first < len(counts) && !g.Response.Continuous(); first += k {
		answers := floats.Sum(counts[first:][:k])
		for cell := first; cell < first+k && answers > 0; cell++ {
			weights[cell] = answers * math.Exp(logP[cell])
		}
	}
}
