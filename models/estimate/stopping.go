package estimate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/crossval"
)

// Minibatcher gives the loss of a few items at a time, to the precision that steers a search. One goroutine uses it.
// A problem that has one must not need the answers to make it, its layout or its predictions, since folds share them.
type Minibatcher interface {
	// Minibatch is [Objective.Evaluate] on some answers, as far as the gradient. Given random, it may be a cheap estimate.
	Minibatch(ctx context.Context, answers models.Rows, random *rand.Rand, values []float64, need optimize.Need, out *optimize.Point) error
	// HoldAttention says whether the minibatches that follow may leave out the gradient by attention.
	HoldAttention(held bool)
	// Estimates reports whether random makes any difference.
	Estimates() bool
	// LogP returns the last minibatch's log probabilities, by row, until the next.
	LogP() []float64
}

const (
	// watchedFolds is one over the share of the stimuli that are set aside, to tell when to stop.
	watchedFolds = 10
	learningRate = 0.03
	// quick is the rate of what is not shrunk, relative to that of a single weight.
	quick = 4
	// A batch has usualBatch items, unless a round would have fewer than minRound batches.
	usualBatch, minRound = 256, 8
	// weightsPerItem makes a batch larger where moving the weights would cost more than measuring the items.
	weightsPerItem = 512
	evenBatch      = 64 // enough for the few values that are not shrunk
	maxRounds      = 200
	// minProgress is the share of the watched nll that a round must gain.
	minProgress = 3e-4
	// maxSetback is the share that a round may lose, and the next still go on from there.
	maxSetback = 0.01
	// maxEstimateError is the share by which an estimate may overstate it.
	maxEstimateError = 0.1
)

// stopper shrinks by early stopping, as Battleday, Peterson and Griffiths (2020) did: Adam on minibatches, from even
// attention, for as long as stimuli that are set aside are predicted better. Each round is judged at the mean of its steps.
type stopper struct {
	*search
	batches Minibatcher
	random  *rand.Rand
	watched models.Rows
	units   []models.Unit // of the watched answers, as far as they are independent
	// items have answers that are not watched. They are dealt in order, from next.
	items []int
	next  int
	far   []int // are neither among the items nor watched
	batch models.Rows
	*adam

	seen int // items, on the way to adam's point
	checkpoint
}

// checkpoint is the point that has predicted the watched answers best.
type checkpoint struct {
	best []float64 // in adam's scale
	judgment
	bestSeen int
}

// judgment is how a point predicts the answers by which it is judged.
type judgment struct {
	nll  float64
	logP []float64 // by row
}

// stopEarly fits the pool's one member.
func (p *pool) stopEarly(ctx context.Context, plan crossval.Plan) (*search, error) {
	m := p.members[0]
	s, err := newPoint(m, m.Objective, m.group.Counts)
	if err != nil {
		return nil, err
	}
	s.watch = p.report.watcher("fitting")
	t := &stopper{
		search: s, batches: m.Minibatcher(), random: rand.New(rand.NewPCG(uint64(p.options.Seed), batchStream)),
		watched: plan.Rows(0, len(m.group.Outcomes)), units: plan[0], adam: newAdam(m.Layout, s.x), far: m.farItems(),
	}
	if m.group.Blocks != nil {
		t.units = unitsByRow(t.watched, len(m.group.Outcomes)) // a single block may be watched
	}
	for item := range m.group.Items {
		if t.batch.Counts = t.appendUnwatched(t.batch.Counts[:0], item); floats.Sum(t.batch.Counts) > 0 {
			t.items = append(t.items, item)
		}
	}
	t.setFarOutAside()
	t.next, t.checkpoint = len(t.items), checkpoint{best: slices.Clone(t.at), judgment: judgment{nll: math.Inf(1)}}
	return s, t.run(ctx)
}

func (t *stopper) appendUnwatched(counts []float64, item int) []float64 {
	k := len(t.member.group.Outcomes)
	counts = append(counts, t.counts[item*k:][:k]...)
	if row, watched := slices.BinarySearch(t.watched.Items, item); watched {
		own := counts[len(counts)-k:]
		kernel.Combine(own, 1, own, -1, t.watched.Counts[row*k:])
	}
	return counts
}

// phase is a run of rounds, which ends when patience of them in a row make no progress.
type phase struct {
	rate, weightRate, progress float64
	steps, batchSize, patience int
	judged                     models.Rows
	estimated                  bool // it takes the model's cheap estimates
}

func (t *stopper) run(ctx context.Context) (err error) {
	size := min((len(t.items)+minRound-1)/minRound, max(usualBatch, len(t.at)/weightsPerItem))
	epoch := (len(t.items) + size - 1) / size
	// Even attention comes first, so that it is kept if the answers show nothing else. So few values
	// cannot follow the noise, and are judged on the answers that they are fitted to.
	some := t.deal(min(len(t.items), minRound*evenBatch))
	some = models.Rows{Items: slices.Clone(some.Items), Counts: slices.Clone(some.Counts)}
	even := phase{rate: 2 * quick * learningRate, steps: minRound, batchSize: min(size, evenBatch), progress: 10 * minProgress, patience: 1, judged: some}
	if size > usualBatch { // a step costs more than its items
		even.steps, even.batchSize = even.steps/2, 2*even.batchSize
	}
	if err := t.runPhase(ctx, even); err != nil {
		return err
	}
	free := phase{rate: quick * learningRate, weightRate: learningRate, steps: epoch, batchSize: size, progress: minProgress, patience: 2, judged: t.watched}
	if t.judgment, err = t.judge(ctx, free, t.best); err != nil {
		return err
	}
	start := t.checkpoint
	if size < usualBatch {
		free.patience++ // so few watched stimuli are a noisy guide
	}
	if t.batches.Estimates() {
		estimated, err := t.runEstimated(ctx, free)
		if err != nil {
			return err
		}
		if estimated {
			// What is left is to undo the estimates' bias.
			free.steps, free.batchSize, free.patience = minRound, even.batchSize, 1
			free.rate, free.weightRate = free.rate/2, free.weightRate/4
		}
	}
	if err := t.runPhase(ctx, free); err != nil {
		return err
	}
	if math.IsInf(t.nll, 1) {
		return errImpossible
	}
	if err := t.discountLuck(ctx, start, even); err != nil {
		return err
	}
	if len(t.far) > 0 {
		if err := t.takeInFarOut(ctx); err != nil {
			return err
		}
	}
	t.coordinates(t.best, t.x)
	for i, c := range t.member.Layout.Coordinates {
		t.x[i] = c.Clamp(t.x[i]) // against the rounding of a logarithm
	}
	t.epochs = float64(t.bestSeen) / float64(len(t.items))
	return nil
}

