package session

import (
	"context"
	"os"
	"slices"

	"catdb/internal/pg/dialect"
)

// journal is a transaction's changes, in a form that makes them again with the same values.
// DuckDB has no savepoints, and one snapshot for a whole transaction. So to go back to a savepoint,
// or on to the latest commits, a session rolls back and runs the steps that it wants to keep.
type journal struct {
	steps []*step
	// adding has, for each table, the steps that have only added rows since any other step involved it.
	adding map[dialect.RelationName][]*step
	// settled is the number of steps before the latest savepoint, which have to stay as they are.
	settled int
	// These stay set when their steps are undone.
	rewrites, defines, makesSequences bool
}

// step is one statement, or the rows that several have added to one table.
type step struct {
	index int
	run   func(context.Context) error // nil if the rows are owed, or it cannot be repeated
	tag   string
	zone  string
	file  string // in the spool, with the rows that run reads
	void  bool   // a neighbouring step stands for it

	into *dialect.Relation // set if it only adds rows
	rows int64

	marks []mark // what it does
	// After others' changes, needs, it would come out differently. After doubts it may, and then fails.
	needs, doubts []mark
	sequences     []string         // that it advances
	restarted     map[string]int64 // the next values that sequences had before it
}

// owed reports rows that are as yet only in DuckDB's transaction. Most transactions never need them again.
func (st *step) owed() bool { return st.into != nil && st.run == nil }

func (st *step) discard() {
	if st.file != "" {
		_ = os.Remove(st.file) // at worst it goes with the spool
	}
	*st = step{index: st.index, void: true}
}

const (
	// maxInserts is the number of INSERTs in a row that are quicker to keep than their rows.
	maxInserts = 16
	// fewRows cost no more to keep again than a file of their own would.
	fewRows = 4096
	// A transaction that has written more than this does not start over just to read.
	shortSteps, shortRows = 100, 1_000_000
)

func (j *journal) add(st *step) {
	st.index = len(j.steps)
	j.steps = append(j.steps, st)
}

// addRows adds a step that has only inserted, and merges it with those before it where that pays.
func (j *journal) addRows(st *step) {
	table := st.into.FullName()
	steps := j.adding[table]
	from, statements := len(steps), 0
	for rows := st.rows; from > 0; from-- {
		earlier := steps[from-1]
		if earlier.index < j.settled || earlier.file != "" && earlier.rows > max(rows, fewRows) {
			break
		}
		rows, statements = rows+earlier.rows, statements+1
	}
	if from == len(steps) || !steps[len(steps)-1].owed() && statements < maxInserts {
		if j.add(st); j.adding == nil {
			j.adding = map[dialect.RelationName][]*step{}
		}
		j.adding[table] = append(steps, st)
		return
	}
	merged := step{index: steps[from].index, tag: st.tag, into: st.into, marks: st.marks}
	for _, part := range append(steps[from:], st) {
		merged.rows += part.rows
		merged.sequences = slices.Compact(slices.Sorted(slices.Values(append(merged.sequences, part.sequences...))))
		part.discard()
	}
	*steps[from] = merged
	j.adding[table] = steps[:from+1]
}

// owedTo returns the step whose rows are the last that a table has gained, if they are owed.
func (j *journal) owedTo(table dialect.RelationName) *step {
	if steps := j.adding[table]; len(steps) > 0 && steps[len(steps)-1].owed() {
		return steps[len(steps)-1]
	}
	return nil
}

// rowsAdded is at most the number of rows that the transaction has added to a table.
func (j *journal) rowsAdded(table dialect.RelationName) (rows int64) {
	for _, st := range j.adding[table] {
		rows += st.rows
	}
	return rows
}

// cut forgets all but the first steps.
func (j *journal) cut(kept int) {
	for _, st := range j.steps[kept:] {
		st.discard()
	}
	j.steps = j.steps[:kept]
	for table, steps := range j.adding {
		j.adding[table] = slices.DeleteFunc(steps, func(st *step) bool { return st.void })
	}
}

// unrepeatable names a statement that cannot be run again with the same result.
func (j *journal) unrepeatable() string {
	for _, st := range j.steps {
		if !st.void && st.run == nil && st.into == nil {
			return st.tag
		}
	}
	return ""
}

func (j *journal) isShort() bool {
	steps, rows := 0, int64(0)
	for _, st := range j.steps {
		if !st.void {
			steps, rows = steps+1, rows+st.rows
		}
		if steps > shortSteps || rows > shortRows {
			return false
		}
	}
	return true
}

// marks returns what others will see of the transaction.
func (j *journal) marks() map[mark]bool {
	marks := map[mark]bool{}
	for _, st := range j.steps {
		for _, m := range st.marks {
			if m.table.Schema != dialect.TempSchema {
				marks[m], marks[anyCommit] = true, true
			}
		}
	}
	return marks
}

// restarts reports whether a step from some index on has set a sequence back.
func (j *journal) restarts(from int) bool {
	return slices.ContainsFunc(j.steps[from:], func(st *step) bool { return st.restarted != nil })
}
