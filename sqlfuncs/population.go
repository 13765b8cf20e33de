package sqlfuncs

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/internal/dataset"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/compare"
	"catdb/models/population"
	"catdb/models/resample"
)

var populationParams = []session.Param{{Name: "population"}, {Name: "covariates"}}

// readPopulation makes each person of a population a group.
func readPopulation(call *session.Call, request *dataset.Request) (err error) {
	people := call.Text("population")
	if request.Covariates, err = columnList(call, "covariates"); err != nil {
		return err
	}
	switch {
	case people == "" && len(request.Covariates) > 0:
		return pgerr.Invalid("covariates needs population").WithHint("Add population => 'participant', or fit each value on its own with group_by.")
	case people == "":
		return nil
	case len(request.GroupBy) > 0:
		return pgerr.Invalid("a population's groups are its people, so it takes no group_by").WithHint("Name such columns in covariates.")
	case request.Participant == nil:
		request.Participant = &people
	}
	request.GroupBy = []string{people}
	return nil
}

// noticeUnconverged says if a population's sampler fell short, which neither models.population nor what is drawn from it shows.
func noticeUnconverged(call *session.Call, fit *store.Fit) {
	if fit.Options.Population != "" && !slices.ContainsFunc(fit.Results, func(r models.Result) bool { return r.Converged }) {
		call.Notice("%s: the sampler did not converge, so its estimates may be wrong; the fit's warnings say why", fit.Name)
	}
}

// arePopulations reports whether all the fits are population fits, and refuses a mix.
func arePopulations(fits []*store.Fit) (bool, error) {
	is := func(fit *store.Fit) bool { return fit.Options.Population != "" }
	with, without := slices.IndexFunc(fits, is), slices.IndexFunc(fits, func(fit *store.Fit) bool { return !is(fit) })
	if with >= 0 && without >= 0 {
		return false, pgerr.Invalid("fit %q is of a population and %q is not, so no criterion suits both", fits[with].Name, fits[without].Name).
			WithHint(`Fit both with population. To ask whether people differ, make a parameter "shared" in one.`)
	}
	return with >= 0, nil
}

// comparePopulations has rows for each person, and then the totals.
func comparePopulations(ctx context.Context, call *session.Call, fits []*store.Fit) (*ranking, error) {
	compared, err := enter(ctx, fits, false)
	if err != nil {
		return nil, err
	}
	c, err := compare.NewPopulations(compared)
	if err != nil {
		return nil, err
	}
	var rows []comparisonRow
	won := make([]float64, len(fits))
	for _, person := range c.People {
		for i, share := range compare.Shares(c.Scores(person)) {
			won[i] += share
		}
		for _, own := range c.Rank(person) {
			rows = append(rows, comparisonRow{Standing: own, group: person, won: math.NaN()})
		}
	}
	for _, total := range c.InTotal() {
		for _, caution := range total.Cautions {
			call.Notice("%s: %s", fits[total.Fit].Name, caution)
		}
		rows = append(rows, comparisonRow{Standing: total, group: totalName, isTotal: true, won: won[total.Fit]})
	}
	return &ranking{rows, compare.LeaveOneOut}, nil
}

// maxDrawn bounds the predictions that are held for simulated people.
const maxDrawn = 25_000_000

// drawPeople returns a fit that has the groups of simulated people, each with parameters of their own, and
// the person of each group, from 0. They are the fitted people, unless participants asks for new ones.
func drawPeople(ctx context.Context, call *session.Call, fit *store.Fit) (drawn *store.Fit, persons []int, err error) {
	noticeUnconverged(call, fit)
	kept := fittedGroups(fit)
	fitted, err := newComparedFit(fit, kept)
	if err != nil {
		return nil, nil, err
	}
	people, err := population.NewPeople(ctx, fitted.Model, fitted.Groups, fitted.Results, fit.Options)
	if err != nil {
		return nil, nil, err
	}
	draw, count, cells := people.Fitted, people.Count(), 0
	if call.Has("participants") {
		draw, count = people.New, int(call.Int("participants"))
	}
	for _, group := range fitted.Groups {
		cells += len(group.Counts) + 32*len(fitted.Results[0].Parameters)
	}
	if most := maxDrawn * people.Count() / cells; count > max(most, people.Count()) {
		return nil, nil, pgerr.New(pgerrcode.ProgramLimitExceeded, "this population simulates at most %d people at a time", most).
			WithHint("Simulate fewer, with different seeds.")
	}
	groups, results := make([][]int, count), make([][]models.Result, count)
	err = parallel.For(ctx, count, func(n int) (err error) {
		groups[n], results[n], err = draw(ctx, n, resample.Stream(call.Int("seed"), n, "\x00parameters"))
		return err
	})
	drawn, data := new(*fit), *fit.Data
	data.Groups = models.Pick(fit.Data.Groups, models.Pick(kept, slices.Concat(groups...)))
	drawn.Data, drawn.Results, drawn.Options.Population = &data, slices.Concat(results...), ""
	for n := range groups {
		persons = append(persons, slices.Repeat([]int{n}, len(groups[n]))...)
	}
	return drawn, persons, err
}
