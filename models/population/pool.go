package population

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// pool is some fresh draws of one person, which all the chains share. With a chain's own draw among them,
// the choice of draw can be summed out, so that the population takes many steps at no cost in likelihoods.
// This is conditional importance sampling (Andrieu, Doucet and Holenstein, 2010), and leaves each chain's target as it is.
type pool struct {
	cloud *cloud // of the person's traits
	modes *modes // nil unless they are searched for
	// table has a row for each draw: its traits less the centre, their squares, its log weight and 1.
	table          []float64
	logLikelihoods []float64
	// stays sums the chance that a chain keeps its own draw, over the rounds since the last refit.
	stays  float64
	rounds int
	// A log weight is that of the likelihood over the density of the draw. greatest keeps their exponentials in range.
	ownLogWeight, greatest lanes.Row
	now, proposed          lanes.Row // the log probability of the answers under each population, but for a constant
}

const (
	poolRows  = 16
	poolSteps = 32
	poolEvery = 2 // iterations, unless they search for modes
	// slowWork is the rows of likelihoods for an independent draw, past which pools are tried.
	slowWork = 90
	// trialRounds is enough for their steps to find a size.
	trialRounds = 4
)

// pooler decides when pools are drawn. They pay where a likelihood is far from normal, so that carrying takes short steps.
type pooler struct {
	on, everOn bool
	rounds     int // since they were last turned on
	tuner      tuner
}

// tryPools turns them on if the chains are slow. A shared parameter would give each chain likelihoods of its own.
func (s *sampler) tryPools(work float64) {
	if s.ess > 0 && s.ess < wantedESS {
		work = max(work, float64((2+s.carries)*len(s.kept)*s.stride*lanes.Width)/s.ess)
	}
	if !s.pooler.on && (work > slowWork || s.searchesModes()) && s.varying == len(s.traits) {
		s.pooler = pooler{on: true, everOn: true, tuner: tuner{min(1, s.carrier.tuner.size)}}
	}
}

// drawPool moves the population with everyone summed out, and then picks each person's draw.
func (s *sampler) drawPool(ctx context.Context) error {
	err := s.eachPerson(ctx, func(p *person, w *workspace) error {
		err := p.fillPool(ctx, w)
		p.pool.now = p.weighPool(w, s.now)
		return err
	})
	for step := 0; step < poolSteps && err == nil; step++ {
		s.carrier.propose(s, func(int) float64 { return s.pooler.tuner.size })
		err = s.eachPerson(ctx, func(p *person, w *workspace) error {
			p.pool.proposed = p.weighPool(w, s.proposed)
			return nil
		})
		accepted := s.carrier.settle(s, func(p *person) (now, proposed *lanes.Row) { return &p.pool.now, &p.pool.proposed })
		s.pooler.tuner.learn(len(accepted), s.pooler.rounds*poolSteps+step, 1)
	}
	if err != nil {
		return err
	}
	// At this ratio of their steps, the two kinds of move go as far for the same work.
	const even = 0.75
	s.pooler.rounds++
	s.pooler.on = s.searchesModes() || s.pooler.rounds != trialRounds || s.pooler.tuner.size > even*min(1, s.carrier.tuner.size)
	return s.eachPerson(ctx, func(p *person, w *workspace) error {
		p.pickFromPool(w, s.now)
		return nil
	})
}

// refitPool fits the distribution of the pool's draws to the kept ones.
func (p *person) refitPool(w *workspace) {
	if p.pool == nil {
		p.pool = &pool{cloud: newCloud(lanes.Make(p.varying), 1)}
	}
	for draw := range p.kept {
		p.recall(&w.current, draw)
		p.pool.cloud.see(w.current.traits)
	}
	p.pool.cloud.refit()
}

func (p *person) drawForPool(at *position) {
	if p.pool.modes != nil {
		p.pool.modes.draw(at, p.pool.cloud, p.t, p.random)
		return
	}
	p.t.draw(at.residual, p.random)
	for j := range at.traits {
		at.traits[j] = p.pool.cloud.colour(j, at.residual)
	}
}

// poolDensity is the log density of a pool's draws, but for a constant.
func (p *person) poolDensity(traits, room []lanes.Row, ofChains bool) lanes.Row {
	if p.pool.modes != nil {
		return p.pool.modes.logDensity(traits, room, p.pool.cloud, p.t, ofChains)
	}
	copy(room, traits)
	p.pool.cloud.whiten(room)
	return p.t.logDensity(room)
}

