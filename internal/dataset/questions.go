package dataset

import (
	"context"
	"slices"

	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/models"
	"catdb/schema"
)

// asking puts new questions to fitted data. A relation that has some of the
// group_by and match_on columns gives each row to the matches that agree with
// it, and one that has none gives every row to all.
type asking struct {
	reading
	fitted   *Data
	grouping []string
	space    *space // nil when the fitted features serve
	ranks    []int32
	extended map[extension]*models.Features
}

// extension is fitted features followed by some blocks of the new ones.
type extension struct {
	fitted *models.Features
	blocks string
}

// AskStimuli returns each group of d with the stimuli of a features relation
// as its items. A stimulus is the remembered one of its id, and so may be left
// out of memory, only if it has the same features.
func (d *Data) AskStimuli(ctx context.Context, source Source, dataset, features string) ([]*Group, error) {
	a := d.newAsking()
	if err := a.readFeatures(ctx, source, dataset, features); err != nil {
		return nil, err
	}
	a.sort()
	return a.each(a.space.parts.of, func(asked, fitted *Group) {
		for i, match := range asked.Matches {
			for row := match.First; row < match.End; row++ {
				asked.Items = append(asked.Items, models.Item{Probe: fitted.identify(i, asked.Features, row), Memory: i})
			}
		}
	})
}

// identify returns the fitted row that is the same stimulus as a new row, or else the new row.
func (g *Group) identify(match int, features *models.Features, row int) int {
	if g.SelfMatch {
		return row
	}
	// The same file may have been loaded once in single precision and once in double.
	alike := func(a, b float64) bool { return float32(a) == float32(b) }
	old, found := g.Matches[match].row(features, features.Stimuli[row])
	if found && slices.EqualFunc(features.Row(old), features.Row(row), alike) {
		return old
	}
	return row
}

