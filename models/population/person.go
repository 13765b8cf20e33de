package population

import (
	"context"
	"math/rand/v2"

	"catdb/internal/num/lanes"
	"catdb/models/estimate"
)

// impossible stands in for a log likelihood of −∞, so that chains can wander out of where the model fails.
const impossible = -1e12

// person is one person in every chain.
type person struct {
	*study
	index  int
	cells  []cell
	site   site // by trait
	random *rand.Rand
	t      student
	tuner  tuner
	// repeats is the number of pairs of moves in an iteration, and a factor on the draws from [modes]. It rises for a person who mixes slowly.
	repeats int
	// likelihoods counts those that were evaluated.
	likelihoods int

	now, carried standing // under the present population, and the proposed one
	residual     []lanes.Row
	pool         *pool // nil until the sampler needs it

	// kept has some iterations' traits, each followed by the log likelihood.
	kept [][]float32
	ess  float64 // the least effective sample size of a trait
}

// standing is what lasts of a position between a person's turns.
type standing struct {
	traits                   []lanes.Row
	logLikelihood, logTarget lanes.Row
}

func (s *standing) set(at *position, logTarget lanes.Row) {
	copy(s.traits, at.traits)
	s.logLikelihood, s.logTarget = at.logLikelihood, logTarget
}

// cell is one group of a person.
type cell struct {
	group     int
	objective estimate.Objective
	visits    visits
	site      site // by coordinate
}

// workspace is the room for one goroutine's work on people.
type workspace struct {
	conditional
	current, near, far position
	components         []lanes.Row
	points             [][]float64
	losses             [poolRows * lanes.Width]float64

	// For a pool: some of its draws, its weights, their sum, and the coefficients of their logarithms.
	drawn              []*position
	weights, quadratic []lanes.Row
	total              lanes.Row
	ones               []float64
}

func (s *study) newWorkspace() *workspace {
	groups, values, coordinates := 0, 0, s.charts[0].coordinates()
	for _, own := range s.people {
		groups = max(groups, len(own))
	}
	for _, c := range s.charts {
		values = max(values, len(c.fixed))
	}
	return &workspace{
		conditional: s.newConditional(), components: lanes.Make(s.charts[0].components()), points: newPoints(poolRows*lanes.Width, values),
		current: s.newPosition(groups, coordinates), near: s.newPosition(groups, coordinates), far: s.newPosition(groups, coordinates),
	}
}

func (s *study) newPerson(index int, random *rand.Rand) (*person, error) {
	p := &person{
		study: s, index: index, site: newSite(len(s.traits)), random: random, t: newStudent(s.varying),
		tuner: tuner{0.5}, repeats: 1, residual: lanes.Make(s.varying),
		now: standing{traits: lanes.Make(len(s.traits))}, carried: standing{traits: lanes.Make(len(s.traits))},
	}
	for _, group := range s.people[index] {
		problem := s.problems[group]
		newObjective := problem.Objective
		switch {
		case problem.Sampled != nil:
			newObjective = problem.Sampled
		case problem.Single != nil:
			newObjective = problem.Single
		}
		objective, err := newObjective(s.groups[group].Counts)
		if err != nil {
			return nil, err
		}
		n := s.charts[group].coordinates()
		p.cells = append(p.cells, cell{group, objective, visits{coordinates: n}, newSite(n)})
	}
	return p, nil
}

// setPoints turns traits into a group's values, in the workspace's points from first on.
func (p *person) setPoints(w *workspace, first int, x, traits []lanes.Row, group int) [][]float64 {
	chart, points := p.charts[group], w.points[first:][:lanes.Width]
	for lane := range points {
		points[lane] = points[lane][:len(chart.fixed)]
	}
	p.locate(x, traits, group)
	chart.values(points, x, w.components)
	return points
}

// evaluate sets the log likelihoods of up to poolRows positions.
func (p *person) evaluate(ctx context.Context, w *workspace, positions ...*position) error {
	for _, at := range positions {
		at.logLikelihood = lanes.Row{}
	}
	n := len(positions) * lanes.Width
	p.likelihoods += n
	for c := range p.cells {
		for i, at := range positions {
			p.setPoints(w, i*lanes.Width, at.coordinates[c], at.traits, p.cells[c].group)
		}
		if err := estimate.Losses(ctx, p.cells[c].objective, w.points[:n], w.losses[:n]); err != nil {
			return err
		}
		for i, loss := range w.losses[:n] {
			if !(loss < -impossible && loss > impossible) {
				loss = -impossible
			}
			at, lane := positions[i/lanes.Width], i%lanes.Width
			at.heights[c][lane] = -loss
			at.logLikelihood[lane] -= loss
		}
	}
	return nil
}

