package population

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/models"
	"catdb/models/categorize"
	"catdb/models/estimate"
	"catdb/models/learn"
	"catdb/models/recognize"
)

// world simulates studies from the priors. It has its own plain coordinates, and shares only the likelihood with the sampler.
type world struct {
	name    string
	model   models.Model
	design  func(*rand.Rand) *models.Group // everyone's items
	repeats int
	people  int                // in a study of coverage, or of no effect
	centres map[string]float64 // of each free parameter
	within  bool
	// middling puts each mean and SD at its prior's median. Many of the priors' draws leave people near chance or ceiling.
	middling bool
}

var gcmCentres = map[string]float64{"sensitivity": 1, "attention": 0, "bias": 0}

var worlds = []world{
	{name: "gcm", people: 40, model: categorize.GCM, design: categories(24, 3, 2), repeats: 8, centres: gcmCentres},
	{name: "gcm_recognition", people: 16, model: recognize.GCM{}, design: lists, repeats: 8, centres: map[string]float64{"sensitivity": 1, "attention": 0, "criterion": 0}},
	{name: "alcove", people: 10, model: learn.ALCOVE, design: training, repeats: 4, centres: map[string]float64{"sensitivity": 1, "learning_rate": -2, "attention_rate": -2, "decisiveness": 1}},
	{name: "twelve", people: 10, model: categorize.GCM, design: categories(20, 8, 5), repeats: 16, centres: gcmCentres},
	{name: "within", people: 10, model: categorize.GCM, design: categories(16, 3, 2), repeats: 12, centres: gcmCentres, within: true},
}

