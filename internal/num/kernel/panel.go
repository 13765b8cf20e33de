package kernel

import (
	"math"

	"catdb/internal/num/kernel/simd"
)

const panelBytes = 256

// Lanes is the number of columns in a panel.
func Lanes[T Float]() int { return panelBytes / simd.Size[T]() }

// bySize returns the first for float32 and the second for float64.
func bySize[T Float](single, double float64) T {
	if simd.Size[T]() == 4 {
		return T(single)
	}
	return T(double)
}

// cut is the least exponent. What lies below adds nothing to a sum, and its
// products would be subnormal, which is slow.
func cut[T Float]() T { return bySize[T](-40, -500) }

// Lower lowers each lane of least to the minimum of that lane of the panel v.
func Lower[T Float](least, v []T) { lower(least[:Lanes[T]()], v, len(v)/Lanes[T]()) }

// Weigh replaces row j of the panel v with w = strength[j]·exp(least − v), and
// adds the rows to sums. No v may be below least.
func Weigh[T Float](sums, v, least, strength []T) {
	lanes := Lanes[T]()
	weigh(sums[:lanes], v[:len(strength)*lanes], least[:lanes], strength, len(strength), cut[T]())
}

// WeighMoments is [Weigh] that leaves v alone, and adds w and w·g to the
// two rows of sums, where g = least − v.
func WeighMoments[T Float](sums, v, least, strength []T) {
	lanes := Lanes[T]()
	weighMoments(sums[:2*lanes], v[:len(strength)*lanes], least[:lanes], strength, len(strength), cut[T]())
}

// Raise replaces each u in the panel v with u^power, and sets ratio to
// u^(power−1), or to 0 where u is 0. A negative u counts as 0.
func Raise[T Float](v, ratio []T, power T) {
	tiny := bySize[T](1e-30, 1e-280)
	if power == 0.5 {
		root(v, ratio[:len(v)], len(v), tiny)
	} else {
		raise(v, ratio[:len(v)], len(v), tiny, power)
	}
}

// Scale multiplies v by factor, element by element.
func Scale[T Float](v, factor []T) {
	n := len(v) &^ (lineBytes/simd.Size[T]() - 1)
	scale(v, factor[:len(v)], n)
	scalePortable(v[n:], factor[n:], len(v)-n)
}

// ScaleLanes multiplies each lane of the panel v by its factor, and sets totals
// to the sums of the rows.
func ScaleLanes[T Float](totals, v, factor []T) {
	scaleLanes(totals, v[:len(totals)*Lanes[T]()], factor[:Lanes[T]()], len(totals))
}

// Recentre turns the panel second from Σ w·x² into Σ w·(y−x)², given the panels
// first = Σ w·x and y, and the single row total = Σ w.
func Recentre[T Float](second, first, total, y []T) {
	recentre(second, first[:len(second)], total[:Lanes[T]()], y[:len(second)], len(second)/Lanes[T]())
}

func lowerPortable[T Float](least, v []T, rows int) {
	for j := range rows {
		for i, x := range v[j*len(least):][:len(least)] {
			least[i] = min(least[i], x)
		}
	}
}

func weighPortable[T Float](sums, v, least, strength []T, rows int, cut T) {
	for j := range rows {
		row := v[j*len(least):][:len(least)]
		for i, x := range row {
			row[i] = strength[j] * T(math.Exp(float64(max(least[i]-x, cut))))
			sums[i] += row[i]
		}
	}
}

func weighMomentsPortable[T Float](sums, v, least, strength []T, rows int, cut T) {
	lanes := len(least)
	for j := range rows {
		for i, x := range v[j*lanes:][:lanes] {
			gap := max(least[i]-x, cut)
			w := strength[j] * T(math.Exp(float64(gap)))
			sums[i] += w
			sums[lanes+i] += w * gap
		}
	}
}

func rootPortable[T Float](v, ratio []T, n int, tiny T) { raisePortable(v, ratio, n, tiny, 0.5) }

func raisePortable[T Float](v, ratio []T, n int, tiny, power T) {
	for i, u := range v[:n] {
		v[i] = T(math.Pow(float64(max(u, 0)), float64(power)))
		ratio[i] = v[i] / max(u, tiny)
	}
}

func scalePortable[T Float](v, factor []T, n int) {
	for i := range v[:n] {
		v[i] *= factor[i]
	}
}

func scaleLanesPortable[T Float](totals, v, factor []T, rows int) {
	for j := range rows {
		row := v[j*len(factor):][:len(factor)]
		totals[j] = 0
		for i := range row {
			row[i] *= factor[i]
			totals[j] += row[i]
		}
	}
}

func recentrePortable[T Float](second, first, total, y []T, rows int) {
	for at := range rows * len(total) {
		second[at] += y[at] * (y[at]*total[at%len(total)] - 2*first[at])
	}
}
