package bounds

import (
	"context"
	"math"

	"catdb/internal/num/kernel"
	"catdb/internal/num/normal"
	"catdb/internal/num/optimize"
)

// corner is the regression P(inside) = Φ(β_0·x + β_1)·Φ(β_0·y + β_2).
type corner struct {
	answers
	inside       float64   // the sign of the response within the corner
	x            []float64 // answers × 2
	z, gaussians []float64
	p            []float64
}

type cornerFit struct {
	beta []float64
	nll  float64
}

// solveCorners fits each form roughly, and then with care those that may be the best.
func solveCorners(ctx context.Context, a answers, features [2][]float64, forms [][]float64) ([]cornerFit, error) {
	const rough, margin = 0.01, 1
	n := len(a.n)
	room := make([]float64, 7*n)
	c := &corner{answers: a, x: room[:2*n], z: room[2*n : 4*n], gaussians: room[4*n : 6*n], p: room[6*n:]}
	fits, best := make([]cornerFit, len(forms)), math.Inf(1)
	axes := []optimize.Axis{gainAxis, freeAxis, freeAxis}
	var minimizer optimize.Minimizer
	descend := func(at int, tolerance float64) error {
		form := forms[at]
		c.inside = 1 - 2*form[complementAt]
		for i, item := range a.items {
			c.x[2*i], c.x[2*i+1] = form[0]*features[0][item], form[1]*features[1][item]
		}
		result, err := minimizer.Minimize(ctx, c.evaluate, axes, fits[at].beta, optimize.Settings{Tolerance: tolerance})
		fits[at].nll = result.Point.Value
		best = min(best, fits[at].nll)
		return err
	}
	for at := range fits {
		fits[at].beta = []float64{1, 0.5, 0.5}
		if err := descend(at, rough); err != nil {
			return nil, err
		}
	}
	for at := range fits {
		if fits[at].nll > best+margin {
			continue
		}
		if err := descend(at, tolerance); err != nil {
			return nil, err
		}
	}
	return fits, nil
}

// hessian is the upper triangle of a curvature in β.
type hessian struct{ gain, gainX, gainY, xx, xy, yy float64 }

// add takes one answer's curvature in its two z-scores.
func (h *hessian) add(x, y, xx, xy, yy float64) {
	alongX, alongY := xx*x+xy*y, xy*x+yy*y
	h.gain += alongX*x + alongY*y
	h.gainX += alongX
	h.gainY += alongY
	h.xx += xx
	h.xy += xy
	h.yy += yy
}

func (h *hessian) isPositive() bool {
	minor := h.xx*h.yy - h.xy*h.xy
	return h.xx > 0 && minor > 0 && h.gain*minor > h.gainX*h.gainX*h.yy-2*h.gainX*h.gainY*h.xy+h.gainY*h.gainY*h.xx
}

// evaluate is an [optimize.Func]. Its curvature is the Hessian, or where that is not positive, its convex part.
func (c *corner) evaluate(_ context.Context, beta []float64, _ optimize.Need, out *optimize.Point) error {
	for i := 0; i < len(c.x); i += 2 {
		c.z[i], c.z[i+1] = beta[0]*c.x[i]+beta[1], beta[0]*c.x[i+1]+beta[2]
	}
	gaussians(c.gaussians, c.z)
	var convex, whole hessian
	var byGain, byX, byY float64
	for at, n := range c.n {
		x, y, zx, zy := c.x[2*at], c.x[2*at+1], c.z[2*at], c.z[2*at+1]
		inside := c.signs[at] == c.inside
		gx, gy := c.gaussians[2*at], c.gaussians[2*at+1]
		px, qx := sides(zx, gx)
		py, qy := sides(zy, gy)
		// An answer that is all but impossible has the exponential factored out of its probability.
		switch {
		case inside && (zx < -far || zy < -far):
			if zx < 0 {
				out.Value, gx, px = out.Value+n*zx*zx/2, 1, normal.ScaledTail(-zx)
			}
			if zy < 0 {
				out.Value, gy, py = out.Value+n*zy*zy/2, 1, normal.ScaledTail(-zy)
			}
		case zx > far && zy > far && !inside:
			least := min(zx*zx, zy*zy) / 2
			out.Value += n * least
			gx, gy = math.Exp(least-zx*zx/2), math.Exp(least-zy*zy/2)
			qx, qy = gx*normal.ScaledTail(zx), gy*normal.ScaledTail(zy)
		}
		dx, dy := normal.Peak*gx, normal.Peak*gy
		p, sign := qx+px*qy, n
		if inside {
			p, sign = px*py, -n
		}
		c.p[at] = p
		inverse := 1 / p
		mx, my := dx*py*inverse, dy*px*inverse
		byGain, byX, byY = byGain+sign*(mx*x+my*y), byX+sign*mx, byY+sign*my
		if inside {
			convex.add(x, y, n*mx*(mx+zx), 0, n*my*(my+zy))
		} else {
			convex.add(x, y, n*mx*mx, n*mx*my, n*my*my)
			whole.add(x, y, -n*mx*zx, n*dx*dy*inverse, -n*my*zy)
		}
	}
	kernel.Log(c.p, c.p)
	out.Value -= kernel.Dot(c.n, c.p)
	h := hessian{whole.gain + convex.gain, whole.gainX + convex.gainX, whole.gainY + convex.gainY, whole.xx + convex.xx, whole.xy + convex.xy, whole.yy + convex.yy}
	if !h.isPositive() {
		h = convex
	}
	copy(out.Gradient, []float64{byGain, byX, byY})
	copy(out.Curvature, []float64{h.gain, h.gainX, h.gainY, h.gainX, h.xx, h.xy, h.gainY, h.xy, h.yy})
	return nil
}
