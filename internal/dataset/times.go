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
	// One person's file may have another unit than the rest.
	byCell, byPerson longLeads
}

// longLeads has, by number, how many more times are long than short.
type longLeads []int

// minLongLead keeps a few slow answers from passing for milliseconds.
const minLongLead = 5

func (l *longLeads) add(number int32, seconds float64) {
	for len(*l) <= int(number) {
		*l = append(*l, 0)
	}
	if seconds > maxMedianSeconds {
		(*l)[number]++
	} else {
		(*l)[number]--
	}
}

func (l longLeads) anyLong() bool { return len(l) > 0 && slices.Max(l) >= minLongLead }

func (c *timeColumn) read(chunk *engine.Chunk, row int, cell, person int32) (seconds float64, ok bool) {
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
	c.byCell.add(cell, seconds)
	c.byPerson.add(person, seconds)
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
	case c.byCell.anyLong() || c.byPerson.anyLong():
		return pgerr.New(pgerrcode.DataException, "%s has %s above %d in most rows of some participant or group, so those seem to be in milliseconds", from, c.name, maxMedianSeconds).
			WithHint("Times are in seconds. Find those rows with WHERE %s > %d, and divide all their participant's times by 1000.", c.name, maxMedianSeconds)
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
