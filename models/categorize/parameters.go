package categorize

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/internal/num/kernel"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// The parameters, in the order of the values.
const (
	gamma       = "gamma"
	bias        = "bias"
	lapse       = "lapse"
	shape       = "shape"
	metric      = "metric"
	sensitivity = "sensitivity"
	attention   = "attention"
	background  = "background"
)

func (f *family) lapseAt() int       { return 1 + f.categories }
func (f *family) shapeAt() int       { return f.lapseAt() + 1 }
func (f *family) metricAt() int      { return f.lapseAt() + 2 }
func (f *family) sensitivityAt() int { return f.lapseAt() + 3 }
func (f *family) attentionAt() int   { return f.sensitivityAt() + f.runs() }

func (f *family) backgroundAt() int {
	if !f.hasMemory() {
		return f.lapseAt() + 1
	}
	return f.attentionAt() + f.runs()*f.dims
}

// runs is the number of sensitivities, each with its run of attention.
func (f *family) runs() int {
	if f.ByCategory {
		return f.categories
	}
	return 1
}

// values names the parts of a vector of values.
type values struct {
	gamma, lapse, shape, metric, background float64
	bias, sensitivity, attention            []float64
}

func (f *family) read(all []float64) values {
	v := values{gamma: all[0], bias: all[1:f.lapseAt()], lapse: all[f.lapseAt()], background: all[f.backgroundAt()]}
	if f.hasMemory() {
		v.shape, v.metric = all[f.shapeAt()], all[f.metricAt()]
		v.sensitivity, v.attention = all[f.sensitivityAt():f.attentionAt()], all[f.attentionAt():f.backgroundAt()]
	}
	return v
}

// scale is what turns a run of attention into weights.
func (v values) scale(run int) float64 { return param.Power(v.sensitivity[run], v.metric/v.shape) }

// similarity reuses the room of weights.
func (f *family) similarityAt(v values, weights []float64) similarity {
	s := similarity{Weights: kernel.Resize(weights, len(v.attention)), Metric: v.metric, Shape: v.shape}
	for run := range v.sensitivity {
		shares := v.attention[run*f.dims:]
		kernel.Combine(s.Weights[run*f.dims:][:f.dims], v.scale(run), shares, 0, shares)
	}
	if f.large {
		// An error e in ln S moves a probability by at most gamma·e/2.
		s.Tolerance = 2e-4 / max(v.gamma, 0.05)
	}
	return s
}

// specs describes the parameters. The space matters only to the starts.
func (f *family) specs(of space) []param.Spec {
	frees := func(name string) bool { return slices.Contains(f.Free, name) }
	typical := of.sensitivity
	gain := param.Element{Value: 1, Free: frees(gamma), Starts: param.Between(0.1, 4)}
	scale := param.Element{Value: typical, Free: true, Starts: param.Between(typical/8, 6*typical)}
	if !frees(sensitivity) && f.hasMemory() {
		scale.Value, scale.Free = float64(f.dims), false
		if gain.Free {
			gain.Value = typical / scale.Value
			gain.Starts = param.Between(gain.Value/8, 6*gain.Value)
		}
	}
	specs := []param.Spec{
		{Name: gamma, Domain: param.Positive, Log: true, Elements: param.Scalar(gain)},
		{Name: bias, Domain: param.Unit, Log: true, Shares: f.categories, Elements: param.Each(f.group.Outcomes, param.Element{Free: frees(bias)})},
		{Name: lapse, Domain: param.Unit, Elements: param.Scalar(param.Element{Free: frees(lapse), Starts: param.Between(0, 0.2)})},
	}
	floor := param.Spec{Name: background, Domain: param.NonNegative, Elements: param.Scalar(param.Element{Free: frees(background), Starts: param.Between(0, 0.5)})}
	if !f.hasMemory() {
		return append(specs, floor)
	}
	scales, weights := []string{""}, f.group.Features.Dimensions
	if f.ByCategory {
		scales, weights = f.group.Outcomes, make([]string, 0, f.categories*f.dims)
		var all strings.Builder // half a million strings of their own would slow every collection
		all.Grow(f.dims*len(strings.Join(scales, "/")+"/") + f.categories*len(strings.Join(f.group.Features.Dimensions, "")))
		for _, category := range scales {
			for _, dimension := range f.group.Features.Dimensions {
				first := all.Len()
				all.WriteString(category)
				all.WriteByte('/')
				all.WriteString(dimension)
				weights = append(weights, all.String()[first:])
			}
		}
	}
	shares := param.Each(weights, param.Element{Free: frees(attention)})
	for k := 0; k < len(shares) && of.weights != nil; k++ {
		shares[k].Typical = of.weights[k%f.dims]
	}
	return append(specs,
		param.Spec{Name: shape, Domain: param.Positive, Elements: param.Scalar(param.Element{Value: f.Shape, Free: frees(shape), Bounds: param.Between(0.25, 4), Starts: param.Between(1, 2)})},
		param.Spec{Name: metric, Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 2, Free: frees(metric), Bounds: param.Between(1, 4), Starts: param.Between(1, 3)})},
		param.Spec{Name: sensitivity, Domain: param.Positive, Log: true, Elements: param.Each(scales, scale)},
		param.Spec{
			Name: attention, Domain: param.Unit, Shares: f.dims, ScaledBy: sensitivity, Gain: gamma, Ridged: true,
			Elements: shares,
		},
		floor)
}

