package categorize

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/summed"
	"catdb/models/choice"
	"catdb/models/param"
)

// hasBackground reports whether the background is, or may become, more than 0.
func (f *family) hasBackground(layout *param.Layout) bool {
	e := layout.Entries[f.backgroundAt()]
	return e.Free || e.Value > 0
}

// overBackground shows visit ln(1 + S/background) and its derivatives in place of those of ln S.
func overBackground(background float64, want derivative, visit summed.Visitor) summed.Visitor {
	if background == 0 {
		return visit
	}
	logBackground := math.Log(background)
	return func(block *summed.Block) func() {
		shares := make([]float64, len(block.LogSum)) // S / (S + background)
		for cell, logS := range block.LogSum {
			block.LogSum[cell], shares[cell] = choice.OverBackground(logS, logBackground)
		}
		switch want {
		case byScale:
			floats.Mul(block.Mean, shares)
		case byWeight:
			width := len(block.Jacobian) / len(shares)
			for cell, share := range shares {
				floats.Scale(share, block.Jacobian[cell*width:][:width])
			}
		}
		merge := visit(block)
		if want == byAdjoints {
			floats.Mul(block.Adjoint, shares)
		}
		return merge
	}
}

// byBackground is 1/(S + background), cut off where its square would overflow. It is the slope of
// ln(1 + S/background) but for a term that all categories have.
func byBackground(logSum, background float64) float64 {
	if background > 0 {
		logSum += math.Log(background)
	}
	return math.Exp(min(-logSum, 230))
}
