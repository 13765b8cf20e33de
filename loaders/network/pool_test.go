package network

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"catdb/loaders/images"
)

// Five cells fall into two windows that share the middle one.
func TestPoolingOverlapsAsInPyTorch(t *testing.T) {
	first, last := make([]float32, 50), make([]float32, 50)
	for i := range first {
		first[i], last[i%25*2+i/25] = float32(i), float32(i)
	}
	want := []float32{6, 8, 16, 18, 31, 33, 41, 43}
	if got := (Layer{Shape: Shape{2, 5, 5}}).Pool(first, 2); !slices.Equal(got, want) {
		t.Errorf("with the channels first: %v", got)
	}
	if got := (Layer{Shape: Shape{5, 5, 2}, channelsLast: true}).Pool(last, 2); !slices.Equal(got, want) {
		t.Errorf("with the channels last: %v", got)
	}
	if got := (Layer{Shape: Shape{2, 5, 5}}).Pool(first, 7); !slices.Equal(got, first) {
		t.Errorf("a small map became %v", got)
	}
}

// A shape alone does not tell: a map may have as many channels as rows.
func TestChannelsAreFollowedThroughTheGraph(t *testing.T) {
	var graph message
	add := func(output, operation, input string, order message) {
		step := message{}.with(nodeOutput, message(output)).with(nodeOperation, message(operation)).with(nodeInput, message(input))
		graph = graph.with(graphNode, step.with(nodeAttribute, order))
	}
	var unpacked message
	for _, axis := range []uint64{0, 2, 3, 1} {
		unpacked = protowire.AppendVarint(protowire.AppendTag(unpacked, attributeNumbers, protowire.VarintType), axis)
	}
	add("conv", "Conv", "x", nil)
	add("turned", "Transpose", "conv", unpacked)
	add("linear", "MatMul", "turned", nil)
	add("back", "Transpose", "linear", message{}.with(attributeNumbers, message{0, 3, 1, 2}))
	add("reshaped", "Reshape", "back", nil)
	n := &Network{input: "x", makers: map[string]node{}}
	n.readLayers(graph)
	for _, c := range []struct {
		layer       string
		shape, want Shape
	}{
		{"conv", Shape{16, 16, 24}, Shape{16, 2, 2}},
		{"turned", Shape{16, 24, 3}, Shape{3, 2, 2}},
		{"linear", Shape{16, 24, 36}, Shape{36, 2, 2}},
		{"back", Shape{16, 16, 24}, Shape{16, 2, 2}},
		{"reshaped", Shape{16, 16, 24}, Shape{16, 2, 2}},
		{"reshaped", Shape{16, 24, 24}, Shape{24, 2, 2}},
	} {
		if got := n.layer(c.layer, c.shape, images.Size{Width: 24, Height: 16}).Pooled(2); !slices.Equal(got, c.want) {
			t.Errorf("%s, of shape %s, is pooled to %s, want %s", c.layer, c.shape, got, c.want)
		}
	}
	if !n.layer("linear", Shape{96, 96, 96}, images.Size{Width: 384, Height: 384}).channelsLast {
		t.Error("a cube's channels are lost")
	}
}
