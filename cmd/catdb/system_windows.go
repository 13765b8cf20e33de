package main

import (
	_ "time/tzdata" // Windows has no zones of this kind

	"golang.org/x/sys/windows"
)

const errAddressInUse = windows.WSAEADDRINUSE

// prepareSystem lets the progress bar erase its line.
func prepareSystem() {
	var mode uint32
	if windows.GetConsoleMode(windows.Stderr, &mode) == nil {
		_ = windows.SetConsoleMode(windows.Stderr, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	}
}

// shellQuoted is for paths and URLs, which hold no quotation mark here.
func shellQuoted(text string) string { return `"` + text + `"` }
