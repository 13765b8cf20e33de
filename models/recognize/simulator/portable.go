package simulator

import "math"

// The portable twins of the generated kernels. Their slices hold rows of Width
// draws, and n counts rows.

const (
	tiny, huge      = 1e-36, 1e36 // the range of a powered distance
	largestExponent = 80
	saturated       = 30 // log odds past which the logistic function is flat
)

func exp(x float32) float32 {
	return float32(math.Exp(float64(max(-largestExponent, min(largestExponent, x)))))
}

func log(x float32) float32 { return float32(math.Log(float64(x))) }

func row(x []float32, i int) []float32 { return x[i*Width:][:Width] }

// rememberPortable sets each row of memory to at·scale + spread·z.
func rememberPortable(memory, z, at, scale, spread []float32, n int) {
	for i := range n * Width {
		memory[i] = at[i/Width]*scale[i/Width] + spread[i/Width]*z[i]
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
func gap(difference float32, circle []float32, metric float32) (u, power float32) {
	u = difference - circle[0]*float32(math.RoundToEven(float64(difference*circle[1])))
	if metric == 2 {
		return u, u * u
	}
	return u, exp(metric / 2 * log(u*u+tiny))
}

// distancesPortable sets each term's row of q to Σ_k |u_k|^metric.
func distancesPortable(q, memory, circles []float32, items, origins, dims, stride int, metric float32) {
	eachPair(items, origins, stride, func(term, from, to int) {
		for lane := range Width {
			var sum float32
			for k := range dims {
				_, power := gap(memory[to+k*Width+lane]-memory[from+k*Width+lane], circles[2*k:], metric)
				sum += power
			}
			q[term*Width+lane] = min(sum+tiny, huge)
		}
	})
}

// dimensionSlopesPortable sets three rows for each dimension, a stride apart, to
// sums over the terms of byQ·|u|^metric times Δz/u, times 1, and times ln u².
// Only the general kernel sets the third.
func dimensionSlopesPortable(sums, byQ, z, memory, circles []float32, items, origins, dims, stride int, metric float32) {
	clear(sums[:3*stride])
	eachPair(items, origins, stride, func(term, from, to int) {
		for i := range dims * Width {
			u, power := gap(memory[to+i]-memory[from+i], circles[i/Width*2:], metric)
			slope := byQ[term*Width+i%Width] * power
			sums[i] += slope * (u / (u*u + tiny)) * (z[to+i] - z[from+i])
			sums[stride+i] += slope
			sums[2*stride+i] += slope * log(u*u+tiny)
		}
	})
}

func logsPortable(dst, src []float32, n int) {
	for i := range n * Width {
		dst[i] = log(src[i])
	}
}

func expsPortable(dst, src []float32, n int, factor float32) {
	for i := range n * Width {
		dst[i] = exp(factor * src[i])
	}
}

// similaritiesPortable sets eta to exp(−exponent), and the one row of evidence
// to the sum of its rows times their factors.
func similaritiesPortable(evidence, eta, exponent, factors []float32, n int) {
	clear(evidence[:Width])
	for i := range n * Width {
		eta[i] = exp(-exponent[i])
		evidence[i%Width] += factors[i/Width] * eta[i]
	}
}

// termSlopesPortable takes slope = factor·eta·exponent, sets three rows of sums
// to Σ slope, Σ slope·logQ and Σ share·eta, and replaces q by slope/q.
func termSlopesPortable(sums, q, logQ, exponent, eta, factors, shares []float32, n int) {
	clear(sums[:3*Width])
	for i := range n * Width {
		slope := eta[i] * factors[i/Width] * min(exponent[i], largestExponent)
		sums[i%Width] += slope
		sums[Width+i%Width] += slope * logQ[i]
		sums[2*Width+i%Width] += shares[i/Width] * eta[i]
		q[i] = slope / q[i]
	}
}

// momentsPortable gives the sum of x − centre, and of its square.
func momentsPortable(out, x []float32, n int, centre float32) {
	var sum, squares float64
	for _, v := range x[:n*Width] {
		deviation := float64(v - centre)
		sum += deviation
		squares += deviation * deviation
	}
	out[0], out[1] = float32(sum), float32(squares)
}

func countAbovePortable(out, x []float32, n int, threshold float32) {
	out[0] = 0
	for _, v := range x[:n*Width] {
		if v > threshold {
			out[0]++
		}
	}
}

// logisticPortable takes p = 1/(1 + exp(a)), with a = (centre − x)·slope. It sets
// density to p(1 − p), and gives the sums of p, density and density·a.
func logisticPortable(out, density, x []float32, n int, centre, slope float32) {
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
	out[0], out[1], out[2] = float32(sum), float32(densities), float32(moment)
}

// tiltPortable adds slope·(x − centre) to y.
func tiltPortable(y, x []float32, n int, centre, slope float32) {
	for i := range n * Width {
		y[i] += slope * (x[i] - centre)
	}
}

// projectPortable gives a sum and a product with weights for each of count
// series. Series r is row r of each of n blocks that lie a stride apart.
func projectPortable(out, rows, weights []float32, count, stride, n int) {
	for r := range count {
		var sum, dot float64
		for block := range n {
			for lane, v := range row(rows[block*stride:], r) {
				sum += float64(v)
				dot += float64(v * weights[block*Width+lane])
			}
		}
		out[2*r], out[2*r+1] = float32(sum), float32(dot)
	}
}
