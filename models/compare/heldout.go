package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"catdb/models"
	"catdb/models/crossval"
	"catdb/models/estimate"
)

// findPeople gives the fits their people, if all that know any know the same. A fit that does not know
// them borrows from one that has its items.
func (c *Comparison) findPeople() {
	knowing := slices.DeleteFunc(slices.Clone(c.fits), func(f *entry) bool { return f.Groups[0].People == nil })
	if len(knowing) == 0 {
		return
	}
	digest := unitsDigest(knowing[0].Groups, peopleOf)
	people := make([][][]models.Unit, len(c.fits))
	for at, f := range c.fits {
		lender := f
		if f.Groups[0].People == nil {
			i := slices.IndexFunc(knowing, func(other *entry) bool { return slices.EqualFunc(f.Groups, other.Groups, sameItems) })
			if i < 0 {
				return
			}
			lender = knowing[i]
		}
		if lender != knowing[0] && unitsDigest(lender.Groups, peopleOf) != digest {
			return
		}
		for _, g := range lender.Groups {
			people[at] = append(people[at], g.People)
		}
	}
	for at, f := range c.fits {
		f.people = people[at]
	}
	c.crossed = models.Crossed(knowing[0].Groups, knowing[0].stimuli)
}

// sameItems reports whether two groups of the same answers have them in the same cells.
func sameItems(a, b *models.Group) bool {
	return slices.Equal(a.Counts, b.Counts) && slices.Equal(a.Outcomes, b.Outcomes)
}

// findBlocks gathers the stimuli as a fit's fold_by does, if that splits none of them.
func (c *Comparison) findBlocks() {
	var blockOf map[int]int
	for _, f := range slices.SortedFunc(slices.Values(c.fits), func(a, b *entry) int { return cmp.Compare(a.Name, b.Name) }) {
		if blockOf == nil && f.Groups[0].Blocks != nil {
			blockOf = models.BlockOfStimuli(f.Groups, f.stimuli)
		}
	}
	c.gathered = blockOf != nil
	for _, f := range c.fits {
		if f.blocks = f.stimuli; blockOf == nil {
			continue
		}
		f.blocks = make([][]models.Unit, len(f.Groups))
		for i, g := range f.Groups {
			ids := g.IDsOf(f.stimuli[i])
			for item, id := range ids {
				ids[item] = blockOf[id]
			}
			f.blocks[i] = g.UnitsOf(ids)
		}
	}
}

// The folds, unless the fits have their own.
const (
	stimulusFolds = 5
	peopleFolds   = 10
)

// folding returns the number of folds and their seed: those that most of the fits have, so that their scores serve.
func (c *Comparison) folding() (folds int, seed int64) {
	if !c.Criterion.holdsOutItems() {
		return peopleFolds, 0
	}
	votes, best := map[[2]int64]int{}, [2]int64{stimulusFolds, 0}
	for _, f := range c.fits {
		if own := [2]int64{int64(f.Options.Folds), f.Options.Seed}; own[0] > 0 && !f.Outdated && f.Results[0].HeldoutLogP != nil {
			if votes[own]++; votes[own] > votes[best] || votes[own] == votes[best] && slices.Compare(own[:], best[:]) < 0 {
				best = own
			}
		}
	}
	return int(best[0]), best[1]
}

// deal returns the plans by fit and group. A plan is nil where there is too little to deal.
func (c *Comparison) deal() map[*entry][]crossval.Plan {
	plans := map[*entry][]crossval.Plan{}
	fits := append([]*entry{c.finest()}, c.fits...) // whose groups are the strata
	for _, f := range fits {
		plans[f] = make([]crossval.Plan, len(f.Groups))
	}
	folds, seed := c.folding()
	dealTogether := func(of scope) {
		var groups []*models.Group
		var units [][]models.Unit
		var targets []*crossval.Plan
		for _, f := range fits {
			for _, i := range of(f) {
				own := f.blocks[i]
				if c.Criterion == HeldoutParticipants {
					own = f.people[i]
				}
				groups, units, targets = append(groups, f.Groups[i]), append(units, own), append(targets, &plans[f][i])
			}
		}
		for at, plan := range crossval.Deal(groups, units, max(min(folds, models.CountUnits(units...)), 2), seed) {
			*targets[at] = plan
		}
	}
	if c.dealsTogether() {
		dealTogether((*entry).all)
		return plans
	}
	for _, group := range c.Kept {
		dealTogether(func(*entry) []int { return []int{group} })
	}
	return plans
}

