package population

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"catdb/internal/num/lanes"
	"catdb/internal/phrase"
	"catdb/models/param"
)

// The limits of a fit, past which its sampler is too slow to be of use.
const (
	maxCoordinates = 24     // of a group
	maxTraits      = 48     // of a person
	maxUnknowns    = 160    // coefficients and SDs
	maxAllTraits   = 60_000 // of everyone
)

// design is the linear model of the people's coordinates.
type design struct {
	blocks     []block
	covariates []covariate
	people     [][]int // the groups of each
	// traits has first those that vary between people, and then the shared ones.
	traits  []trait
	varying int
	priors  []normal // by coefficient
	sds     []spread
}

// trait is one number of each person: a coordinate, or their own effect on one.
type trait struct {
	block, coordinate int
	// For an effect: the covariate, and the column of its codes. covariate is -1 for a coordinate.
	covariate, column int
	sd                int // -1 if it is shared
	// Its mean is the product of a person's predictors and the coefficients from first on.
	first      int
	between    []int       // the covariates whose codes follow the intercept
	predictors [][]float64 // by person
}

type normal struct{ mean, sd float64 }

// spread is the SD of a block's coordinates, or of their effects if covariate is not -1.
type spread struct {
	block, covariate int
	scale            float64 // of its half-normal prior
}

func newDesign(blocks []block, covariates []covariate, people [][]int, settings param.Settings) (*design, error) {
	d := &design{blocks: blocks, covariates: covariates, people: people}
	acting, err := d.findActing(settings)
	if err != nil {
		return nil, err
	}
	for _, shared := range []bool{false, true} {
		d.varying = len(d.traits)
		for at, b := range blocks {
			if b.shared == shared {
				d.addBlock(at, acting[at])
			}
		}
	}
	return d, d.checkSize()
}

// findActing lists, by block, the covariates that act on it. One that params lists anywhere acts only where
// it is listed. The others act on each parameter that is not shared and has no empty list.
func (d *design) findActing(settings param.Settings) ([][]int, error) {
	var names []string
	for _, c := range d.covariates {
		names = append(names, c.name)
	}
	listed, confined := map[string][]int{}, map[int]bool{}
	for _, parameter := range slices.Sorted(maps.Keys(settings)) {
		for _, name := range settings.Covariates(parameter) {
			at := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
			if at < 0 {
				return nil, invalid("covariates of %s: %w", parameter, phrase.Unknown("covariate", name, names))
			}
			listed[parameter], confined[at] = append(listed[parameter], at), true
		}
	}
	acting, used := make([][]int, len(d.blocks)), make([]bool, len(names))
	for i, b := range d.blocks {
		own := settings.Covariates(b.parameter)
		open := !b.shared && (own == nil || len(own) > 0)
		for at := range names {
			if slices.Contains(listed[b.parameter], at) || open && !confined[at] {
				acting[i], used[at] = append(acting[i], at), true
			}
		}
	}
	if at := slices.Index(used, false); at >= 0 {
		return nil, invalid("covariate %s is left with no free parameter to act on", names[at])
	}
	return acting, nil
}

func (d *design) addBlock(at int, acting []int) {
	b := &d.blocks[at]
	between := slices.DeleteFunc(slices.Clone(acting), func(c int) bool { return d.covariates[c].within })
	d.addTraits(at, -1, between, normal{b.prior.Mean, b.prior.MeanSD})
	for _, c := range acting {
		if d.covariates[c].within {
			d.addTraits(at, c, nil, normal{0, b.prior.EffectSD})
		}
	}
}

// addTraits adds those that have one SD.
func (d *design) addTraits(block, covariate int, between []int, intercept normal) {
	b, columns := &d.blocks[block], 1
	t := trait{block: block, covariate: covariate, sd: -1, between: between, predictors: make([][]float64, len(d.people))}
	if !b.shared {
		t.sd, d.sds = len(d.sds), append(d.sds, spread{block, covariate, b.prior.SDScale})
	}
	if covariate >= 0 {
		columns = d.covariates[covariate].width()
	}
	for person, groups := range d.people {
		t.predictors[person] = []float64{1}
		for _, c := range between {
			t.predictors[person] = append(t.predictors[person], d.covariates[c].codes[groups[0]]...)
		}
	}
	for t.coordinate = b.first; t.coordinate < b.first+b.size; t.coordinate++ {
		for t.column = 0; t.column < columns; t.column++ {
			t.first = len(d.priors)
			d.priors = append(d.priors, intercept)
			d.priors = append(d.priors, slices.Repeat([]normal{{0, b.prior.EffectSD}}, len(t.predictors[0])-1)...)
			d.traits = append(d.traits, t)
		}
	}
}

func (d *design) checkSize() error {
	const advice = "fix or share some parameters, or confine the covariates, in params"
	last := d.blocks[len(d.blocks)-1]
	switch coordinates, unknowns := last.first+last.size, len(d.priors)+len(d.sds); {
	case d.varying == 0:
		return invalid("every free parameter is shared, so people cannot differ; fit without population")
	case coordinates > maxCoordinates:
		return fmt.Errorf("each person has %d free parameters, and a population takes at most %d; fix some in params, or use fewer dimensions", coordinates, maxCoordinates)
	case len(d.traits) > maxTraits:
		return fmt.Errorf("each person has %d free parameters and effects of their own, and a population takes at most %d; %s", len(d.traits), maxTraits, advice)
	case unknowns > maxUnknowns:
		return fmt.Errorf("the population has %d means, effects and SDs, and the limit is %d; %s", unknowns, maxUnknowns, advice)
	case len(d.people)*len(d.traits) > maxAllTraits:
		return fmt.Errorf("%d people with %d free parameters and effects each pass the limit of %d in all; fit a sample of the people",
			len(d.people), len(d.traits), maxAllTraits)
	}
	return nil
}

// loading is a trait's weight in its coordinate, in one group.
func (d *design) loading(t *trait, group int) float64 {
	if t.covariate < 0 {
		return 1
	}
	return d.covariates[t.covariate].codes[group][t.column]
}

// locate sets a group's coordinates from its person's traits.
func (d *design) locate(x, traits []lanes.Row, group int) {
	for j := range d.traits {
		if t := &d.traits[j]; t.covariate < 0 { // it comes before its effects
			x[t.coordinate] = traits[j]
		} else {
			x[t.coordinate].AddScaled(d.loading(t, group), &traits[j], &x[t.coordinate])
		}
	}
}

// state is a population for each chain.
type state struct{ coefficients, sds []lanes.Row }

func (d *design) newState() state { return state{lanes.Make(len(d.priors)), lanes.Make(len(d.sds))} }

func (s state) clone() state { return state{slices.Clone(s.coefficients), slices.Clone(s.sds)} }

// means sets what a population expects of a person's traits.
func (d *design) means(means []lanes.Row, s state, person int) {
	for j := range d.traits {
		t := &d.traits[j]
		means[j] = s.coefficients[t.first]
		for k, predictor := range t.predictors[person][1:] {
			means[j].AddScaled(predictor, &s.coefficients[t.first+1+k], &means[j])
		}
	}
}
