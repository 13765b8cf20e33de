package engine

/*
#cgo noescape catdb_assign_bytes
#cgo nocallback catdb_assign_bytes
#include <stdbool.h>
#include <stdint.h>

bool catdb_reserve_list(void *, uint64_t);
bool catdb_assign_bytes(void *, uint64_t, const char *, uint64_t);
*/
import "C"

import "unsafe"

// reserve makes room for a List's elements, or fails the query as [NeedMemory] does.
func (v *Vector) reserve(elements int) {
	if !C.catdb_reserve_list(v.handle.Ptr, C.uint64_t(elements)) {
		panic(errOutOfMemory)
	}
}

// assign copies bytes to the vector's heap, or fails the query as [NeedMemory] does.
func (v *Vector) assign(row int, value []byte) {
	bytes := (*C.char)(unsafe.Pointer(unsafe.SliceData(value)))
	if !C.catdb_assign_bytes(v.handle.Ptr, C.uint64_t(row), bytes, C.uint64_t(len(value))) {
		panic(errOutOfMemory)
	}
}
