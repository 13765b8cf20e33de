package dataset

import (
	"math"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// maxMedianSeconds is the median time past which times are taken to be in milliseconds.
const maxMedianSeconds = 50

// timeColumn reads the time of each response.
type timeColumn struct {
	name   string // "" if times are not wanted
	vector int
	// These count rows.
	all, missing, impossible, long int
}

func (c *timeColumn) read(chunk *engine.Chunk, row int) (seconds float64, ok bool) {
	if c.name == "" {
		return 0, true
	}
	c.all++
	switch seconds = chunk.Vector(c.vector).Float(row); {
	case math.IsNaN(seconds):
		c.missing++
		return 0, false
	case seconds <= 0 || math.IsInf(seconds, 1):
		c.impossible++
		return 0, false
	case seconds > maxMedianSeconds:
		c.long++
	}
	return seconds, true
}

func (c *timeColumn) faults(from *relation) error {
	leaveOut := func(rows int, fault string) error {
		return pgerr.New(pgerrcode.DataException, "%s has a response whose %s is %s, in %d of %d rows", from, c.name, fault, rows, c.all).
			WithHint("Leave those rows out with %s => 'SELECT * FROM … WHERE %s > 0'.", from.role, c.name)
	}
	switch {
	case c.missing > 0:
		return leaveOut(c.missing, "missing or no number")
	case c.impossible > 0:
		return leaveOut(c.impossible, "zero, negative or infinite")
	case 2*c.long > c.all:
		return pgerr.New(pgerrcode.DataException, "%s has %s above %d in most rows, so it seems to be in milliseconds", from, c.name, maxMedianSeconds).
			WithHint("Times are in seconds. Give %s => 'SELECT *, %s / 1000.0 AS seconds FROM …' and rt => 'seconds'.", from.role, c.name)
	}
	return nil
}

// Choices returns groups without their times, if they have any.
func Choices(groups []*Group) []*Group {
	groups = slices.Clone(groups)
	for i, g := range groups {
		if g.Response.Continuous() {
			groups[i] = new(*g)
			groups[i].Group = *g.Choices()
		}
	}
	return groups
}
