package loaders

import (
	"fmt"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Summary is what a load understood.
type Summary struct {
	// Table is the name to use in SQL.
	Table         string
	Rows, Stimuli int
	// Facts describe the contents, such as "2 categories (A, B)".
	Facts []string
	// Notes say what was skipped, left out or assumed.
	Notes []string
}

func (s Summary) String() string {
	facts := []string{counted(s.Rows, "row")}
	if s.Stimuli > 0 {
		facts = append(facts, counted(s.Stimuli, "stimulus"))
	}
	lines := append([]string{s.Table + ": " + commas(append(facts, s.Facts...))}, s.Notes...)
	return strings.Join(lines, "\n  ")
}

func (s *staged) note(format string, args ...any) {
	s.summary.Notes = append(s.summary.Notes, fmt.Sprintf(format, args...))
}

func (s *staged) state(fact string) { s.summary.Facts = append(s.summary.Facts, fact) }

// counted writes "1 row" and "2,000 rows".
func counted(n int, noun string) string {
	switch {
	case n == 1:
	case noun == "stimulus":
		noun = "stimuli"
	case noun == "category":
		noun = "categories"
	default:
		noun += "s"
	}
	return message.NewPrinter(language.English).Sprintf("%d %s", n, noun)
}
