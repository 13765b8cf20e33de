package network

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of onnx.proto that name a network's parts. The runtime reads all the others.
const (
	modelGraph = 7

	graphNode    = 1
	graphWeights = 5
	graphInput   = 11
	graphOutput  = 12

	nodeInput     = 1
	nodeOutput    = 2
	nodeOperation = 4
	nodeAttribute = 5

	attributeNumbers = 8

	tensorName = 8

	valueName     = 1
	valueType     = 2
	typeTensor    = 1
	tensorElement = 1
	tensorShape   = 2
	shapeAxis     = 1
	axisLength    = 1

	float32Element = 1
)

// message is encoded protobuf. It is read in place, since nearly all of a network's file is weights.
type message []byte

// values yields the encoded values of a field, up to any damage.
func (m message) values(field protowire.Number, kind protowire.Type) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := m; len(rest) > 0; {
			number, itsKind, length := protowire.ConsumeField(rest)
			if length < 0 {
				return
			}
			_, _, tag := protowire.ConsumeTag(rest)
			if number == field && itsKind == kind && !yield(rest[tag:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

func (m message) all(field protowire.Number) (children []message) {
	for value := range m.values(field, protowire.BytesType) {
		child, _ := protowire.ConsumeBytes(value)
		children = append(children, child)
	}
	return children
}

func (m message) child(field protowire.Number) message {
	if children := m.all(field); len(children) > 0 {
		return children[0]
	}
	return nil
}

func (m message) text(field protowire.Number) string { return string(m.child(field)) }

func (m message) texts(field protowire.Number) (texts []string) {
	for _, child := range m.all(field) {
		texts = append(texts, string(child))
	}
	return texts
}

func (m message) number(field protowire.Number) int {
	for value := range m.values(field, protowire.VarintType) {
		number, _ := protowire.ConsumeVarint(value)
		return int(number)
	}
	return 0
}

// numbers reads a repeated field, whether or not it is packed.
func (m message) numbers(field protowire.Number) (numbers []int) {
	packed := slices.Concat(m.all(field)...)
	for value := range m.values(field, protowire.VarintType) {
		packed = append(packed, value...)
	}
	for {
		number, length := protowire.ConsumeVarint(packed)
		if length < 0 {
			return numbers
		}
		numbers, packed = append(numbers, int(number)), packed[length:]
	}
}

func (m message) with(field protowire.Number, child message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), child)
}
