package battery

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/models"
	"catdb/models/learn"
)

// This file has the learners as the docs write them, in float64, with no code in common with the fits.

// plainLearner gives each category's log weight for x, and then learns from the feedback.
type plainLearner func(x []float64, feedback int) []float64

func (learning) plainNLL(t *testing.T, model models.Model, g *models.Group, parameters []models.Parameter) (nll, stdError float64) {
	for cell, logP := range plainLearning(t, model, g, parameters) {
		if n := g.Counts[cell]; n > 0 {
			nll -= n * logP
		}
	}
	return nll, 0
}

func plainLearning(t *testing.T, model models.Model, g *models.Group, parameters []models.Parameter) (logP []float64) {
	v, k := plainValues{}, len(g.Outcomes)
	for _, p := range parameters {
		v[p.Name] = append(v[p.Name], p.Value)
	}
	for _, s := range g.Sequences {
		var learner plainLearner
		switch model {
		case learn.ALCOVE, learn.ALCOVERatio:
			learner = v.alcove(g, g.Items[s.First:s.End], model == learn.ALCOVERatio)
		case learn.GCM, learn.Prototype:
			learner = v.traces(k, model == learn.Prototype)
		case learn.SUSTAIN:
			learner = v.sustain(k, len(g.Features.Dimensions))
		case learn.Rational:
			learner = v.rational(k, g.Features)
		default:
			t.Fatalf("%s needs a plain version here", model.Info().Name)
		}
		for _, item := range g.Items[s.First:s.End] {
			logs := learner(g.Features.Row(item.Probe), item.Feedback)
			for c := range logs {
				logs[c] += math.Log(v["bias"][c])
			}
			logP = append(logP, v.withLapse(logs)...)
		}
	}
	return logP
}

func humbleError(output float64, correct bool, absent float64) float64 {
	if correct {
		return max(1-output, 0)
	}
	return min(absent-output, 0)
}

func (v plainValues) alcove(g *models.Group, items []models.Item, ratio bool) plainLearner {
	var nodes []int
	for _, item := range items {
		if item.Feedback >= 0 && !slices.Contains(nodes, item.Probe) {
			nodes = append(nodes, item.Probe)
		}
	}
	k, attention := len(g.Outcomes), slices.Clone(v["attention"])
	now := plainValues{"attention": attention, "sensitivity": v["sensitivity"], "metric": v["metric"], "shape": v["shape"]}
	weights := make([]float64, k*len(nodes))
	return func(x []float64, feedback int) []float64 {
		h, logs, change := make([]float64, len(nodes)), make([]float64, k), make([]float64, len(x))
		for j, node := range nodes {
			h[j] = math.Exp(now.logSimilarity(x, g.Features.Row(node), 0))
		}
		for c := range logs {
			w := weights[c*len(nodes):][:len(nodes)]
			output, absent := floats.Dot(w, h), -1.0
			if ratio {
				output, absent = max(output, 0), 0
				logs[c] = math.Log(output + v["background"][0])
			} else {
				logs[c] = v["decisiveness"][0] * output
			}
			e := humbleError(output, c == feedback, absent)
			for j := 0; j < len(nodes) && feedback >= 0; j++ {
				for d, z := range g.Features.Row(nodes[j]) {
					change[d] -= v["attention_rate"][0] * v["sensitivity"][0] * e * w[j] * h[j] * math.Abs(x[d]-z)
				}
				w[j] += v["learning_rate"][0] * e * h[j]
			}
		}
		if ratio {
			floats.AddConst(-stat.Mean(change, nil), change)
		}
		for d := range attention {
			attention[d] = max(attention[d]+change[d], 0)
		}
		if ratio {
			floats.Scale(1/floats.Sum(attention), attention)
		}
		return logs
	}
}

func (v plainValues) traces(k int, prototypes bool) plainLearner {
	var seen [][]float64
	var labels []int
	return func(x []float64, feedback int) []float64 {
		logs := make([]float64, k)
		for c := range logs {
			sum, total, mean := 0.0, 0.0, make([]float64, len(x))
			for i, earlier := range seen {
				if strength := math.Exp(-v["decay"][0] * float64(len(seen)-1-i)); labels[i] == c && prototypes {
					total += strength
					floats.AddScaled(mean, strength, earlier)
				} else if labels[i] == c {
					sum += strength * math.Exp(v.logSimilarity(x, earlier, 0))
				}
			}
			if total > 1e-200 {
				floats.Scale(1/total, mean)
				sum = total * math.Exp(v.logSimilarity(x, mean, 0))
			}
			logs[c] = v["gamma"][0] * math.Log(sum+v["background"][0])
		}
		if feedback >= 0 {
			seen, labels = append(seen, x), append(labels, feedback)
		}
		return logs
	}
}