// Layout implements [estimate.Arranger].
func (f *family) Layout(settings param.Settings) (*param.Layout, error) {
	if !f.hasMemory() {
		return param.NewLayout(f.specs(space{}), settings)
	}
	// The starts depend on the shape, metric and attention, which the settings may change.
	extent := f.extent(2)
	guess := newSpace(extent, f.Shape, 2, nil)
	layout, err := param.NewLayout(f.specs(guess), settings)
	if err != nil {
		return nil, err
	}
	v := f.read(layout.Initial())
	if err := pairwise.CheckRange(math.Sqrt(slices.Max(extent.spreads)), v.shape, v.metric); err != nil {
		return nil, err
	}
	if v.metric != 2 {
		extent = f.extent(v.metric)
	}
	if actual := newSpace(extent, v.shape, v.metric, v.attention[:f.dims]); !actual.resembles(guess) {
		if layout, err = param.NewLayout(f.specs(actual), settings); err != nil {
			return nil, err
		}
	}
	anchored := slices.ContainsFunc(layout.Entries[f.sensitivityAt():f.attentionAt()], func(e param.Entry) bool { return !e.Free })
	if f.Memory == Prototypes && layout.Frees(gamma) && !anchored && !f.hasBackground(layout) {
		return nil, fmt.Errorf("%w: in a prototype model gamma and sensitivity are one parameter, since only their product matters; fix one of them", param.ErrSettings)
	}
	return layout, nil
}

// prototypeLimits restates a prototype model with a sensitivity and attention for every category, and gamma
// taken into sensitivity, so that the classic, linear and quadratic models can be seen to nest. A background
// comes between the two, and so keeps them apart.
func (f *family) prototypeLimits(layout *param.Layout) []param.Limit {
	own := layout.Limits()
	limits, gain := slices.Clone(own[:f.sensitivityAt()]), param.Limit{Range: param.Range{Min: 1, Max: 1}}
	if !f.hasBackground(layout) {
		limits[0], gain = gain, limits[0]
	}
	limits = slices.Grow(limits, f.categories*(1+f.dims)+1)
	for category := range f.categories {
		run := category % f.runs()
		scale := own[f.sensitivityAt()+run]
		if gain.Free && !scale.Free {
			factor := scale.Min
			scale = gain
			scale.Min, scale.Max = gain.Min*factor, gain.Max*factor
		} else {
			scale.Min, scale.Max = scale.Min*gain.Min, scale.Max*gain.Max
		}
		limits = append(append(limits, scale), own[f.attentionAt()+run*f.dims:][:f.dims]...)
	}
	return append(limits, own[f.backgroundAt()])
}
