package loaders

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/loaders/images"
	"catdb/loaders/network"
	"catdb/loaders/source"
	"catdb/schema"
)

// Embedding is pictures to run through a network. Its fields are the flags of catdb embed.
type Embedding struct {
	// Files, IDs and Array are as for [Images].
	Files      []string
	IDs, Array string

	Network string
	// Layers are stored in place of the last hidden one.
	Layers []string
	// As holds a name for each layer's table, or one for them all to start with.
	As []string
	// Columns names the network's classes.
	Columns []string
	// Pool is the side that maps are averaged down to, or 0.
	Pool int

	// Size is for a network that takes any.
	Size string
	// Resize and Bicubic are as in [images.Crop].
	Resize    int
	Bicubic   bool
	Mean, Std []float64

	// Progress hears how many of the pictures are done.
	Progress func(done, all int)
}

// ImageNet's means and standard deviations, by the number of channels.
var (
	imageNetMean = map[int][]float64{1: {0.449}, 3: {0.485, 0.456, 0.406}}
	imageNetStd  = map[int][]float64{1: {0.226}, 3: {0.229, 0.224, 0.225}}
)

// longestName is PostgreSQL's limit, in bytes.
const longestName = 63

// embedPlan is an embedding that has been checked against its network.
type embedPlan struct {
	Embedding
	network *network.Network
	crop    images.Crop
	wanted  []layerSpec
	// logits is the layer that scores the classes, or "".
	logits string
}

// ListLayers returns the layers that can be stored, and the names of the two that are by default.
func (e Embedding) ListLayers() (layers []network.Layer, hidden, logits string, err error) {
	p, err := e.open()
	if err != nil {
		return nil, "", "", err
	}
	hidden, logits = p.network.Head(len(e.Columns) > 0)
	layers, err = p.network.Layers(p.crop.Size)
	return layers, hidden, logits, err
}

func (e Embedding) open() (p *embedPlan, err error) {
	p = &embedPlan{Embedding: e}
	if p.network, err = network.Open(e.Network); err != nil {
		return nil, source.Explain(e.Network, err)
	}
	if err := p.planCrop(); err != nil {
		return nil, err
	}
	if p.Mean, err = p.perChannel("--mean", e.Mean, imageNetMean); err != nil {
		return nil, err
	}
	if p.Std, err = p.perChannel("--std", e.Std, imageNetStd); err == nil && slices.Min(p.Std) <= 0 {
		return nil, pgerr.Invalid("--std must be above 0")
	}
	return p, err
}

func (p *embedPlan) planCrop() error {
	asked, err := images.ParseInputSize(p.Size)
	p.crop = images.Crop{Size: cmp.Or(asked, p.network.Size), Shorter: p.Resize, Bicubic: p.Bicubic}
	longest := max(p.crop.Width, p.crop.Height)
	switch {
	case err != nil:
		return err
	case longest == 0:
		return pgerr.Invalid("the network does not say what size of picture it takes").WithHint("Give the size that it was trained on, as in --size 224.")
	case p.crop.Size != cmp.Or(p.network.Size, asked):
		return pgerr.Invalid("the network takes pictures of %s, and not %s", p.network.Size, asked).WithHint("Leave out --size.")
	case p.Resize != 0 && (p.Resize < longest || p.Resize > images.MaxInputSide):
		return pgerr.Invalid("--resize must be from %d, which covers the network's input, to %d", longest, images.MaxInputSide)
	}
	return nil
}

func (p *embedPlan) perChannel(flag string, given []float64, usual map[int][]float64) ([]float64, error) {
	channels := p.network.Channels
	switch {
	case len(given) == 0:
		return usual[channels], nil
	case slices.ContainsFunc(given, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }):
		return nil, pgerr.Invalid("%s takes finite numbers", flag)
	case len(given) != 1 && len(given) != channels:
		return nil, pgerr.Invalid("%s gives %d numbers, and the network takes %s", flag, len(given), counted(channels, "channel"))
	}
	return slices.Repeat(given, channels/len(given)), nil
}

// planTables chooses the layers and names their tables.
func (p *embedPlan) planTables() error {
	var hidden string
	hidden, p.logits = p.network.Head(len(p.Columns) > 0)
	layers := p.Layers
	if len(layers) == 0 {
		layers = []string{hidden}
	}
	stem, _ := source.Split(p.Network)
	prefix := plainName(stem)
	switch {
	case p.Pool < 0:
		return pgerr.Invalid("--pool must be at least 1")
	case len(p.As) > 1 && len(p.As) != len(layers):
		return pgerr.Invalid("--as gives %d names for %s", len(p.As), counted(len(layers), "layer"))
	case len(p.As) == 1:
		prefix = p.As[0]
	}
	for i, layer := range layers {
		if !p.network.Has(layer) {
			return pgerr.Invalid("the network has no layer %q", layer).WithHint("--list-layers shows their names.")
		}
		name := prefix
		if len(p.As) == len(layers) {
			name = p.As[i]
		} else if len(p.Layers) > 0 {
			name += "_" + plainName(strings.TrimSuffix(layer, "_output_0"))
		}
		p.wanted = append(p.wanted, layerSpec{table: name, layer: network.Layer{Name: layer}})
	}
	if p.logits != "" && (len(p.Layers) == 0 || len(p.Columns) > 0) {
		p.wanted = append(p.wanted, layerSpec{table: prefix + "_logits", layer: network.Layer{Name: p.logits}, classes: each(p.Columns, cell.Name)})
	}
	return cmp.Or(
		checkNames("table", each(p.wanted, func(s layerSpec) string { return s.table }), "--as"),
		checkNames("column", append(each(p.Columns, cell.Name), schema.Stimulus), "--columns"))
}

var punctuation = regexp.MustCompile(`[^\pL\pN]+`)

func plainName(text string) string {
	return strings.Trim(punctuation.ReplaceAllString(strings.ToLower(text), "_"), "_")
}

func checkNames(what string, names []string, flag string) error {
	for i, name := range names {
		switch {
		case name == "" || len(name) > longestName:
			return pgerr.Invalid("a %s's name needs from 1 to %d bytes, unlike %q", what, longestName, name).WithHint("Give another with %s.", flag)
		case slices.ContainsFunc(names[:i], func(earlier string) bool { return strings.EqualFold(earlier, name) }):
			return pgerr.Invalid("two %ss would be named %q", what, name).WithHint("Give each its own name with %s.", flag)
		}
	}
	return nil
}

// layerNames lists each layer that has to be computed, once.
func (p *embedPlan) layerNames() []string {
	names := each(p.wanted, func(s layerSpec) string { return s.layer.Name })
	if p.logits != "" {
		names = append(names, p.logits)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// preparation says what is done to a picture's intensities.
func (p *embedPlan) preparation() string {
	list := func(values []float64) string {
		return phrase.First(each(values, func(x float64) string { return fmt.Sprint(x) }), len(values))
	}
	return fmt.Sprintf("took intensities from 0 to 1, less the mean (%s), over the std (%s)", list(p.Mean), list(p.Std))
}

// cropping says what is done to a picture of another size.
func (p *embedPlan) cropping() string {
	filter, size := "bilinear", "cover "+p.crop.String()
	if p.Bicubic {
		filter = "bicubic"
	}
	if p.Resize > 0 {
		size = fmt.Sprintf("a shorter side of %d", p.Resize)
	}
	return fmt.Sprintf("to %s (%s), and kept the central %s", size, filter, p.crop.Size)
}
