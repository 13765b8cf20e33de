package store

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"runtime/debug"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/tagged"
	"catdb/models"
	"catdb/schema"
)

// insert appends a frame's columns to those of the same names.
func insert(ctx context.Context, conn *engine.Conn, table string, frame *engine.Frame) error {
	if frame.Len() == 0 {
		return nil
	}
	_, err := conn.Insert(ctx, table+" BY NAME", frame)
	return err
}

// tables are those that have rows of a fit, each with a column fit. The views of the models schema read them.
var tables = []struct {
	name string
	rows func(*Fit) *engine.Frame
}{
	{schema.FitsTable, (*Fit).fitRow},
	{schema.GroupsTable, (*Fit).groupRows},
	{schema.ItemsTable, (*Fit).itemRows},
	{schema.TermsTable, (*Fit).termRows},
}

// makeRoomToWrite gives back the memory of the folds if the predictions are many, since DuckDB needs several times their size.
func (f *Fit) makeRoomToWrite() {
	const manyCells = 1 << 20
	cells := 0
	for i := range f.Results {
		cells += len(f.Results[i].LogP)
	}
	if cells > manyCells {
		debug.FreeOSMemory()
	}
}

func (f *Fit) insert(ctx context.Context, conn *engine.Conn) error {
	choices, err := f.Choices(ctx)
	if err != nil {
		return err
	}
	for _, table := range tables {
		own := f
		if table.name == schema.ItemsTable { // which the views read as probabilities
			own = choices
		}
		if err := insert(ctx, conn, table.name, table.rows(own)); err != nil {
			return err
		}
	}
	return nil
}

func remove(ctx context.Context, conn *engine.Conn, name string) error {
	var deletes []string
	for _, table := range tables {
		deletes = append(deletes, "DELETE FROM "+table.name+" WHERE fit = "+engine.Literal(name))
	}
	return conn.Script(ctx, deletes...)
}

// Summary returns the fit's rows of models.fits, given that view's columns. Each is a column of the fit's row or of its groups'.
func (f *Fit) Summary(columns []engine.Column) *engine.Frame {
	stored, picked := slices.Concat(f.fitColumns(), f.groupColumns()), make([]engine.Series, len(columns))
	for i, column := range columns {
		picked[i] = stored[slices.IndexFunc(stored, func(s engine.Series) bool { return s.Name == column.Name })]
	}
	return engine.NewFrame(len(f.Results), picked...)
}

func (f *Fit) fitRow() *engine.Frame    { return engine.NewFrame(1, f.fitColumns()...) }
func (f *Fit) groupRows() *engine.Frame { return engine.NewFrame(len(f.Results), f.groupColumns()...) }

func (f *Fit) failed(group int) bool { return f.Results[group].Err != nil }

func (f *Fit) figure(name string, of func(*models.Result) float64) engine.Series {
	return engine.Floats(name, func(i int) float64 { return of(&f.Results[i]) }).NullWhere(f.failed)
}

// fitColumns have the same value in every row.
func (f *Fit) fitColumns() []engine.Series {
	return append(f.populationColumns(),
		text("fit", f.Name),
		text("model", f.Model),
		engine.Floats("seconds", always(f.Seconds)),
		text("dataset", f.Dataset),
		text("features", f.Origin.Features),
		text("memory", f.Origin.Memory),
		text("responses", f.Origin.Responses),
		text("dimensions", f.Origin.Dimensions),
		OptionalTexts("group_by", func(int) string { return strings.Join(f.Data.GroupBy, ",") }),
		OptionalTexts("match_on", func(int) string { return strings.Join(f.Data.MatchOn, ",") }),
		engine.Bools("self_match", func(int) bool { return f.Data.Groups[0].SelfMatch }).NullWhere(always(f.Origin.Memory == "")),
		text("params", f.Options.Params),
		text("periods", periodsText(f.Options.Periods)),
		count("folds", f.Options.Folds),
		engine.Ints("seed", always(f.Options.Seed)),
		count("starts", f.Options.Starts),
		text("objective", f.Options.Objective),
		text("optimizer", f.Options.Optimizer),
		text("data_hash", f.DataHash()),
		text("catdb_version", f.Release),
		text("created_by", f.CreatedBy),
		engine.Fixed("created_at", engine.TimestampTZ, always(f.CreatedAt.UnixMicro())),
		OptionalTexts("participant", func(int) string { return f.Data.Participant }),
		OptionalTexts("fold_by", func(int) string { return f.Data.FoldBy }),
		engine.Bools("outdated", always(f.Outdated)),
		OptionalTexts("task", func(int) string { return string(f.Data.Task) }),
		engine.Texts("response", func(int) string { return cmp.Or(string(f.Data.Groups[0].Response), "choice") }),
		OptionalTexts("sequence_by", func(int) string { return strings.Join(f.Data.SequenceBy, ",") }),
		OptionalTexts("order_by", func(int) string { return strings.Join(f.Data.OrderBy, ",") }),
		OptionalTexts("rt", func(int) string { return f.Data.TimeColumn }),
		OptionalTexts("rating", func(int) string { return f.Data.RatingColumn }),
		engine.Blobs("options", always(tagged.Marshal(f.Options))),
		engine.TextLists("group_columns", always(f.Data.GroupBy)),
		engine.TextLists("sequence_columns", always(f.Data.SequenceBy)),
		text("fingerprint", f.fingerprint),
		text("features_key", f.featuresKey),
		text("design_key", f.designKey),
	)
}

