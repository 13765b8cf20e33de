package main

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory. It only counts as heap.
var ballast []byte //nolint:unused // it only has to stay reachable

// boundGarbage lets garbage reach about 50 MB plus a tenth of what is live. Go's default would double the
// memory of a large fit, whose arrays hold no pointers and cost almost nothing to collect.
func boundGarbage() {
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, 512<<20)
		debug.SetGCPercent(10)
	}
}
