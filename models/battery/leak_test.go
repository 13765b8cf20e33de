package battery

import (
	"slices"
	"testing"

	"catdb/models"
	"catdb/models/crossval"
	"catdb/models/estimate"
)

func TestAHeldOutPredictionIgnoresItsOwnAnswers(t *testing.T) {
	forEachModel(t, func(t *testing.T, model models.Model) {
		sizes := [][2]int{{24, 2}, {30, 80}, {1500, 48}} // small, wide and large
		if model.Info().Task == models.Recognition {
			sizes = [][2]int{{24, 2}, {40, 4}}
		}
		for _, size := range sizes {
			s := newStudy(model, size[0], size[1], stream(0, "study"))
			g := s.answered(1, 20, stream(0, "answers"), func(_, item int) float64 { return logistic(typical.logOdds(s, item)) })
			const item = 5
			changed := g.WithCounts(slices.Clone(g.Counts))
			changed.Counts[2*item], changed.Counts[2*item+1] = 3+50*g.Counts[2*item+1], 50*g.Counts[2*item]
			form, err := estimate.NewForm(model, g, models.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for _, options := range []models.Options{{}, {Ridge: 1}, {RidgeByCV: true}} {
				options.Folds, options.PointEstimates = 3, true
				if (options.Ridge > 0 || options.RidgeByCV) && !form.Layout.Frees("attention") || (options.RidgeByCV || isSimulated(model)) && size != sizes[0] && !*long {
					continue
				}
				before, after := fitOne(t, model, g, options), fitOne(t, model, changed, options)
				if t.Failed() {
					return
				}
				if a, b := before.HeldoutLogP[2*item:][:2], after.HeldoutLogP[2*item:][:2]; !slices.Equal(a, b) || before.LogP[2*item] == after.LogP[2*item] {
					t.Errorf("%v with %+v: held out %v, then %v; fitted %v, then %v", size, options, a, b, before.LogP[2*item], after.LogP[2*item])
				}
			}
		}
	})
}

func TestFoldsEqualSplittingByHand(t *testing.T) {
	forEachModel(t, func(t *testing.T, model models.Model) {
		if isSimulated(model) {
			t.Skip("its draws follow the order of the lists, so the two searches would differ")
		}
		s := newStudy(model, 36, 2, stream(0, "study"))
		g := s.answered(1, 20, stream(0, "answers"), func(_, item int) float64 { return logistic(typical.logOdds(s, item)) })
		plans, err := crossval.Default([]*models.Group{g}, 3, 0)
		if err != nil {
			t.Fatal(err)
		}
		rest, held := g.WithCounts(nil), g.WithCounts(nil)
		rest.Items, held.Items = nil, nil
		first := plans[0].Rows(0, 2).Items
		for i, item := range g.Items {
			part := rest
			if slices.Contains(first, i) {
				part = held
			}
			part.Items, part.Counts = append(part.Items, item), append(part.Counts, g.Counts[2*i:][:2]...)
		}
		byHand, err := estimate.Predict(t.Context(), model, held, fitOne(t, model, rest, models.Options{}).Parameters, models.Options{})
		if err != nil {
			t.Fatal(err)
		}
		heldout := fitOne(t, model, g, models.Options{Folds: 3}).HeldoutLogP
		for at, item := range first {
			if gap := heldout[2*item+1] - byHand[2*at+1]; !(gap*gap < 1e-6) {
				t.Errorf("item %d: ln P is %v held out, and %v by hand", item, heldout[2*item+1], byHand[2*at+1])
			}
		}
	})
}
