package scalar

import (
	"fmt"
	"math"
	"testing"
)

// A high metric is how one asks for the greatest difference alone.
func TestHighMetricsNeitherOverflowNorUnderflow(t *testing.T) {
	conn := connect(t)
	for _, metric := range []float64{8, 9, 400, 1e6} {
		for _, unit := range []float64{1e-3, 1e3} {
			want := math.Exp(-2 * math.Pow(0.5+0.5*math.Pow(0.5, metric), 1/metric))
			for _, given := range []string{fmt.Sprint(metric), fmt.Sprint("i + ", metric)} {
				expect(t, conn, fmt.Sprintf("sum(similarity([0, 0], [%v, %v], %v, [], 1, %s)) FROM (VALUES (0), (0)) AS v (i)", unit, 2*unit, 1/unit, given), 2*want, 1e-12)
			}
		}
	}
}

func TestLikelihoodsHoldOverTheWholeRange(t *testing.T) {
	conn := connect(t)
	for _, sensitivity := range []float64{1e-13, 1e-4, 1, 1e4, 1e13} {
		for _, gamma := range []float64{1e-13, 1, 1 / sensitivity} {
			lead := gamma * sensitivity // of the first category, in log odds
			want := -lead - 3*math.Log1p(math.Exp(-lead))
			arguments := fmt.Sprintf("[2, 1], %e, [], 1, 2, %e", sensitivity, gamma)
			expect(t, conn, "prototype_loglik([0], [[1], [2]], "+arguments+")", want, -1e-12*want)
			expect(t, conn, "exemplar_loglik([0], [[1], [2]], [1, 2], "+arguments+")", want, -1e-12*want)
		}
	}
}

// With one item in one dimension, the answer is "yes" just when the noisy item lies within a radius of the probe.
func TestNEMOHoldsOverTheWholeRange(t *testing.T) {
	conn := connect(t)
	want := 0.5 * math.Erf(2/math.Sqrt2)
	for _, sensitivity := range []float64{1e-11, 1e-7, 1e-4, 1, 100, 500} {
		expect(t, conn, fmt.Sprintf("nemo_p_yes([[1]], [0], [1], [], [], 0, %e, 1, exp(-%[1]e), 32768, 0)", sensitivity), want, 1e-3)
	}
}
