package estimate

import (
	"context"
	"fmt"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
)

// sharing is the pool's loss as a function of the shared coordinates alone: at
// each point every group fits its own. The cost is linear in the groups.
type sharing struct {
	searches []*search
	links    [][]link
	axes     []optimize.Axis
	// anchors are the groups' coordinates at the best point so far.
	anchors [][]float64
	least   float64 // the loss there, where it jumps
}

// link ties a group's coordinate to a shared one.
type link struct{ own, shared int }

func newSharing(searches []*search) *sharing {
	p := &sharing{searches: searches, links: make([][]link, len(searches))}
	index := map[sharedValue]int{}
	for g, s := range searches {
		for i, c := range s.member.Layout.Coordinates {
			if !c.Entry.Shared {
				continue
			}
			key := sharedValueOf(c.Entry, s.member.group)
			at, known := index[key]
			if !known {
				at = len(p.axes)
				index[key] = at
				p.axes = append(p.axes, optimize.Axis{Min: c.Min, Max: c.Max, Unit: c.Unit, Log: c.Log})
			}
			p.links[g] = append(p.links[g], link{i, at})
		}
	}
	return p
}

// unite turns the groups' separate fits into one with shared parameters.
func (p *pool) unite(ctx context.Context, stage string, searches []*search) error {
	shared := newSharing(searches)
	if len(shared.axes) == 0 {
		return nil
	}
	if err := shared.check(); err != nil {
		return err
	}
	tolerance := 10 * searches[0].tolerance() * float64(len(searches))
	settings := optimize.Settings{Tolerance: tolerance, Watch: func(_ []float64, loss float64) bool {
		shared.anchor()
		p.report.step(stage+", shared parameters", loss)
		return true
	}}
	x, err := shared.bestStart(ctx)
	if err != nil {
		return err
	}
	// A move of the shared parameters can put a group's best optimum elsewhere.
	var minimizer optimize.Minimizer
	var result optimize.Result
	for range 5 {
		if searches[0].member.Jumps {
			result.Point = &optimize.Point{}
			result.Point.Value, err = shared.evolve(ctx, x, tolerance)
		} else {
			result, err = minimizer.Minimize(ctx, shared.evaluate, shared.axes, x, settings)
		}
		if err != nil {
			return err
		}
		loss, err := shared.reexplore(ctx, x, p.options)
		if err != nil {
			return err
		}
		if loss > result.Point.Value-scouting*tolerance {
			break
		}
	}
	for _, s := range searches {
		s.status = max(s.status, result.Status)
	}
	return nil
}

// check refuses what cannot be shared.
func (p *sharing) check() error {
	if len(p.axes) > optimize.MaxDense || len(p.searches[0].x) > optimize.MaxDense {
		return fmt.Errorf("parameters can be shared only in models with at most %d of them", optimize.MaxDense)
	}
	labels := func(s *search) (names []string) {
		for i := range s.member.Layout.Entries {
			if e := &s.member.Layout.Entries[i]; e.Shared && e.Spec.Shares > 0 {
				names = append(names, e.Label())
			}
		}
		return names
	}
	first := labels(p.searches[0])
	for _, s := range p.searches[1:] {
		if !slices.Equal(first, labels(s)) {
			return fmt.Errorf("attention or bias can be shared only among groups with the same dimensions and categories")
		}
	}
	return nil
}

func (p *sharing) anchor() {
	p.anchors = make([][]float64, len(p.searches))
	for g, s := range p.searches {
		p.anchors[g] = slices.Clone(s.x)
	}
}

// bestStart tries the quartiles of the separate fits, and some of those fits.
func (p *sharing) bestStart(ctx context.Context) ([]float64, error) {
	p.anchor()
	var best []float64
	var point optimize.Point
	var anchors [][]float64
	least, separate := 0.0, p.anchors
	for _, x := range p.starts() {
		point.Reset(len(x), optimize.Value)
		if err := p.evaluate(ctx, x, optimize.Value, &point); err != nil {
			return nil, err
		}
		if best == nil || point.Value < least {
			p.anchor()
			best, least, anchors, p.anchors = x, point.Value, p.anchors, separate
		}
	}
	p.anchors = anchors
	return best, nil
}