// AskLists returns each group of d with the distinct lists of a trials relation
// as its items. With features "", the lists are of the fitted stimuli.
func (d *Data) AskLists(ctx context.Context, source Source, dataset, trials, features string) ([]*Group, error) {
	a := d.newAsking()
	if features != "" {
		if err := a.readFeatures(ctx, source, dataset, features); err != nil {
			return nil, err
		}
	}
	from, err := open(ctx, source, dataset, schema.Trials, trials)
	if err != nil {
		return nil, err
	}
	lists, err := a.readResponses(ctx, partitions{of: from, columns: from.having(a.grouping)}, false)
	if err != nil {
		return nil, err
	}
	a.sort()
	questions := lists.byCell(a.ranks)
	var unknown offenders
	groups, err := a.each(from, func(asked, _ *Group) {
		for i, match := range asked.Matches {
			if cell, found := lists.cells.find(a.grouping, a.valuesOf(asked, match)); found {
				for _, number := range questions[cell] {
					asked.Items = append(asked.Items, lists.item(number, i, func(stimulus int32) int {
						return match.rowOr(asked.Features, a.stimuli.list[stimulus], &unknown)
					}))
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return groups, unknown.err(from, "a stimulus that has no features", featuresHint)
}

const featuresHint = "Give features => a relation that has every studied and probed stimulus."

// MoveLists returns each group of d with its own lists, placed by other features.
func (d *Data) MoveLists(ctx context.Context, source Source, dataset, features string) ([]*Group, error) {
	a := d.newAsking()
	if err := a.readFeatures(ctx, source, dataset, features); err != nil {
		return nil, err
	}
	a.sort()
	var unknown offenders
	groups, err := a.each(a.space.parts.of, func(asked, fitted *Group) {
		for _, item := range fitted.Items {
			move := func(row int) int {
				return asked.Matches[item.Memory].rowOr(asked.Features, fitted.Features.Stimuli[row], &unknown)
			}
			item.Probe, item.Study = move(item.Probe), slices.Clone(item.Study)
			for i, row := range item.Study {
				item.Study[i] = move(row)
			}
			asked.Items = append(asked.Items, item)
		}
	})
	if err != nil {
		return nil, err
	}
	return groups, unknown.err(a.space.parts.of, "no row for stimulus", featuresHint)
}

func (m Match) rowOr(features *models.Features, id string, unknown *offenders) int {
	row, found := m.row(features, id)
	if !found {
		unknown.add(id)
	}
	return row
}

func (d *Data) newAsking() *asking {
	return &asking{fitted: d, grouping: union(d.GroupBy, d.MatchOn), extended: map[extension]*models.Features{}}
}

// readFeatures reads the fit's dimensions, by name.
func (a *asking) readFeatures(ctx context.Context, source Source, dataset, name string) error {
	features, err := open(ctx, source, dataset, schema.Features, name)
	if err != nil {
		return err
	}
	axes, err := pickAxes(features, a.fitted.Dimensions)
	if err != nil {
		return pgerr.From(err, "").WithHint("It needs a column for each of the fit's dimensions: %s.", phrase.First(a.fitted.Dimensions, 20))
	}
	// Arrays of another length come from another space, even if they are longer.
	if axes.inArray() && a.fitted.WholeArrays {
		axes.subscripts = nil
	}
	if a.space, err = a.readSpace(ctx, partitions{of: features, columns: features.having(a.grouping)}, axes); err != nil {
		return err
	}
	if got, want := len(a.space.dimensions), len(a.fitted.Dimensions); got != want {
		return pgerr.Invalid("%s has arrays of length %d, but the fit has %d dimensions", features, got, want)
	}
	return nil
}

func (a *asking) sort() {
	if a.ranks = a.stimuli.ranks(); a.space != nil {
		a.space.sort(a.ranks)
	}
}

// valuesOf returns a match's values in the columns of a.grouping.
func (a *asking) valuesOf(group *Group, match Match) []string {
	return project(slices.Concat(a.fitted.GroupBy, a.fitted.MatchOn), slices.Concat(group.Values, match.Values), a.grouping)
}

// each lets ask add items to a copy of each group, whose matches point at the new features if there are any.
func (a *asking) each(from *relation, ask func(asked, fitted *Group)) ([]*Group, error) {
	groups, items := make([]*Group, len(a.fitted.Groups)), 0
	for i, fitted := range a.fitted.Groups {
		asked := *fitted
		asked.Items, asked.Counts, asked.People, asked.Blocks, groups[i] = nil, nil, nil, nil, &asked
		if fitted.Problem != "" {
			continue
		}
		if err := a.extend(&asked); err != nil {
			return nil, err
		}
		ask(&asked, fitted)
		items += len(asked.Items)
		if err := a.budget.spend(len(asked.Items)*(bytesPerItem+len(asked.Outcomes)*bytesPerValue), "predictions for every group and stimulus"); err != nil {
			return nil, err
		}
	}
	if items == 0 {
		return nil, pgerr.Invalid("no row of %s belongs to a group of the fit", from).
			WithHint("Rows are matched to groups on %s.", quoteAll(from.having(a.grouping)))
	}
	return groups, nil
}

// extend puts the new stimuli after the fitted ones, to which memories refer.
func (a *asking) extend(group *Group) error {
	if a.space == nil {
		return nil
	}
	group.Matches = slices.Clone(group.Matches)
	joined := a.space.join(len(group.Features.Stimuli), group.Matches, func(match Match) (int32, bool) {
		return a.space.parts.find(a.grouping, a.valuesOf(group, match))
	})
	key := extension{group.Features, joined.key}
	if a.extended[key] == nil {
		if err := a.budget.spend(joined.end*len(a.fitted.Dimensions)*bytesPerValue, "features of all the groups"); err != nil {
			return err
		}
		a.extended[key] = a.space.features(*group.Features, joined, &a.stimuli)
	}
	group.Features = a.extended[key]
	return nil
}
