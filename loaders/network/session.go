package network

import (
	"errors"
	"fmt"
	"slices"

	ort "github.com/yalue/onnxruntime_go"

	"catdb/internal/pg/pgerr"
	"catdb/loaders/images"
)

// usualBatch is enough to share the reading of a large layer's weights, and few enough to stay in the cache.
const usualBatch = 8

// Layer is a value that the network computes, with its shape for one picture.
type Layer struct {
	Name  string
	Shape Shape
	// channelsLast marks a map by row, column and channel, as in ConvNeXt and Swin.
	channelsLast bool
}

// Session computes some layers.
type Session struct {
	Layers []Layer
	// Batch is the most pictures that [Session.Run] takes.
	Batch int

	network *Network
	size    images.Size
	running *ort.DynamicAdvancedSession
}

// tensor is a layer's values for a batch. It has none if they are not float32.
type tensor struct {
	shape  Shape
	values []float32
}

// Layers lists those that can be stored, for pictures of a size.
func (n *Network) Layers(size images.Size) (layers []Layer, err error) {
	s := &Session{network: n, size: size}
	if s.running, err = n.open(n.layers); err != nil {
		return nil, err
	}
	tensors, err := s.compute(nil, max(n.batch, 1), len(n.layers))
	for i, t := range tensors {
		if shape, ok := t.forOne(max(n.batch, 1)); ok {
			layers = append(layers, n.layer(n.layers[i], shape, size))
		}
	}
	return layers, errors.Join(err, s.Close())
}

// Start finds the layers' shapes by showing the network blank pictures.
func (n *Network) Start(size images.Size, layers []string) (s *Session, err error) {
	s = &Session{network: n, size: size, Batch: max(n.batch, 1)}
	if s.running, err = n.open(layers); err != nil {
		return nil, err
	}
	tensors, err := s.compute(nil, s.Batch, len(layers))
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	for i, t := range tensors {
		shape, ok := t.forOne(s.Batch)
		if !ok {
			return nil, errors.Join(pgerr.Invalid("the layer %q does not hold float32 numbers for each picture", layers[i]).
				WithHint("--list-layers shows those that do."), s.Close())
		}
		s.Layers = append(s.Layers, n.layer(layers[i], shape, size))
	}
	// A transformer may put its tokens before the pictures, which only a batch of one leaves apart.
	if n.batch == 0 {
		if _, err := s.Run(make([][]float32, 2)); err == nil {
			s.Batch = usualBatch
		}
	}
	return s, nil
}

// forOne returns the shape of one picture's values, if they lie together.
func (t tensor) forOne(pictures int) (Shape, bool) {
	if len(t.shape) > 0 && t.shape[0] == pictures {
		return t.shape[1:], len(t.values) > 0
	}
	return t.shape, pictures == 1 && len(t.values) > 0
}

// Run takes pictures by row, column and channel. It returns each layer's values, picture after picture.
// Several goroutines may call it at once.
func (s *Session) Run(pictures [][]float32) ([][]float32, error) {
	count := max(len(pictures), s.network.batch)
	tensors, err := s.compute(pictures, count, len(s.Layers))
	if err != nil {
		return nil, err
	}
	values := make([][]float32, len(tensors))
	for i, layer := range s.Layers {
		if shape, ok := tensors[i].forOne(count); !ok || !slices.Equal(shape, layer.Shape) {
			return nil, pgerr.Invalid("the shape of the layer %q changes from picture to picture", layer.Name)
		}
		values[i] = tensors[i].values[:len(pictures)*layer.Shape.Len()]
	}
	return values, nil
}

// compute fills the batch with blank pictures up to a count.
func (s *Session) compute(pictures [][]float32, count, layers int) ([]tensor, error) {
	input, err := s.arrange(pictures, count)
	if err != nil {
		return nil, err
	}
	outputs := make([]ort.Value, layers)
	defer func() {
		for _, value := range append(outputs, input) {
			if value != nil {
				_ = value.Destroy()
			}
		}
	}()
	if err := s.running.Run([]ort.Value{input}, outputs); err != nil {
		return nil, runtimeError(fmt.Sprintf("the network cannot take pictures of %s", s.size), err)
	}
	tensors := make([]tensor, layers)
	for i, output := range outputs {
		if numbers, ok := output.(*ort.Tensor[float32]); ok {
			tensors[i].values = numbers.GetData()
			for _, length := range numbers.GetShape() {
				tensors[i].shape = append(tensors[i].shape, int(length))
			}
		}
	}
	return tensors, nil
}

func (s *Session) arrange(pictures [][]float32, count int) (*ort.Tensor[float32], error) {
	channels, area := s.network.Channels, s.size.Width*s.size.Height
	shape := ort.NewShape(int64(count), int64(channels), int64(s.size.Height), int64(s.size.Width))
	pixelStep, channelStep := 1, area
	if s.network.channelsLast {
		shape = ort.NewShape(shape[0], shape[2], shape[3], shape[1])
		pixelStep, channelStep = channels, 1
	}
	values := make([]float32, count*channels*area)
	for i, picture := range pictures {
		for pixel := range len(picture) / channels {
			for c := range channels {
				values[i*channels*area+pixel*pixelStep+c*channelStep] = picture[pixel*channels+c]
			}
		}
	}
	return ort.NewTensor(shape, values)
}

// Close frees the runtime's copy of the network.
func (s *Session) Close() error { return s.running.Destroy() }
