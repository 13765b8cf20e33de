package population

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// site is a concave quadratic, slope·x − ½·xᵀ·curvature·x, that stands in for a log likelihood.
type site struct{ slope, curvature []float64 }

func newSite(n int) site { return site{make([]float64, n), make([]float64, n*n)} }

// visits is the latest points that a group's chains moved to, each followed by its log likelihood.
type visits struct {
	coordinates int
	points      []float64
	count       int // of all that were ever added
}

// features is the number of terms in a quadratic.
func (v *visits) features() int { return (v.coordinates + 1) * (v.coordinates + 2) / 2 }

func (v *visits) add(x []lanes.Row, logLikelihood float64, lane int) {
	if logLikelihood <= impossible {
		return
	}
	width := v.coordinates + 1
	if v.points == nil {
		v.points = make([]float64, max(256, 8*v.features())*width)
	}
	point := v.points[v.count*width%len(v.points):]
	for k := range x {
		point[k] = x[k][lane]
	}
	point[v.coordinates] = logLikelihood
	v.count++
}

// plausible returns the points as columns, less any that were left far behind on the way up.
func (v *visits) plausible() [][]float64 {
	width := v.coordinates + 1
	points := v.points[:min(v.count*width, len(v.points))]
	heights := make([]float64, 0, len(points)/width)
	for point := range slices.Chunk(points, width) {
		heights = append(heights, point[v.coordinates])
	}
	least, columns := quantile(heights, 0.75)-10-1.5*float64(v.coordinates), newPoints(width, len(heights))
	kept := 0
	for point := range slices.Chunk(points, width) {
		if point[v.coordinates] >= least {
			for k, x := range point {
				columns[k][kept] = x
			}
			kept++
		}
	}
	for k := range columns {
		columns[k] = columns[k][:kept]
	}
	return columns
}

// fit regresses the log likelihood on a quadratic. It leaves the site alone if the points are too few or too alike.
func (v *visits) fit(ctx context.Context, s site) error {
	n, features := v.coordinates, v.features()
	if v.count < 2*features {
		return nil
	}
	columns := v.plausible()
	count := len(columns[0])
	if 2*count < 3*features {
		return nil
	}
	means, sds := make([]float64, n+1), make([]float64, n+1)
	for k, column := range columns {
		if means[k], sds[k] = stat.PopMeanStdDev(column, nil); k < n && !(sds[k] > 0) {
			return nil
		}
		floats.AddConst(-means[k], column)
		if k < n {
			floats.Scale(1/sds[k], column)
		}
	}
	weights, err := regress(ctx, columns[:n], columns[n])
	if weights == nil {
		return err
	}
	curvature, products := mat.NewSymDense(n, nil), weights[1+n:]
	for i := range n {
		for j := range i + 1 {
			curvature.SetSym(i, j, -products[0])
			products = products[1:]
		}
		curvature.SetSym(i, i, 2*curvature.At(i, i))
	}
	if !concavePart(s.curvature, curvature) {
		return nil
	}
	for i := range n {
		row := s.curvature[i*n:][:n]
		for j := range row {
			row[j] /= sds[i] * sds[j]
		}
		s.slope[i] = weights[1+i]/sds[i] + floats.Dot(row, means[:n])
	}
	return nil
}

// regress returns the weights of 1, each x, and each product of two, or nil if they are not determined.
func regress(ctx context.Context, x [][]float64, y []float64) ([]float64, error) {
	count, features := len(y), (len(x)+1)*(len(x)+2)/2
	width := kernel.Padded[float64](features)
	table, weights := kernel.Aligned[float64](count*width), make([]float64, features)
	for point := range count {
		row := append(table[point*width:point*width], 1)
		for _, column := range x {
			row = append(row, column[point])
		}
		for i, a := range row[1 : 1+len(x)] {
			for _, b := range row[1 : 2+i] {
				row = append(row, a*b)
			}
		}
		kernel.Combine(weights, 1, weights, y[point], row)
	}
	padded, gram, rows := kernel.Aligned[float64](features*width), make([]float64, features*features), kernel.Dense(table, count, width)
	kernel.Product(kernel.Dense(padded, features, width), rows.Slice(0, count, 0, features).T(), rows)
	for i := range features {
		copy(gram[i*features:][:features], padded[i*width:])
		gram[i*features+i] += 1e-7 * float64(count)
	}
	if definite, err := kernel.Cholesky(ctx, gram, features); !definite {
		return nil, err
	}
	kernel.SolveCholesky(gram, weights)
	return weights, nil
}

// concavePart sets dst to the matrix with its negative eigenvalues made 0, and reports whether it could.
func concavePart(dst []float64, a *mat.SymDense) bool {
	var eigen mat.EigenSym
	if sum := mat.Sum(a); math.IsNaN(sum-sum) || !eigen.Factorize(a, true) {
		return false
	}
	n, vectors := a.SymmetricDim(), eigen.RawQ()
	clear(dst)
	for k, value := range eigen.RawValues() {
		for i := 0; i < n && value > 0; i++ {
			for j := range n {
				dst[i*n+j] += value * vectors.At(i, k) * vectors.At(j, k)
			}
		}
	}
	return true
}
