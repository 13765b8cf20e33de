package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/param"
)

// Absorbed returns the share of the chance variation in each stimulus's summed counts that a fit follows. ids has each
// item's stimulus. It is less than the number of parameters suggests where some describe how answers change over trials.
func Absorbed(ctx context.Context, model models.Model, g *models.Group, parameters []models.Parameter, options models.Options, ids []int) (float64, error) {
	logP, changes, err := logPChanges(ctx, model, g, parameters, options)
	if err != nil {
		return 0, err
	}
	// A sum is a stimulus with an outcome. Each is scaled as in Pearson's X².
	k, rows := len(g.Outcomes), map[int]int{}
	sumOf, roots := make([]int, len(logP)), make([]float64, len(logP))
	var means, variances []float64
	for item, id := range ids {
		if _, known := rows[id]; !known {
			rows[id], means, variances = len(rows), append(means, make([]float64, k)...), append(variances, make([]float64, k)...)
		}
		n := floats.Sum(g.Counts[item*k:][:k])
		for cell := item * k; cell < (item+1)*k; cell++ {
			sum, p := rows[id]*k+cell%k, math.Exp(logP[cell])
			sumOf[cell], roots[cell] = sum, math.Sqrt(n*p)
			means[sum], variances[sum] = means[sum]+n*p, variances[sum]+n*p*(1-p)
		}
	}
	standardized := func(squares []float64) (total float64) {
		for sum, square := range squares {
			if means[sum] > 0 {
				total += square / means[sum]
			}
		}
		return total
	}
	followed := 0.0
	for _, direction := range orthonormalize(changes, roots) {
		moves := make([]float64, len(means))
		for cell, x := range direction {
			moves[sumOf[cell]] += x * roots[cell]
		}
		followed += standardized(floats.MulTo(moves, moves, moves))
	}
	return min(followed/max(standardized(variances), math.SmallestNonzeroFloat32), 1), nil
}

// logPChanges returns ln P, and its change after a small step along each coordinate.
func logPChanges(ctx context.Context, model models.Model, g *models.Group, parameters []models.Parameter, options models.Options) (logP []float64, changes [][]float64, err error) {
	likelihood, layout, err := bindAndLayOut(model, g, options)
	if err != nil {
		return nil, nil, err
	}
	values, err := param.Stored(likelihood.Params(), parameters)
	if err != nil {
		return nil, nil, err
	}
	x, logP := make([]float64, len(layout.Coordinates)), make([]float64, len(g.Counts))
	layout.Locate(values, x)
	layout.Values(x, values)
	err = likelihood.Predict(ctx, values, logP)
	for i := 0; i < len(x) && err == nil; i++ {
		moved, change := slices.Clone(x), make([]float64, len(logP))
		moved[i] += stepAlong(&layout.Coordinates[i], x[i], 1e-6)
		layout.Values(moved, values)
		err = likelihood.Predict(ctx, values, change)
		changes = append(changes, floats.SubTo(change, change, logP))
	}
	return logP, changes, err
}

// orthonormalize weighs some changes of ln P, and turns them into a basis. It drops those that add only rounding error.
func orthonormalize(changes [][]float64, weights []float64) (basis [][]float64) {
	for _, change := range changes {
		for cell, weight := range weights {
			if change[cell] *= weight; weight == 0 {
				change[cell] = 0
			}
		}
		whole := floats.Norm(change, 2)
		for _, earlier := range basis {
			floats.AddScaled(change, -floats.Dot(change, earlier), earlier)
		}
		if rest := floats.Norm(change, 2); rest > 1e-4*whole+1e-11 {
			basis = append(basis, floats.ScaleTo(change, 1/rest, change))
		}
	}
	return basis
}
