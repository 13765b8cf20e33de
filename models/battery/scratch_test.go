package battery

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"catdb/models"
	"catdb/models/registry"
)

func show(r models.Result) {
	fmt.Printf("%9.2f ", r.NLL)
	for _, p := range r.Parameters {
		if p.Free {
			fmt.Printf("%.3s%s %.3g [%.3g %.3g]  ", p.Name, p.Element, p.Value, p.Lower, p.Upper)
		}
	}
	fmt.Println(r.Parameters[0].Interval, len(r.Warnings))
}

func TestScratch(t *testing.T) {
	model, _ := registry.Find(os.Getenv("M"))
	n, _ := strconv.Atoi(os.Getenv("N"))
	s := newStudy(model, 48, 2, stream(0, "study"))
	show(fitOne(t, model, populationMean(t, s), models.Options{}))
	for sample := range n {
		random, people := stream(sample, "people"), make([]person, 30)
		for i := range people {
			people[i] = drawPerson(random)
		}
		show(fitOne(t, model, s.answered(len(people), 8, random, func(i, item int) float64 { return logistic(people[i].logOdds(s, item)) }), models.Options{}))
	}
}

func TestCover(t *testing.T) {
	model, _ := registry.Find(os.Getenv("M"))
	n, _ := strconv.Atoi(os.Getenv("N"))
	s := newStudy(model, 48, 2, stream(0, "study"))
	truth := fitOne(t, model, populationMean(t, s), models.Options{PointEstimates: true})
	miss := make([][3]int, len(truth.Parameters))
	for sample := range n {
		if only := os.Getenv("ONLY"); only != "" && !strings.Contains(","+only, ","+strconv.Itoa(sample)+",") {
			continue
		}
		random, people := stream(sample, "people"), make([]person, 30)
		for i := range people {
			people[i] = drawPerson(random)
		}
		r := fitOne(t, model, s.answered(len(people), 8, random, func(i, item int) float64 { return logistic(people[i].logOdds(s, item)) }), models.Options{})
		show(r)
		for i, p := range r.Parameters {
			if v := truth.Parameters[i].Value; v < p.Lower {
				miss[i][0]++
			} else if v > p.Upper {
				miss[i][1]++
			} else if p.Interval == "" && p.Free {
				miss[i][2]++
			}
		}
	}
	fmt.Println(miss)
}

func TestModes(t *testing.T) {
	model, _ := registry.Find("nemo")
	s := newStudy(model, 48, 2, stream(0, "study"))
	groups := []*models.Group{populationMean(t, s)}
	for _, sample := range []int{9, 56, 1, 2} {
		random, people := stream(sample, "people"), make([]person, 30)
		mean := 0.0
		for i := range people {
			people[i] = drawPerson(random)
			mean += people[i].attention / 30
		}
		fmt.Println(mean)
		groups = append(groups, s.answered(len(people), 8, random, func(i, item int) float64 { return logistic(people[i].logOdds(s, item)) }))
	}
	for _, g := range groups {
		for _, params := range []string{`{"homogeneity": {"min": -2.6, "max": -1.5}, "noise": {"d1": {"min": 0.7, "max": 1}}}`, `{"homogeneity": {"min": -6, "max": -3.5}, "noise": {"d1": {"min": 0.3, "max": 0.5}}}`} {
			show(fitOne(t, model, g, models.Options{Params: params, PointEstimates: true}))
		}
	}
}
