package simulator

import (
	"math"

	"catdb/internal/num/kernel/simd"
)

// The portable twins of the generated kernels. Their slices hold rows of Width
// draws, and n counts rows.

// saturated is the log odds past which the logistic function is flat.
const saturated = 30

// pick returns the first for float32 and the second for float64.
func pick[T simd.Float](single, double float64) T {
	if simd.Size[T]() == 4 {
		return T(single)
	}
	return T(double)
}

// tiny is the least powered distance, and its inverse the greatest.
func tiny[T simd.Float]() T { return pick[T](1e-36, 1e-300) }

func largestExponent[T simd.Float]() T { return pick[T](80, 690) }

func exp[T simd.Float](x T) T {
	return T(math.Exp(float64(max(-largestExponent[T](), min(largestExponent[T](), x)))))
}

func log[T simd.Float](x T) T { return T(math.Log(float64(x))) }

func row[T simd.Float](x []T, i int) []T { return x[i*Width:][:Width] }

// rememberPortable sets each row of memory to at + spread·z.
func rememberPortable[T simd.Float](memory, z, at, spread []T, n int) {
	for i := range n * Width {
		memory[i] = at[i/Width] + spread[i/Width]*z[i]
	}
}

// eachPair visits the terms: each of the first origins positions, the probe
// being the first, with every later item. from and to are offsets in memory.
func eachPair(items, origins, stride int, visit func(term, from, to int)) {
	term := 0
	for from := range origins {
		for to := from + 1; to <= items; to++ {
			visit(term, from*stride, to*stride)
			term++
		}
	}
}

// gap wraps a difference round a circle, given as its period and the inverse or
// as zeros. It returns that difference u, and |u|^metric.
func gap[T simd.Float](difference T, circle []T, metric T) (u, power T) {
	u = difference - circle[0]*T(math.RoundToEven(float64(difference*circle[1])))
	if metric == 2 {
		return u, u * u
	}
	return u, exp(metric / 2 * log(u*u+tiny[T]()))
}

// distancesPortable sets each term's row of q to Σ_k |u_k|^metric.
func distancesPortable[T simd.Float](q, memory, circles []T, items, origins, dims, stride int, metric T) {
	eachPair(items, origins, stride, func(term, from, to int) {
		for lane := range Width {
			var sum T
			for k := range dims {
				_, power := gap(memory[to+k*Width+lane]-memory[from+k*Width+lane], circles[2*k:], metric)
				sum += power
			}
			q[term*Width+lane] = min(sum+tiny[T](), 1/tiny[T]())
		}
	})
}

// dimensionSlopesPortable sets three rows for each dimension, a stride apart, to
// sums over the terms of byQ·|u|^metric times Δz/u, times 1, and times ln u².
// Only the general kernel sets the third.
func dimensionSlopesPortable[T simd.Float](sums, byQ, z, memory, circles []T, items, origins, dims, stride int, metric T) {
	clear(sums[:3*stride])
	eachPair(items, origins, stride, func(term, from, to int) {
		for i := range dims * Width {
			u, power := gap(memory[to+i]-memory[from+i], circles[i/Width*2:], metric)
			slope := byQ[term*Width+i%Width] * power
			sums[i] += slope * (u / (u*u + tiny[T]())) * (z[to+i] - z[from+i])
			sums[stride+i] += slope
			sums[2*stride+i] += slope * log(u*u+tiny[T]())
		}
	})
}

func logsPortable[T simd.Float](dst, src []T, n int) {
	for i := range n * Width {
		dst[i] = log(src[i])
	}
}

func expsPortable[T simd.Float](dst, src []T, n int, factor T) {
	for i := range n * Width {
		dst[i] = exp(factor * src[i])
	}
}

// similaritiesPortable sets eta to exp(−exponent), and the one row of evidence
// to the sum of its rows times their factors.
func similaritiesPortable[T simd.Float](evidence, eta, exponent, factors []T, n int) {
	clear(evidence[:Width])
	for i := range n * Width {
		eta[i] = exp(-exponent[i])
		evidence[i%Width] += factors[i/Width] * eta[i]
	}
}

// termSlopesPortable takes slope = factor·eta·exponent, sets three rows of sums
// to Σ slope, Σ slope·logQ and Σ share·eta, and replaces q by slope/q.
func termSlopesPortable[T simd.Float](sums, q, logQ, exponent, eta, factors, shares []T, n int) {
	clear(sums[:3*Width])
	for i := range n * Width {
		slope := eta[i] * factors[i/Width] * min(exponent[i], largestExponent[T]())
		sums[i%Width] += slope
		sums[Width+i%Width] += slope * logQ[i]
		sums[2*Width+i%Width] += shares[i/Width] * eta[i]
		q[i] = slope / q[i]
	}
}

// momentsPortable gives the sum of x − centre, and of its square.
func momentsPortable[T simd.Float](out, x []T, n int, centre T) {
	var sum, squares float64
	for _, v := range x[:n*Width] {
		deviation := float64(v - centre)
		sum += deviation
		squares += deviation * deviation
	}
	out[0], out[1] = T(sum), T(squares)
}

func countAbovePortable[T simd.Float](out, x []T, n int, threshold T) {
	out[0] = 0
	for _, v := range x[:n*Width] {
		if v > threshold {
			out[0]++
		}
	}
}

// logisticPortable takes p = 1/(1 + exp(a)), with a = (centre − x)·slope. It sets
// density to p(1 − p), and gives the sums of p, density and density·a.
func logisticPortable[T simd.Float](out, density, x []T, n int, centre, slope T) {
	var sum, densities, moment float64
	for i, v := range x[:n*Width] {
		against := max(-saturated, min(saturated, (centre-v)*slope))
		odds := exp(against)
		p := 1 / (1 + odds)
		density[i] = p * odds * p
		sum += float64(p)
		densities += float64(density[i])
		moment += float64(density[i] * against)
	}
	out[0], out[1], out[2] = T(sum), T(densities), T(moment)
}

// tiltPortable adds slope·(x − centre) to y.
func tiltPortable[T simd.Float](y, x []T, n int, centre, slope T) {
	for i := range n * Width {
		y[i] += slope * (x[i] - centre)
	}
}

// projectPortable gives a sum and a product with weights for each of count
// series. Series r is row r of each of n blocks that lie a stride apart.
func projectPortable[T simd.Float](out, rows, weights []T, count, stride, n int) {
	for r := range count {
		var sum, dot float64
		for block := range n {
			for lane, v := range row(rows[block*stride:], r) {
				sum += float64(v)
				dot += float64(v * weights[block*Width+lane])
			}
		}
		out[2*r], out[2*r+1] = T(sum), T(dot)
	}
}
