package sqlfuncs

import (
	"bytes"
	"cmp"
	"context"
	"image/png"
	"math"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/phrase"
	"catdb/internal/store"
	"catdb/models/papers"
	"catdb/schema"
)

const (
	defaultGratingSide = 128
	maxGratingPixels   = 1 << 30
)

var gratingDimensions = []string{"vertical", "horizontal", "phase"}

// paperFunctions are what is particular to the two source papers.
func (s *Set) paperFunctions() []session.Function {
	return []session.Function{
		designFunction("grating_lists", "Gives the lists of experiment 1 or 2 of Kahana and Sekuler (2002)", designListRows),
		designFunction("grating_features", "Gives the stimuli of experiment 1 or 2 of Kahana and Sekuler (2002)", designFeatureRows),
		{
			Name:    "grating_images",
			Summary: "Draws compound gratings as PNG images, from the features vertical, horizontal and phase",
			Params:  []session.Param{{Name: schema.Features}, {Name: "size", Kind: session.IntArg}, {Name: "dataset"}},
			Columns: imageRows(nil, nil).Columns(),
			Run:     gratingImages,
		},
		{
			Name:    "dimensionality_simulation",
			Summary: "Compares prototype and exemplar accuracy on simulated categories, as in Battleday, Peterson and Griffiths (2020)",
			Params: []session.Param{
				{Name: "structures", Kind: session.TextsArg}, {Name: "dimensions", Kind: session.FloatsArg}, {Name: "sizes", Kind: session.FloatsArg},
				{Name: "draws", Kind: session.IntArg}, {Name: "wishart_scale"}, seedParam,
			},
			Columns: simulationRows(nil).Columns(),
			Run:     s.dimensionalitySimulation,
		},
	}
}

func designFunction(name, summary string, rows func(papers.Design) *engine.Frame) session.Function {
	return session.Function{
		Name:    name,
		Summary: summary,
		Params:  []session.Param{{Name: "experiment", Kind: session.IntArg, Required: true}, seedParam},
		Columns: rows(papers.Design{}).Columns(),
		Run: func(_ context.Context, call *session.Call) (engine.Source, error) {
			design, err := papers.Experiment(int(call.Int("experiment")), call.Int("seed"))
			return rows(design), err
		},
	}
}

func designListRows(design papers.Design) *engine.Frame {
	lists := design.Lists
	return engine.NewFrame(len(lists),
		engine.TextLists(schema.Study, func(i int) []string { return lists[i].Study }),
		engine.Texts(schema.Probe, func(i int) string { return lists[i].Probe }),
		engine.Bools(schema.Target, func(i int) bool { return lists[i].Target }),
		engine.Ints(schema.Count, func(i int) int64 { return int64(lists[i].Answers) }),
		store.OptionalTexts("line", func(i int) string { return lists[i].Line }),
		store.OptionalTexts("list_type", func(i int) string { return lists[i].Type }))
}

func designFeatureRows(design papers.Design) *engine.Frame {
	gratings := design.Gratings
	return engine.NewFrame(len(gratings),
		engine.Texts(schema.Stimulus, func(i int) string { return gratings[i].ID }),
		engine.Floats(gratingDimensions[0], func(i int) float64 { return gratings[i].Vertical }),
		engine.Floats(gratingDimensions[1], func(i int) float64 { return gratings[i].Horizontal }),
		engine.Floats(gratingDimensions[2], func(i int) float64 { return gratings[i].Phase }))
}

func imageRows(stimuli []string, images [][]byte) *engine.Frame {
	return engine.NewFrame(len(stimuli), engine.Texts(schema.Stimulus, engine.At(stimuli)), engine.Blobs("image", engine.At(images)))
}

func gratingImages(ctx context.Context, call *session.Call) (engine.Source, error) {
	if err := checkRange(call, "size", 16, 2048); err != nil {
		return nil, err
	}
	features, err := dataset.ReadFeatures(ctx, call, call.Text("dataset"), call.Text(schema.Features), gratingDimensions)
	if err != nil {
		return nil, err
	}
	side, images := intOr(call, "size", defaultGratingSide), make([][]byte, len(features.Stimuli))
	if len(images)*side*side > maxGratingPixels {
		return nil, pgerr.Invalid("%d images of size %d have more than %d pixels in all", len(images), side, maxGratingPixels)
	}
	return imageRows(features.Stimuli, images), parallel.For(ctx, len(images), func(i int) error {
		var file bytes.Buffer
		at := features.Row(i)
		err := png.Encode(&file, papers.Grating{Vertical: at[0], Horizontal: at[1], Phase: at[2]}.Image(side))
		images[i] = file.Bytes()
		return err
	})
}

func (s *Set) dimensionalitySimulation(ctx context.Context, call *session.Call) (engine.Source, error) {
	simulation := papers.Simulation{Structures: papers.Structures, Draws: intOr(call, "draws", 300), Seed: call.Int("seed")}
	if call.Has("structures") {
		simulation.Structures = call.Texts("structures")
	}
	switch scale := cmp.Or(call.Text("wishart_scale"), "identity"); scale {
	case "identity", "df":
		simulation.ScaleByDF = scale == "df"
	default:
		return nil, phrase.Unknown("wishart_scale", scale, []string{"identity", "df"})
	}
	var failures [2]error
	simulation.Dimensions, failures[0] = wholeNumbers(call, "dimensions", 2, 4, 8, 16, 32, 64, 128)
	simulation.Sizes, failures[1] = wholeNumbers(call, "sizes", 4, 8, 16, 32, 64, 128, 256)
	if err := cmp.Or(failures[:]...); err != nil {
		return nil, err
	}
	job := s.running.start(call, "dimensionality_simulation", "", "simulating")
	defer job.finish()
	simulation.Progress = job.report
	cells, err := simulation.Run(ctx)
	return simulationRows(cells), err
}

func wholeNumbers(call *session.Call, argument string, fallback ...int) (numbers []int, err error) {
	if !call.Has(argument) {
		return fallback, nil
	}
	for _, x := range call.Floats(argument) {
		if x != math.Trunc(x) || math.Abs(x) > math.MaxInt32 {
			return nil, pgerr.Invalid("%s must be whole numbers, not %g", argument, x)
		}
		numbers = append(numbers, int(x))
	}
	return numbers, nil
}

func simulationRows(cells []papers.Cell) *engine.Frame {
	return engine.NewFrame(len(cells),
		engine.Texts("structure", func(i int) string { return cells[i].Structure }),
		engine.Ints("dimensions", func(i int) int64 { return int64(cells[i].Dimensions) }),
		engine.Ints("size", func(i int) int64 { return int64(cells[i].Size) }),
		engine.Floats("prototype_accuracy", func(i int) float64 { return cells[i].Prototype }),
		engine.Floats("exemplar_accuracy", func(i int) float64 { return cells[i].Exemplar }),
		engine.Floats("exemplar_lead", func(i int) float64 { return cells[i].Exemplar - cells[i].Prototype }),
		engine.Floats("lead_std_error", func(i int) float64 { return cells[i].LeadError }))
}
