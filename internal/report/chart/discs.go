package chart

import (
	"cmp"
	"math"
	"slices"
)

const smallestDisc = 1.4

// discLayout moves the discs of a panel, and their rings with them, from their true places.
type discLayout struct {
	radius float64
	places map[spot]spot
}

func (p painter) discs(layout discLayout) {
	radius := layout.radius
	labelled := radius >= 4 && !slices.ContainsFunc(p.series.Points, func(point Point) bool { return textWidth(point.Label, smallestSize) > 1.8*radius })
	for _, point := range p.series.Points {
		if at := layout.places[p.at(point.X, point.Y)]; p.series.Mark == Rings {
			p.series.glyph(p.canvas, stroke(ink, 0.7), at, radius*1.15+1.2)
		} else {
			color, text := p.scale.shade(p.scale.position(point.Value))
			p.circle(outlined(color, ink, 0.4), at, radius)
			if labelled {
				p.text(pen{size: smallestSize, color: text, anchor: middle}, at, point.Label)
			}
		}
	}
}

// layOutDiscs shrinks the discs until none covers the middle of another.
func (f frame) layOutDiscs() discLayout {
	var homes []spot
	for _, s := range f.Series {
		for _, point := range s.Points {
			if (s.Mark == Discs || s.Mark == Rings) && s.shows(point) {
				homes = append(homes, f.at(point.X, point.Y))
			}
		}
	}
	slices.SortFunc(homes, func(a, b spot) int { return cmp.Or(cmp.Compare(a.x, b.x), cmp.Compare(a.y, b.y)) })
	homes = slices.Compact(homes)
	layout := discLayout{min(5.5, max(smallestDisc, 0.22*f.x.length/math.Sqrt(float64(f.count())))), map[spot]spot{}}
	moved, closest := pushApart(homes, layout.radius)
	for closest < layout.radius && layout.radius > smallestDisc {
		layout.radius = max(smallestDisc, 0.8*layout.radius)
		moved, closest = pushApart(homes, layout.radius)
	}
	for i, home := range homes {
		layout.places[home] = moved[i]
	}
	return layout
}

// pushApart moves no disc by more than its radius, so each still lies on its true place. The homes are in order of x.
func pushApart(homes []spot, radius float64) (moved []spot, closest float64) {
	const rounds = 20
	var near [][2]int
	for i, a := range homes {
		for j := i + 1; j < len(homes) && homes[j].x-a.x < 4*radius; j++ {
			if a.distance(homes[j]) < 4*radius {
				near = append(near, [2]int{i, j})
			}
		}
	}
	moved, closest = slices.Clone(homes), math.Inf(1)
	for range rounds {
		for _, pair := range near {
			a, b := moved[pair[0]], moved[pair[1]]
			if apart := a.distance(b); apart > 0 && apart < 2*radius {
				push := radius/apart - 0.5
				dx, dy := push*(b.x-a.x), push*(b.y-a.y)
				moved[pair[0]] = homes[pair[0]].toward(spot{a.x - dx, a.y - dy}, radius)
				moved[pair[1]] = homes[pair[1]].toward(spot{b.x + dx, b.y + dy}, radius)
			}
		}
	}
	for _, pair := range near {
		closest = min(closest, moved[pair[0]].distance(moved[pair[1]]))
	}
	return moved, closest
}

func (s spot) distance(to spot) float64 { return math.Hypot(to.x-s.x, to.y-s.y) }

// toward goes at most so far on the way to a goal.
func (s spot) toward(goal spot, most float64) spot {
	share := min(1, most/s.distance(goal))
	return spot{s.x + share*(goal.x-s.x), s.y + share*(goal.y-s.y)}
}