func numerals(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// scattered gives each dimension units of its own.
func scattered(stimuli, dims int, random *rand.Rand) *models.Features {
	f := &models.Features{Dimensions: numerals("d", dims), Stimuli: numerals("s", stimuli)}
	for at := range stimuli * dims {
		f.Values = append(f.Values, random.NormFloat64()*math.Pow(3, float64(at%dims)))
	}
	return f
}

func categories(stimuli, dims, k int) func(*rand.Rand) *models.Group {
	return func(random *rand.Rand) *models.Group {
		g := &models.Group{Features: scattered(stimuli, dims, random), Outcomes: numerals("c", k), Memories: make([][]models.Trace, 1), SelfMatch: true}
		for i := range stimuli {
			if g.Items = append(g.Items, models.Item{Probe: i}); i < stimuli/2 {
				g.Memories[0] = append(g.Memories[0], models.Trace{Stimulus: i, Category: i % k, Strength: 1})
			}
		}
		return g
	}
}

func lists(random *rand.Rand) *models.Group {
	const stimuli = 30
	g := &models.Group{Features: scattered(stimuli, 3, random), Outcomes: []string{"no", "yes"}}
	for i := range 40 {
		study := append([]int{i % stimuli}, (i+1+random.IntN(10))%stimuli)
		item := models.Item{Study: study, Probe: (i + 11 + random.IntN(19)) % stimuli, Target: i%4 == 0}
		if item.Target {
			item.Probe = study[0]
		}
		g.Items = append(g.Items, item)
	}
	return g
}

// training has six blocks of eight stimuli, in which two of three dimensions matter.
func training(random *rand.Rand) *models.Group {
	g := &models.Group{Features: &models.Features{Dimensions: numerals("d", 3), Stimuli: numerals("s", 8)}, Outcomes: numerals("c", 2)}
	for i := range 8 {
		g.Features.Values = append(g.Features.Values, float64(i&1), float64(i>>1&1), float64(i>>2))
	}
	for range 6 {
		for _, i := range random.Perm(8) {
			g.Items = append(g.Items, models.Item{Probe: i, Feedback: (i ^ i>>1) & 1})
		}
	}
	g.Sequences = []models.Sequence{{End: len(g.Items)}}
	return g
}

// truth has each term's value, by parameter, element and term.
type truth map[[3]string]float64

// centredNormals draws a scalar, or log-ratios that sum to 0.
func centredNormals(n int, sd float64, random *rand.Rand) []float64 {
	x := make([]float64, n)
	for k := range x {
		x[k] = sd * random.NormFloat64()
	}
	if n > 1 {
		floats.AddConst(-stat.Mean(x, nil), x)
	}
	return x
}

// simulate draws a population and its people's answers. effect, unless NaN, replaces the prior's draw: it is
// the condition's effect on each scalar and on the first of each run of shares.
func (w world) simulate(people int, effect float64, random *rand.Rand) (groups []*models.Group, terms truth) {
	design, terms := w.design(random), truth{}
	likelihood := must(w.model.Bind(design, models.Options{}))
	var coordinates []map[string][]float64 // by group
	for i := range people {
		for level := range 2 {
			if w.within || level == i%2 {
				g := design.WithCounts(nil)
				g.GroupBy, g.Values = []string{"participant"}, []string{strconv.Itoa(i)}
				g.Covariates = []models.Covariate{{Name: "condition", Value: "ab"[level:][:1]}}
				groups, coordinates = append(groups, g), append(coordinates, map[string][]float64{})
			}
		}
	}
	for _, spec := range likelihood.Params() {
		centre, free := w.centres[spec.Name]
		if !free {
			continue
		}
		n := len(spec.Elements)
		mean, slope, sd, tau := centredNormals(n, 1.5, random), centredNormals(n, 1, random), math.Abs(random.NormFloat64()), math.Abs(random.NormFloat64())
		if w.middling {
			mean, sd, tau = make([]float64, n), 0.6745, 0.6745
		}
		if floats.AddConst(centre, mean); !math.IsNaN(effect) {
			slope = slices.Repeat([]float64{-effect / float64(n-1)}, n)
			slope[0] = effect
		}
		terms[[3]string{spec.Name, "", "sd"}], terms[[3]string{spec.Name, "", "sd:condition"}] = sd, tau
		for k, e := range spec.Elements {
			terms[[3]string{spec.Name, e.Name, "mean"}], terms[[3]string{spec.Name, e.Name, "condition"}] = mean[k], slope[k]
		}
		var own, change []float64
		for i, g := range groups {
			if !w.within || i%2 == 0 {
				own, change = centredNormals(n, sd, random), slices.Clone(slope)
				if floats.Add(own, mean); w.within {
					floats.Add(change, centredNormals(n, tau, random))
				}
			}
			coordinates[i][spec.Name] = floats.AddScaledTo(make([]float64, n), own, float64(g.Covariates[0].Value[0]-'a')-0.5, change)
			for k, e := range spec.Elements {
				terms[[3]string{spec.Name, e.Name, strconv.Itoa(i)}] = coordinates[i][spec.Name][k]
			}
		}
	}
	for i, g := range groups {
		if g.Counts = w.answer(likelihood, design, coordinates[i], random); g.Counts == nil || !w.isFeasible(g, plainValues(likelihood, design.Features, coordinates[i])) {
			return w.simulate(people, effect, random) // learning oscillated or overflowed, which the posterior rules out too
		}
	}
	return groups, terms
}

func (w world) isFeasible(g *models.Group, values []float64) bool {
	var loss [1]float64
	problem := must(estimate.NewProblem(context.Background(), w.model, g, models.Options{}, nil))
	err := estimate.Losses(context.Background(), must(problem.Objective(g.Counts)), [][]float64{values}, loss[:])
	return err == nil && !math.IsInf(loss[0], 1)
}

func (w world) answer(likelihood models.Likelihood, design *models.Group, coordinates map[string][]float64, random *rand.Rand) []float64 {
	k := len(design.Outcomes)
	logP, counts := make([]float64, k*len(design.Items)), make([]float64, k*len(design.Items))
	if err := likelihood.Predict(context.Background(), plainValues(likelihood, design.Features, coordinates), logP); err != nil || floats.HasNaN(logP) {
		return nil
	}
	for item := range design.Items {
		for range w.repeats {
			c, u := 0, random.Float64()
			for ; c < k-1 && u >= math.Exp(logP[item*k+c]); c++ {
				u -= math.Exp(logP[item*k+c])
			}
			counts[item*k+c]++
		}
	}
	return counts
}

// plainValues follows the manual's formulas, for features that are all in use.
func plainValues(likelihood models.Likelihood, features *models.Features, coordinates map[string][]float64) (values []float64) {
	named := map[string][]float64{}
	for _, spec := range likelihood.Params() {
		for k, e := range spec.Elements {
			switch x := coordinates[spec.Name]; {
			case x == nil && spec.Shares > 0:
				e.Value = 1
			case x != nil && spec.Shares == 0 && spec.Domain.Max == 1:
				e.Value = 1 / (1 + math.Exp(-x[k]))
			case x != nil:
				e.Value = math.Exp(x[k])
			}
			named[spec.Name] = append(named[spec.Name], e.Value)
		}
	}
	metric, raised := named["metric"][0], make([]float64, len(features.Dimensions))
	for k := range raised {
		var column []float64
		for row := range features.Stimuli {
			column = append(column, features.Row(row)[k])
		}
		raised[k] = math.Pow(stat.PopStdDev(column, nil), metric)
	}
	if coordinates["attention"] != nil {
		floats.Div(named["attention"], raised)
	}
	floats.Scale(1/floats.Sum(named["attention"]), named["attention"])
	floats.Scale(1/floats.Sum(named["bias"]), named["bias"])
	named["sensitivity"][0] /= math.Pow(floats.Dot(named["attention"], raised), named["shape"][0]/metric)
	for _, spec := range likelihood.Params() {
		values = append(values, named[spec.Name]...)
	}
	return values
}