func oldestOfTheBest(scores []float64) int {
	best := floats.Max(scores)
	return slices.IndexFunc(scores, func(score float64) bool { return score >= best*(1-1e-12) })
}

func (v plainValues) sustain(k, dims int) plainLearner {
	type cluster struct {
		z, w  []float64
		label int
	}
	var clusters []cluster
	tunings, rate := slices.Repeat([]float64{1}, dims), v["learning_rate"][0]
	compete := func(x []float64) (cluster, float64) {
		h, sum := make([]float64, len(clusters)), 0.0
		for j, c := range clusters {
			total := 0.0
			for d, tuning := range tunings {
				weight := math.Pow(tuning, v["focus"][0])
				h[j], total = h[j]+weight*math.Exp(-tuning*math.Abs(x[d]-c.z[d])), total+weight
			}
			h[j] /= total
		}
		m := oldestOfTheBest(h)
		for _, own := range h {
			sum += math.Pow(own/h[m], v["competition"][0])
		}
		return clusters[m], h[m] / sum
	}
	return func(x []float64, feedback int) []float64 {
		logs, winner, output := make([]float64, k), cluster{label: -1}, 0.0
		if clusters != nil {
			winner, output = compete(x)
			floats.ScaleTo(logs, output*v["decisiveness"][0], winner.w)
		}
		if feedback < 0 {
			return logs
		}
		if winner.label != feedback {
			clusters = append(clusters, cluster{slices.Clone(x), make([]float64, k), feedback})
			winner, output = compete(x)
		}
		for c, w := range winner.w {
			winner.w[c] += rate * output * humbleError(w*output, c == feedback, 0)
		}
		for d, tuning := range tunings {
			gap := math.Abs(x[d] - winner.z[d])
			tunings[d] += rate * math.Exp(-tuning*gap) * (1 - tuning*gap)
			winner.z[d] += rate * (x[d] - winner.z[d])
		}
		return logs
	}
}

func (v plainValues) rational(k int, f *models.Features) plainLearner {
	type cluster struct {
		n       float64
		columns [][]float64 // the members, by dimension
		labels  []float64
	}
	empty := func() *cluster { return &cluster{0, make([][]float64, len(f.Dimensions)), make([]float64, k)} }
	levels := make([][]float64, len(f.Dimensions))
	for d := range levels {
		for row := range f.Stimuli {
			levels[d] = append(levels[d], f.Row(row)[d])
		}
		levels[d] = slices.Compact(slices.Sorted(slices.Values(levels[d])))
	}
	logChance := func(c *cluster, d int, x float64) float64 {
		members, least, most := c.columns[d], levels[d][0], slices.Max(levels[d])
		if len(levels[d]) == 2 {
			prior := v["feature_prior"][0]
			return math.Log((float64(floats.Count(func(own float64) bool { return own == x }, members)) + prior) / (c.n + 2*prior))
		}
		middle, scale, nu, mean, squares := (least+most)/2, (most-least)/4, 1+c.n, floats.Sum(members)/max(c.n, 1), 0.0
		for _, own := range members {
			squares += (own - mean) * (own - mean)
		}
		variance := (scale*scale + squares + c.n*(mean-middle)*(mean-middle)/nu) / nu * (1 + 1/nu)
		return distuv.StudentsT{Mu: (middle + c.n*mean) / nu, Sigma: math.Sqrt(variance), Nu: nu}.LogProb(x)
	}
	clusters, coupling, prior := []*cluster{empty()}, v["coupling"][0], v["label_prior"][0]
	return func(x []float64, feedback int) []float64 {
		q, logs := make([]float64, len(clusters)), make([]float64, k)
		for j, c := range clusters {
			if q[j] = math.Log(coupling * c.n); c.n == 0 {
				q[j] = math.Log(max(1-coupling, 1e-100))
			}
			for d := range x {
				q[j] += logChance(c, d, x[d])
			}
		}
		floats.AddConst(-floats.Max(q), q)
		for label := range logs {
			posterior := make([]float64, len(q))
			for j, c := range clusters {
				posterior[j] = math.Exp(q[j]) * (c.labels[label] + prior) / (c.n + float64(k)*prior)
			}
			if logs[label] = v["gamma"][0] * math.Log(floats.Sum(posterior)); label != feedback {
				continue
			}
			defer func(c *cluster) {
				if c.n++; c.n == 1 {
					clusters = append(clusters, empty())
				}
				c.labels[feedback]++
				for d := range x {
					c.columns[d] = append(c.columns[d], x[d])
				}
			}(clusters[oldestOfTheBest(posterior)])
		}
		return logs
	}
}
