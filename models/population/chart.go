package population

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
	"catdb/models/param"
)

// Rescaler is a likelihood whose parameters depend on the features' units in some other way than
// [param.Layout.DistanceUnits] allows for. spreads has each dimension's SD.
type Rescaler interface {
	Units(layout *param.Layout, spreads []float64) param.Units
}

// block is some coordinates that have one SD: a scalar's, or those of a run of shares.
type block struct {
	parameter, element string
	members            []int    // the values that it sets
	names              []string // of its components
	first, size        int      // its coordinates
	component          int      // the first of its components, which are what is reported of it
	shared             bool
	prior              param.Prior

	bounds param.Range // of a scalar
	// follows marks a value that is no less than the one before it. If log is set, their gap is between their logarithms.
	follows, log bool
	// For shares: their sum, and the orthonormal contrasts that turn coordinates into centred log-ratios.
	total float64
	basis [][]float64
}

func (b *block) label() string {
	if b.element == "" {
		return b.parameter
	}
	return b.parameter + "[" + b.element + "]"
}

func (b *block) isBounded() bool { return !math.IsInf(b.bounds.Max-b.bounds.Min, 0) }

// loadings returns a component's weight on each of the block's coordinates.
func (b *block) loadings(component int) []float64 {
	if b.basis == nil {
		return []float64{1}
	}
	return b.basis[component]
}

// helmert returns n rows whose n − 1 columns are orthonormal, and each sum to 0.
func helmert(n int) [][]float64 {
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = make([]float64, n-1)
		for j := max(i, 1); j < n; j++ {
			rows[i][j-1] = -1 / math.Sqrt(float64(j*(j+1)))
			if i == j {
				rows[i][j-1] *= -float64(j)
			}
		}
	}
	return rows
}

// newBlocks gives coordinates to the free values of a layout.
func newBlocks(layout *param.Layout, settings param.Settings) (blocks []block, err error) {
	limits, coordinates, components := layout.Limits(), 0, 0
	for at := 0; at < len(layout.Entries); {
		e := &layout.Entries[at]
		first, _ := layout.Span(e.Spec.Name)
		b := block{parameter: e.Spec.Name}
		if e.Spec.Shares > 0 {
			err = b.takeShares(layout, at, first)
		} else if e.Free && (limits[at].Tie == at || e.Spec.Ordered > 0) {
			b.takeScalar(layout, limits, at, first)
		}
		at += max(e.Spec.Shares, 1)
		if err != nil {
			return nil, err
		}
		if b.members == nil {
			continue
		}
		sharing := layout.Entries[b.members[0]].Sharing
		if sharing.By != "" {
			return nil, invalid(`a population does not share by a column; for %s give {"shared": true, "covariates": [%q]}`, b.parameter, sharing.By)
		}
		b.first, b.component, b.shared = coordinates, components, sharing.Shared
		if b.prior = settings.Prior(b.parameter, b.prior.Mean); b.basis != nil && b.prior.Mean != 0 {
			return nil, invalid("%s sums to 1, so its prior is centred on equal shares and takes no mean", b.parameter)
		}
		coordinates, components = coordinates+b.size, components+len(b.names)
		blocks = append(blocks, b)
	}
	return blocks, nil
}

func (b *block) takeShares(layout *param.Layout, at, first int) error {
	spec := layout.Entries[at].Spec
	b.total = 1
	for i := at; i < at+spec.Shares; i++ {
		switch e := &layout.Entries[i]; {
		case !e.Free:
			b.total -= e.Value
		case e.Bounds != spec.Domain:
			return invalid("in a population, the elements of %s can be fixed but not bounded; narrow its prior instead", spec.Name)
		default:
			b.members, b.names = append(b.members, i), append(b.names, e.Name)
		}
	}
	if b.members != nil {
		b.size, b.basis = len(b.members)-1, helmert(len(b.members))
	}
	if len(spec.Elements) > spec.Shares {
		b.element, _, _ = strings.Cut(spec.Elements[at-first].Name, "/")
	}
	return nil
}

func (b *block) takeScalar(layout *param.Layout, limits []param.Limit, at, first int) {
	e := &layout.Entries[at]
	b.members, b.size, b.bounds, b.element = []int{at}, 1, e.Bounds, e.Name
	for i := at + 1; i < len(limits) && e.Spec.Ordered == 0; i++ {
		if limits[i].Free && limits[i].Tie == at {
			b.members, b.element = append(b.members, i), ""
		}
	}
	b.names = []string{b.element}
	b.follows = e.Spec.Ordered > 0 && (at-first)%e.Spec.Ordered > 0 && layout.Entries[at-1].Free
	b.log = e.Spec.Log || e.Spec.Offset > 0
	// A model's bounds on a logarithm only keep a search from running off, which the prior does here.
	own := cmp.Or(e.Spec.Elements[at-first].Bounds, e.Spec.Domain)
	if b.log && b.bounds.Min == own.Min {
		b.bounds.Min = e.Spec.Domain.Min
	}
	if b.log && b.bounds.Max == own.Max {
		b.bounds.Max = e.Spec.Domain.Max
	}
	if b.isBounded() && e.Bounds != own {
		return // the user's range is centred on its middle
	}
	switch b.prior.Mean = e.Spec.Centre; {
	case b.follows:
		const span = 3 // of all the gaps together
		b.prior.Mean = min(0, math.Log(span/float64(e.Spec.Ordered-1)))
	case b.prior.Mean == 0 && b.parameter == "sensitivity" && !b.isBounded():
		b.prior.Mean = 1
	}
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", param.ErrSettings, fmt.Errorf(format, args...))
}

