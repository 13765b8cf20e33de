package population

import (
	"math"
	"math/rand/v2"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// student is the standard multivariate t distribution that proposals are drawn from.
type student struct {
	size, freedom float64
	// constant is that of its log density, less the standard normal's.
	constant float64
}

// newStudent has lighter tails in more dimensions, where heavy ones would waste most draws.
func newStudent(size int) student {
	t := student{size: float64(size), freedom: float64(4 + size)}
	above, _ := math.Lgamma((t.freedom + t.size) / 2)
	below, _ := math.Lgamma(t.freedom / 2)
	t.constant = above - below - t.size/2*math.Log(t.freedom/2)
	return t
}

func (t student) logDensity(x []lanes.Row) (log lanes.Row) {
	log.Dot(x, x)
	for lane, squares := range &log {
		log[lane] = 1 + squares/t.freedom
	}
	kernel.Log(log[:], log[:])
	for lane := range log {
		log[lane] = t.constant - (t.freedom+t.size)/2*log[lane]
	}
	return log
}

// scales returns the root of each lane's sum of squares over a χ² draw.
func scales(squares *lanes.Row, freedom float64, random *rand.Rand) (scale lanes.Row) {
	for lane := range scale {
		scale[lane] = math.Sqrt(squares[lane] / chiSquared(freedom, random))
	}
	return scale
}

// draw sets x to independent draws, and returns the factor by which each is wider than a standard normal one.
func (t student) draw(x []lanes.Row, random *rand.Rand) lanes.Row {
	freedom := lanes.Fill(t.freedom)
	scale := scales(&freedom, t.freedom, random)
	for j := range x {
		normals(&x[j], random)
		x[j].Mul(&x[j], &scale)
	}
	return scale
}

// step sets dst to a Crank–Nicolson proposal from x, which leaves the distribution as it is.
// A size of 1 forgets that element of x, and one of 0 keeps it.
func (t student) step(dst, x []lanes.Row, size func(j int) float64, random *rand.Rand) {
	var squares, noise, zero lanes.Row
	squares.Dot(x, x)
	for lane := range squares {
		squares[lane] += t.freedom
	}
	scale := scales(&squares, t.freedom+t.size, random)
	for j := range x {
		own := size(j)
		normals(&noise, random)
		dst[j].AddScaled(math.Sqrt(1-own*own), &x[j], &zero)
		dst[j].MulAdd(own, &noise, &scale, &dst[j])
	}
}

func normals(row *lanes.Row, random *rand.Rand) {
	for lane := range row {
		row[lane] = random.NormFloat64()
	}
}

// logUniforms returns the thresholds of Metropolis's rule.
func logUniforms(random *rand.Rand) (row lanes.Row) {
	for lane := range row {
		row[lane] = random.Float64()
	}
	kernel.Log(row[:], row[:])
	return row
}

// chiSquared draws by Marsaglia and Tsang's method, for two or more degrees of freedom.
// gonum's would allocate at each call.
func chiSquared(freedom float64, random *rand.Rand) float64 {
	d := freedom/2 - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		x := random.NormFloat64()
		v := 1 + c*x
		if v <= 0 {
			continue
		}
		v *= v * v
		if u := random.Float64(); u < 1-0.0331*x*x*x*x || math.Log(u) < x*x/2+d*(1-v+math.Log(v)) {
			return 2 * d * v
		}
	}
}

const wantedAcceptance = 0.3

// tuner steers the size of a step toward a rate of acceptance, by ever smaller changes.
type tuner struct{ size float64 }

func (t *tuner) learn(accepted, iteration int, most float64) {
	gain := min(1, 30/float64(iteration+1))
	t.size = max(1e-6, min(most, t.size*math.Exp(gain*(float64(accepted)/lanes.Width-wantedAcceptance))))
}

// newRandom returns one of a seed's independent streams.
func newRandom(seed int64, stream int) *rand.Rand {
	// PCG streams that differ in few bits of their seeds start alike, so the seeds are mixed first.
	mixer := rand.NewPCG(uint64(seed), uint64(stream))
	mixer.Uint64()
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}
