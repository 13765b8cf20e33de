//go:build !linux

package engine

// Elsewhere DuckDB's allocator has no hooks, so only Go's memory is watched.

func hookAllocator()    {}
func refuseAbove(int64) {}
func spare() func()     { return func() {} }
func resident() int64   { return goMemory() }

// ReturnFreed does nothing on this system.
func ReturnFreed() {}