// chart turns coordinates into one group's values.
type chart struct {
	blocks []block
	order  []*block // in which values are set, so that each unit finds what it reads
	fixed  []float64
	units  param.Units
	// sharedUnits has, by value, the unit at the priors' centres. A shared value keeps to it, so that it is everyone's.
	sharedUnits []float64
}

func newChart(blocks []block, layout *param.Layout, units param.Units) *chart {
	c := &chart{blocks: blocks, fixed: layout.Initial(), units: units}
	for i := range blocks {
		c.order = append(c.order, &blocks[i])
	}
	stage := func(b *block) int {
		switch {
		case b.basis != nil:
			return 1
		case b.isBounded() && layout.Entries[b.members[0]].Spec.Ordered == 0:
			return 0
		}
		return 2
	}
	slices.SortStableFunc(c.order, func(a, b *block) int { return stage(a) - stage(b) })
	if slices.ContainsFunc(blocks, func(b block) bool { return b.shared }) {
		centre := c.centre()
		sharedUnits := make([]float64, len(centre))
		for value := range centre {
			sharedUnits[value] = units(value, centre)
		}
		c.sharedUnits = sharedUnits
	}
	return c
}

func (c *chart) coordinates() int {
	last := &c.blocks[len(c.blocks)-1]
	return last.first + last.size
}

func (c *chart) components() int {
	last := &c.blocks[len(c.blocks)-1]
	return last.component + len(last.names)
}

// centre returns the values at the priors' centres.
func (c *chart) centre() []float64 {
	x, points := lanes.Make(c.coordinates()), newPoints(lanes.Width, len(c.fixed))
	for _, b := range c.blocks {
		x[b.first] = lanes.Fill(b.prior.Mean)
	}
	c.values(points, x, lanes.Make(c.components()))
	return points[0]
}

func newPoints(n, values int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, n*values), values))
}

// report sets the components of some coordinates.
func (c *chart) report(components, x []lanes.Row) {
	for i := range c.blocks {
		b := &c.blocks[i]
		if b.basis == nil {
			components[b.component] = x[b.first]
			continue
		}
		for k, loadings := range b.basis {
			component := &components[b.component+k]
			*component = lanes.Row{}
			for j, loading := range loadings {
				if loading != 0 {
					component.AddScaled(loading, &x[b.first+j], component)
				}
			}
		}
	}
}

// widest keeps the exponential of a coordinate within what models can compute with.
var widest = math.Exp(40)

// values sets a point for each lane of the coordinates x. room has a row for each component.
func (c *chart) values(points [][]float64, x, room []lanes.Row) {
	c.report(room, x)
	kernel.Exp(lanes.Flat(room), lanes.Flat(room))
	for lane, values := range points[:lanes.Width] {
		copy(values, c.fixed)
		for _, b := range c.order {
			if b.basis != nil {
				c.setShares(b, values, room[b.component:], lane)
				continue
			}
			value := c.scalar(b, values, x[b.first][lane], limit(room[b.component][lane]))
			for _, member := range b.members {
				values[member] = value
			}
		}
	}
}

func limit(exp float64) float64 {
	switch {
	case exp > widest:
		return widest
	case exp*widest < 1:
		return 1 / widest
	}
	return exp
}

func (c *chart) unit(b *block, value int, values []float64) float64 {
	if b.shared && c.sharedUnits != nil {
		return c.sharedUnits[value]
	}
	return c.units(value, values)
}

func (c *chart) setShares(b *block, values []float64, exps []lanes.Row, lane int) {
	sum := 0.0
	for k, member := range b.members {
		values[member] = limit(exps[k][lane]) * c.unit(b, member, values)
		sum += values[member]
	}
	scale := b.total / sum
	for _, member := range b.members {
		values[member] *= scale
	}
}

// scalar takes the coordinate x as a logit, a logarithm or itself, as the bounds require.
func (c *chart) scalar(b *block, values []float64, x, exp float64) float64 {
	at, low, high := b.members[0], b.bounds.Min, b.bounds.Max
	if b.follows {
		low = max(low, values[at-1])
	}
	switch hasLow, hasHigh := low >= -math.MaxFloat64, high <= math.MaxFloat64; {
	case hasLow && hasHigh:
		return low + (high-low)*exp/(1+exp)
	case b.follows && b.log:
		return low * limit(math.Exp(exp))
	case hasLow:
		return low + exp*c.unit(b, at, values)
	case hasHigh:
		return high - c.unit(b, at, values)/exp
	}
	return x * c.unit(b, at, values)
}
