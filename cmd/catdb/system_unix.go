//go:build unix

package main

import (
	"os/signal"
	"strings"
	"syscall"
)

const errAddressInUse = syscall.EADDRINUSE

func prepareSystem() {
	// Past a limit on file size a write then fails, also on DuckDB's threads, where the signal would end the process.
	signal.Ignore(syscall.SIGXFSZ)
}

func shellQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
