// Package network runs pictures through an ONNX file, and returns what its layers make of them.
package network

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"catdb/internal/pg/pgerr"
	"catdb/loaders/images"
)

// Network is an ONNX file that takes one picture.
type Network struct {
	// Size is that of its input, or zero if any will do.
	Size     images.Size
	Channels int

	file         []byte
	folder       string // where weights in other files lie
	input        string
	channelsLast bool
	batch        int // 0 if any number of pictures will do
	outputs      []string
	// layers names the values that come from the pixels, in the order that they are computed.
	layers []string
	makers map[string]node
}

type node struct {
	operation string
	// inputs holds only those that come from the pixels.
	inputs []string
	// biased marks a linear layer's third input.
	biased bool
	// channels is the axis that has them in the outputs, or 0 if the graph does not tell.
	channels int
}

// Open reads the network's structure. It does not need the runtime.
func Open(path string) (*Network, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	graph := message(file).child(modelGraph)
	if len(graph.all(graphNode)) == 0 || len(graph.all(graphOutput)) == 0 {
		return nil, pgerr.Invalid("this is not a whole ONNX network").WithHint("docs/networks.md shows how to export one from PyTorch.")
	}
	n := &Network{file: file, makers: map[string]node{}}
	for _, output := range graph.all(graphOutput) {
		n.outputs = append(n.outputs, output.text(valueName))
	}
	if n.folder, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if err := n.readInput(graph); err != nil {
		return nil, err
	}
	n.readLayers(graph)
	return n, nil
}

func (n *Network) readInput(graph message) error {
	// Older files list their weights among the inputs.
	weights := map[string]bool{}
	for _, tensor := range graph.all(graphWeights) {
		weights[tensor.text(tensorName)] = true
	}
	inputs := slices.DeleteFunc(graph.all(graphInput), func(input message) bool { return weights[input.text(valueName)] })
	if len(inputs) != 1 {
		return pgerr.Invalid("the network takes %d inputs, and catdb has only pictures to give it", len(inputs)).WithHint("Export the part that encodes images.")
	}
	n.input = inputs[0].text(valueName)
	tensor := inputs[0].child(valueType).child(typeTensor)
	if tensor.number(tensorElement) != float32Element {
		return pgerr.Invalid("the network's input is not of type float32").WithHint("Export it after .float().")
	}
	var shape Shape
	for _, axis := range tensor.child(tensorShape).all(shapeAxis) {
		shape = append(shape, max(axis.number(axisLength), 0))
	}
	isChannels := func(axis int) bool { return len(shape) == 4 && (shape[axis] == 1 || shape[axis] == 3) }
	switch {
	case isChannels(1):
		n.Channels, n.Size = shape[1], images.Size{Width: shape[3], Height: shape[2]}
	case isChannels(3):
		n.Channels, n.Size, n.channelsLast = shape[3], images.Size{Width: shape[2], Height: shape[1]}, true
	}
	if n.Channels == 0 || slices.Max(shape) > images.MaxInputSide {
		return pgerr.Invalid("the network's input has shape %s, and pictures need N×C×H×W or N×H×W×C, with 1 or 3 channels and no axis over %d", shape, images.MaxInputSide)
	}
	if n.batch = shape[0]; n.Size.Width == 0 || n.Size.Height == 0 {
		n.Size = images.Size{}
	}
	return nil
}

func (n *Network) readLayers(graph message) {
	for _, encoded := range graph.all(graphNode) {
		inputs := slices.DeleteFunc(encoded.texts(nodeInput), func(name string) bool { return name == "" })
		maker := node{operation: encoded.text(nodeOperation), biased: len(inputs) == 3}
		maker.inputs = slices.DeleteFunc(inputs, func(name string) bool { return !n.Has(name) && name != n.input })
		// The branches of If and Loop use values that the node does not list.
		hasBranches := maker.operation == "If" || maker.operation == "Loop"
		if len(maker.inputs) == 0 && !hasBranches || maker.operation == "Shape" || maker.operation == "Size" {
			continue
		}
		maker.channels = n.followChannels(maker, encoded)
		for _, name := range encoded.texts(nodeOutput) {
			if name != "" && name != n.input && !n.Has(name) {
				n.layers, n.makers[name] = append(n.layers, name), maker
			}
		}
	}
}

// Has reports whether a layer exists.
func (n *Network) Has(layer string) bool { return n.makers[layer].operation != "" }

// Head returns the last hidden layer, and the scores of the classes before any softmax.
//
// A network that does not end in a linear layer with a bias is taken for an encoder, as CLIP's is. Its
// output is then the features, and it has no scores, unless the caller knows that it classifies.
func (n *Network) Head(classifies bool) (hidden, logits string) {
	output := n.outputs[0]
	logits = output
	biased := false
	last := n.makers[output]
	for len(last.inputs) == 1 && slices.Contains(afterLinear, last.operation) {
		if strings.HasSuffix(last.operation, "Softmax") {
			logits, classifies = last.inputs[0], true
		}
		biased = biased || last.operation == "Add"
		last = n.makers[last.inputs[0]]
	}
	isLinear := len(last.inputs) == 1 && slices.Contains(linear, last.operation)
	switch {
	case isLinear && (classifies || biased || last.biased) && n.Has(last.inputs[0]):
		return last.inputs[0], logits
	case classifies:
		return logits, logits
	}
	return output, ""
}

var (
	linear      = []string{"Gemm", "MatMul", "Conv"}
	afterLinear = []string{"Softmax", "LogSoftmax", "Add", "Identity", "Flatten", "Reshape", "Squeeze"}
)

// exposing returns the file with more outputs. Protobuf merges a second graph into the first.
func (n *Network) exposing(layers []string) []byte {
	var graph message
	for _, layer := range layers {
		if !slices.Contains(n.outputs, layer) {
			graph = graph.with(graphOutput, message{}.with(valueName, message(layer)))
		}
	}
	return message(slices.Clip(n.file)).with(modelGraph, graph)
}

// Shape is the lengths of some axes, with 0 for one that may vary.
type Shape []int

func (s Shape) String() string {
	lengths := make([]string, len(s))
	for i, length := range s {
		if lengths[i] = "?"; length > 0 {
			lengths[i] = strconv.Itoa(length)
		}
	}
	return cmp.Or(strings.Join(lengths, "×"), "1")
}

// Len is the number of values.
func (s Shape) Len() int {
	values := 1
	for _, length := range s {
		values *= length
	}
	return values
}
