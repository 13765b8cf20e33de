package store

import (
	"strings"

	"catdb/engine"
	"catdb/models"
)

// populationColumns are those of models.fits that describe a population fit as a whole.
func (f *Fit) populationColumns() []engine.Series {
	return []engine.Series{text("population", f.Options.Population), OptionalTexts("covariates", func(int) string {
		var names []string
		for i := 0; i < len(f.Data.Groups) && names == nil; i++ {
			for _, c := range f.Data.Groups[i].Covariates {
				names = append(names, c.Name)
			}
		}
		return strings.Join(names, ",")
	})}
}

func (f *Fit) leaveOneOut() engine.Series { return f.figure("loo", (*models.Result).LeaveOneOut) }

// termRows has the population's terms, which have no group, and then each group's coordinates.
func (f *Fit) termRows() *engine.Frame {
	var terms []models.Term
	var groups []string
	add := func(group string, own []models.Term) {
		for _, term := range own {
			terms, groups = append(terms, term), append(groups, group)
		}
	}
	for i, result := range f.Results {
		if result.Posterior == nil {
			continue
		}
		if result.Posterior.Population != nil {
			add("", result.Posterior.Population.Terms)
		}
		add(f.Data.Groups[i].Name(), result.Posterior.Coordinates)
	}
	return engine.NewFrame(len(terms),
		text("fit", f.Name),
		ordinals(),
		OptionalTexts("grp", engine.At(groups)),
		engine.Texts("parameter", func(i int) string { return terms[i].Parameter }),
		OptionalTexts("element", func(i int) string { return terms[i].Element }),
		OptionalTexts("term", func(i int) string { return terms[i].Name }),
		OptionalTexts("level", func(i int) string { return terms[i].Level }),
		engine.Floats("value", func(i int) float64 { return terms[i].Value }),
		engine.Floats("std_error", func(i int) float64 { return terms[i].StdError }),
		engine.Floats("lower", func(i int) float64 { return terms[i].Lower }),
		engine.Floats("upper", func(i int) float64 { return terms[i].Upper }),
		engine.Floats("p_positive", func(i int) float64 { return terms[i].PPositive }))
}