func (p *sharing) starts() (starts [][]float64) {
	seen := make([][]float64, len(p.axes))
	for g, links := range p.links {
		for _, l := range links {
			seen[l.shared] = append(seen[l.shared], p.anchors[g][l.own])
		}
	}
	for _, quartile := range []int{2, 1, 3} {
		x := make([]float64, len(seen))
		for i, values := range seen {
			slices.Sort(values)
			x[i] = values[len(values)*quartile/4]
		}
		starts = append(starts, x)
	}
	for g := 0; g < len(p.links); g += (len(p.links) + 3) / 4 {
		x := slices.Clone(starts[0])
		for _, l := range p.links[g] {
			x[l.shared] = p.anchors[g][l.own]
		}
		starts = append(starts, x)
	}
	return starts
}

// pin holds a group's shared coordinates at x, and returns the rest to their anchor.
func (p *sharing) pin(g int, x []float64) *search {
	s := p.searches[g]
	copy(s.x, p.anchors[g])
	for _, l := range p.links[g] {
		s.x[l.own], s.axes[l.own].Min, s.axes[l.own].Max = x[l.shared], x[l.shared], x[l.shared]
	}
	return s
}

// evaluate is an [optimize.Func].
func (p *sharing) evaluate(ctx context.Context, x []float64, need optimize.Need, out *optimize.Point) error {
	return parallel.Ordered(ctx, len(p.searches), func(g int) (func(), error) {
		s := p.pin(g, x)
		if err := s.descend(ctx, optimize.Settings{}); err != nil {
			return nil, err
		}
		if need == optimize.Value || s.status == optimize.NotFinite {
			return func() { out.Value += s.point.Value }, nil
		}
		curvature, err := p.marginal(ctx, g)
		return func() {
			out.Value += s.point.Value
			for _, l := range p.links[g] {
				out.Gradient[l.shared] += s.point.Gradient[l.own]
			}
			p.add(out.Curvature, g, curvature)
		}, err
	})
}

// reexplore runs every group's starts at x, and returns the summed loss.
func (p *sharing) reexplore(ctx context.Context, x []float64, options models.Options) (float64, error) {
	loss := 0.0
	err := parallel.Ordered(ctx, len(p.searches), func(g int) (func(), error) {
		s := p.pin(g, x)
		err := s.explore(ctx, options)
		return func() { loss += s.point.Value }, err
	})
	p.anchor()
	return loss, err
}

// marginal returns a group's curvature in its shared coordinates once its own
// have adjusted: the Schur complement.
func (p *sharing) marginal(ctx context.Context, g int) ([]float64, error) {
	s, links := p.searches[g], p.links[g]
	n, h := len(s.x), s.point.Curvature
	own := interior(s.x, s.axes)
	f, err := factorize(ctx, h, s.axes, own)
	if err != nil {
		return nil, err
	}
	cross := make([]float64, len(own)*len(links))
	for k, i := range own {
		for c, l := range links {
			cross[k*len(links)+c] = h[i*n+l.own]
		}
	}
	whitened := f.whiten(cross, len(links))
	result := make([]float64, len(links)*len(links))
	kernel.AddProduct(kernel.Dense(result, len(links), len(links)), whitened.T(), whitened)
	for r, a := range links {
		for c, b := range links {
			result[r*len(links)+c] = h[a.own*n+b.own] - result[r*len(links)+c]
		}
	}
	return result, nil
}

func (p *sharing) add(total []float64, g int, part []float64) {
	links := p.links[g]
	for r, a := range links {
		for c, b := range links {
			total[a.shared*len(p.axes)+b.shared] += part[r*len(links)+c]
		}
	}
}
