package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// boundGarbage lets garbage reach about 50 MB plus a tenth of what is live. Go's default would double the
// memory of a large fit, whose arrays hold no pointers and cost almost nothing to collect.
func boundGarbage() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const garbage, minLive = 50 << 20, 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(10 + int(100*garbage/max(live[0].Value.Uint64(), minLive)))
	// The next collection finds this unreachable, and sets the percentage again.
	runtime.AddCleanup(new(*byte), func(struct{}) { boundGarbage() }, struct{}{})
}
