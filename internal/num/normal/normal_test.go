package normal

import (
	"math"
	"testing"
)

func TestLogCDF(t *testing.T) {
	for z := -37.0; z < 37; z += 0.0137 {
		want := math.Log(math.Erfc(-z/math.Sqrt2) / 2)
		if z > 0 {
			want = math.Log1p(-math.Erfc(z/math.Sqrt2) / 2)
		}
		if got := LogCDF(z); math.Abs(got/want-1) > 1e-12 {
			t.Fatalf("ln Φ(%g) = %g, want %g", z, got, want)
		}
	}
	// Past the range of erfc, the value is SciPy's log_ndtr.
	if got := LogCDF(-100); math.Abs(got+5005.524208694205) > 1e-9 {
		t.Errorf("ln Φ(−100) = %v", got)
	}
	if !math.IsInf(LogCDF(math.Inf(-1)), -1) || LogCDF(math.Inf(1)) != 0 || !math.IsNaN(LogCDF(math.NaN())) {
		t.Error("the limits are wrong")
	}
}
