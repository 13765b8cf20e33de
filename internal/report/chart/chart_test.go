package chart

import (
	"encoding/xml"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

type drawing struct {
	Groups []struct {
		Anchor  string `xml:"text-anchor,attr"`
		Circles []struct {
			X float64 `xml:"cx,attr"`
			Y float64 `xml:"cy,attr"`
			R float64 `xml:"r,attr"`
		} `xml:"circle"`
		Texts []struct {
			X    float64 `xml:"x,attr"`
			Y    float64 `xml:"y,attr"`
			Text string  `xml:",chardata"`
		} `xml:"text"`
	} `xml:"g"`
}

func draw(t *testing.T, c Chart) (d drawing) {
	t.Helper()
	svg := c.SVG("title", c.Width())
	if err := xml.Unmarshal([]byte(svg), &d); err != nil || regexp.MustCompile(`NaN|Inf`).MatchString(svg) {
		t.Fatalf("%v in %s", err, svg)
	}
	return d
}

// A reader who holds a ruler to the ticks must get the point's own coordinates, at any size of number.
func TestDotsStandWhereTheTicksSay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		size := math.Pow(10, float64(random.IntN(17)-8))
		offset := size * float64(random.IntN(3)-1) * float64(random.IntN(50))
		value := func() float64 { return offset + size*random.Float64() }
		point := Point{X: value(), Y: value()}
		span := []float64{offset, offset + size}
		d := draw(t, Chart{Panels: []Panel{{X: Axis{Span: span}, Y: Axis{Span: span}, Series: []Series{{Points: []Point{point, {X: math.NaN()}}}}}}})
		var xs, ys [][2]float64 // places and values
		var dot spot
		for _, g := range d.Groups {
			for _, c := range g.Circles {
				dot = spot{c.X, c.Y}
			}
			for _, text := range g.Texts {
				number, err := strconv.ParseFloat(strings.NewReplacer("−", "-", ",", "").Replace(text.Text), 64)
				if err != nil {
					t.Fatal(err)
				}
				if g.Anchor == string(middle) {
					xs = append(xs, [2]float64{text.X, number})
				} else {
					ys = append(ys, [2]float64{text.Y - 0.35*fontSize, number})
				}
			}
		}
		read := func(ticks [][2]float64, at float64) float64 {
			first, last := ticks[0], ticks[len(ticks)-1]
			return first[1] + (at-first[0])*(last[1]-first[1])/(last[0]-first[0])
		}
		if x, y := read(xs, dot.x), read(ys, dot.y); !(math.Abs(x-point.X) < size/200 && math.Abs(y-point.Y) < size/200) {
			t.Fatalf("%v is drawn at %g, %g", point, x, y)
		}
	}
}

func TestSwarmHidesNoDot(t *testing.T) {
	swarm := Series{Mark: Swarm}
	for i := range 40 {
		swarm.Add(Point{X: float64(i % 2)})
	}
	var dots []spot
	for _, g := range draw(t, Chart{Height: 40, Panels: []Panel{{Y: Axis{Names: []string{"row"}}, Series: []Series{swarm}}}}).Groups {
		for _, c := range g.Circles {
			for _, other := range dots {
				if math.Hypot(c.X-other.x, c.Y-other.y) < 2*c.R {
					t.Fatalf("the dot at %v hides that at %v", c, other)
				}
			}
			dots = append(dots, spot{c.X, c.Y})
		}
	}
	if len(dots) != 40 {
		t.Errorf("%d dots are drawn", len(dots))
	}
}

func TestDiscsShowThemselvesAndStayOnTheirPlaces(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		discs := Series{Mark: Discs}
		for range 40 {
			x, y := random.Float64(), random.Float64()
			discs.Points = append(discs.Points, Point{X: x, Y: y}, Point{X: x + random.NormFloat64()/1000, Y: y + random.NormFloat64()/1000})
		}
		frames, _ := Chart{Panels: []Panel{{Series: []Series{discs}}}}.frames(SingleColumn)
		layout := frames[0].layOutDiscs()
		radius, places := layout.radius, layout.places
		if len(places) != 80 {
			t.Fatalf("%d discs are placed", len(places))
		}
		for home, at := range places {
			if math.Hypot(at.x-home.x, at.y-home.y) > radius+1e-9 {
				t.Fatalf("the disc of %v has left it for %v", home, at)
			}
			for otherHome, other := range places {
				if otherHome != home && math.Hypot(at.x-other.x, at.y-other.y) < radius {
					t.Fatalf("the disc at %v covers the middle of that at %v", at, other)
				}
			}
		}
	}
}
