package dataset

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

const offendersShown = 5

// offenders keeps the first few, by id, of the values that break a rule.
type offenders struct {
	first []string
	more  bool
}

func (o *offenders) add(value string) {
	i, known := slices.BinarySearchFunc(o.first, value, compareIDs)
	if known {
		return
	}
	o.first = slices.Insert(o.first, i, value)
	if len(o.first) > offendersShown {
		o.first, o.more = o.first[:offendersShown], true
	}
}

// err returns nil if nothing was added. fault completes "RELATION has …".
func (o *offenders) err(in *relation, fault, hint string) error {
	if len(o.first) == 0 {
		return nil
	}
	list := quoteAll(o.first)
	if o.more {
		list += " and more"
	}
	return pgerr.New(pgerrcode.DataException, "%s has %s: %s", in, fault, list).WithHint("%s", hint)
}

func quoteAll(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return strings.Join(quoted, ", ")
}

// MemoryLimit is the most bytes that a fit's features, judgments and predictions may take.
const MemoryLimit = 2 << 30

// The bytes charged to the budget for each thing kept.
const (
	bytesPerValue   = 8
	bytesPerRow     = 24
	bytesPerItem    = 128
	bytesPerOutcome = 3 * bytesPerValue // a count and two probabilities
)

// budget counts the memory that reading has taken, or that the model's results will take.
type budget struct{ spent int }

func (b *budget) spend(bytes int, on string) error {
	if b.spent += bytes; b.spent <= MemoryLimit {
		return nil
	}
	return pgerr.New(pgerrcode.ProgramLimitExceeded, "the %s need more than the %d GiB of memory that a fit may use", on, MemoryLimit>>30).
		WithHint("Use fewer dimensions, stimuli or categories, or fit some of the groups at a time.")
}
