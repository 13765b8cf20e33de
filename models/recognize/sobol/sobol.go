// Package sobol makes quasi-random normal draws.
//
// The points are a Sobol sequence under a nested scramble, so each is a fair
// draw, and every aligned run of 2^k points covers the space evenly.
package sobol

import (
	"math/bits"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/mathext"
)

// Length is the number of points in a sequence.
const Length = 1 << depth

const depth = 16

// directions has one coordinate's generator: entry i is what bit i of a point's
// Gray-coded index adds to its binary digits, the leading digit in bit 0.
type directions [depth]uint16

// Normals fills dst with one coordinate of the first points of the sequence that
// the seed picks. A coordinate does not depend on how many others are in use.
func Normals(dst []float32, coordinate int, seed uint64) {
	generators, quantiles := generators(), quantiles()
	random := rand.NewPCG(seed, uint64(coordinate))
	key, order := random.Uint64(), uint64(0)
	// Past the table a generator is used again, shuffled: as good as plain random draws.
	if coordinate >= len(generators) {
		order = random.Uint64()
	}
	generator := &generators[coordinate%len(generators)]
	digits := uint16(0)
	for i := range dst {
		point := digits
		if order != 0 {
			point = bits.Reverse16(scramble(bits.Reverse16(scramble(point, order)), ^order))
		}
		dst[i] = quantiles[bits.Reverse16(scramble(point, key))]
		digits ^= generator[min(bits.TrailingZeros(uint(i+1)), depth-1)]
	}
}

// scramble flips each digit according to the key and the digits before it.
func scramble(digits uint16, key uint64) uint16 {
	// The low half of x is filler, which lets every key bit reach the first digits.
	x := uint32(digits)<<16 | uint32(key>>48)
	x += uint32(key)
	x ^= x * 0x9e3779b6
	x *= uint32(key>>24) | 1
	x ^= x * 0x85ebca6a
	x ^= x * 0xc2b2ae36
	return uint16(x >> 16)
}

// quantiles has the midpoints of equally probable slices of the normal distribution.
var quantiles = sync.OnceValue(func() *[Length]float32 {
	var table [Length]float32
	for i := range Length / 2 {
		z := float32(mathext.NormalQuantile((float64(i) + 0.5) / Length))
		table[i], table[Length-1-i] = z, -z
	}
	return &table
})

// generators has one entry for each primitive polynomial over GF(2) of low degree.
var generators = sync.OnceValue(func() []directions {
	const highestDegree = 12
	random := rand.New(rand.NewPCG(1, 1))
	var identity directions
	for i := range identity {
		identity[i] = 1 << i
	}
	all := []directions{identity}
	for polynomial := uint(3); polynomial < 2<<highestDegree; polynomial += 2 {
		if primitive(polynomial) {
			all = append(all, newDirections(polynomial, random))
		}
	}
	return all
})

// primitive reports whether x has the greatest possible order modulo the polynomial.
func primitive(polynomial uint) bool {
	top := uint(1) << (bits.Len(polynomial) - 1)
	power := uint(1)
	for order := uint(1); ; order++ {
		if power <<= 1; power&top != 0 {
			power ^= polynomial
		}
		if power == 1 {
			return order == top-1
		}
	}
}

// newDirections starts from random odd numbers and goes on by Sobol's recurrence.
func newDirections(polynomial uint, random *rand.Rand) (d directions) {
	degree := bits.Len(polynomial) - 1
	for i := range d {
		if i < degree {
			d[i] = 1<<i | uint16(random.UintN(1<<i))
			continue
		}
		d[i] = d[i-degree] << degree
		for back := 1; back <= degree; back++ {
			if polynomial>>(degree-back)&1 != 0 {
				d[i] ^= d[i-back]
			}
		}
	}
	return d
}
