package simulator

import (
	"catdb/internal/num/kernel"
	"catdb/models/recognize/sobol"
)

// Width is the number of draws in a block, the unit that the kernels work on.
const Width = 64

// Draws holds standard normal noise for each item and dimension of a list.
type Draws struct {
	// z has, block by block, a row for each dimension of the probe, all zeros,
	// and then of each lag.
	z      []float32
	stride int
	count  int
}

// NewDraws makes count draws, at most [sobol.Length], for lists of up to the
// given length. A lag's noise does not depend on that length.
func NewDraws(length, dimensions, count int, seed uint64) Draws {
	blocks := (count + Width - 1) / Width
	d := Draws{stride: (length + 1) * dimensions * Width, count: count}
	d.z = kernel.Aligned[float32](blocks * d.stride)
	column := make([]float32, blocks*Width)
	for coordinate := range length * dimensions {
		sobol.Normals(column, coordinate, seed)
		for block := range blocks {
			copy(row(d.block(block), dimensions+coordinate), row(column, block))
		}
	}
	return d
}

// Room returns the number of draws, rounded up to whole blocks.
func (d Draws) Room() int { return d.blocks() * Width }

// Window returns run i of count draws, starting again after the last run. count
// is a multiple of [Width].
func (d Draws) Window(i, count int) Draws {
	first := i % (d.count / count) * (count / Width)
	return Draws{z: d.z[first*d.stride:][:count/Width*d.stride], stride: d.stride, count: count}
}

func (d Draws) blocks() int { return (d.count + Width - 1) / Width }

func (d Draws) block(i int) []float32 { return d.z[i*d.stride:][:d.stride] }
