// Command gen writes the assembly of package kernel.
package main

import (
	"log"
	"slices"

	"catdb/internal/num/kernel/vector"
)

// The sizes that package kernel shares, in bytes.
const (
	lineBytes  = 64  // the lengths given to assembly are multiples of this
	panelBytes = 256 // one row of a panel
)

func main() {
	kernels := slices.Concat(elementwiseKernels, convertKernels, productKernels, panelKernels, differenceKernels())
	if err := vector.Write("kernel", kernels); err != nil {
		log.Fatal(err)
	}
}

// bundle is how many registers a kernel works on side by side.
func bundle(b *vector.Builder) int { return b.Registers / 8 }

// width is the number of elements in a row of a panel.
func width(b *vector.Builder) int { return panelBytes / b.Size }
