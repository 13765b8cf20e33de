package represent

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func normals(seed uint64, n, d int) matrix {
	random, x := rand.New(rand.NewPCG(seed, 0)), newMatrix(n, d)
	for i := range x.Data {
		x.Data[i] = random.NormFloat64()
	}
	return x
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPCAAgreesWithSVD(t *testing.T) {
	for _, shape := range [][3]int{{30, 5, 5}, {1500, 40, 3}, {400, 200, 4}, {20, 300, 6}} {
		n, d, k := shape[0], shape[1], shape[2]
		x := normals(1, n, d)
		floats.AddConst(1000, x.Data)
		projection := must(PCA(t.Context(), x.Data, d, k))
		got := mat.NewDense(n, k, must(projection.Apply(t.Context(), x.Data)))

		var reference stat.PC
		reference.PrincipalComponents(mat.NewDense(n, d, x.Data), nil)
		var axes, scores mat.Dense
		reference.VectorsTo(&axes)
		scores.Mul(mat.NewDense(n, d, x.Data), &axes)
		variances := reference.VarsTo(nil)
		for j := range k {
			column := mat.Col(nil, j, got)
			r := stat.Correlation(column, mat.Col(nil, j, &scores), nil)
			if math.Abs(r) < 1-1e-9 || math.Abs(stat.Variance(column, nil)/variances[j]-1) > 1e-9 ||
				math.Abs(projection.Explained[j]-variances[j]/floats.Sum(variances)) > 1e-9 {
				t.Errorf("%v, axis %d: r = %v, explained %v", shape, j, r, projection.Explained[j])
			}
		}
	}
}

// The discriminants are defined by an identity covariance within categories and a diagonal one between them.
func TestLDAWhitensAndSeparates(t *testing.T) {
	const n, d, categories, k = 600, 7, 4, 3
	x, centres, category := normals(2, n, d), normals(3, categories, d), make([]int, n)
	for i := range n {
		category[i] = i * i % 7 % categories
		if i%9 == 0 {
			category[i] = 3
		}
		floats.AddScaled(row(x, i), 2, row(centres, category[i]))
		row(x, i)[1] = 1e6*row(x, i)[1] + row(x, i)[0]
		row(x, i)[5], row(x, i)[6] = 0.1, row(x, i)[2]
	}
	projection := must(LDA(t.Context(), x.Data, d, category, k, math.NaN()))
	y := newMatrix(n, k)
	y.Data = must(projection.Apply(t.Context(), x.Data))
	means, _ := categoryMeans(y, category)
	for a := range k {
		for b := range k {
			var within, between float64
			for i, c := range category {
				within += (row(y, i)[a] - row(means, c)[a]) * (row(y, i)[b] - row(means, c)[b]) / (n - categories)
				between += row(means, c)[a] * row(means, c)[b] / n
			}
			if a == b && math.Abs(within-1) > 1e-6 || a != b && math.Abs(within)+math.Abs(between) > 1e-6 {
				t.Errorf("axes %d and %d: within %v, between %v", a, b, within, between)
			}
		}
	}
	if math.Abs(floats.Sum(projection.Explained)-1) > 1e-9 {
		t.Errorf("all the axes explain %v", projection.Explained)
	}
}

// With correlated noise the best axis is far from the difference of the means, so neither end of the shrinkage would find it.
func TestLDAOfWideFeaturesSeparatesNewStimuli(t *testing.T) {
	const d = 200
	draw := func(seed uint64, n int) (matrix, []int) {
		x, common, category := normals(seed, n, d), normals(seed+100, n, 1), make([]int, n)
		for i := range n {
			category[i] = i % 2
			floats.AddConst(2*common.Data[i], row(x, i))
			floats.AddConst(float64(category[i]), row(x, i)[:d/4])
			row(x, i)[7] *= 1e5
			row(x, i)[9] = 3
		}
		return x, category
	}
	fresh, truth := draw(1, 2000)
	separation := func(n int, shrinkage float64) float64 {
		x, category := draw(2, n)
		y := must(must(LDA(t.Context(), x.Data, d, category, 1, shrinkage)).Apply(t.Context(), fresh.Data))
		return math.Abs(stat.Correlation(y, eachAsFloat(truth), nil))
	}
	for _, n := range []int{60, 210} {
		if estimated, diagonal := separation(n, math.NaN()), separation(n, 1); estimated < 0.85 || diagonal > 0.7 {
			t.Errorf("%d stimuli: r is %.2f, and %.2f with a diagonal covariance", n, estimated, diagonal)
		}
	}
	if plain := separation(210, 0); plain > 0.7 {
		t.Errorf("with no shrinkage r is %.2f", plain)
	}
}

func eachAsFloat(numbers []int) (values []float64) {
	for _, n := range numbers {
		values = append(values, float64(n))
	}
	return values
}

func names(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint("s", i))
	}
	return ids
}

func distances(x matrix) (all []float64) {
	for a := range x.Rows {
		for b := range a {
			all = append(all, floats.Distance(row(x, a), row(x, b), 2))
		}
	}
	return all
}

