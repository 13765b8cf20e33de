package estimate

import (
	"context"
	"errors"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
)

// interior lists the coordinates that lie on no bound.
func interior(x []float64, axes []optimize.Axis) (inside []int) {
	for i, a := range axes {
		if a.Min < x[i] && x[i] < a.Max {
			inside = append(inside, i)
		}
	}
	return inside
}

// factor is the Cholesky factor U of part of an information matrix. A trace of
// ridge makes directions that the data do not determine vast, not undefined.
type factor struct {
	upper    kernel.Matrix[float64]
	diagonal []float64 // the matrix's own, floored
	ridge    float64   // relative to diagonal
}

func factorize(ctx context.Context, matrix []float64, axes []optimize.Axis, part []int) (*factor, error) {
	n, m := len(axes), len(part)
	f := &factor{upper: kernel.Dense(make([]float64, m*m), m, m), diagonal: make([]float64, m)}
	for f.ridge = 1e-10; f.ridge < 1e3; f.ridge *= 30 {
		for k, i := range part {
			row := f.upper.Data[k*m:][:m]
			for l, j := range part {
				row[l] = matrix[i*n+j]
			}
			f.diagonal[k] = max(row[k], 0) + 1/(axes[i].Unit*axes[i].Unit)
			row[k] += f.ridge * f.diagonal[k]
		}
		if ok, err := kernel.Cholesky(ctx, f.upper.Data, m); ok || err != nil {
			return f, err
		}
	}
	return nil, errors.New("the curvature of the loss is not finite at the optimum")
}

// whiten overwrites the row-major matrix b with −U⁻ᵀ·b. A column's squared
// length is then bᵀ·H⁻¹·b. The sign lets the blocks be solved by additions.
func (f *factor) whiten(b []float64, columns int) kernel.Matrix[float64] {
	const band = 48
	m := f.upper.Rows
	all := kernel.Dense(b, m, columns)
	// Leading rows of zeros stay so.
	top := max(slices.IndexFunc(b[:m*columns], func(x float64) bool { return x != 0 }), 0) / max(columns, 1)
	for first := top; first < m; first += band {
		end := min(m, first+band)
		if first > top {
			kernel.AddProduct(all.Slice(first, end, 0, columns), f.upper.Slice(top, first, first, end).T(), all.Slice(top, first, 0, columns))
		}
		for i := first; i < end; i++ {
			row := b[i*columns:][:columns]
			for j := first; j < i; j++ {
				kernel.Combine(row, 1, row, f.upper.Data[j*m+i], b[j*columns:][:columns])
			}
			kernel.Combine(row, -1/f.upper.Data[i*m+i], row, 0, row)
		}
	}
	return all
}

// unwhiten overwrites the row-major matrix b with −U⁻¹·b. After whiten, that gives H⁻¹·b.
func (f *factor) unwhiten(b []float64, columns int) {
	const band = 48
	m := f.upper.Rows
	all := kernel.Dense(b, m, columns)
	for end := m; end > 0; end -= band {
		first := max(0, end-band)
		if end < m {
			kernel.AddProduct(all.Slice(first, end, 0, columns), f.upper.Slice(first, end, end, m), all.Slice(end, m, 0, columns))
		}
		for i := end - 1; i >= first; i-- {
			row := b[i*columns:][:columns]
			for j := i + 1; j < end; j++ {
				kernel.Combine(row, 1, row, f.upper.Data[i*m+j], b[j*columns:][:columns])
			}
			kernel.Combine(row, -1/f.upper.Data[i*m+i], row, 0, row)
		}
	}
}
