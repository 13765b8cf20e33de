package engine

/*
#include <stdint.h>
#include <stdlib.h>

void catdbScalar(void *, void *, void *);
void catdbBind(void *);
void catdbInit(void *);
void catdbScan(void *, void *);
void catdbRelease(void *);
*/
import "C"

import (
	"runtime/cgo"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// The entry points that DuckDB calls.
var (
	scalarCallback  = C.catdbScalar
	bindCallback    = C.catdbBind
	initCallback    = C.catdbInit
	scanCallback    = C.catdbScan
	releaseCallback = C.catdbRelease
)

// lend returns a pointer for DuckDB to keep until it calls releaseCallback.
func lend[T any](value T) unsafe.Pointer {
	cell := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(cell) = cgo.NewHandle(value)
	return cell
}

func lent[T any](cell unsafe.Pointer) T { return (*cgo.Handle)(cell).Value().(T) }

//export catdbRelease
func catdbRelease(cell unsafe.Pointer) {
	(*cgo.Handle)(cell).Delete()
	C.free(cell)
}

//export catdbScalar
func catdbScalar(pointer, input, output unsafe.Pointer) {
	info := duckdb.FunctionInfo{Ptr: pointer}
	if failure := guard(func() error {
		return lent[*registeredScalar](duckdb.ScalarFunctionGetExtraInfo(info)).call(duckdb.DataChunk{Ptr: input}, duckdb.Vector{Ptr: output})
	}); failure != "" {
		duckdb.ScalarFunctionSetError(info, failure)
	}
}

//export catdbBind
func catdbBind(pointer unsafe.Pointer) {
	info := duckdb.BindInfo{Ptr: pointer}
	if failure := guard(func() error { return bindSource(info) }); failure != "" {
		duckdb.BindSetError(info, failure)
	}
}

//export catdbInit
func catdbInit(pointer unsafe.Pointer) {
	info := duckdb.InitInfo{Ptr: pointer}
	if failure := guard(func() error { startScan(info); return nil }); failure != "" {
		duckdb.InitSetError(info, failure)
	}
}

//export catdbScan
func catdbScan(pointer, output unsafe.Pointer) {
	info := duckdb.FunctionInfo{Ptr: pointer}
	if failure := guard(func() error {
		return lent[*runningScan](duckdb.FunctionGetInitData(info)).fill(duckdb.DataChunk{Ptr: output})
	}); failure != "" {
		duckdb.FunctionSetError(info, failure)
	}
}
