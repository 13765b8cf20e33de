// Package engine is the only package that touches DuckDB. It opens the
// database, streams results as raw vectors, and lets SQL call into Go through
// scalar functions and row sources.
//
// A [DB] is safe for concurrent use. A [Conn], and everything that comes from
// it, belongs to one goroutine at a time.
package engine
