package walk

import "math"

// timing is a [models.Timing]: each outcome's times are a mixture of walks and lapses.
type timing [2]mixture

type mixture struct {
	passage
	nondecision, longest float64
	logP                 float64
	walked               float64 // the share of these answers that are not lapses
	reach                float64
}

func (w *walk) newTiming(d diffusion, values []float64) *timing {
	var t timing
	for outcome := range t {
		p, lapse := d.toward(outcome == w.first), values[lapseAt]
		m := mixture{passage: p, nondecision: values[nondecisionAt], longest: values[longestAt], logP: p.logP(), walked: 1, reach: math.Exp(p.logReach())}
		if lapse > 0 {
			walked := (1 - lapse) * math.Exp(m.logP)
			m.logP, m.walked = math.Log(walked+lapse/2), walked/(walked+lapse/2)
		}
		t[outcome] = m
	}
	return &t
}

func (t *timing) LogP(outcome int) float64 { return t[outcome].logP }

func (t *timing) Mean(outcome int) float64 {
	m := &t[outcome]
	return m.walked*(m.nondecision+m.mean()) + (1-m.walked)*m.longest/2
}

func (t *timing) CDF(outcome int, time float64) float64 {
	cumulative, _ := t[outcome].at(time)
	return cumulative
}

func (m *mixture) at(time float64) (cumulative, density float64) {
	cumulative, density = m.distribution(time-m.nondecision, m.reach)
	cumulative, density = cumulative*m.walked/m.reach+(1-m.walked)*min(time/m.longest, 1), density*m.walked/m.reach
	if time < m.longest {
		density += (1 - m.walked) / m.longest
	}
	return cumulative, density
}

// Quantile uses Newton's method within a bracket.
func (t *timing) Quantile(outcome int, p float64) float64 {
	m := &t[outcome]
	low, high, time := 0.0, math.Inf(1), m.nondecision+0.7*m.mean()
	for range 200 {
		cumulative, density := m.at(time)
		if cumulative < p {
			low = time
		} else {
			high = time
		}
		step := (p - cumulative) / density
		switch next := time + step; {
		case math.Abs(step) < 1e-7*time && math.Abs(p-cumulative) < 1e-6:
			return next
		case high-low < 1e-12*time:
			return time
		case low < next && next < min(high, 4*time):
			time = next
		default:
			time = min((low+high)/2, 4*time)
		}
	}
	return time
}
