package estimate

import (
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models"
)

// sample is the units of some groups that stand for others which were not seen.
type sample struct {
	units   [2][][]models.Unit // by kind and group; nil for a kind that is fixed
	crossed bool
	lists   bool
}

func findSample(groups []*models.Group) sample {
	s, items := sample{lists: groups[0].HasLists()}, 0
	for _, g := range groups {
		s.units[people], items = append(s.units[people], g.People), items+len(g.Items)
	}
	if models.CountUnits(s.units[people]...) < 2 {
		s.units[people] = nil
	}
	// A learner's stimuli act through all the later trials, so only whole people are a sample.
	if items >= models.MinSampled && groups[0].Sequences == nil {
		if units := models.SampledStimuli(groups...); models.CountUnits(units...) >= models.MinSampled {
			s.units[stimuli], s.crossed = units, s.units[people] != nil && models.Crossed(groups, units)
		}
	}
	return s
}

// least is the number of units of each kind from which they are a sample.
var least = [2]int{people: 2, stimuli: models.MinSampled}

// within returns one group's part, without the kinds of which it has too few.
func (s sample) within(group int) sample {
	for kind, units := range s.units {
		if s.units[kind] = nil; units != nil && len(units[group]) >= least[kind] {
			s.units[kind] = units[group : group+1]
		}
	}
	return s
}

func (s sample) isEmpty() bool { return s.units[people] == nil && s.units[stimuli] == nil }

// name words a method of finding intervals, as it is used on the sample.
func (s sample) name(method string) string {
	var kinds []string
	if s.units[people] != nil {
		kinds = append(kinds, "participants")
	}
	if s.units[stimuli] != nil && s.lists {
		kinds = append(kinds, "lists")
	} else if s.units[stimuli] != nil {
		kinds = append(kinds, "stimuli")
	}
	if kinds == nil {
		return method
	}
	return method + ", robust over " + strings.Join(kinds, " and ")
}

// maxInfluences is how many numbers of units' gradients are held at once.
const maxInfluences = 1 << 18

// eachInfluence gives every unit's influence on the columns of q.
func (s *search) eachInfluence(ctx context.Context, q *quadratic, units []models.Unit, visit func(u models.Unit, influence []float64)) error {
	l, values := s.member.Layout, s.values()
	var bySlot, influences []float64
	pull := func(unit int, gradient []float64) { l.Pull(s.x, values, bySlot[unit*l.Slots():], gradient) }
	for some := range slices.Chunk(units, max(maxInfluences/l.Slots(), 512)) {
		bySlot = kernel.Resize(bySlot, len(some)*l.Slots())
		clear(bySlot)
		err := s.objective.Gradients(ctx, values, some, bySlot)
		if err == nil {
			influences, err = q.influences(ctx, len(some), pull, influences)
		}
		if err != nil {
			return err
		}
		for at, u := range some {
			visit(u, influences[at*len(q.columns):][:len(q.columns)])
		}
	}
	return nil
}

// adder returns what adds a unit, given its number of answers, to the columns' spreads. A fit moves toward
// each unit, by its share and by the parameters for each unit, which hides part of the unit's influence.
func (q *quadratic) adder(columns []int, kind int, shares models.Shares, crossed bool, gradient []float64) func(answers float64, influence []float64) {
	leverage := 0.0
	if kind == stimuli {
		leverage = min(float64(len(q.inside)-1)/shares.Effective(), 0.5)
	}
	total := make([]float64, len(q.columns))
	for h, i := range q.held {
		total[q.heldColumn(h)] = gradient[i]
	}
	for _, c := range columns {
		q.columns[c].crossed, q.columns[c].between[kind].effective = crossed, shares.Effective()
	}
	return func(answers float64, influence []float64) {
		share, scale := shares.Of(answers), 1/math.Sqrt(shares.Visible(answers)*(1-max(leverage, 0)))
		for _, c := range columns {
			if answers > 0 || influence[c] != 0 {
				q.columns[c].between[kind].add((influence[c] - share*total[c]) * scale)
			}
		}
	}
}

// observe puts the Hessian in place of the information, from which it differs under a wrong model. It is found
// by differences along directions in which the information is 1, and where it is not sound, nothing changes.
func (q *quadratic) observe(ctx context.Context, loss optimize.Func, axes []optimize.Axis, best []float64, most int) error {
	m := len(q.inside)
	if m == 0 || m > most {
		return nil
	}
	directions, changes, taken := make([]float64, m*m), make([]float64, m*m), make([]bool, m)
	for k := range m {
		directions[k*m+k] = 1
	}
	q.factor.unwhiten(directions, m)
	var point optimize.Point
	x := slices.Clone(best)
	for j := range m {
		step := 0.25
		for k, i := range q.inside {
			a := axes[i]
			step = min(step, min(0.05*(a.Unit+math.Abs(best[i])), best[i]-a.Min, a.Max-best[i])/math.Abs(directions[k*m+j]))
		}
		if taken[j] = step > 0.01; !taken[j] {
			continue
		}
		for _, side := range []float64{-1, 1} {
			for k, i := range q.inside {
				x[i] = best[i] + side*step*directions[k*m+j]
			}
			point.Reset(len(x), optimize.Gradient)
			if err := loss(ctx, x, optimize.Gradient, &point); err != nil {
				return err
			}
			for k, i := range q.inside {
				changes[k*m+j] += side * point.Gradient[i] / (2 * step)
			}
		}
	}
	q.factor.whiten(changes, m)
	hessian := mat.NewSymDense(m, nil)
	for j := range m {
		hessian.SetSym(j, j, 1)
		for k := j; k < m; k++ {
			if taken[j] && taken[k] {
				hessian.SetSym(j, k, (changes[j*m+k]+changes[k*m+j])/2)
			}
		}
	}
	q.rescale(hessian)
	return nil
}

// rescale divides the targets' whitened columns by a whitened Hessian, if that is positive definite.
func (q *quadratic) rescale(hessian *mat.SymDense) {
	var cholesky mat.Cholesky
	if sum := mat.Sum(hessian); math.IsNaN(sum-sum) || !cholesky.Factorize(hessian) || cholesky.Cond() > 100 {
		return
	}
	before, after := make([]float64, len(q.inside)), mat.NewVecDense(len(q.inside), nil)
	for c := range q.heldColumn(0) {
		for k := range before {
			before[k] = *q.at(k, c)
		}
		_ = cholesky.SolveVecTo(after, mat.NewVecDense(len(before), before)) // which fails only if the condition is poor
		for k := range before {
			*q.at(k, c) = after.AtVec(k)
		}
		q.columns[c].model = floats.Dot(before, after.RawVector().Data)
	}
}
