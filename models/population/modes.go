package population

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// modes is where a pool's draws come from if the likelihood jumps. A person's posterior may then have narrow modes far
// apart, which one t distribution seldom hits. So some draws lie about points that the chains have visited,
// and some come from a widened population, to find the modes that no chain knows.
type modes struct {
	wide *cloud
	// centres has, by trait, the visited points in the whitened space of the pool's cloud. Each lane has its own width.
	centres [][]lanes.Row
	logs    []lanes.Row
	// shares divides the draws. earned sums each source's part in the density at the chains' own points.
	shares, earned sources
}

// sources has a number for the centres of each width, for the pool's cloud, and for the wide one.
type sources [lanes.Width + 2]float64

const (
	fromCloud = lanes.Width + iota
	fromWide
)

const (
	// maxSearchedTraits is about as many as the draws can search.
	maxSearchedTraits = 8
	centreRows        = 16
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

func newModes(traits int) *modes {
	m := &modes{logs: lanes.Make(centreRows)}
	for range traits {
		m.centres = append(m.centres, lanes.Make(centreRows))
	}
	floats.AddConst(1, m.earned[:])
	m.earned[fromCloud] = lanes.Width
	return m
}

// refitModes follows [person.refitPool].
func (p *person) refitModes(w *workspace, kept []state) {
	const (
		widening  = 1.5
		stickiest = 0.1 // the chance that a chain keeps its own draw, past which the person gets more
	)
	if p.pool.modes == nil {
		p.pool.modes = newModes(p.varying)
	}
	m, x := p.pool.modes, w.current.traits
	m.wide = newCloud(lanes.Make(p.varying), 1)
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
	m.divide()
	if p.pool.rounds > trialRounds && p.pool.stays > stickiest*float64(p.pool.rounds) {
		p.repeats = min(2*p.repeats, maxRepeats)
	}
	p.pool.stays, p.pool.rounds = 0, 0
}

// divide gives each source what it has earned, which is a step of EM. Every source keeps some draws, for the modes to come.
func (m *modes) divide() {
	const wide, even = 0.125, 0.125
	floats.ScaleTo(m.shares[:], (1-wide-even)/floats.Sum(m.earned[:]), m.earned[:])
	floats.AddConst(even/float64(len(m.shares)), m.shares[:])
	m.shares[fromWide] += wide
	m.earned = m.shares
}

// draw sets the traits to independent draws.
func (m *modes) draw(at *position, own *cloud, t student, random *rand.Rand) {
	t.draw(at.residual, random)
	var below sources
	floats.CumSum(below[:], m.shares[:])
	var isWide [lanes.Width]bool
	for lane := range isWide {
		source, _ := slices.BinarySearch(below[:fromWide], random.Float64())
		if isWide[lane] = source == fromWide; source < fromCloud {
			row := random.IntN(centreRows)
			for j, centres := range m.centres {
				at.residual[j][lane] = centres[row][source] + widths[source]*random.NormFloat64()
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

// logDensity is that of draws, but for a constant. white has room for the traits. If they are the chains' own, the sources earn by them.
func (m *modes) logDensity(traits, white []lanes.Row, own *cloud, t student, ofChains bool) (density lanes.Row) {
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
		kernel.Exp(lanes.Flat(m.logs), lanes.Flat(m.logs))
		parts := sources{fromCloud: math.Exp(near), fromWide: math.Exp(wide[lane] + volumes)}
		byWidth := (*lanes.Row)(parts[:lanes.Width])
		for row := range m.logs {
			byWidth.AddScaled(1.0/centreRows, &m.logs[row], byWidth)
		}
		floats.Mul(parts[:], m.shares[:])
		if density[lane] = floats.Sum(parts[:]); ofChains {
			floats.AddScaled(m.earned[:], 1/density[lane], parts[:])
		}
	}
	kernel.Log(density[:], density[:])
	return density
}
