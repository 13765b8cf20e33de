package population

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/lanes"
)

// cloud is a centre and a covariance, which are fitted to the draws of all the chains.
type cloud struct {
	centre    []lanes.Row
	factor    lanes.Factor // of the covariance
	variances []float64

	// What has been seen since it was fitted: sums of the draws less the centre, and of their products.
	sums, products []lanes.Row
	seen           int
}

// newCloud starts from a spread of sd about the centre.
func newCloud(centre []lanes.Row, sd float64) *cloud {
	n := len(centre)
	c := &cloud{centre: centre, factor: lanes.NewFactor(n), variances: make([]float64, n), sums: lanes.Make(n), products: lanes.Make(n * n)}
	for k := range n {
		c.factor.Lower[k*n+k] = lanes.Fill(sd * sd)
	}
	c.factor.Factorize()
	return c
}

// see adds a draw of each chain, and overwrites it.
func (c *cloud) see(x []lanes.Row) {
	n := len(c.centre)
	for k := range n {
		x[k].AddScaled(-1, &c.centre[k], &x[k])
		c.sums[k].AddScaled(1, &x[k], &c.sums[k])
		for j := range k + 1 {
			c.products[k*n+j].MulAdd(1, &x[k], &x[j], &c.products[k*n+j])
		}
	}
	c.seen++
}

// refit takes the moments of what it has seen, with the correlations shrunk as far as the draws are few.
func (c *cloud) refit() {
	n, draws := len(c.centre), float64(c.seen*lanes.Width)
	mean := func(row *lanes.Row) float64 { return floats.Sum(row[:]) / draws }
	const drawsEach = 8 // about as many as make an independent one
	kept := draws / (draws + drawsEach*float64(n))
	for k := range n {
		for j := range k {
			c.factor.Lower[k*n+j] = lanes.Fill(kept * (mean(&c.products[k*n+j]) - mean(&c.sums[k])*mean(&c.sums[j])))
		}
		c.variances[k] = mean(&c.products[k*n+k]) - mean(&c.sums[k])*mean(&c.sums[k]) + 1e-12
		c.factor.Lower[k*n+k] = lanes.Fill(c.variances[k])
		c.centre[k] = lanes.Fill(c.centre[k][0] + mean(&c.sums[k]))
	}
	c.factor.Factorize()
	clear(c.sums)
	clear(c.products)
	c.seen = 0
}

// whiten replaces x by what would be standard normal, if the cloud were normal.
func (c *cloud) whiten(x []lanes.Row) {
	for k := range c.centre {
		x[k].AddScaled(-1, &c.centre[k], &x[k])
	}
	c.factor.Solve(x)
}

// colour returns the kth element of the point that whiten would turn into white.
func (c *cloud) colour(k int, white []lanes.Row) (x lanes.Row) {
	x.Dot(c.factor.Lower[k*len(c.centre):][:k+1], white)
	x.AddScaled(1, &c.centre[k], &x)
	return x
}

// logVolume is the logarithm of the factor by which colour multiplies volumes.
func (c *cloud) logVolume() (log float64) {
	for k := range c.centre {
		log += math.Log(c.factor.Lower[k*len(c.centre)+k][0])
	}
	return log
}
