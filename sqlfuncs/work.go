package sqlfuncs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/schema"
)

// partsSetting names a relation of results from cluster_task, to use in place of computing them.
const partsSetting = "catdb.parts"

// share is one task's part of a statement's work.
type share struct {
	task, tasks int
	units       int // of all the calls of perform so far
	parts       []part
}

// part is the result of one unit.
type part struct {
	key    string
	unit   int
	result []byte
}

type shareKey struct{}

// errShareDone ends a statement whose work was only wanted in part.
var errShareDone = pgerr.New(pgerrcode.NoData, "the task's share is done")

// perform returns a result for each of some independent units of work, which are groups or samples. identity
// is equal for equal work. On a cluster, each task runs some of the units, and the statement is then run
// again with all their results.
func perform[T any](ctx context.Context, call *session.Call, identity func() string, units int, run func(units []int) ([]T, error)) ([]T, error) {
	key := sync.OnceValue(func() string {
		return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, schema.Release, units, identity())))
	})
	if parts := call.Setting(partsSetting); parts != "" {
		return readParts[T](ctx, call, parts, key(), units)
	}
	s, shared := ctx.Value(shareKey{}).(*share)
	if !shared {
		return run(everyNth(0, 1, units))
	}
	before := s.units
	if s.units += units; s.tasks == 0 {
		return nil, errShareDone
	}
	// The tasks take turns across the fits of a grid too.
	own := everyNth((s.task-1+s.tasks-before%s.tasks)%s.tasks, s.tasks, units)
	if own == nil {
		return nil, errShareDone
	}
	results, err := run(own)
	for i := 0; err == nil && i < len(results); i++ {
		var encoded bytes.Buffer
		err = gob.NewEncoder(&encoded).Encode(results[i])
		s.parts = append(s.parts, part{key(), own[i], encoded.Bytes()})
	}
	if err != nil {
		return nil, err
	}
	return nil, errShareDone
}

func everyNth(first, step, end int) (units []int) {
	for unit := first; unit < end; unit += step {
		units = append(units, unit)
	}
	return units
}

func readParts[T any](ctx context.Context, call *session.Call, name, key string, units int) ([]T, error) {
	if err := call.NeedAdmin("collecting results"); err != nil {
		return nil, err
	}
	parts, err := call.Relation(ctx, "", name)
	if err != nil {
		return nil, err
	}
	results, found := make([]T, units), make([]bool, units)
	err = call.Conn().EachRow(ctx, "SELECT unit::BIGINT, result::BLOB FROM "+parts.SQL+" WHERE work = $1 AND unit >= 0 AND unit < $2 AND result IS NOT NULL",
		func(row engine.Row) error {
			found[row.Int(0)] = true
			return gob.NewDecoder(bytes.NewReader(row.Bytes(1))).Decode(&results[row.Int(0)])
		}, engine.TextValue(key), engine.IntValue(int64(units)))
	if err == nil && slices.Contains(found, false) {
		err = pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, "the results are not of this statement's data and fits, which must have changed since the job was submitted").
			WithHint("The job's snapshot.duckdb has them as they were: copy it, and collect into the copy with --db.")
	}
	return results, err
}

func clusterTaskFunction() session.Function {
	return session.Function{
		Name:    "cluster_task",
		Summary: "Computes one task's share of the groups or samples of a statement, for catdb cluster",
		Params:  []session.Param{{Name: "statement", Required: true}, {Name: "task", Kind: session.IntArg}, {Name: "tasks", Kind: session.IntArg}},
		Columns: new(share).rows().Columns(),
		Run: func(ctx context.Context, call *session.Call) (engine.Source, error) {
			s := &share{task: int(call.Int("task")), tasks: int(call.Int("tasks"))}
			if s.tasks < 0 || s.task > s.tasks || s.task < min(s.tasks, 1) {
				return nil, pgerr.Invalid("task must be from 1 to tasks")
			}
			err := call.RunFunctions(context.WithValue(ctx, shareKey{}, s), call.Text("statement"), checkOneWork)
			switch {
			case pgerr.HasCode(err, errShareDone.Code):
				return s.rows(), nil
			case err != nil:
				failure := pgerr.From(err, pgerrcode.InternalError)
				failure.Position = 0
				return nil, failure
			}
			return nil, pgerr.Invalid("the statement has no work to share out").WithHint("It must call bootstrap, recover, or fit or fit_grid for a fit that is not stored yet.")
		},
	}
}

// checkOneWork refuses a second function with work, which no task would reach, so that the job could never be collected.
func checkOneWork(functions []string) error {
	works := slices.DeleteFunc(functions, func(name string) bool {
		return !slices.Contains([]string{"fit", "fit_grid", "bootstrap", "recover"}, name)
	})
	if len(works) > 1 {
		return pgerr.Invalid("a job has one call of fit, fit_grid, bootstrap or recover, and the statement has %d", len(works)).WithHint("Submit a job for each.")
	}
	return nil
}

// rows has one for each unit done. With no tasks, a single row only counts the units.
func (s *share) rows() *engine.Frame {
	parts := s.parts
	if s.tasks == 0 {
		parts = []part{{unit: -1}}
	}
	return engine.NewFrame(len(parts),
		engine.Texts("work", func(i int) string { return parts[i].key }),
		engine.Ints("units", func(int) int64 { return int64(s.units) }),
		engine.Ints("unit", func(i int) int64 { return int64(parts[i].unit) }),
		engine.Blobs("result", func(i int) []byte { return parts[i].result }))
}
