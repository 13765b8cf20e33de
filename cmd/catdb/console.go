package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/term"

	"catdb/internal/pg/pgerr"
)

const barWidth = 20

// A notice of progress ends with the time so far, and may count its steps.
var (
	progressNotice = regexp.MustCompile(`\([\dhm]+s\)$`)
	progressSteps  = regexp.MustCompile(`(\d+) of (\d+)`)
)

// console writes notices, progress and errors to standard error.
type console struct {
	out        *os.File
	isTerminal bool
	barShown   bool
}

func newConsole(out *os.File) *console {
	return &console{out: out, isTerminal: term.IsTerminal(int(out.Fd()))}
}

func (c *console) notice(notice *pgconn.Notice) {
	if c.isTerminal && progressNotice.MatchString(notice.Message) {
		c.showBar(notice.Message)
		return
	}
	c.report(notice.Severity+": "+notice.Message, notice.Detail, notice.Hint)
}

func (c *console) showBar(message string) {
	line := []rune(progressBar(message) + printable(message))
	if width, _, err := term.GetSize(int(c.out.Fd())); err == nil && width > 0 && len(line) >= width {
		line = line[:width-1]
	}
	fmt.Fprint(c.out, "\r\x1b[K", string(line))
	c.barShown = true
}

func progressBar(message string) string {
	steps := progressSteps.FindStringSubmatch(message)
	if steps == nil {
		return ""
	}
	done, _ := strconv.ParseFloat(steps[1], 64)
	total, _ := strconv.ParseFloat(steps[2], 64)
	filled := int(barWidth * min(1, done/max(total, 1)))
	return "[" + strings.Repeat("#", filled) + strings.Repeat(".", barWidth-filled) + "] "
}

// clear takes the progress bar away before other output.
func (c *console) clear() {
	if c.barShown {
		fmt.Fprint(c.out, "\r\x1b[K")
		c.barShown = false
	}
}

func (c *console) fail(err error) {
	message, detail, hint := err.Error(), "", ""
	if remote, ok := errors.AsType[*pgconn.PgError](err); ok {
		message, detail, hint = strings.Replace(message, remote.Error(), remote.Message, 1), remote.Detail, remote.Hint
	} else if local, ok := errors.AsType[*pgerr.Error](err); ok {
		detail, hint = local.Detail, local.Hint
	} else if errors.Is(err, context.Canceled) {
		message = "interrupted"
	}
	c.report("catdb: "+message, detail, hint)
}

func (c *console) report(message, detail, hint string) {
	c.clear()
	if detail != "" {
		message += "\nDETAIL: " + detail
	}
	if hint != "" {
		message += "\nHINT: " + hint
	}
	fmt.Fprintln(c.out, printableLines(message))
}

// printable spells out control characters, so that data cannot steer the terminal.
func printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}