func (f *Fit) groupColumns() []engine.Series {
	numbers := func(name string, of func(*models.Parameter) float64) engine.Series {
		return engine.FixedLists(name, engine.Double, eachParameter(f, of))
	}
	return []engine.Series{
		text("fit", f.Name),
		engine.Texts("grp", func(i int) string { return f.Data.Groups[i].Name() }),
		ordinals(),
		engine.Ints("n", func(i int) int64 { return int64(f.Results[i].N) }).NullWhere(func(i int) bool { return f.failed(i) || math.IsNaN(f.Results[i].NLL) && f.HasProportions() }),
		engine.Fixed("k", engine.Integer, func(i int) int32 { return int32(f.Results[i].K) }).NullWhere(f.failed),
		f.figure("nll", func(r *models.Result) float64 { return r.NLL }),
		f.figure("heldout_nll", func(r *models.Result) float64 { return r.HeldoutNLL }),
		f.figure("aic", func(r *models.Result) float64 { return r.AIC }),
		f.figure("bic", func(r *models.Result) float64 { return r.BIC }),
		f.figure("rmsd", func(r *models.Result) float64 { return r.RMSD }),
		engine.Bools("converged", func(i int) bool { return f.Results[i].Converged && !f.failed(i) }),
		f.figure("nll_error", func(r *models.Result) float64 { return r.NLLError }),
		engine.Floats("ridge", func(i int) float64 { return f.Results[i].Ridge }).NullWhere(func(i int) bool { return f.failed(i) || f.Results[i].Epochs > 0 }),
		engine.Ints("skipped", func(i int) int64 { return int64(f.Data.Groups[i].Skipped) }),
		engine.Floats("epochs", func(i int) float64 { return f.Results[i].Epochs }).NullWhere(func(i int) bool { return f.Results[i].Epochs == 0 }),
		f.leaveOneOut(),
		OptionalTexts("warnings", f.warnings),
		engine.TextLists("group_values", func(i int) []string { return f.Data.Groups[i].Values }),
		engine.TextLists("sequence_values", func(i int) []string { return slices.Concat(f.Data.Groups[i].SequenceValues...) }),
		engine.TextLists("outcomes", func(i int) []string { return f.Data.Groups[i].Outcomes }),
		engine.TextLists("parameter", eachParameter(f, func(p *models.Parameter) string { return p.Name })),
		engine.TextLists("element", eachParameter(f, func(p *models.Parameter) string { return p.Element })),
		numbers("value", func(p *models.Parameter) float64 { return p.Value }),
		numbers("std_error", func(p *models.Parameter) float64 { return p.StdError }),
		numbers("lower", func(p *models.Parameter) float64 { return p.Lower }),
		numbers("upper", func(p *models.Parameter) float64 { return p.Upper }),
		engine.FixedLists("free", engine.Boolean, eachParameter(f, func(p *models.Parameter) bool { return p.Free })),
		engine.TextLists("interval_method", eachParameter(f, func(p *models.Parameter) string { return p.Interval })),
		engine.Blobs("result", func(i int) []byte { return encodeResult(f.Results[i], f.IsTimed()) }),
	}
}

func (f *Fit) warnings(group int) string {
	if f.failed(group) {
		return "not fitted: " + f.Results[group].Err.Error()
	}
	return strings.Join(f.Results[group].Warnings, "; ")
}

func eachParameter[T any](f *Fit, of func(*models.Parameter) T) func(group int) []T {
	return func(group int) []T {
		values := make([]T, len(f.Results[group].Parameters))
		for i := range values {
			values[i] = of(&f.Results[group].Parameters[i])
		}
		return values
	}
}

func always[T any](value T) func(int) T { return func(int) T { return value } }

// OptionalTexts returns a column in which "" becomes NULL.
func OptionalTexts(name string, at func(row int) string) engine.Series {
	return engine.Texts(name, at).NullWhere(func(row int) bool { return at(row) == "" })
}

func text(name, value string) engine.Series { return OptionalTexts(name, always(value)) }

func count(name string, value int) engine.Series {
	return engine.Fixed(name, engine.Integer, always(int32(value))).NullWhere(always(value == 0))
}

func ordinals() engine.Series {
	return engine.Fixed("ordinal", engine.Integer, func(row int) int32 { return int32(row) })
}

func periodsText(periods map[string]float64) string {
	if len(periods) == 0 {
		return ""
	}
	text, _ := json.Marshal(periods) // they came from JSON, so they are finite
	return string(text)
}
