package sqlfuncs

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/resample"
	"catdb/schema"
)

// maxSimulated bounds the rows of a simulation, which take 16 bytes each.
const maxSimulated = 100_000_000

func (s *Set) simulateFunctions() []session.Function {
	params := []session.Param{
		nameParam, {Name: "participants", Kind: session.IntArg}, seedParam, {Name: "repeats", Kind: session.IntArg}, {Name: schema.Features},
	}
	return []session.Function{{
		Name:    "simulate",
		Summary: "Draws simulated judgments from a fit of categorization or learning",
		Params:  slices.Concat(params, []session.Param{{Name: schema.Judgments}}, sequenceParams),
		Columns: newSimulation(predictions{}).judgmentRows().Columns(),
		Run:     s.simulator("", (*simulation).judgmentRows),
	}, {
		Name:    "simulate_lists",
		Summary: "Draws simulated trials from a recognition fit",
		Params:  append(params, session.Param{Name: schema.Trials}),
		Columns: newSimulation(predictions{}).trialRows().Columns(),
		Run:     s.simulator("_lists", (*simulation).trialRows),
	}}
}

// simulation is counts that are not zero, by participant and numbered outcome.
type simulation struct {
	source predictions
	cells  *dataset.Items
	rows   []drawn
	// For a fit of times, each answer is a row with a time. timings is by group and item.
	timings [][]models.Timing
	times   []float64
	// persons has, for a population, the participant of each group.
	persons []int
}

type drawn struct {
	participant, cell int32
	n                 int64
}

func newSimulation(p predictions) *simulation {
	return &simulation{source: p, cells: dataset.NumberOutcomes(p.groups, p.has)}
}

func (s *Set) simulator(suffix string, rows func(*simulation) *engine.Frame) func(context.Context, *session.Call) (engine.Source, error) {
	return func(ctx context.Context, call *session.Call) (engine.Source, error) {
		if err := cmp.Or(checkRange(call, "participants", 1, maxRepeats), checkRange(call, "repeats", 1, 1e9)); err != nil {
			return nil, err
		}
		fit, err := s.fits.Load(ctx, call, call.Text("name"))
		if err != nil {
			return nil, err
		}
		if err := checkFunction(fit, "simulate", suffix); err != nil {
			return nil, err
		}
		if !call.Has("repeats") {
			if err := needCounts("simulate without repeats", fit); err != nil {
				return nil, err
			}
		}
		job := s.running.start(call, fit.Name, fit.Model, "simulating")
		defer job.finish()
		var persons []int
		participants := intOr(call, "participants", 1)
		if fit.Options.Population != "" {
			participants = 1
			if fit, persons, err = drawPeople(ctx, call, fit); err != nil {
				return nil, err
			}
		}
		p, err := predictionsOf(ctx, call, fit)
		if err != nil {
			return nil, err
		}
		sim := newSimulation(p)
		sim.persons = persons
		if sim.timings, err = timingsOf(ctx, fit, p); err != nil {
			return nil, err
		}
		err = sim.draw(ctx, p, participants, float64(call.Int("repeats")), call.Int("seed"), job)
		return rows(sim), err
	}
}

