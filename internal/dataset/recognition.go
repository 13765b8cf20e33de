package dataset

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/schema"
)

// recognition asks whether a probe was in a study list.
type recognition struct{}

func (recognition) role() string    { return schema.Trials }
func (recognition) shown() []string { return []string{schema.Study, schema.Probe} }

func (recognition) outcomes(_ context.Context, r *reading, _ *relation) (outcomeSet, error) {
	r.outcomes.intern([]byte("no"))
	r.outcomes.intern([]byte("yes"))
	return yesOrNo{}, nil
}

func (recognition) fittedOutcomes(*names) outcomeSet { return yesOrNo{} }

func (recognition) columns(items *Items) []engine.Series {
	return []engine.Series{engine.TextLists(schema.Study, items.Study), engine.Bools(schema.Target, items.Target)}
}

func (recognition) newDesign(r *responseReader) (design, error) {
	l := &lists{targetVector: noVector}
	if r.from.has(schema.Target) {
		l.targetVector = r.selects(r.from.id(schema.Target))
	}
	if r.noFeatures && !r.from.has(schema.Study) {
		l.responseReader, r.probeVector = r, l.targetVector
		return targets{l}, r.from.require(schema.Target)
	}
	l.probes = r.selectProbes(schema.Probe)
	l.studyVector = r.selects(r.from.id(schema.Study))
	return l, r.from.require(schema.Probe, schema.Study)
}

// askStimuli places the fitted lists by the new features.
func (recognition) askStimuli(a *asking) ([]*Group, error) {
	var unknown offenders
	groups, err := a.each(a.space.parts.of, func(asked, fitted *Group) error {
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
		return nil
	})
	return groups, cmp.Or(err, unknown.err(a.space.parts.of, "no row for stimulus", featuresHint))
}

// lists is the design in which a question's context is its study list.
type lists struct {
	probes
	studyVector, targetVector int

	studies [][]int32 // the distinct lists
	keys    names
	study   []int32
	key     []byte

	badTargets, badLists offenders
}

func (l *lists) read(chunk *engine.Chunk, row int, asked *question) (bool, error) {
	if _, err := l.probes.read(chunk, row, asked); err != nil {
		return false, err
	}
	study := chunk.Vector(l.studyVector)
	needless := l.noFeatures && l.targetVector != noVector && study.IsNull(row)
	if !l.readStudy(study, row) && !needless {
		l.badLists.add(l.stimuli.list[asked.probe])
		return false, nil
	}
	asked.context = l.numberStudy()
	return l.readTarget(chunk, row, asked), nil
}

func (l *lists) readTarget(chunk *engine.Chunk, row int, asked *question) (ok bool) {
	if l.targetVector == noVector {
		asked.target = slices.Contains(l.study, asked.probe)
		return true
	}
	text := chunk.Vector(l.targetVector).Text(row)
	if asked.target, ok = parseYesNo(text); !ok {
		l.badTargets.add(cmp.Or(text, "NULL"))
	}
	return ok
}

// readStudy sets l.study, and reports whether the row has a list with no gaps.
func (l *lists) readStudy(lists *engine.Vector, row int) bool {
	l.study = l.study[:0]
	switch {
	case lists.IsNull(row):
	case lists.Type.ID == engine.Varchar:
		ids, err := cell.AppendList(nil, lists.Text(row))
		if err != nil {
			return false
		}
		for _, id := range ids {
			l.study = append(l.study, l.stimuli.intern([]byte(id)))
		}
	default:
		offset, length := lists.List(row)
		for i := offset; i < offset+length; i++ {
			if lists.Child().IsNull(i) {
				return false
			}
			l.study = append(l.study, l.stimuli.intern(lists.Child().Bytes(i)))
		}
	}
	return len(l.study) > 0
}

func (l *lists) numberStudy() int32 {
	l.key = l.key[:0]
	for _, stimulus := range l.study {
		l.key = binary.AppendUvarint(l.key, uint64(stimulus))
	}
	number := l.keys.intern(l.key)
	if int(number) == len(l.studies) {
		l.studies = append(l.studies, slices.Clone(l.study))
	}
	return number
}

func (l *lists) finish(context.Context) error {
	return cmp.Or(l.badTargets.err(l.from, "a target that is neither yes nor no", yesOrNoHint),
		l.badLists.err(l.from, "an empty or unreadable study list, for probe", "A list is an array of at least one id, or text with ids split by spaces."))
}

func (l *lists) rank(stimuli []int32) []int32 {
	byRank := func(a, b int32) int { return cmp.Compare(stimuli[a], stimuli[b]) }
	return ranksOf(l.studies, func(a, b []int32) int { return slices.CompareFunc(a, b, byRank) })
}

func (l *lists) describe(group *Group, questions []question, rowOf rowFinder) error {
	for i, asked := range questions {
		item, study := &group.Items[i], l.studies[asked.context]
		if len(study) == 0 {
			continue
		}
		item.Study = make([]int, len(study))
		for at, stimulus := range study {
			item.Study[at] = rowOf(item.Memory, stimulus)
		}
	}
	return nil
}

// targets is the design of trials that say only whether the probe was old, which is all that signal detection needs.
type targets struct{ *lists }

func (t targets) read(chunk *engine.Chunk, row int, asked *question) (bool, error) {
	ok, probe := t.readTarget(chunk, row, asked), "lure"
	if asked.target {
		probe = "target"
	}
	asked.probe = t.stimuli.intern([]byte(probe))
	return ok, nil
}

func (targets) rank([]int32) []int32                         { return []int32{0} }
func (targets) describe(*Group, []question, rowFinder) error { return nil }
