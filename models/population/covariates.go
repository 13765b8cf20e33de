package population

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/phrase"
	"catdb/models"
)

const (
	minPeople       = 5
	maxValuesWithin = 8
	// spare is how many people there must be beyond the columns that predict them, for an SD to be estimated.
	spare = 3
)

// covariate is one column of the responses, coded for regression.
type covariate struct {
	name   string
	within bool        // it varies within people
	codes  [][]float64 // by group
	// An effect is the coefficients times a contrast. A numeric covariate has one, with no level.
	levels    []string
	contrasts [][]float64
}

func (c *covariate) width() int { return len(c.contrasts) }

// findPeople lists the groups of each person.
func findPeople(groups []*models.Group) (people [][]int) {
	index := map[string]int{}
	for i, g := range groups {
		at, known := index[g.Person()]
		if !known {
			at, index[g.Person()] = len(people), len(people)
			people = append(people, nil)
		}
		people[at] = append(people[at], i)
	}
	return people
}

func newCovariates(groups []*models.Group, people [][]int) ([]covariate, error) {
	if len(people) < minPeople {
		return nil, fmt.Errorf("a population needs at least %d people with answers, and there are %d; fit fewer with group_by", minPeople, len(people))
	}
	covariates := make([]covariate, len(groups[0].Covariates))
	for at := range covariates {
		var err error
		if covariates[at], err = newCovariate(groups, people, at); err != nil {
			return nil, err
		}
	}
	return covariates, checkIndependent(covariates, people)
}

func newCovariate(groups []*models.Group, people [][]int, at int) (covariate, error) {
	c, values := covariate{name: groups[0].Covariates[at].Name}, make([]string, len(groups))
	for i, g := range groups {
		values[i] = g.Covariates[at].Value
	}
	if slices.Contains([]string{"mean", "sd", "typical"}, c.name) || strings.HasPrefix(c.name, "sd:") {
		return c, fmt.Errorf("covariate %s has the name of a term of models.population; rename it in a view", c.name)
	}
	var varying []string
	var firsts []int
	for _, own := range people {
		if firsts = append(firsts, own[0]); slices.ContainsFunc(own, func(g int) bool { return values[g] != values[own[0]] }) {
			varying = append(varying, groups[own[0]].Person())
		}
	}
	levels := slices.Compact(slices.SortedFunc(slices.Values(values), compareLevels))
	switch c.within = varying != nil; {
	case len(levels) == 1:
		return c, fmt.Errorf("covariate %s is %s for everyone, so it can have no effect", c.name, levels[0])
	case c.within && len(varying) < minPeople:
		return c, fmt.Errorf("covariate %s changes within only %d of the people (%s); it must be constant in each, or vary in at least %d",
			c.name, len(varying), phrase.First(varying, minPeople), minPeople)
	case c.within && len(levels) > maxValuesWithin:
		return c, fmt.Errorf("covariate %s varies within people and has %d values, but the limit is %d; bin it in a view", c.name, len(levels), maxValuesWithin)
	case c.within:
		firsts = models.Indexes(len(groups))
	}
	if groups[0].Covariates[at].Numeric && len(levels) > 2 {
		return c, c.codeNumbers(values, firsts)
	}
	if !c.within && len(levels) > len(people)-spare {
		return c, fmt.Errorf("covariate %s has %d levels, which is too many for %d people; if it is a number, cast it in a view", c.name, len(levels), len(people))
	}
	c.codeLevels(values, levels)
	return c, nil
}

// compareLevels puts numbers in order of size, before any text.
func compareLevels(a, b string) int {
	number := func(text string) float64 {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return x
		}
		return math.Inf(1)
	}
	return cmp.Or(cmp.Compare(number(a), number(b)), strings.Compare(a, b))
}

// codeNumbers centres the values and divides them by two SDs, both taken over the counted groups.
func (c *covariate) codeNumbers(values []string, counted []int) error {
	numbers := make([]float64, len(values))
	for i, value := range values {
		var err error
		if numbers[i], err = strconv.ParseFloat(value, 64); err != nil || math.IsNaN(numbers[i]-numbers[i]) {
			return fmt.Errorf("covariate %s has the value %s, which is no finite number", c.name, value)
		}
	}
	mean, sd := stat.PopMeanStdDev(models.Pick(numbers, counted), nil)
	if !(sd > 1e-100 && sd < 1e100) {
		return fmt.Errorf("the values of covariate %s are too large or too small to compute with; rescale it in a view", c.name)
	}
	for _, x := range numbers {
		c.codes = append(c.codes, []float64{(x - mean) / (2 * sd)})
	}
	c.levels, c.contrasts = []string{""}, [][]float64{{1 / (2 * sd)}}
	return nil
}

// codeLevels puts any two levels 1 apart, so that the prior does not depend on their order.
func (c *covariate) codeLevels(values, levels []string) {
	rows := helmert(len(levels))
	for _, row := range rows {
		floats.Scale(1/math.Sqrt2, row)
	}
	for _, value := range values {
		c.codes = append(c.codes, rows[slices.Index(levels, value)])
	}
	c.levels = levels[1:]
	for _, row := range rows[1:] {
		c.contrasts = append(c.contrasts, floats.SubTo(make([]float64, len(row)), row, rows[0]))
	}
}

// checkIndependent refuses a covariate that the earlier ones determine, in whole or part.
func checkIndependent(covariates []covariate, people [][]int) error {
	if len(covariates) == 0 {
		return nil
	}
	groups, between := len(covariates[0].codes), 1
	spanned := [][]float64{slices.Repeat([]float64{1 / math.Sqrt(float64(groups))}, groups)}
	var names []string
	for _, c := range covariates {
		for k := range c.width() {
			column := make([]float64, groups)
			for g := range column {
				column[g] = c.codes[g][k]
			}
			length := floats.Norm(column, 2)
			for _, other := range spanned {
				floats.AddScaled(column, -floats.Dot(column, other), other)
			}
			left := floats.Norm(column, 2)
			if !(left > 1e-6*length) {
				return fmt.Errorf("covariate %s is confounded with %s, so their effects cannot be told apart; leave one out", c.name, strings.Join(names, " and "))
			}
			floats.Scale(1/left, column)
			spanned = append(spanned, column)
		}
		if names = append(names, c.name); !c.within {
			between += c.width()
		}
	}
	if len(people) < between+spare {
		return fmt.Errorf("these covariates need at least %d people, and there are %d", between+spare, len(people))
	}
	return nil
}