// runEstimated runs a phase on the model's estimates, and reports whether that helped.
// They fail where a few near neighbours decide, or where the categories differ by little.
func (t *stopper) runEstimated(ctx context.Context, p phase) (helped bool, err error) {
	p.estimated, p.patience = true, 1
	before := t.checkpoint
	if t.judgment, err = t.judge(ctx, p, t.best); err != nil || t.nll > (1+maxEstimateError)*before.nll {
		t.checkpoint = before
		return false, err
	}
	if err := t.runPhase(ctx, p); err != nil {
		return false, err
	}
	if t.judgment, err = t.judge(ctx, phase{judged: p.judged}, t.best); t.nll >= before.nll {
		t.checkpoint = before
		return false, err
	}
	return true, err
}

func (t *stopper) runPhase(ctx context.Context, p phase) error {
	t.batches.HoldAttention(p.weightRate == 0)
	for round, misses, astray := 0, 0, true; misses < p.patience; round++ {
		if round == maxRounds {
			t.status = optimize.IterationLimit
			return nil
		}
		if astray {
			t.restart(t.best)
			t.seen = t.bestSeen
		}
		mean, err := t.runRound(ctx, p)
		if err != nil {
			return err
		}
		now, err := t.judge(ctx, p, mean)
		if err != nil {
			return err
		}
		if now.nll < t.nll*(1-p.progress) {
			misses = 0
		} else {
			misses++
			p.rate, p.weightRate = p.rate/2, p.weightRate/2
		}
		astray = now.nll > (1+maxSetback)*t.nll
		if now.nll < t.nll {
			t.checkpoint = checkpoint{mean, now, t.seen}
		}
	}
	return nil
}

func (p phase) draws(random *rand.Rand) *rand.Rand {
	if !p.estimated {
		return nil
	}
	return random
}

// judge returns the judgment by which a phase is judged. Its estimates all have the same draws, so that they can be compared.
func (t *stopper) judge(ctx context.Context, p phase, at []float64) (judgment, error) {
	err := t.measure(ctx, p.judged, p.draws(rand.New(rand.NewPCG(0, batchStream))), at, optimize.Value)
	if math.IsNaN(t.bySlot.Value) {
		return judgment{nll: math.Inf(1)}, err
	}
	return judgment{t.bySlot.Value, slices.Clone(t.batches.LogP())}, err
}

// runRound returns the mean of the points that it passes.
func (t *stopper) runRound(ctx context.Context, p phase) ([]float64, error) {
	mean, loss := make([]float64, len(t.at)), 0.0
	for range p.steps {
		if err := t.measure(ctx, t.deal(p.batchSize), p.draws(t.random), t.at, optimize.Gradient); err != nil {
			return nil, err
		}
		loss += t.bySlot.Value
		t.pull(t.gradient)
		t.step(p.rate, p.weightRate)
		kernel.Combine(mean, 1, mean, 1/float64(p.steps), t.at)
		t.seen += p.batchSize
	}
	if t.watch != nil {
		t.watch(loss * float64(len(t.items)) / float64(p.steps*p.batchSize))
	}
	return mean, nil
}

// measure evaluates some answers into bySlot, and leaves x at the point.
func (t *stopper) measure(ctx context.Context, answers models.Rows, random *rand.Rand, at []float64, need optimize.Need) error {
	t.coordinates(at, t.x)
	t.member.Layout.Values(t.x, t.current)
	t.bySlot.Reset(t.member.Layout.Slots(), need)
	return t.batches.Minibatch(ctx, answers, random, t.current, need, &t.bySlot)
}

// pull gives the gradient that was last measured, in adam's scale.
func (t *stopper) pull(gradient []float64) {
	t.member.Layout.Pull(t.x, t.current, t.bySlot.Gradient, gradient)
	for _, s := range t.spans {
		if s.inLogs {
			kernel.Scale(gradient[s.from:s.to], t.x[s.from:])
		}
	}
}

// deal returns the next batch, and shuffles the items when they run out.
func (t *stopper) deal(size int) models.Rows {
	t.batch.Items, t.batch.Counts = t.batch.Items[:0], slices.Grow(t.batch.Counts[:0], size*len(t.member.group.Outcomes))
	for range size {
		if t.next == len(t.items) {
			t.random.Shuffle(len(t.items), func(i, j int) { t.items[i], t.items[j] = t.items[j], t.items[i] })
			t.next = 0
		}
		item := t.items[t.next]
		t.batch.Items, t.batch.Counts = append(t.batch.Items, item), t.appendUnwatched(t.batch.Counts, item)
		t.next++
	}
	return t.batch
}
