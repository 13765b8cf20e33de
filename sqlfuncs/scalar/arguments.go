package scalar

import (
	"fmt"
	"math"

	"catdb/engine"
	"catdb/models/recognize"
)

var (
	number  = engine.Double.Type()
	numbers = engine.ListOf(number)
	points  = engine.ListOf(numbers)
)

// domain is the values that an argument, or each of its elements, may take.
type domain struct {
	least, most float64
	words       string
}

func (d *domain) has(x float64) bool { return d.least <= x && x <= d.most }

var (
	finite      = domain{-math.MaxFloat64, math.MaxFloat64, "finite"}
	nonNegative = domain{0, math.MaxFloat64, "finite and at least 0"}
	positive    = domain{math.SmallestNonzeroFloat64, math.MaxFloat64, "finite and above 0"}
	unit        = domain{0, 1, "between 0 and 1"}
)

// argument is a parameter of one or more functions. An optional array is empty by default.
type argument struct {
	name string
	typ  engine.Type
	domain
	fallback float64 // for an optional number
}

func arg(name string, typ engine.Type, d domain) *argument {
	return &argument{name: name, typ: typ, domain: d}
}

func (a *argument) or(fallback float64) *argument {
	a.fallback = fallback
	return a
}

// Of categorization.
var (
	probe        = arg("probe", numbers, finite)
	stimulus     = arg("stimulus", numbers, finite)
	prototypes   = arg("prototypes", points, finite)
	exemplars    = arg("exemplars", points, finite)
	categories   = arg("categories", numbers, positive)
	counts       = arg("counts", numbers, nonNegative)
	similarities = arg("similarities", numbers, nonNegative)
	sensitivity  = arg("sensitivity", number, positive)
	attention    = arg("attention", numbers, unit)
	shape        = arg("shape", number, positive).or(1)
	metric       = arg("metric", number, positive).or(2)
	gamma        = arg("gamma", number, positive).or(1)
	bias         = arg("bias", numbers, unit)
	lapse        = arg("lapse", number, unit)
	background   = arg("background", number, nonNegative)
	periods      = arg("periods", numbers, nonNegative)
	strength     = arg("strength", numbers, nonNegative)
	smoothing    = arg("smoothing", number, nonNegative)
)

// Of NEMO.
var (
	study       = arg("study", points, finite)
	yes         = arg("yes", number, nonNegative)
	answers     = arg("n", number, nonNegative)
	noise       = arg("noise", numbers, nonNegative)
	weight      = arg("weight", numbers, nonNegative)
	recency     = arg("recency", numbers, nonNegative)
	homogeneity = arg("homogeneity", number, finite)
	criterion   = arg("criterion", number, finite)
	nemoShape   = arg("shape", number, between(recognize.ShapeDomain.Min, recognize.ShapeDomain.Max))
	nemoMetric  = arg("metric", number, between(recognize.MetricDomain.Min, recognize.MetricDomain.Max)).or(2)
	nemoLapse   = arg("lapse", number, unit).or(recognize.DefaultLapse)
	draws       = arg("draws", number, between(1, recognize.MaxDraws)).or(recognize.DefaultDraws)
)

func between(least, most float64) domain {
	return domain{least, most, fmt.Sprintf("between %.8g and %.8g", least, most)}
}
