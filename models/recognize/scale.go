package recognize

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/phrase"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
	"catdb/models/param"
)

// Every model here puts criteria on one axis of evidence. "No" and "yes" are a scale of two, with one criterion.
var responses = []models.Response{models.Choice, models.Rating}

// withLapse mixes the probability of one of so many outcomes with that of a guess.
func withLapse(p, lapse float64, outcomes int) float64 {
	return (1-lapse)*p + lapse/float64(outcomes)
}

// ordered completes the spec of the criteria. at places one, given the share of answers that should fall below it.
func ordered(spec param.Spec, g *models.Group, at func(below float64) param.Element) param.Spec {
	spec.Name = "criterion"
	if g.Response != models.Rating {
		spec.Elements = param.Scalar(at(0.5))
		return spec
	}
	spec.Ordered = len(g.Outcomes) - 1
	for j, rating := range g.Outcomes[:spec.Ordered] {
		e := at(float64(j+1) / float64(len(g.Outcomes)))
		e.Name = rating
		spec.Elements = append(spec.Elements, e)
	}
	return spec
}

// totals counts each outcome in each of some classes of items.
func totals(g *models.Group, counts []float64, classes int, classOf func(item int) int) [][]float64 {
	k, sums := len(g.Outcomes), make([][]float64, classes)
	for class := range sums {
		sums[class] = make([]float64, k)
	}
	for item := range g.Items {
		sum := sums[classOf(item)]
		for j, n := range counts[item*k:][:k] {
			sum[j] += n
		}
	}
	return sums
}

func oneClass(int) int { return 0 }

// sharesBelow returns the share of answers below each criterion, smoothed so that they rise strictly.
func sharesBelow(totals []float64) []float64 {
	shares := floats.CumSum(make([]float64, len(totals)), totals)
	for j := range shares {
		shares[j] = (shares[j] + 0.1*float64(j+1)) / (floats.Sum(totals) + 0.1*float64(len(totals)))
	}
	return shares[:len(shares)-1]
}

// reduceScale readies a layout for a group's ratings, if it has any. totals has a row for each run of criteria.
func reduceScale(layout *param.Layout, g *models.Group, totals [][]float64) (*param.Layout, []string, error) {
	if g.Response != models.Rating {
		return layout, nil, nil
	}
	reduced, warnings, err := dropUnused(layout, g, totals)
	if runsBackward(g) {
		warnings = append(warnings, "targets are rated below lures, so the scale seems to run backward: 1 must be sure new")
	}
	return reduced, warnings, err
}

// runsBackward reports whether the area under the ROC is over three of Mann and Whitney's standard errors below chance.
func runsBackward(g *models.Group) bool {
	k := len(g.Outcomes)
	roc := measure.NewROC(k)
	for i, item := range g.Items {
		floats.Add(roc.Counts(item.Target), g.Counts[i*k:][:k])
	}
	targets, lures := floats.Sum(roc.Targets), floats.Sum(roc.Lures)
	return roc.Area() < 0.5-3*math.Sqrt((targets+lures+1)/(12*targets*lures))
}

// dropUnused drops the criteria of the ratings that were never given.
func dropUnused(layout *param.Layout, g *models.Group, totals [][]float64) (*param.Layout, []string, error) {
	used, unused, varies := make([][]bool, len(totals)), []string(nil), false
	for run, counts := range totals {
		for _, n := range counts {
			used[run] = append(used[run], n > 0)
		}
		varies = varies || floats.Max(counts) < floats.Sum(counts)
	}
	for j, rating := range g.Outcomes {
		if slices.ContainsFunc(used, func(run []bool) bool { return !run[j] }) {
			unused = append(unused, rating)
		}
	}
	reduced, err := layout.WithoutClasses("criterion", used)
	switch {
	case err != nil || len(reduced.Coordinates) == len(layout.Coordinates):
		return layout, nil, err
	case !varies:
		return nil, nil, errors.New("only one rating was used, so there is nothing to fit")
	}
	return reduced, []string{fmt.Sprintf("unused, so their criteria are dropped: ratings %s", phrase.First(unused, 12))}, nil
}

// thin is [estimate.Thin], but keeps an answer with each rating at each length of list. Its criteria would otherwise meet.
func thin(g *models.Group, counts []float64, stride int) []float64 {
	k := len(g.Outcomes)
	thinned := estimate.Thin(counts, k, stride)
	if g.Response != models.Rating {
		return thinned
	}
	kept := map[[2]int]bool{}
	for _, from := range [][]float64{thinned, counts} {
		for cell, n := range from {
			if n == 0 {
				continue
			}
			if key := [2]int{len(g.Items[cell/k].Study), cell % k}; !kept[key] {
				kept[key], thinned[cell] = true, n
			}
		}
	}
	return thinned
}

// answeredItems lists the items that have answers.
func answeredItems(counts []float64, outcomes int) (items []int) {
	for item := range len(counts) / outcomes {
		if floats.Sum(counts[item*outcomes:][:outcomes]) > 0 {
			items = append(items, item)
		}
	}
	return items
}

// someOf returns enough of a list to place the criteria of a start.
func someOf[T any](all []T) (some []T) {
	const enough = 200
	for i, one := range all {
		if estimate.Scramble(i)*float64(len(all)) < enough {
			some = append(some, one)
		}
	}
	return some
}
