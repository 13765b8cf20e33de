package population

import (
	"math"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// An outlier widens the SDs so far that the posterior seldom visits those of everyone else, and a score
// from its draws alone is several units too good. So each draw is weighted by p̃/E[p̃], where p̃ is a likeness
// of the person's likelihood of the population, and the mean is over the SDs, given the other people's traits.
// Without the person that weight's mean is 1, so the score stays exact however poor the likeness.

// reading stands in for a person's answers: a measurement of one trait, with normal error.
type reading struct{ value, variance float64 }

// readings are those that would move each trait from the population's distribution to its posterior.
func (p *person) readings(w *workspace, draws []scoringDraw) []reading {
	const leastPrecision = 0.05 // in units of the population's
	n := len(draws) * lanes.Width
	traits, means, variances := newPoints(p.varying, n), newPoints(p.varying, n), make([]float64, p.varying)
	for i, draw := range draws {
		p.recall(&w.current, draw.index)
		p.means(w.means, draw.state, p.index)
		for j := range p.varying {
			copy(traits[j][i*lanes.Width:], w.current.traits[j][:])
			copy(means[j][i*lanes.Width:], w.means[j][:])
			sds := draw.sds[p.traits[j].sd][:]
			variances[j] += kernel.Dot(sds, sds) / float64(n)
		}
	}
	readings := make([]reading, p.varying)
	for j := range readings {
		mean, meanSD := meanAndSD(means[j])
		trait, traitSD := meanAndSD(traits[j])
		before := variances[j] + meanSD*meanSD
		ratio := 1 / max(before/(traitSD*traitSD)-1, leastPrecision)
		readings[j] = reading{mean + (trait-mean)*(1+ratio), before * ratio}
	}
	return readings
}

// discount returns the logarithm of a draw's weight. The workspace has the person's traits and their means.
func (p *person) discount(w *workspace, draw scoringDraw, readings []reading) (log lanes.Row) {
	for at, prior := range p.sds {
		squares, count := draw.squares[at], 0
		for j := range readings {
			if p.traits[j].sd == at {
				var gap lanes.Row
				gap.AddScaled(-1, &w.means[j], &w.current.traits[j])
				squares.MulAdd(-1, &gap, &gap, &squares)
				count += len(p.people) - 1
			}
		}
		own := []lanes.Row{{}}
		own[0].Mul(&draw.sds[at], &draw.sds[at])
		ownLikeness := p.likeness(w, readings, at, own)[0]
		variances, logDensities := varianceNodes(&squares, float64(count), prior.scale, &draw.sds[at])
		with := p.likeness(w, readings, at, variances)
		for node := range with {
			with[node].AddScaled(1, &logDensities[node], &with[node])
		}
		above, below := logSumExp(with), logSumExp(logDensities)
		for lane := range log {
			log[lane] += ownLikeness[lane] - above[lane] + below[lane]
		}
	}
	return log
}

// likeness is the log density of the readings of the traits that have one SD, at some values of its square.
func (p *person) likeness(w *workspace, readings []reading, sd int, variances []lanes.Row) []lanes.Row {
	sums, totals := lanes.Make(len(variances)), make([]float64, len(variances)*lanes.Width)
	logs := lanes.Flat(sums)
	for j, r := range readings {
		if p.traits[j].sd != sd {
			continue
		}
		for i, variance := range lanes.Flat(variances) {
			gap := r.value - w.means[j][i%lanes.Width]
			totals[i] = variance + r.variance
			logs[i] -= gap * gap / (2 * totals[i])
		}
		kernel.Log(totals, totals)
		kernel.Combine(logs, 1, logs, -0.5, totals)
	}
	return sums
}

// varianceNodes returns the squares of SDs whose logarithms are evenly spaced, and their log densities given count deviations
// with that sum of squares. They also span the posterior that sd was drawn from.
func varianceNodes(squares *lanes.Row, count, scale float64, sd *lanes.Row) (variances, logDensities []lanes.Row) {
	const below, above, spacing, most = 5, 8, 1.25, 256 // in SDs of the logarithm
	var first, span lanes.Row
	nodes := 0
	for lane, own := range sd {
		squares[lane] = max(squares[lane], count*minSD*minSD)
		width := 1 / math.Sqrt(2*count+4*own*own/(scale*scale))
		mode, drawn := math.Log(squares[lane]/count)/2, math.Log(own)
		first[lane], span[lane] = min(mode, drawn)-below*width, math.Abs(mode-drawn)+(below+above)*width
		nodes = max(nodes, min(most, int(span[lane]/(spacing*width))+1))
	}
	variances, logDensities = lanes.Make(nodes), lanes.Make(nodes)
	for node := range variances {
		logDensities[node].AddScaled(float64(node)/float64(nodes-1), &span, &first)
		variances[node].AddScaled(1, &logDensities[node], &logDensities[node])
	}
	kernel.Exp(lanes.Flat(variances), lanes.Flat(variances))
	for node := range variances {
		for lane, variance := range &variances[node] {
			logDensities[node][lane] = (1-count)*logDensities[node][lane] - squares[lane]/(2*variance) - variance/(2*scale*scale)
		}
	}
	return variances, logDensities
}

// logSumExp sums down each lane, and overwrites the rows.
func logSumExp(rows []lanes.Row) (log lanes.Row) {
	greatest := rows[0]
	for i := range rows {
		for lane, x := range &rows[i] {
			if x > greatest[lane] {
				greatest[lane] = x
			}
		}
	}
	for i := range rows {
		rows[i].AddScaled(-1, &greatest, &rows[i])
	}
	kernel.Exp(lanes.Flat(rows), lanes.Flat(rows))
	for i := range rows {
		log.AddScaled(1, &rows[i], &log)
	}
	kernel.Log(log[:], log[:])
	log.AddScaled(1, &greatest, &log)
	return log
}