func TestMDSRecoversAConfiguration(t *testing.T) {
	circle := newMatrix(120, 2) // its two eigenvalues are equal
	for i := range circle.Rows {
		row(circle, i)[0], row(circle, i)[1] = math.Sincos(2 * math.Pi * float64(i) / 120)
	}
	for name, c := range map[string]struct {
		truth   matrix
		options ScalingOptions
		value   func(a, b int, distance float64) float64 // NaN leaves the pair out
	}{
		"circle": {circle, ScalingOptions{Kind: Distance, Metric: true}, func(_, _ int, d float64) float64 { return d }},
		"missing pairs": {normals(4, 25, 3), ScalingOptions{Kind: Distance, Metric: true}, func(a, b int, d float64) float64 {
			return d + 0*math.Sqrt(float64((a+b)%3-1))
		}},
		"linear ratings":   {normals(5, 15, 2), ScalingOptions{Kind: Similarity, Metric: true}, func(_, _ int, d float64) float64 { return 9 - 2*d }},
		"monotone ratings": {normals(6, 25, 2), ScalingOptions{Kind: Similarity}, func(_, _ int, d float64) float64 { return math.Exp(-d * d) }},
		"biased confusions": {normals(7, 12, 2), ScalingOptions{Kind: Confusion, Metric: true}, func(a, b int, d float64) float64 {
			return 1e7 * float64(1+a%2) * float64(1+b%3) * math.Exp(-d)
		}},
	} {
		var pairs []Pair
		for a := range c.truth.Rows {
			for b := range c.truth.Rows {
				if value := c.value(a, b, floats.Distance(row(c.truth, a), row(c.truth, b), 2)); !math.IsNaN(value) {
					pairs = append(pairs, Pair{a, b, value})
				}
			}
		}
		c.options.Dimensions = c.truth.Cols
		scaling := must(MDS(t.Context(), names(c.truth.Rows), pairs, c.options))
		found := c.truth
		found.Data = scaling.Coordinates
		got, want := distances(found), distances(c.truth)
		if r := stat.Correlation(got, want, nil); r < 0.9995 || scaling.Stress > 1e-3 {
			t.Errorf("%s: r = %v, stress %v", name, r, scaling.Stress)
		}
		if c.options.Kind != Similarity && !floats.EqualApprox(got, want, 1e-3) {
			t.Errorf("%s: the distances changed scale", name)
		}
	}
}

// Four points at equal distances fit a plane best as a square, whose stress is known.
func TestStressOfASquare(t *testing.T) {
	pairs := []Pair{{0, 1, 1}, {0, 2, 1}, {0, 3, 1}, {1, 2, 1}, {1, 3, 1}, {2, 3, 1}}
	scaling := must(MDS(t.Context(), names(4), pairs, ScalingOptions{Kind: Distance, Dimensions: 2, Metric: true}))
	if want := math.Sqrt(1 - (4+2*math.Sqrt2)*(4+2*math.Sqrt2)/48); math.Abs(scaling.Stress-want) > 1e-6 {
		t.Errorf("stress %v, want %v", scaling.Stress, want)
	}
}

func TestMDSRefusals(t *testing.T) {
	for want, pairs := range map[string][]Pair{
		"from s0 to s2, s3":          {{0, 1, 1}, {2, 3, 2}},
		"distance of s0 and s1 is -": {{0, 1, -1}},
		"at least 5 different pairs": {{0, 1, 1}, {1, 2, 2}, {2, 3, 2}},
	} {
		_, err := MDS(t.Context(), names(4), pairs, ScalingOptions{Kind: Distance, Dimensions: 2})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Channels whose gradients differ only by rounding must not take turns.
func TestHOGBreaksTiesByChannel(t *testing.T) {
	const side = 16
	var red, both []float32
	for i := range side * side {
		red = append(red, float32(3*(i%side))/255)
		both = append(both, red[i], float32(101+3*(i/side))/255, 0)
	}
	features := make([]float32, HOGLength(side, side))
	HOG(features, both, side, side, 3)
	// Green counts only in the border column, where red has no gradient: 7 pixels to red's 56.
	if ratio := features[4] / features[0]; ratio > 0.35 {
		t.Errorf("vertical gradients weigh %v of the horizontal ones", ratio)
	}
}

func TestHOGFindsTheOrientationOfARamp(t *testing.T) {
	const side = 32
	for bin := range hogBins {
		for _, polarity := range []float64{0, math.Pi} {
			sin, cos := math.Sincos((float64(bin)+0.5)*math.Pi/hogBins + polarity)
			pixels := make([]float32, side*side*3)
			for i := range side * side {
				pixels[3*i+1] = float32(0.5 + (cos*float64(i%side)+sin*float64(i/side))/100)
			}
			features := make([]float32, HOGLength(side, side))
			HOG(features, pixels, side, side, 3)
			// The middle block touches no border: its four cells have one equal bin each.
			for i, got := range features[4*36 : 5*36] {
				if want := map[bool]float64{true: 0.5}[i%hogBins == bin]; math.Abs(float64(got)-want) > 1e-6 {
					t.Fatalf("bin %d: feature %d is %v, want %v", bin, i, got, want)
				}
			}
		}
	}
}
