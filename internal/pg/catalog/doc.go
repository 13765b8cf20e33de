// Package catalog tells what a database holds, in PostgreSQL's terms. It
// resolves relation names for the dialect, and serves pg_catalog,
// information_schema and the functions that read them.
//
// Everything comes from a snapshot that is read from DuckDB once for each change
// of schema and shared by the sessions that see the same thing. The rows of the
// system relations are built in Go, so DuckDB plans a plain scan for each.
package catalog