// drawRows evaluates its draws all at once, so that a model can put like ones side by side.
func (p *person) drawRows(ctx context.Context, w *workspace) error {
	for len(w.drawn) < poolRows {
		at := p.newPosition(len(w.current.coordinates), len(w.current.coordinates[0]))
		w.drawn = append(w.drawn, &at)
	}
	for _, at := range w.drawn {
		p.drawForPool(at)
	}
	return p.evaluate(ctx, w, w.drawn...)
}

func (p *person) fillPool(ctx context.Context, w *workspace) error {
	n, pool, rows, greatest := p.varying, p.pool, poolRows, math.Inf(-1)
	if pool.modes != nil {
		rows *= p.repeats
	}
	pool.table, pool.logLikelihoods = kernel.Resize(pool.table, rows*lanes.Width*(2*n+2)), kernel.Resize(pool.logLikelihoods, rows*lanes.Width)
	for row := range rows {
		if row%poolRows == 0 {
			if err := p.drawRows(ctx, w); err != nil {
				return err
			}
		}
		at := w.drawn[row%poolRows]
		copy(pool.logLikelihoods[row*lanes.Width:], at.logLikelihood[:])
		for lane, density := range p.poolDensity(at.traits, at.residual, false) {
			entry := pool.table[(row*lanes.Width+lane)*(2*n+2):]
			for j := range n {
				entry[j] = at.traits[j][lane] - pool.cloud.centre[j][lane]
				entry[n+j] = entry[j] * entry[j]
			}
			entry[2*n], entry[2*n+1] = at.logLikelihood[lane]-density, 1
			greatest = max(greatest, entry[2*n])
		}
	}
	for lane, density := range p.poolDensity(p.now.traits, w.near.residual, true) {
		pool.ownLogWeight[lane] = p.now.logLikelihood[lane] - density
		pool.greatest[lane] = max(greatest, pool.ownLogWeight[lane])
	}
	return nil
}

// weighPool leaves in the workspace each draw's weight under a population, with the chain's own last, and returns the logarithm of their sum.
func (p *person) weighPool(w *workspace, s state) (log lanes.Row) {
	n, pool := p.varying, p.pool
	size := len(pool.logLikelihoods)
	if len(w.weights) <= size {
		w.weights, w.quadratic, w.ones = lanes.Make(size+1), lanes.Make(2*n+2), slices.Repeat([]float64{1}, size+1)
	}
	p.means(w.means, s, p.index)
	own, constant, scale := &w.weights[size], &w.quadratic[2*n+1], ones
	constant.AddScaled(-1, &pool.greatest, &lanes.Row{})
	own.AddScaled(1, &pool.ownLogWeight, constant)
	w.quadratic[2*n] = ones
	for j := range n {
		for lane, sd := range &s.sds[p.traits[j].sd] {
			precision, mean, gap := 1/(sd*sd), w.means[j][lane]-pool.cloud.centre[j][lane], p.now.traits[j][lane]-w.means[j][lane]
			w.quadratic[j][lane], w.quadratic[n+j][lane] = mean*precision, -precision/2
			constant[lane] -= mean * mean * precision / 2
			own[lane] -= gap * gap * precision / 2
			scale[lane] *= sd
		}
	}
	weights := lanes.Flat(w.weights[:size+1])
	kernel.Product(kernel.Dense(weights, size, lanes.Width), kernel.Dense(pool.table, size, 2*n+2), kernel.Dense(lanes.Flat(w.quadratic), 2*n+2, lanes.Width))
	kernel.Exp(weights, weights)
	kernel.Product(kernel.Dense(w.total[:], 1, lanes.Width), kernel.Dense(w.ones, 1, size+1), kernel.Dense(weights, size+1, lanes.Width))
	floats.DivTo(log[:], w.total[:], scale[:])
	kernel.Log(log[:], log[:])
	return log
}

// pickFromPool moves each chain to a draw, in proportion to its weight.
func (p *person) pickFromPool(w *workspace, s state) {
	p.weighPool(w, s)
	p.pool.rounds++
	for lane, total := range &w.total {
		p.pool.stays += w.weights[len(p.pool.logLikelihoods)][lane] / total / lanes.Width
		left := p.random.Float64() * total
		for draw, logLikelihood := range p.pool.logLikelihoods {
			if left -= w.weights[draw][lane]; left < 0 {
				for j, x := range p.pool.table[draw*(2*p.varying+2):][:p.varying] {
					p.now.traits[j][lane] = x + p.pool.cloud.centre[j][lane]
				}
				p.now.logLikelihood[lane] = logLikelihood
				break
			}
		}
	}
}
