package kernel

import "math"

// PairFloor is the least exponent in [WeighPairs]: a larger v counts as −PairFloor.
const PairFloor = -70

// WeighPairs sums exp(−v) over the panel v in both directions, for when the
// lanes are exemplars too. Weighted by the strength of each row, it is added to
// byLane. Weighted by laneStrength, it is stored in byRow.
//
// If byLane has two rows, they take exp(−v) times 1 and −v, and byRow has
// the same two for each row of v.
func WeighPairs(byLane, byRow, v, laneStrength, strength []float32) {
	lanes, rows := Lanes[float32](), len(strength)
	v, laneStrength = v[:rows*lanes], laneStrength[:lanes]
	if len(byLane) == lanes {
		weighPairs(byLane, byRow[:rows], v, laneStrength, strength, rows, PairFloor)
	} else {
		weighPairMoments(byLane[:2*lanes], byRow[:2*rows], v, laneStrength, strength, rows, PairFloor)
	}
}

func weighPairsPortable(byLane, byRow, v, laneStrength, strength []float32, rows int, floor float32) {
	lanes := len(laneStrength)
	moments := len(byLane) / lanes
	clear(byRow)
	for j := range rows {
		for i, x := range v[j*lanes:][:lanes] {
			gap := max(-x, floor)
			w := float32(math.Exp(float64(gap)))
			for m := range moments {
				byLane[m*lanes+i] += w * strength[j]
				byRow[j*moments+m] += w * laneStrength[i]
				w *= gap
			}
		}
	}
}

var weighPairMomentsPortable = weighPairsPortable
