// Package phrase words the errors that list names.
package phrase

import (
	"fmt"
	"strings"
)

const maxListed = 40

// Unknown reports a name that is none of the valid ones, and lists those.
// kind is a singular noun such as "model".
func Unknown(kind, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; there are none to choose from", kind, name)
	}
	return fmt.Errorf("unknown %s %q; choose from %s", kind, name, First(valid, maxListed))
}

// First joins at most limit names, and counts the rest.
func First(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}
