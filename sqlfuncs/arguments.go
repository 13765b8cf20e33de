package sqlfuncs

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"catdb/internal/cell"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/phrase"
	"catdb/models"
	"catdb/schema"
)

// maxRepeats bounds folds and starts.
const maxRepeats = 1_000_000

var (
	nameParam = session.Param{Name: "name", Required: true}
	fitsParam = session.Param{Name: "fits", Kind: session.TextsArg, Required: true}
	seedParam = session.Param{Name: "seed", Kind: session.IntArg}
)

// dataParams are the arguments that [readRequest] reads.
var dataParams = []session.Param{
	{Name: "dataset"}, {Name: schema.Features}, {Name: schema.Exemplars}, {Name: schema.Labels}, {Name: schema.Judgments}, {Name: schema.Trials},
	{Name: "dimensions"}, {Name: "group_by"}, {Name: "match_on"}, {Name: "self_match", Kind: session.BoolArg},
}

// unitParams come last in a call, after the arguments that may be given by position.
var unitParams = append([]session.Param{{Name: "participant"}, {Name: "fold_by"}, {Name: "rt"}, {Name: "rating"}, {Name: "normalize"}}, sequenceParams...)

func readRequest(call *session.Call, model models.Model) (request dataset.Request, err error) {
	info := model.Info()
	request = dataset.Request{
		Model: info, Dataset: call.Text("dataset"), Responses: call.Text(dataset.ResponseRole(info.Task)),
		Features: call.Text(schema.Features), Exemplars: call.Text(schema.Exemplars), Labels: call.Text(schema.Labels),
		Fractional: call.Text("objective") == "rmsd",
	}
	if call.Has("self_match") {
		request.SelfMatch = new(call.Bool("self_match"))
	}
	if call.Has("participant") {
		request.Participant = new(call.Text("participant"))
	}
	if request.FoldBy = call.Text("fold_by"); request.FoldBy != "" && !call.Has("folds") {
		return request, pgerr.Invalid("fold_by needs folds").WithHint("Add folds => 5.")
	}
	switch request.Normalize = call.Text("normalize"); {
	case request.Normalize == "":
	case request.Normalize != models.UnitLength && request.Normalize != models.ZScore:
		return request, phrase.Unknown("normalize", request.Normalize, []string{models.UnitLength, models.ZScore})
	case info.OutputsAsFeatures:
		return request, pgerr.Invalid("model %s takes no argument normalize, since its features are a classifier's outputs", info.Name)
	case call.Has("periods"):
		return request, pgerr.Invalid("normalize cannot be used with periods, which are in the features' own units")
	}
	failures := [8]error{checkArguments(call, info.Name, info.Task)}
	request.TimeColumn, failures[1] = answerColumn(call, info, "rt", models.TimedChoice)
	request.RatingColumn, failures[2] = answerColumn(call, info, "rating", models.Rating)
	request.GroupBy, failures[3] = columnList(call, "group_by")
	request.MatchOn, failures[4] = columnList(call, "match_on")
	request.Dimensions, failures[5] = columnList(call, "dimensions")
	request.SequenceBy, failures[6] = columnList(call, "sequence_by")
	request.OrderBy, failures[7] = columnList(call, "order_by")
	return request, cmp.Or(failures[:]...)
}

// answerColumn returns the column that has one kind of answer, or "". Where that is the model's own kind, the argument's name is the default.
func answerColumn(call *session.Call, info models.Info, argument string, kind models.Response) (string, error) {
	column := call.Text(argument)
	switch {
	case column != "" && !info.Fits(kind):
		return "", pgerr.Invalid("model %s takes no argument %s, since it does not explain %s", info.Name, argument, kind)
	case info.Response() == kind:
		return cmp.Or(column, argument), nil
	}
	return column, nil
}

// columnList reads names split by commas, or the text of an array. It is nil only when the argument is absent.
func columnList(call *session.Call, argument string) ([]string, error) {
	if !call.Has(argument) {
		return nil, nil
	}
	names, seen := []string{}, map[string]bool{}
	listed := strings.Split(call.Text(argument), ",")
	if strings.HasPrefix(call.Text(argument), "{") {
		var err error
		if listed, err = cell.AppendList(nil, call.Text(argument)); err != nil {
			return nil, pgerr.Invalid("%s: %v", argument, err)
		}
	}
	for _, name := range listed {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if seen[strings.ToLower(name)] {
			return nil, pgerr.Invalid("%s names %q twice", argument, name)
		}
		names, seen[strings.ToLower(name)] = append(names, name), true
	}
	return names, nil
}

// optionParams are the arguments that [readOptions] reads.
var optionParams = []session.Param{
	{Name: "params"}, {Name: "periods"}, {Name: "folds", Kind: session.IntArg}, seedParam,
	{Name: "starts", Kind: session.IntArg}, {Name: "ridge"}, {Name: "objective"}, {Name: "optimizer"},
}

func readOptions(call *session.Call) (models.Options, error) {
	options := models.Options{
		Params: call.Text("params"), Folds: int(call.Int("folds")), Seed: call.Int("seed"), Starts: int(call.Int("starts")),
		Objective: call.Text("objective"), Optimizer: call.Text("optimizer"), RidgeByCV: call.Text("ridge") == "cv",
		Population: call.Text("population"), PointEstimates: call.Has("intervals") && !call.Bool("intervals"),
	}
	if err := cmp.Or(checkRange(call, "folds", 2, maxRepeats), checkRange(call, "starts", 1, maxRepeats)); err != nil {
		return options, err
	}
	if call.Has("periods") && json.Unmarshal([]byte(call.Text("periods")), &options.Periods) != nil {
		return options, pgerr.Invalid(`periods must be JSON with a number for each circular dimension, such as {"hue": 360}`)
	}
	if call.Has("ridge") && !options.RidgeByCV {
		var err error
		if options.Ridge, err = strconv.ParseFloat(call.Text("ridge"), 64); err != nil || !(options.Ridge >= 0) || math.IsInf(options.Ridge, 0) {
			return options, pgerr.Invalid("ridge must be a number from 0 up, or 'cv', not %q", call.Text("ridge"))
		}
	}
	return options, nil
}

// checkRange passes an argument that is absent.
func checkRange(call *session.Call, argument string, least, most int64) error {
	if n := call.Int(argument); call.Has(argument) && (n < least || n > most) {
		return pgerr.Invalid("%s must be from %d to %d, not %d", argument, least, most, n)
	}
	return nil
}
