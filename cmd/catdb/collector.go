package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector keeps large matrices from doubling the memory. Go lets garbage grow
// as large as the live heap, to pay for scanning it, but numbers need no scanning.
// So after each collection the allowance is set from the part that holds pointers.
func paceCollector() {
	const leastAllowance = 128 << 20
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live, scanned := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	allowance := max(2*scanned, leastAllowance)
	debug.SetGCPercent(int(min(max(100*allowance/max(live, 1), 5), 100)))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