// dealsTogether reports whether a unit must be in one fold in all the groups.
func (c *Comparison) dealsTogether() bool {
	return !c.aligned || slices.ContainsFunc(c.fits, func(f *entry) bool { return f.shares })
}

var errOneUnit = errors.New("there is only one stimulus, list or value of fold_by")

// crossValidate scores every fit on the same folds, and returns what went wrong, by group.
func (c *Comparison) crossValidate(ctx context.Context, progress func(models.Progress)) (map[int]error, error) {
	plans, failures := sync.OnceValue(c.deal), map[int]error{}
	for _, f := range c.fits {
		f.heldout, f.heldoutLogP = make([]crossval.Heldout, len(f.Groups)), make([][]float64, len(f.Groups))
		lacking := map[int][]int{} // by number of folds
		for i, serves := range c.storedFolds(f, plans) {
			switch {
			case serves:
				f.heldoutLogP[i] = f.Results[i].HeldoutLogP
			case plans()[f][i] == nil:
				f.heldout[i].Err = errOneUnit
			default:
				lacking[len(plans()[f][i])] = append(lacking[len(plans()[f][i])], i)
			}
		}
		for folds, groups := range lacking {
			if f.shares {
				groups = f.all()
			}
			if err := f.run(ctx, groups, plans()[f], progress); err != nil {
				return nil, fmt.Errorf("cross-validating %s in %d folds: %w", f.Name, folds, err)
			}
		}
		for i, h := range f.heldout {
			if h.Err != nil {
				failures[i] = cmp.Or(failures[i], fmt.Errorf("%s, %w", f.Name, h.Err))
			} else if h.Plan != nil && c.Criterion.holdsOutItems() {
				f.heldoutLogP[i] = h.ByItem(f.Groups[i])
			}
		}
	}
	return failures, nil
}

// storedFolds reports for each group whether the fit's own folds are those of the comparison.
func (c *Comparison) storedFolds(f *entry, plans func() map[*entry][]crossval.Plan) []bool {
	serves, size := make([]bool, len(f.Groups)), 1
	if folds, seed := c.folding(); !c.Criterion.holdsOutItems() || f.Outdated || f.Options.Folds != folds || f.Options.Seed != seed || f.shares && f.Partial {
		return serves
	}
	if f.shares {
		size = len(f.Groups)
	}
	for first := 0; first < len(serves); first += size {
		if g := f.Groups[first]; !c.dealsTogether() && g.Blocks == nil && g.Sequences == nil && len(f.blocks[first]) == len(g.Items) && !c.gathered {
			serves[first] = f.Results[first].HeldoutLogP != nil // every item is a unit in both
			continue
		}
		own, _ := crossval.Default(f.Groups[first:first+size], f.Options.Folds, f.Options.Seed) // which passed when the fit was made
		for at, plan := range own {
			i := first + at
			serves[i] = f.Results[i].HeldoutLogP != nil && plan.Equal(plans()[f][i], len(f.Groups[i].Outcomes))
		}
	}
	return serves
}

func (f *entry) run(ctx context.Context, numbers []int, plans []crossval.Plan, progress func(models.Progress)) error {
	groups, own := make([]*models.Group, len(numbers)), make([]crossval.Plan, len(numbers))
	for at, i := range numbers {
		groups[at], own[at] = f.Groups[i].WithCounts(f.Groups[i].Counts), plans[i]
		if f.Groups[i].Blocks != nil && f.Options.RidgeByCV {
			groups[at].Blocks = f.blocks[i] // on which a ridge is chosen
		}
	}
	options := f.Options
	options.Progress = progress
	heldout, err := crossval.Run(ctx, estimate.Fitter(f.Model), groups, own, options, estimate.Dense(f.Forms[numbers[0]].Layout, f.Results[numbers[0]].Epochs > 0))
	for at, i := range numbers {
		f.heldout[i] = heldout[at]
	}
	return err
}