// start draws the person from the population.
func (p *person) start(ctx context.Context, w *workspace, s state) error {
	w.set(p.design, s, p.index, p.site)
	for j := range w.current.z {
		normals(&w.current.z[j], p.random)
	}
	w.setTraits(&w.current)
	err := p.evaluate(ctx, w, &w.current)
	p.now.set(&w.current, w.logTarget(&w.current))
	return err
}

// advance moves the person under the present population.
func (p *person) advance(ctx context.Context, w *workspace, now state, iteration int) error {
	current := &w.current
	w.set(p.design, now, p.index, p.site)
	copy(current.traits, p.now.traits)
	current.logLikelihood = p.now.logLikelihood
	w.fromTraits(current)
	for range p.repeats {
		if err := p.move(ctx, w, iteration); err != nil {
			return err
		}
	}
	copy(p.residual, current.residual)
	p.now.set(current, w.logTarget(current))
	return nil
}

// carry finds where the person's residual would put them in another population.
func (p *person) carry(ctx context.Context, w *workspace, proposed state) error {
	w.set(p.design, proposed, p.index, p.site)
	w.setZ(&w.near, p.residual)
	w.setTraits(&w.near)
	err := p.evaluate(ctx, w, &w.near)
	p.carried.set(&w.near, w.logTarget(&w.near))
	return err
}

// move makes a local proposal, and then an independent one. Both are evaluated at once.
func (p *person) move(ctx context.Context, w *workspace, iteration int) error {
	current, near, far := &w.current, &w.near, &w.far
	p.t.step(near.residual, current.residual, func(int) float64 { return p.tuner.size }, p.random)
	w.setZ(near, near.residual)
	w.setTraits(near)
	p.proposeIndependent(w, far)
	if err := p.evaluate(ctx, w, near, far); err != nil {
		return err
	}
	local, independent := w.logWeights(current, p.t)
	nearLocal, nearIndependent := w.logWeights(near, p.t)
	_, farIndependent := w.logWeights(far, p.t)
	first, second, accepted := logUniforms(p.random), logUniforms(p.random), 0
	for lane := range lanes.Width {
		if first[lane] < nearLocal[lane]-local[lane] {
			p.accept(current, near, lane)
			independent[lane] = nearIndependent[lane]
			accepted++
		}
		if second[lane] < farIndependent[lane]-independent[lane] {
			p.accept(current, far, lane)
		}
	}
	p.tuner.learn(accepted, iteration, 1)
	return nil
}

func (p *person) proposeIndependent(w *workspace, to *position) {
	scale := p.t.draw(to.residual, p.random)
	w.setZ(to, to.residual)
	for lane := range lanes.Width {
		if p.random.Float64() < fromPopulation {
			for j := range to.z {
				to.z[j][lane] = to.residual[j][lane] / scale[lane]
			}
		}
	}
	w.setResidual(to)
	w.setTraits(to)
}

func (p *person) accept(current, proposal *position, lane int) {
	current.take(proposal, lane)
	for c := range p.cells {
		p.cells[c].visits.add(proposal.coordinates[c], proposal.heights[c][lane], lane)
	}
}

// refit finds each group's site again, and adds them up by trait.
func (p *person) refit(ctx context.Context) error {
	clear(p.site.slope)
	clear(p.site.curvature)
	traits := p.traits
	for c := range p.cells {
		own := &p.cells[c]
		if err := own.visits.fit(ctx, own.site); err != nil {
			return err
		}
		for i := range traits {
			loading, k := p.loading(&traits[i], own.group), traits[i].coordinate
			p.site.slope[i] += loading * own.site.slope[k]
			for j := range traits {
				curvature := own.site.curvature[k*len(own.site.slope)+traits[j].coordinate]
				p.site.curvature[i*len(traits)+j] += loading * p.loading(&traits[j], own.group) * curvature
			}
		}
	}
	return nil
}

// keep records the present draw. The log likelihood has a second row for what float32 would lose.
func (p *person) keep() {
	draw := make([]float32, 0, (len(p.traits)+2)*lanes.Width)
	for _, x := range lanes.Flat(p.now.traits) {
		draw = append(draw, float32(x))
	}
	for _, x := range &p.now.logLikelihood {
		draw = append(draw, float32(x))
	}
	for _, x := range &p.now.logLikelihood {
		draw = append(draw, float32(x-float64(float32(x))))
	}
	p.kept = append(p.kept, draw)
}

// recall sets the traits and log likelihood of a kept draw.
func (p *person) recall(at *position, draw int) {
	traits := lanes.Flat(at.traits)
	kept, heights := p.kept[draw][:len(traits)], p.kept[draw][len(traits):]
	for i, x := range kept {
		traits[i] = float64(x)
	}
	for lane := range at.logLikelihood {
		at.logLikelihood[lane] = float64(heights[lane]) + float64(heights[lanes.Width+lane])
	}
}
