package papers

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/num/kernel"
)

// Structures are the kinds of category in the simulation, simplest first.
var Structures = []string{"linear", "simple", "medium", "complex", "ill_conditioned"}

// gaussian is mean + z·root for a row z of standard normals.
type gaussian struct {
	mean []float64
	root kernel.Matrix[float64]
}

// category is an even mixture.
type category []gaussian

func drawCategories(structure string, dims int, scaleByDF bool, random *rand.Rand) [2]category {
	df, components := dims+20, make([]gaussian, 4)
	switch structure {
	case "linear", "simple":
		components = components[:2]
	case "ill_conditioned":
		df = dims
	}
	for i := range components {
		components[i] = gaussian{normals(dims, random), kernel.Dense(make([]float64, dims*dims), dims, dims)}
		if structure != "linear" {
			drawWishartRoot(components[i].root, df, scaleByDF, random)
		}
	}
	switch structure {
	case "linear":
		step := components[1].mean
		floats.AddScaledTo(step, components[0].mean, 8/floats.Norm(step, 2), step)
		for k := range dims {
			components[0].root.Data[k*dims+k], components[1].root.Data[k*dims+k] = 1, 1
		}
	case "medium":
		closestFirst(components)
	}
	half := len(components) / 2
	return [2]category{components[:half], components[half:]}
}

// drawWishartRoot fills the upper triangle by Bartlett's decomposition of Wishart(I, df)/df, or of Wishart(df·I, df)/df.
func drawWishartRoot(root kernel.Matrix[float64], df int, scaleByDF bool, random *rand.Rand) {
	for i := range root.Rows {
		row := root.Data[i*root.Cols:][:root.Cols]
		row[i] = math.Sqrt(distuv.ChiSquared{K: float64(df - i), Src: random}.Rand())
		for j := i + 1; j < len(row); j++ {
			row[j] = random.NormFloat64()
		}
	}
	if !scaleByDF {
		floats.Scale(1/math.Sqrt(float64(df)), root.Data)
	}
}

func closestFirst(components []gaussian) {
	first, second, least := 0, 1, math.Inf(1)
	for a := range components {
		for b := a + 1; b < len(components); b++ {
			if distance := floats.Distance(components[a].mean, components[b].mean, 2); distance < least {
				first, second, least = a, b, distance
			}
		}
	}
	components[0], components[first] = components[first], components[0]
	components[1], components[second] = components[second], components[1]
}

func normals(n int, random *rand.Rand) []float64 {
	z := make([]float64, n)
	for i := range z {
		z[i] = random.NormFloat64()
	}
	return z
}

// sample fills the rows of out, taking the components in turn so that any first few rows are an even mixture.
func (c category) sample(out kernel.Matrix[float64], random *rand.Rand) {
	for first, g := range c {
		own := out
		own.Data, own.Rows, own.RowStep = out.Data[first*out.RowStep:], (out.Rows-first+len(c)-1)/len(c), out.RowStep*len(c)
		for i := range own.Rows {
			copy(own.Data[i*own.RowStep:], g.mean)
		}
		kernel.AddProduct(own, kernel.Dense(normals(own.Rows*own.Cols, random), own.Rows, own.Cols), g.root)
	}
}
