package dialect

import (
	"fmt"
	"strconv"

	"github.com/jackc/pgerrcode"
)

// DuckDB's memory limit does not count the value that a function builds, so a number that sets its size is checked first.
const (
	maxTextBytes  = 1<<30 - 1        // as in PostgreSQL
	maxPadded     = maxTextBytes / 4 // characters, of up to four bytes
	maxListLength = 10_000_000       // DuckDB may take over 100 bytes for each
)

// bounded is a template for an argument that fails if it makes a size too large. Only the argument
// can hold the check: DuckDB works out a call on constants even in a branch that is not taken.
func (c *call) bounded(argument, size string, limit int, unit string) string {
	if c.storing != "" && c.storing != "a view" {
		return argument // naming an argument twice may take a lambda, which no default or check can hold
	}
	return guard(fmt.Sprintf("%s > %d", size, limit), pgerrcode.ProgramLimitExceeded,
		fmt.Sprintf("requested length too large: the limit is %d %s", limit, unit), argument)
}

// paddedLength checks the second argument of lpad and rpad, unless it is a constant that is small enough.
func (c *call) paddedLength() string {
	if length := c.args[1].literal; length != nil {
		if n, err := strconv.Atoi(*length); err == nil && n <= maxPadded {
			return "{2}"
		}
	}
	return c.bounded("{2}", "{2}", maxPadded, "characters")
}
