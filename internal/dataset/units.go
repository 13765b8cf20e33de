package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/models"
	"catdb/schema"
)

// participantColumns are the names under which participants are known without being told, the likeliest first.
var participantColumns = []string{
	"participant", "participant_id", "subject", "subject_id", "subj", "participantid", "subjectid", "subj_id",
	"subject_nr", "sub_id", "ppt", "person", "prolific_pid", "worker_id", "workerid", "annotator_id",
}

// ParticipantColumn returns the column, of some, that says who answered, or "".
func ParticipantColumn(columns []string) string {
	for _, known := range participantColumns {
		if i := slices.IndexFunc(columns, func(name string) bool { return strings.EqualFold(name, known) }); i >= 0 {
			return columns[i]
		}
	}
	return ""
}

// unitColumn numbers the values of a column of the responses.
type unitColumn struct {
	name   string // "" if there is none
	vector int
	values names
}

func (c *unitColumn) read(chunk *engine.Chunk, row int) int32 {
	switch {
	case c.name == "":
		return 0
	case chunk.Vector(c.vector).IsNull(row):
		return c.values.intern(nil)
	}
	return c.values.intern(chunk.Vector(c.vector).Bytes(row))
}

// planUnits finds the participants' column, and the relation that has fold_by.
func (r Request) planUnits(in inputs, p *plan) error {
	if r.Participant == nil {
		p.participant = ParticipantColumn(in.responses.columnNames())
	} else if *r.Participant != "" {
		if err := in.responses.require(*r.Participant); err != nil {
			return err
		}
		p.participant = in.responses.spell([]string{*r.Participant})[0]
	}
	if r.FoldBy == "" {
		return nil
	}
	var columns []string
	for _, from := range []*relation{in.responses, in.features, in.memory} {
		if from != nil && from.has(r.FoldBy) {
			p.foldBy, p.foldSource = from.spell([]string{r.FoldBy})[0], from
			return nil
		} else if from != nil {
			columns = union(columns, from.columnNames())
		}
	}
	return pgerr.New(pgerrcode.UndefinedColumn, "fold_by: %v", phrase.Unknown("column", r.FoldBy, columns)).
		WithHint("It names a column of the responses, the features or the labels.")
}

// blockByStimulus gives each tally the value of fold_by that its stimulus, or its list's probe, has.
func (b *builder) blockByStimulus(ctx context.Context, from *relation, column string) error {
	parts, blockOf := partitions{of: from, columns: from.having(b.data.MatchOn)}, map[[2]int32]int32{}
	var conflicting, missing offenders
	err := from.scan(ctx, []string{from.id(schema.Stimulus), from.id(column)}, &parts, func(chunk *engine.Chunk) error {
		for row := range chunk.Len() {
			if chunk.Vector(1).IsNull(row) {
				continue
			}
			key := [2]int32{parts.number(chunk, row), b.stimuli.intern(chunk.Vector(0).Bytes(row))}
			block := b.foldBy.values.intern(chunk.Vector(1).Bytes(row))
			if other, seen := blockOf[key]; seen && other != block {
				conflicting.add(chunk.Vector(0).Text(row))
			}
			blockOf[key] = block
		}
		return nil
	})
	if err != nil {
		return err
	}
	cells, blocks := &b.responses.cells, make([]int32, len(b.responses.questions))
	for number, asked := range b.responses.questions {
		part, hasPart := parts.find(cells.columns, cells.values[asked.cell])
		var has bool
		if blocks[number], has = blockOf[[2]int32{part, asked.probe}]; !has || !hasPart {
			missing.add(b.stimuli.list[asked.probe])
		}
	}
	for _, slab := range b.responses.tallies {
		for i := range slab {
			slab[i].block = blocks[slab[i].question]
		}
	}
	const hint = "fold_by needs one value for every stimulus that was judged."
	return cmp.Or(conflicting.err(from, "several values of "+column+" for stimulus", hint), missing.err(from, "no value of "+column+" for stimulus", hint))
}

// splitting collects each group's answers by unit. Units are numbered in the order of their names, which are not kept.
type splitting struct {
	ranks []int32
	parts [][]unitTally // by group
}

type unitTally struct {
	id int32
	models.Tally
}

// newSplitting returns nil, which collects nothing, if there are no units.
func newSplitting(column *unitColumn, groups int) *splitting {
	if column.values.list == nil {
		return nil
	}
	return &splitting{column.values.ranks(), make([][]unitTally, groups)}
}

func (s *splitting) add(group, unit int32, tally models.Tally) {
	if s != nil {
		s.parts[group] = append(s.parts[group], unitTally{s.ranks[unit], tally})
	}
}

func (s *splitting) units(group int) (units []models.Unit) {
	if s == nil {
		return nil
	}
	parts := s.parts[group]
	least, most, cells := int32(math.MaxInt32), int32(0), 0
	for _, part := range parts {
		least, most, cells = min(least, part.id), max(most, part.id), max(cells, part.Cell+1)
	}
	s.parts[group] = nil
	parts = sortedByKey(parts, cells, func(t *unitTally) int { return t.Cell })
	if most > least {
		parts = sortedByKey(parts, int(most-least+1), func(t *unitTally) int { return int(t.id - least) })
	}
	tallies, first := make([]models.Tally, 0, len(parts)), 0
	for i, part := range parts {
		if len(tallies) > first && tallies[len(tallies)-1].Cell == part.Cell {
			tallies[len(tallies)-1].N += part.N
		} else {
			tallies = append(tallies, part.Tally)
		}
		if i+1 == len(parts) || parts[i+1].id != part.id {
			units, first = append(units, models.Unit{ID: int(part.id), Tallies: slices.Clip(tallies[first:])}), len(tallies)
		}
	}
	return units
}

// leaveTwinsOut extends leave-one-out to every id of a picture, where the features tell pictures apart.
func (b *builder) leaveTwinsOut(source Source) {
	repeats := 0
	for _, l := range b.layouts {
		for i, match := range l.matches {
			repeats = max(repeats, countTwins(l.features, match, l.memories[i]))
		}
	}
	if repeats == 0 {
		return
	}
	for _, group := range b.data.Groups {
		group.TwinsOut = true
	}
	source.Notice("%d stimuli have the same features as another, so each is left out of memory together with its twins", repeats)
}

// countTwins counts the stimuli that have a twin in memory, or are one there.
func countTwins(features *models.Features, match Match, memory []models.Trace) (count int) {
	rows := make([]int, match.End-match.First)
	for i := range rows {
		rows[i] = match.First + i
	}
	twins := features.Twins(rows)
	if len(twins) == 0 || features.Discrete(rows) {
		return 0
	}
	sizes, remembered := map[int]int{}, map[int]bool{}
	for _, first := range twins {
		sizes[first] = max(sizes[first], 1) + 1
	}
	for _, trace := range memory {
		first, isTwin := twins[trace.Stimulus]
		if !isTwin {
			first = trace.Stimulus
		}
		if !remembered[first] {
			count, remembered[first] = count+sizes[first], true
		}
	}
	return count
}
