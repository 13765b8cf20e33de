package engine

/*
#cgo CFLAGS: -fexceptions
#cgo LDFLAGS: -Wl,--wrap=_Znwm
#include <malloc.h>

void catdb_set_largest(size_t);
void catdb_spare(int);
void catdb_hook_allocator(void);
void catdb_purge(void);
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"sync"
)

var hookAllocator = sync.OnceFunc(func() { C.catdb_hook_allocator() })

// refuseAbove makes DuckDB's larger allocations fail, once hookAllocator has run.
func refuseAbove(bytes int64) { C.catdb_set_largest(C.size_t(bytes)) }

// spare refuses this goroutine nothing until resume is called. It is for calls
// that must not fail, and those whose C++ exception would end the process.
func spare() (resume func()) {
	runtime.LockOSThread()
	C.catdb_spare(1)
	return func() {
		C.catdb_spare(-1)
		runtime.UnlockOSThread()
	}
}

// ReturnFreed gives back to the system what DuckDB has freed.
func ReturnFreed() {
	C.catdb_purge()
	C.malloc_trim(0)
}

// resident is the memory that the process occupies.
func resident() int64 {
	var virtual, pages int64
	text, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(text), &virtual, &pages); err != nil {
		return goMemory()
	}
	return pages * int64(os.Getpagesize())
}
