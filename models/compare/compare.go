// Package compare ranks fits of the same answers by a measure that is valid for them all.
//
// Answers are seldom independent: those to one stimulus share whatever the models miss about
// it, and those of one person share that person's habits. AIC and the χ² test count each as a
// fresh fact, and so reward parameters that fit noise. Everything here allows for both.
package compare

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"catdb/models"
	"catdb/models/crossval"
	"catdb/models/estimate"
	"catdb/models/measure"
	"catdb/models/param"
)

// Fit is a model with its results for some groups, all of which were fitted.
type Fit struct {
	Name    string
	Model   models.Model
	Options models.Options
	Groups  []*models.Group
	Results []models.Result
	Forms   []estimate.Form
	// Outdated marks held-out scores that may have leaked. Partial marks a fit that has other groups too.
	Outdated, Partial bool
	// Anonymous marks groups that may pool people, of whom nothing was stored.
	Anonymous bool
}

// Describe sets the forms.
func (f *Fit) Describe() (err error) {
	f.Forms = make([]estimate.Form, len(f.Groups))
	for i := 0; i < len(f.Groups) && err == nil; i++ {
		f.Forms[i], err = estimate.NewForm(f.Model, f.Groups[i], f.Options)
	}
	return err
}

// Levels is equal for groups that share all the same values.
func (f *Fit) Levels(group int) (levels string) {
	for _, e := range f.Forms[group].Layout.SharedEntries() {
		levels += estimate.Level(e.Sharing, f.Groups[group]) + "\x00"
	}
	return levels
}

// Only returns the fit with some of its groups.
func (f Fit) Only(groups []int) *Fit {
	f.Partial = f.Partial || len(groups) < len(f.Groups)
	f.Groups, f.Results, f.Forms = models.Pick(f.Groups, groups), models.Pick(f.Results, groups), models.Pick(f.Forms, groups)
	return &f
}

// Criterion is a measure of which less is better.
type Criterion string

// The criteria. The last two are never chosen unasked.
const (
	HeldoutStimuli      Criterion = "heldout_stimuli"
	HeldoutLists        Criterion = "heldout_lists"
	HeldoutParticipants Criterion = "heldout_participants"
	QAIC                Criterion = "qaic"
	AIC                 Criterion = "aic"
	BIC                 Criterion = "bic"
)

func (c Criterion) holdsOutItems() bool { return c == HeldoutStimuli || c == HeldoutLists }

// Comparison is some fits, scored by one criterion.
type Comparison struct {
	Criterion Criterion
	// Kept lists the groups that every fit could be scored in, if the fits are aligned.
	Kept []int
	// Note says why a group was dropped, or why the criterion is not the one that suits.
	Note string

	fits     []*entry
	aligned  bool // the fits have the same groups
	crossed  bool // several people answered the same stimuli
	gathered bool // fold_by gathers the stimuli into blocks
	// anonymous, unless "", is why nothing can be said of how sure a difference is.
	anonymous string
	// inflation is QAIC's measure of overdispersion.
	inflation float64
}

// entry is a fit in a comparison. Its slices are by group.
type entry struct {
	*Fit
	stimuli [][]models.Unit
	// blocks is what is held out whole: stimuli, unless fold_by gathers them.
	blocks   [][]models.Unit
	probes   [][]models.Unit // nil unless many lists share their probes
	people   [][]models.Unit // nil unless all the fits know the same people
	criteria []criteria
	shares   bool // it has a shared parameter
	heldout  []crossval.Heldout
	// heldoutLogP is items × outcomes, if the criterion holds out items.
	heldoutLogP [][]float64
	situations  func() []uint64
	dispersions sync.Map // by first group and number of groups
}

func (f *entry) all() []int { return models.Indexes(len(f.Groups)) }

// proportions counts those of a group's distinct stimuli that are free to vary.
func (f *entry) proportions(group int) int {
	g := f.Groups[group]
	if g.Sequences != nil { // whose every answer has a probability of its own
		return int(f.Results[group].N) * (len(g.Outcomes) - 1)
	}
	return len(f.stimuli[group]) * (rowWidth(g) - 1)
}

// size is the greatest number of parameters, own and shared, that any one of the groups has.
func (f *entry) size(groups []int) (most int) {
	for _, i := range groups {
		own, shared := f.Forms[i].Layout.Count()
		most = max(most, own+shared)
	}
	return most
}

// repeatsStimuli reports whether one stimulus may be several items: in several groups, or under several matches.
func (f *entry) repeatsStimuli(groups []int) bool {
	return len(groups) > 1 || len(f.Groups[groups[0]].Questions())-1 > len(f.stimuli[groups[0]])
}

// New prepares fits of the same answers, and chooses the criterion.
func New(fits []*Fit, aligned bool) *Comparison {
	c := &Comparison{aligned: aligned}
	var groups []*models.Group
	for _, fit := range fits {
		groups = append(groups, fit.Groups...)
	}
	stimuli := models.Stimuli(groups...)
	for _, fit := range fits {
		f := &entry{Fit: fit, stimuli: stimuli[:len(fit.Groups)]}
		f.situations = sync.OnceValue(f.findSituations)
		f.count(f.all())
		c.fits, stimuli = append(c.fits, f), stimuli[len(fit.Groups):]
	}
	c.Kept = c.fits[0].all()
	c.findPeople()
	c.anonymous = c.anonymity()
	c.findBlocks()
	if c.Criterion = c.choose(); c.Criterion == HeldoutLists {
		c.findProbes()
	}
	return c
}

