package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"catdb/models"
)

// LeaveOneOut is the nll of each person's answers, as predicted from everyone else's. It ranks population fits.
const LeaveOneOut Criterion = "loo"

// Populations is some population fits of the same people, whose groups need not be the same.
type Populations struct {
	People []string
	fits   []*entry
	groups []map[string][]int // by fit and person
}

// NewPopulations refuses fits in which any person has other answers.
func NewPopulations(fits []*Fit) (*Populations, error) {
	p := &Populations{}
	for at, f := range fits {
		groups := map[string][]int{}
		for i, g := range f.Groups {
			if at == 0 && groups[g.Person()] == nil {
				p.People = append(p.People, g.Person())
			}
			groups[g.Person()] = append(groups[g.Person()], i)
		}
		p.fits, p.groups = append(p.fits, &entry{Fit: f}), append(p.groups, groups)
		same := func(a, b []int) bool {
			return Digest(models.Pick(fits[0].Groups, a)...) == Digest(models.Pick(f.Groups, b)...)
		}
		if !maps.EqualFunc(p.groups[0], groups, same) {
			return nil, fmt.Errorf("fits %q and %q divide the answers among different people, so their leave-one-out scores cannot be compared", fits[0].Name, f.Name)
		}
	}
	return p, nil
}

// Scores returns each fit's criterion, summed over some people.
func (p *Populations) Scores(people ...string) []float64 {
	scores := make([]float64, len(p.fits))
	for at, f := range p.fits {
		for _, person := range people {
			for _, i := range p.groups[at][person] {
				scores[at] -= f.Results[i].LeaveOneOut()
			}
		}
	}
	return scores
}

// Rank orders the fits by their scores over some people.
func (p *Populations) Rank(people ...string) []Standing {
	all, nan := make([]Standing, len(p.fits)), math.NaN()
	for at, score := range p.Scores(people...) {
		s := Standing{
			Fit: at, Score: score, entry: p.fits[at], K: nan, AIC: nan, BIC: nan, DeltaAIC: nan, DeltaBIC: nan, AICWeight: nan, BICWeight: nan,
			HeldoutNLL: nan, DeltaHeldout: nan, HeldoutError: nan, Frequency: nan, Exceedance: nan, Ratio: nan, P: nan,
		}
		for _, person := range people {
			s.groups = append(s.groups, p.groups[at][person]...)
		}
		for _, i := range s.groups {
			s.N, s.NLL = s.N+s.entry.Results[i].N, s.NLL+s.entry.Results[i].NLL
		}
		all[at] = s
	}
	slices.SortStableFunc(all, func(a, b Standing) int { return cmp.Compare(a.Score, b.Score) })
	for i := range all {
		s := &all[i]
		if s.Rank = i + 1; i > 0 && s.Score <= all[i-1].Score+tie {
			s.Rank = all[i-1].Rank
		}
		if s.Delta = s.Score - all[0].Score; i > 0 {
			s.DeltaError = nan
		}
		if slices.ContainsFunc(s.groups, func(i int) bool { return !s.entry.Results[i].Converged }) {
			s.Cautions = append(s.Cautions, "its sampler did not converge, so its score may be wrong")
		}
		cautionOfGamma(s, all)
	}
	return all
}

// InTotal ranks the fits over everyone, with the standard errors of the differences and how common each model is.
func (p *Populations) InTotal() []Standing {
	all, evidence := p.Rank(p.People...), make([][]float64, len(p.People))
	for i, person := range p.People {
		for _, score := range p.Scores(person) {
			evidence[i] = append(evidence[i], -score)
		}
	}
	frequency, exceedance := Prevalence(evidence)
	for i := range all {
		s, gaps := &all[i], make([]float64, len(evidence))
		for person, own := range evidence {
			gaps[person] = own[s.Fit] - own[all[0].Fit]
		}
		s.K, s.DeltaError = float64(s.entry.Results[0].K), math.Sqrt(float64(len(gaps))*stat.Variance(gaps, nil))
		s.Frequency, s.Exceedance = frequency[s.Fit], exceedance[s.Fit]
	}
	return all
}
