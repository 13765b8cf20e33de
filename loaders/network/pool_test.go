package network

import (
	"slices"
	"testing"
)

// Five cells fall into two windows that share the middle one.
func TestPoolingOverlapsAsInPyTorch(t *testing.T) {
	first, last := make([]float32, 50), make([]float32, 50)
	for i := range first {
		first[i], last[i%25*2+i/25] = float32(i), float32(i)
	}
	want := []float32{6, 8, 16, 18, 31, 33, 41, 43}
	if got := (Shape{2, 5, 5}).Pool(first, 2); !slices.Equal(got, want) {
		t.Errorf("with the channels first: %v", got)
	}
	if got := (Shape{5, 5, 2}).Pool(last, 2); !slices.Equal(got, want) {
		t.Errorf("with the channels last: %v", got)
	}
	if got := (Shape{2, 5, 5}).Pool(first, 7); !slices.Equal(got, first) {
		t.Errorf("a small map became %v", got)
	}
}
