package population

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// modes is where a pool's draws come from if the likelihood jumps. A person's posterior then has narrow modes far
// apart, which one t distribution seldom hits. So most draws lie about points that the chains have visited,
// and the rest come from a widened population, to find the modes that no chain knows.
type modes struct {
	wide *cloud
	// centres has, by trait, the visited points in the whitened space of the pool's cloud. Each lane has its own width.
	centres [][]lanes.Row
	logs    []lanes.Row
}

const (
	// maxSearchedTraits is about as many as the draws can search.
	maxSearchedTraits = 8
	centreRows        = 16
	// The shares of the draws that come from the pool's cloud, and from the wide one.
	fromCloud, fromWide = 0.125, 0.25
)

// widths run from 0.6 of the cloud's to 0.06.
var widths = func() (row lanes.Row) {
	for lane := range row {
		row[lane] = 0.6 * math.Pow(0.1, float64(lane)/(lanes.Width-1))
	}
	return row
}()

// searchesModes reports whether pools are drawn from [modes], from the start. A shared parameter rules out pools.
func (s *study) searchesModes() bool {
	return s.problems[0].Jumps && s.varying == len(s.traits) && s.varying <= maxSearchedTraits
}

// refitModes follows [person.refitPool].
func (p *person) refitModes(w *workspace, kept []state) {
	const widening = 1.5
	m, x := &modes{wide: newCloud(lanes.Make(p.varying), 1), logs: lanes.Make(centreRows)}, w.current.traits
	for range p.varying {
		m.centres = append(m.centres, lanes.Make(centreRows))
	}
	for row := range centreRows {
		draw := row * len(kept) / centreRows
		p.recall(&w.current, draw)
		p.pool.cloud.whiten(x)
		p.means(w.means, kept[draw], p.index)
		for j := range x {
			for lane := range lanes.Width { // so that each chain has each width
				m.centres[j][row][lane] = x[j][(lane+row)%lanes.Width]
			}
			normals(&x[j], p.random)
			x[j].MulAdd(widening, &x[j], &kept[draw].sds[p.traits[j].sd], &w.means[j])
		}
		m.wide.see(x)
	}
	m.wide.refit()
	p.pool.modes = m
}

// draw sets the traits to independent draws.
func (m *modes) draw(at *position, own *cloud, t student, random *rand.Rand) {
	t.draw(at.residual, random)
	var isWide [lanes.Width]bool
	for lane := range isWide {
		u := random.Float64()
		if isWide[lane] = u < fromWide; u >= fromWide+fromCloud {
			centre := random.IntN(centreRows * lanes.Width)
			for j, centres := range m.centres {
				at.residual[j][lane] = lanes.Flat(centres)[centre] + widths[centre%lanes.Width]*random.NormFloat64()
			}
		}
	}
	for j := range at.traits {
		at.traits[j] = own.colour(j, at.residual)
		for lane, x := range m.wide.colour(j, at.residual) {
			if isWide[lane] {
				at.traits[j][lane] = x
			}
		}
	}
}

// logDensity is that of draws, but for a constant. white has room for the traits.
func (m *modes) logDensity(traits, white []lanes.Row, own *cloud, t student) (density lanes.Row) {
	copy(white, traits)
	m.wide.whiten(white)
	wide, volumes := t.logDensity(white), own.logVolume()-m.wide.logVolume()
	copy(white, traits)
	own.whiten(white)
	var precisions, heights, gap lanes.Row
	for lane, width := range &widths {
		precisions[lane], heights[lane] = 1/(width*width), -t.size*math.Log(width)
	}
	for lane, near := range t.logDensity(white) {
		for row := range m.logs {
			var squares lanes.Row
			for j, centres := range m.centres {
				gap.AddScaled(-white[j][lane], &ones, &centres[row])
				squares.MulAdd(1, &gap, &gap, &squares)
			}
			m.logs[row].MulAdd(-0.5, &squares, &precisions, &heights)
		}
		logs := lanes.Flat(m.logs)
		kernel.Exp(logs, logs)
		density[lane] = fromCloud*math.Exp(near) + fromWide*math.Exp(wide[lane]+volumes) + (1-fromCloud-fromWide)*floats.Sum(logs)/float64(len(logs))
	}
	kernel.Log(density[:], density[:])
	return density
}
