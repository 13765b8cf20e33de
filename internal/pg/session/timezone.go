package session

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the machine may have no zone files

	"catdb/engine"
)

const defaultZone = "UTC"

var locations sync.Map // zone name → *time.Location

// zoneName returns a name that both Go and DuckDB know: a place, or whole hours from UTC.
func zoneName(value string) (string, error) {
	name := value
	switch upper := strings.ToUpper(value); {
	case upper == "UTC" || upper == "GMT":
		name = upper
	case strings.IndexAny(upper, "+-0123456789") == 0, strings.HasPrefix(upper, "UTC"), strings.HasPrefix(upper, "GMT"):
		name = fixedZone(upper)
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return "", errors.New("give a name such as Europe/Berlin, with its capitals, or whole hours from UTC")
	}
	locations.Store(name, location)
	return name, nil
}

// fixedZone reads an offset. A bare number counts east of Greenwich; any other form is POSIX's and counts west.
func fixedZone(offset string) string {
	hours, err := strconv.Atoi(offset)
	if hours = -hours; err != nil {
		if hours, err = strconv.Atoi(strings.TrimSuffix(strings.TrimLeft(offset, "UTCGM"), ":00")); err != nil {
			return ""
		}
	}
	if hours == 0 {
		return defaultZone
	}
	return fmt.Sprintf("Etc/GMT%+d", hours)
}

// Location returns the session's time zone.
func (s *Session) Location() *time.Location {
	if location, ok := locations.Load(s.settings.get("timezone")); ok {
		return location.(*time.Location)
	}
	return time.UTC
}

func (s *Session) applyTimeZone(ctx context.Context) error {
	zone := s.settings.get("timezone")
	if zone == s.engineZone {
		return nil
	}
	if err := s.conn.Script(ctx, "SET SESSION TimeZone = "+engine.Literal(zone)); err != nil {
		return err
	}
	s.engineZone = zone
	return nil
}
