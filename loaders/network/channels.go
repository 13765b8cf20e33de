package network

import (
	"math"
	"slices"
	"strings"

	"catdb/loaders/images"
)

// The axes that may have a batch's channels.
const firstAxis, lastAxis = 1, 3

// reshaping lists the operations after which the axes may mean anything.
var reshaping = []string{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather", "Einsum"}

// followChannels returns the axis on which a node puts the channels, or 0 if it does not tell.
func (n *Network) followChannels(maker node, encoded message) (axis int) {
	for _, input := range maker.inputs {
		if axis = n.channelAxis(input); axis > 0 {
			break
		}
	}
	switch operation := maker.operation; {
	case strings.Contains(operation, "Conv"), strings.HasSuffix(operation, "Pool"):
		return firstAxis
	case axis == 0, slices.Contains(reshaping, operation):
		return 0
	case operation == "Transpose":
		return max(slices.Index(encoded.child(nodeAttribute).numbers(attributeNumbers), axis), 0)
	}
	return axis
}

func (n *Network) channelAxis(value string) int {
	switch {
	case value != n.input:
		return n.makers[value].channels
	case n.channelsLast:
		return lastAxis
	}
	return firstAxis
}

// layer describes a value of some shape, for pictures of a size.
func (n *Network) layer(name string, shape Shape, size images.Size) Layer {
	l := Layer{Name: name, Shape: shape}
	if axis := n.channelAxis(name); axis > 0 || !shape.IsMap() {
		l.channelsLast = axis == lastAxis
		return l
	}
	// The rows and columns are the two axes that are most nearly in the picture's proportions.
	misfit := func(rows, columns int) float64 {
		return math.Abs(math.Log(float64(rows*size.Width) / float64(columns*size.Height)))
	}
	l.channelsLast = misfit(shape[0], shape[1]) < misfit(shape[1], shape[2])
	return l
}
