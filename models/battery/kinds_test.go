package battery

import (
	"maps"
	"slices"
	"testing"

	"catdb/models"
	"catdb/models/registry"
)

// kind is a task with a kind of response. It has a file of its own, in which it registers itself, draws its
// worlds and hands them to the checks: checkOtherRule, checkWins, checkCoverage and checkProfiles.
type kind interface {
	// covers reports whether a model fits such studies. Several kinds may cover one.
	covers(model models.Model) bool
	// plainNLL returns the nll at some parameters, by code that the fits do not use, and its Monte Carlo error.
	plainNLL(t *testing.T, model models.Model, g *models.Group, parameters []models.Parameter) (nll, stdError float64)

	heldOut(t *testing.T, model models.Model)
	// otherRules takes all the models at once, since one may be another's special case.
	otherRules(t *testing.T, covered []models.Model)
	uselessParameters(t *testing.T, model models.Model)
	realEffect(t *testing.T, model models.Model)
	coverage(t *testing.T, model models.Model)
	profiles(t *testing.T, model models.Model)
}

var kinds = map[string]kind{}

func register(name string, k kind) kind {
	kinds[name] = k
	return k
}

func registered() (all []models.Model) {
	for _, name := range registry.Names() {
		model, _ := registry.Find(name)
		all = append(all, model)
	}
	return all
}

// forEachModel runs a check as MODEL/KIND, for every registered model and each kind that covers it.
func forEachModel(t *testing.T, check func(kind, *testing.T, models.Model)) {
	for _, model := range registered() {
		t.Run(model.Info().Name, func(t *testing.T) {
			covered := false
			for _, name := range slices.Sorted(maps.Keys(kinds)) {
				if k := kinds[name]; k.covers(model) {
					covered = true
					t.Run(name, func(t *testing.T) { check(k, t, model) })
				}
			}
			if !covered {
				t.Error("no kind of study covers it")
			}
		})
	}
}

func TestFoldsDoNotLeak(t *testing.T) { forEachModel(t, kind.heldOut) }

func TestDataFromOtherRules(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		k := kinds[name]
		t.Run(name, func(t *testing.T) {
			k.otherRules(t, slices.DeleteFunc(registered(), func(m models.Model) bool { return !k.covers(m) }))
		})
	}
}

func TestUselessParametersSeldomWin(t *testing.T) { forEachModel(t, kind.uselessParameters) }

func TestARealEffectIsFound(t *testing.T) { forEachModel(t, kind.realEffect) }

func TestCoverage(t *testing.T) { forEachModel(t, kind.coverage) }

func TestProfileLimitsCostWhatTheyShould(t *testing.T) { forEachModel(t, kind.profiles) }