// draw gives each participant the items of a group, as often as they were answered unless repeats says otherwise.
// A learner answers every trial, since a refit needs them all.
func (sim *simulation) draw(ctx context.Context, p predictions, participants int, repeats float64, seed int64, job *job) error {
	answers, firstCells, cells, most := make([][]float64, len(p.groups)), make([]int, len(p.groups)), 0, 0.0
	for i, group := range p.groups {
		if !p.has(i) {
			continue
		}
		if answers[i] = tableOf(group, nil).Totals(); repeats > 0 || group.Counts == nil || group.Sequences != nil {
			answers[i] = slices.Repeat([]float64{max(repeats, 1)}, len(group.Items))
		}
		for _, n := range answers[i] {
			if sim.timings == nil {
				n = min(n, float64(len(group.Outcomes)))
			}
			most += n * float64(participants)
		}
		firstCells[i], cells = cells, cells+len(p.logP[i])
	}
	if most > maxSimulated {
		return pgerr.New(pgerrcode.ProgramLimitExceeded, "the simulation could have %.0f rows, and the limit is %d", most, maxSimulated).
			WithHint("Simulate fewer participants at a time, with different seeds.")
	}
	units := len(p.groups) * participants
	sim.rows = make([]drawn, 0, int(most)) // pages that are never written take no memory
	return parallel.Ordered(ctx, units, func(unit int) (func(), error) {
		group, participant := unit/participants, unit%participants
		if sim.persons != nil {
			participant = sim.persons[group]
		}
		random := resample.Stream(seed, participant, p.groups[group].Name())
		counts := resample.Answers(p.logP[group], answers[group], random)
		rows, kept := make([]drawn, len(counts)), 0
		for cell, n := range counts {
			rows[kept] = drawn{int32(participant + 1), int32(firstCells[group] + cell), int64(n)}
			kept += int(min(int64(n), 1)) // a branch here would be mispredicted
		}
		var times []float64
		if rows = rows[:kept]; sim.timings != nil {
			rows, times = drawTimes(ctx, rows, sim.timings[group], firstCells[group], len(p.groups[group].Outcomes), random)
		}
		return func() {
			sim.rows, sim.times = append(sim.rows, rows...), append(sim.times, times...)
			job.report(models.Progress{Stage: "simulating", Done: unit + 1, Total: units})
		}, ctx.Err()
	})
}

// drawTimes splits a group's counts into single answers, each with a time.
func drawTimes(ctx context.Context, counts []drawn, timings []models.Timing, firstCell, outcomes int, random *rand.Rand) (rows []drawn, times []float64) {
	for _, count := range counts {
		cell := int(count.cell) - firstCell
		for n := int64(0); n < count.n && ctx.Err() == nil; n++ {
			rows = append(rows, drawn{count.participant, count.cell, 1})
			times = append(times, resample.Time(timings[cell/outcomes], cell%outcomes, random))
		}
	}
	return rows, times
}

// byRow reads a property of each row's cell.
func byRow[T any](sim *simulation, ofCell func(int) T) func(int) T {
	return func(row int) T { return ofCell(int(sim.rows[row].cell)) }
}

func (sim *simulation) frame(question, last []engine.Series) *engine.Frame {
	return engine.NewFrame(len(sim.rows), slices.Concat(
		[]engine.Series{
			engine.Texts("grp", byRow(sim, sim.cells.GroupName)),
			engine.Ints("participant", func(row int) int64 { return int64(sim.rows[row].participant) }),
		},
		question,
		[]engine.Series{
			engine.Ints(schema.Count, func(row int) int64 { return sim.rows[row].n }),
			store.OptionalTexts("matched", byRow(sim, sim.cells.MatchName)),
		},
		last,
		[]engine.Series{engine.Floats("rt", func(row int) float64 {
			if sim.timings == nil {
				return math.NaN()
			}
			return sim.times[row]
		})})...)
}

func (sim *simulation) judgmentRows() *engine.Frame {
	return sim.frame(
		[]engine.Series{engine.Texts(schema.Stimulus, byRow(sim, sim.cells.Probe)), engine.Texts(schema.Response, byRow(sim, sim.cells.Outcome))},
		sim.cells.TrialColumns(byRow(sim, dataset.Itself)))
}

func (sim *simulation) trialRows() *engine.Frame {
	rated := sim.source.isRated()
	return sim.frame([]engine.Series{
		engine.TextLists(schema.Study, byRow(sim, sim.cells.Study)),
		engine.Texts(schema.Probe, byRow(sim, sim.cells.Probe)),
		engine.Bools(schema.Target, byRow(sim, sim.cells.Target)),
		engine.Bools(schema.Response, byRow(sim, func(cell int) bool { return cell%2 == models.Yes })).NullWhere(func(int) bool { return rated }),
	}, []engine.Series{engine.Ints("rating", byRow(sim, sim.source.ratingOf)).NullWhere(func(int) bool { return !rated })})
}
