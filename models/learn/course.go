package learn

import (
	"context"
	"encoding/binary"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel/simd"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/learn/step"
)

// course is a group's trials as package step takes them, in one precision. It never changes.
type course[T simd.Float] struct {
	*likelihood
	dims      int
	sequences []sequence[T]
	// parts divide the sequences into pieces of work that are each worth a goroutine.
	parts   [][]sequence[T]
	heavy   bool // a single part is
	wraps   []T  // the periods
	teacher []T  // categories × categories: 1 on the diagonal, and −1 elsewhere
	// Where parameters are among the values, or −1.
	gainAt, backgroundAt, attentionAt, shapeAt, metricAt, biasAt, lapseAt int
}

// sequence is one learner's trials. Answers do not affect learning, so it serves all the people who were taught alike.
type sequence[T simd.Float] struct {
	firsts []int // the first item of each of them
	trials []trial
	// points is stimuli × dims. The first are the nodes: those that get feedback, in the order of their first.
	points         []T
	stimuli, nodes int
	columns        []T // the nodes, dims × stride
	stride         int
	// padded is the number of rows for each category's trials, and cell is where its cells begin among all the sequences'.
	padded, cell int
}

type trial struct{ stimulus, feedback int }

// partCost is about the number of similarities that take 100 µs.
const partCost = 30_000

func newCourse[T simd.Float](l *likelihood) *course[T] {
	c := &course[T]{
		likelihood: l, dims: len(l.order), teacher: make([]T, l.categories*l.categories),
		gainAt: l.at(l.gain), backgroundAt: l.at(l.background), attentionAt: l.at(attention),
		shapeAt: l.at(shape), metricAt: l.at(metric), biasAt: l.at(bias), lapseAt: l.at(lapse),
	}
	for _, period := range l.periods {
		c.wraps = append(c.wraps, T(period))
	}
	for i := range c.teacher {
		if c.teacher[i] = -1; i%(l.categories+1) == 0 {
			c.teacher[i] = 1
		}
	}
	c.addSequences()
	cell, first, cost := 0, 0, 0
	for i := range c.sequences {
		s := &c.sequences[i]
		s.cell = cell
		cell += l.categories * s.padded
		if cost += len(s.trials) * (4 + s.nodes); cost >= partCost || i == len(c.sequences)-1 {
			c.parts, c.heavy = append(c.parts, c.sequences[first:i+1]), c.heavy || cost >= partCost
			first, cost = i+1, 0
		}
	}
	return c
}

func (c *course[T]) addSequences() {
	places := map[string]int{}
	var lessons []byte
	for _, own := range c.group.Sequences {
		items := c.group.Items[own.First:own.End]
		lessons = lessons[:0]
		for _, item := range items {
			lessons = binary.AppendVarint(binary.AppendVarint(lessons, int64(item.Probe)), int64(item.Feedback))
		}
		at, known := places[string(lessons)]
		if !known {
			at = len(c.sequences)
			places[string(lessons)], c.sequences = at, append(c.sequences, c.newSequence(items))
		}
		c.sequences[at].firsts = append(c.sequences[at].firsts, own.First)
	}
}

func (c *course[T]) newSequence(items []models.Item) sequence[T] {
	s := sequence[T]{trials: make([]trial, len(items)), padded: step.PadRows(len(items))}
	numbers := map[int]int{}
	add := func(taught bool) {
		for t, item := range items {
			if (item.Feedback != models.NoFeedback) != taught {
				continue
			}
			number, known := numbers[item.Probe]
			if !known {
				number, numbers[item.Probe] = len(numbers), len(numbers)
				features := c.group.Features.Row(item.Probe)
				for i := range c.dims {
					s.points = append(s.points, T(c.place(features, i)))
				}
			}
			s.trials[t] = trial{number, item.Feedback}
		}
	}
	add(true)
	s.nodes = len(numbers)
	add(false)
	s.stimuli, s.stride = len(numbers), step.PadNumbers(s.nodes)
	s.columns = make([]T, c.dims*s.stride)
	for i, x := range s.points[:s.nodes*c.dims] {
		s.columns[i%c.dims*s.stride+i/c.dims] = x
	}
	return s
}

// arrange returns counts, items × categories, as each sequence's categories × trials, and likewise each trial's total.
func (c *course[T]) arrange(counts []float64) (own, answers []T) {
	last := c.sequences[len(c.sequences)-1]
	own = make([]T, last.cell+c.categories*last.padded)
	answers = make([]T, len(own))
	for _, s := range c.sequences {
		for _, first := range s.firsts {
			for t := 0; t < len(s.trials) && counts != nil; t++ {
				row := counts[(first+t)*c.categories:][:c.categories]
				total := T(floats.Sum(row))
				for category, n := range row {
					own[s.cell+category*s.padded+t] += T(n)
					answers[s.cell+category*s.padded+t] += total
				}
			}
		}
	}
	return own, answers
}

// never stands for ln 0, which would make NaN of an answer that nobody gave.
const never = -1e30

// predict writes ln P at one point, items × categories.
func (c *course[T]) predict(ctx context.Context, values, logP []float64) error {
	none, _ := c.arrange(nil)
	return parallel.For(ctx, len(c.parts), func(part int) error {
		r := borrowRunner(c)
		defer r.release()
		r.load([][]float64{values})
		for i := range c.parts[part] {
			s := &c.parts[part][i]
			out := r.run(s, none, 0)
			for cell := range len(s.trials) * c.categories {
				x := float64(out.logP[(cell%c.categories*s.padded+cell/c.categories)*r.width])
				if x <= never {
					x = math.Inf(-1)
				}
				for _, first := range s.firsts {
					logP[first*c.categories+cell] = x
				}
			}
		}
		return nil
	})
}