// anonymity says why the differences between people cannot be allowed for, though they may matter, or is "".
func (c *Comparison) anonymity() string {
	pools := func(f *entry) bool {
		return slices.ContainsFunc(f.Groups, func(g *models.Group) bool { return len(g.People) > 1 })
	}
	switch {
	case c.fits[0].people != nil:
		return ""
	case slices.ContainsFunc(c.fits, pools):
		return "the fits do not all know the same participants"
	case !slices.ContainsFunc(c.fits, func(f *entry) bool { return !f.Anonymous }):
		return "an earlier catdb did not store who answered"
	}
	return ""
}

// findProbes gathers the lists by probe. Whatever is particular to a probe comes again in all its lists.
func (c *Comparison) findProbes() {
	numbers, probes, lists := map[string]int{}, make([][][]models.Unit, len(c.fits)), 0
	for at, f := range c.fits {
		for _, g := range f.Groups {
			ids := make([]int, len(g.Items))
			for i, item := range g.Items {
				ids[i] = number(numbers, g.Features.Stimuli[item.Probe])
			}
			probes[at] = append(probes[at], g.UnitsOf(ids))
		}
		lists = max(lists, models.CountUnits(f.stimuli...))
	}
	for at := 0; at < len(c.fits) && 2*len(numbers) < lists; at++ {
		c.fits[at].probes = probes[at]
	}
}

// minPeople is the number of people in every group from which they are held out.
const minPeople = 4

func (c *Comparison) choose() Criterion {
	pools, sharp := true, slices.ContainsFunc(c.fits, (*entry).canBeCertain)
	for _, f := range c.fits {
		for i, g := range f.Groups {
			stimuli := len(f.stimuli[i])
			if stimuli >= models.MinSampled && !(sharp && f.Results[i].N < float64(fewAnswers*stimuli)) || f.Results[i].Shrunken() || isFlexible(f.criteria[i].k, f.proportions(i)) {
				if g.HasLists() {
					return HeldoutLists
				}
				return HeldoutStimuli
			}
			pools = pools && f.people != nil && len(f.people[i]) >= minPeople
		}
	}
	if pools {
		return HeldoutParticipants
	}
	return QAIC
}

// fewAnswers is the number to each stimulus under which a bound may well separate those of a fold. It then
// predicts with certainty, and one held-out error would put the best of models behind guessing.
const fewAnswers = 10

// canBeCertain reports whether the fit has a noise that is free to vanish.
func (f *entry) canBeCertain() bool {
	return slices.ContainsFunc(f.Forms[0].Layout.Entries, func(e param.Entry) bool { return e.Free && e.Spec.Reciprocal })
}

// isFlexible reports whether k parameters are many, for that many proportions.
func isFlexible(k float64, cells int) bool { return k > 8 && 2*k > float64(cells) }

// Score computes what the criterion needs and the fits lack.
func (c *Comparison) Score(ctx context.Context, progress func(models.Progress)) error {
	if c.Criterion.holdsOutItems() || c.Criterion == HeldoutParticipants {
		failures, err := c.crossValidate(ctx, progress)
		if err != nil {
			return err
		}
		c.dropFailures(failures)
	}
	if c.Criterion == QAIC {
		c.inflation = max(1, c.dispersion(c.totalGroups).within)
	}
	return nil
}

// dropFailures leaves out the groups whose folds failed, or else falls back on QAIC.
func (c *Comparison) dropFailures(failures map[int]error) {
	if len(failures) == 0 {
		return
	}
	first := slices.IndexFunc(c.finest().all(), func(i int) bool { return failures[i] != nil })
	if !c.aligned || len(failures) == len(c.Kept) {
		c.Note, c.Criterion = fmt.Sprintf("%s would suit these fits better than qaic, but failed (%v)", c.Criterion, failures[first]), QAIC
		return
	}
	c.Note = fmt.Sprintf("the folds failed in %d of the groups, which are left out (%v)", len(failures), failures[first])
	c.Kept = slices.DeleteFunc(c.Kept, func(i int) bool { return failures[i] != nil })
	for _, f := range c.fits {
		f.count(c.Kept)
	}
}

// finest is the fit with the most groups, whatever the order of the fits.
func (c *Comparison) finest() *entry {
	finest := c.fits[0]
	for _, f := range c.fits {
		if len(f.Groups) > len(finest.Groups) || len(f.Groups) == len(finest.Groups) && f.Name < finest.Name {
			finest = f
		}
	}
	return finest
}

// scope gives each fit's groups in one row of a comparison.
type scope func(*entry) []int

func (c *Comparison) totalGroups(f *entry) []int {
	if c.aligned {
		return c.Kept
	}
	return f.all()
}

// Scores returns each fit's criterion in one of the kept groups.
func (c *Comparison) Scores(group int) []float64 {
	scores := make([]float64, len(c.fits))
	for i, f := range c.fits {
		scores[i] = c.score(f, group)
	}
	return scores
}

func (c *Comparison) score(f *entry, group int) float64 {
	switch own := f.criteria[group]; c.Criterion {
	case AIC:
		return own.aic
	case BIC:
		return own.bic
	case QAIC:
		return 2*f.Results[group].NLL/c.inflation + 2*own.k
	case HeldoutParticipants:
		return f.heldout[group].NLL()
	default:
		return measure.Table{Counts: f.Groups[group].Counts, LogP: f.heldoutLogP[group]}.NLL()
	}
}
